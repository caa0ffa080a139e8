#include "engine/onnx/facts.h"

#include <cmath>
#include <numeric>

namespace onnxinfer::importer {
namespace {

using ValueNames = std::unordered_set<std::string_view>;

bool isLayerOfWeights(const SourceNode &node)
{
    return std::ranges::any_of(
        std::array{"Conv", "Gemm", "MatMul", "LSTM", "GRU"},
        [&](const char *word) { return node.type.find(word) != std::string::npos; });
}

bool meets(const std::vector<std::string> &names, const ValueNames &values)
{
    return std::ranges::any_of(names,
                               [&](const std::string &name) { return values.contains(name); });
}

template <typename Value>
const Value *attributeOf(const SourceNode &node, std::string_view name)
{
    const auto attribute = node.attributes.find(name);
    return attribute != node.attributes.end() ? std::get_if<Value>(&attribute->second) : nullptr;
}

void addOperators(const SourceGraph &graph, ModelFacts &facts)
{
    for (const SourceNode &node : graph.nodes) {
        facts.operators.insert(node.type);
        ++facts.counts[node.type];
        facts.layersOfWeights += isLayerOfWeights(node);
        const auto *groups = attributeOf<int64_t>(node, "group");
        facts.hasGroups |= groups && *groups > 1;
        const auto *strides = attributeOf<std::vector<int64_t>>(node, "strides");
        facts.hasUnevenStrides |= strides && strides->size() == 2 && (*strides)[0] > (*strides)[1];
        for (const SourceGraph *subgraph : node.subgraphs())
            addOperators(*subgraph, facts);
    }
}

/// Stored weights, which may be converted on their way. Null for anything else.
const Tensor *storedTensor(const SourceGraph &graph, std::string_view name)
{
    for (size_t place = graph.nodes.size(); place > 0; --place) {
        const SourceNode *node = &graph.nodes[place - 1];
        if (node->outputs.empty() || node->outputs[0] != name)
            continue;
        if (node->type == "Constant")
            return attributeOf<Tensor>(*node, "value");
        const bool converts = node->type.ends_with("uantizeLinear") || node->type == "Cast" ||
                              node->type == "Identity";
        if (!converts || node->inputs.empty())
            return nullptr;
        name = node->inputs[0];
    }
    const auto stored = graph.initializers.find(std::string(name));
    return stored != graph.initializers.end() ? &stored->second : nullptr;
}

struct LayerWeights {
    const Tensor *tensor;
    /// That of the channels which the layer puts out.
    size_t axis;

    int64_t width() const { return tensor->shape()[axis]; }
};

std::optional<LayerWeights> weightsOf(const SourceGraph &graph, const SourceNode &layer)
{
    const size_t place = layer.type.starts_with("QLinear") ? 3 : 1;
    const Tensor *tensor =
        place < layer.inputs.size() ? storedTensor(graph, layer.inputs[place]) : nullptr;
    if (!tensor || tensor->shape().size() < 2)
        return std::nullopt;
    if (layer.type.find("Conv") != std::string::npos)
        return LayerWeights{tensor, layer.type == "ConvTranspose" ? 1u : 0u};
    const auto *transposed = attributeOf<int64_t>(layer, "transB");
    return LayerWeights{tensor, transposed && *transposed != 0 ? 0 : tensor->shape().size() - 1};
}

std::optional<float> commonWeightOf(const LayerWeights &weights)
{
    // Wider layers are known by their widths, and would slow every load.
    constexpr int64_t widest = 512;
    const Shape &shape = weights.tensor->shape();
    if (!isFloat(weights.tensor->element()) || weights.width() < 2 || weights.width() > widest)
        return std::nullopt;

    const std::vector<float> values = weights.tensor->toVector<float>();
    const auto width = size_t(weights.width());
    const auto inner =
        size_t(elementCount({shape.begin() + ptrdiff_t(weights.axis) + 1, shape.end()}));
    std::vector<double> sums(values.size() / width);
    double squares = 0;
    for (size_t i = 0; i < values.size(); ++i) {
        sums[i / inner / width * inner + i % inner] += values[i];
        squares += double(values[i]) * values[i];
    }
    if (!std::isnormal(squares))
        return std::nullopt;
    return float(std::inner_product(sums.begin(), sums.end(), sums.begin(), 0.0) / squares);
}

ModelFacts::Ending endingOf(const SourceGraph &graph, std::string_view output)
{
    static const OperatorNames movers = {
        "Cast",     "Concat",         "DequantizeLinear", "Dropout", "Flatten", "Gather",
        "Identity", "QuantizeLinear", "Reshape",          "Resize",  "Slice",   "Split",
        "Squeeze",  "Transpose",      "Unsqueeze",        "Upsample"};
    ModelFacts::Ending ending;
    ValueNames values{output};
    bool isJoined = false;
    for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
        if (!meets(node->outputs, values))
            continue;
        if (!movers.contains(node->type) || node->inputs.empty()) {
            ending.operators.insert(node->type);
            continue;
        }
        // Parts that were quantised before they were joined each have a step that suits them.
        if (node->type == "DequantizeLinear" && node->inputs.size() > 1 && !isJoined) {
            const Tensor *step = storedTensor(graph, node->inputs[1]);
            if (step && step->type().count() == 1)
                ending.step = std::max(ending.step, step->toVector<float>()[0]);
        }
        isJoined |= node->type == "Concat";
        values.insert(node->inputs.begin(),
                      node->type == "Concat" ? node->inputs.end() : node->inputs.begin() + 1);
    }
    return ending;
}

/// Follows a convolution's output through what only scales, shifts or transposes it.
FirstLayers::Layer layerFrom(const SourceGraph &graph, const SourceNode &convolution)
{
    FirstLayers::Layer layer{convolution.outputs[0]};
    for (const SourceNode *node = &convolution; convolution.type == "Conv";) {
        const auto reads = [&](const SourceNode &other) {
            return std::ranges::count(other.inputs, layer.value) > 0;
        };
        const std::span later(node + 1, graph.nodes.data() + graph.nodes.size());
        if (std::ranges::count_if(later, reads) != 1)
            break;
        node = &*std::ranges::find_if(later, reads);

        const auto *order = attributeOf<std::vector<int64_t>>(*node, "perm");
        const bool isArithmetic = node->type == "Add" || node->type == "Sub" ||
                                  node->type == "Mul" || node->type == "Div";
        if (node->type == "Transpose" && order) {
            layer.channelAxis = std::ranges::find(*order, layer.channelAxis) - order->begin();
        } else if (node->type == "BatchNormalization") {
            layer.deviations = storedTensor(graph, node->inputs[1]);
            layer.means = storedTensor(graph, node->inputs[2]);
        } else if (isArithmetic &&
                   storedTensor(graph, node->inputs[node->inputs[0] == layer.value])) {
            layer.deviations = layer.means = nullptr;
        } else {
            break;
        }
        layer.value = node->outputs[0];
    }
    return layer;
}

/// Empty unless that input of the node is stored, and is small enough to be one for each colour.
std::vector<float> constantOf(const SourceGraph &graph, const SourceNode &node, size_t input)
{
    const Tensor *tensor =
        input < node.inputs.size() ? storedTensor(graph, node.inputs[input]) : nullptr;
    return tensor && tensor->count() <= 3 ? tensor->toVector<float>() : std::vector<float>();
}

/// Adds `node`, which reads `pixels`, to the steps. Returns false if it is no such arithmetic.
bool addArithmetic(const SourceGraph &graph, const SourceNode &node, std::string_view pixels,
                   ModelFacts::PixelSteps &steps)
{
    const bool commutes = node.type == "Add" || node.type == "Mul";
    const bool isFirst = node.inputs[0] == pixels;
    if (!commutes && !(isFirst && (node.type == "Sub" || node.type == "Div")))
        return false;
    // Quantised constants are stored in other units.
    const std::vector<float> constant = constantOf(graph, node, isFirst ? 1 : 0);
    if (constant.size() % 2 == 0 ||
        !isFloat(storedTensor(graph, node.inputs[isFirst ? 1 : 0])->element()))
        return false;
    const bool shifts = node.type == "Add" || node.type == "Sub";
    if (!shifts && !std::ranges::all_of(constant, [](float k) { return std::isnormal(k); }))
        return false;
    for (size_t c = 0; c < steps.gain.size(); ++c) {
        const float k = constant[c % constant.size()];
        const float factor = shifts ? 1 : commutes ? k : 1 / k;
        steps.gain[c] *= factor;
        steps.offset[c] = steps.offset[c] * factor + (!shifts ? 0 : commutes ? k : -k);
    }
    return true;
}

ModelFacts::PixelSteps pixelStepsOf(const SourceGraph &graph, std::string_view pixels)
{
    static const OperatorNames movers = {"Cast",           "DequantizeLinear", "Identity",
                                         "QuantizeLinear", "Resize",           "Squeeze",
                                         "Transpose",      "Unsqueeze"};
    ModelFacts::PixelSteps steps;
    std::vector<std::string> reversedParts;
    for (const SourceNode &node : graph.nodes) {
        const bool joinsParts = !reversedParts.empty() && node.inputs == reversedParts;
        if (node.type == "Shape" || node.outputs.empty() ||
            (!joinsParts && std::ranges::count(node.inputs, pixels) == 0))
            continue;
        if (node.type == "Split" && node.outputs.size() == 3) {
            reversedParts.assign(node.outputs.rbegin(), node.outputs.rend());
            continue;
        }
        if ((node.type == "Concat" && joinsParts) ||
            (node.type == "Gather" && constantOf(graph, node, 1) == std::vector<float>{2, 1, 0}) ||
            (node.type == "Slice" && std::ranges::count(constantOf(graph, node, 4), -1) == 1)) {
            steps.reverses = !steps.reverses;
            std::ranges::reverse(steps.gain);
            std::ranges::reverse(steps.offset);
        } else if (!movers.contains(node.type) && !addArithmetic(graph, node, pixels, steps)) {
            break;
        }
        pixels = node.outputs[0];
    }
    return steps;
}

struct Reach {
    OperatorNames operators;
    /// Where it ended.
    std::vector<const SourceNode *> layers;
};

/// Follows values through `nodes`, from the side `from` of each to the side `to`, up to weights.
template <typename Iterator>
Reach reach(ValueNames values, Iterator node, const Iterator &end,
            std::vector<std::string> SourceNode::*from, std::vector<std::string> SourceNode::*to)
{
    Reach result;
    for (; node != end; ++node) {
        if (!meets((*node).*from, values) || node->type == "Shape")
            continue;
        if (isLayerOfWeights(*node)) {
            result.layers.push_back(&*node);
            continue;
        }
        result.operators.insert(node->type);
        // The step that a dynamic quantisation finds bypasses every layer.
        const auto &next = (*node).*to;
        values.insert(next.begin(), node->type == "DynamicQuantizeLinear" && !next.empty()
                                        ? next.begin() + 1
                                        : next.end());
        if (to == &SourceNode::inputs)
            values.insert(node->captures.begin(), node->captures.end());
        values.erase("");
    }
    return result;
}

} // namespace

FirstLayers firstLayersOf(const SourceGraph &graph, std::string_view input, size_t count)
{
    FirstLayers first;
    ValueNames live{input};
    for (const SourceNode &node : graph.nodes) {
        if (node.type == "Shape" || !meets(node.inputs, live) || !node.subgraphs().empty())
            continue;
        if (first.layers.size() == count)
            break;
        live.insert(node.outputs.begin(), node.outputs.end());
        live.erase("");
        if (isLayerOfWeights(node) && first.afterStem.empty())
            first.afterStem = node.inputs[live.contains(node.inputs[0]) ? 0 : 1];
        if ((node.type == "Conv" || node.type == "FusedConv") && live.contains(node.inputs[0]))
            first.layers.push_back(layerFrom(graph, node));
    }
    return first;
}

ModelFacts factsOf(const SourceModel &model)
{
    const SourceGraph &graph = model.graph;
    ModelFacts facts{model.metadata, model.producer, graph.inputs};
    addOperators(graph, facts);
    if (!graph.inputs.empty()) {
        facts.stem = reach({graph.inputs[0].name}, graph.nodes.begin(), graph.nodes.end(),
                           &SourceNode::inputs, &SourceNode::outputs)
                         .operators;
        facts.pixelSteps = pixelStepsOf(graph, graph.inputs[0].name);
    }
    // Each takes a walk over the graph, and no family has more.
    constexpr size_t mostOutputs = 32;
    constexpr size_t mostLayers = 64;
    facts.heads.resize(graph.outputs.size());
    facts.headWidths.resize(graph.outputs.size());
    facts.endings.resize(graph.outputs.size());
    for (size_t i = 0; i < std::min(graph.outputs.size(), mostOutputs); ++i) {
        Reach head = reach({graph.outputs[i].name}, graph.nodes.rbegin(), graph.nodes.rend(),
                           &SourceNode::outputs, &SourceNode::inputs);
        facts.heads[i] = std::move(head.operators);
        head.layers.resize(std::min(head.layers.size(), mostLayers));
        facts.endings[i] = endingOf(graph, graph.outputs[i].name);
        for (const SourceNode *layer : head.layers) {
            const auto weights = weightsOf(graph, *layer);
            if (weights)
                facts.headWidths[i].insert(weights->width());
            if (weights && head.layers.size() == 1)
                facts.endings[i].commonWeight = commonWeightOf(*weights);
        }
    }
    return facts;
}

} // namespace onnxinfer::importer
