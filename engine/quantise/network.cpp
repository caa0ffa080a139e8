#include "engine/quantise/network.h"

#include <cmath>

namespace onnxinfer::quantise {
namespace {

bool readsAny(const SourceNode &node, const Names &values)
{
    const auto isAmong = [&](const std::string &name) { return values.contains(name); };
    return std::ranges::any_of(node.inputs, isAmong) || std::ranges::any_of(node.captures, isAmong);
}

void addOutputs(const SourceNode &node, Names &values)
{
    values.insert(node.outputs.begin(), node.outputs.end());
    values.erase("");
}

bool isFinite(const Tensor &floats)
{
    return std::ranges::all_of(floats.values<float>(), [](float x) { return std::isfinite(x); });
}

std::optional<Slot> biasAfter(const SourceGraph &graph, const Wiring &wiring, const Layer &layer)
{
    const auto reader = wiring.soleReader(graph.nodes[layer.node].outputs[0]);
    if (!reader || !isOneOf(graph.nodes[reader->node], {"Add"}))
        return std::nullopt;
    const Slot slot{reader->node, 1 - reader->input};
    const Tensor *bias = floatsNamed(graph, graph.nodes[slot.node].inputs[slot.input]);
    return bias && liesAlongChannels(*bias, layer.filters, 0) && isFinite(*bias)
               ? std::optional(slot)
               : std::nullopt;
}

std::optional<Layer> asLayer(const SourceGraph &graph, const Wiring &wiring, size_t place)
{
    const SourceNode &node = graph.nodes[place];
    const Tensor *weights =
        isOneOf(node, {"Conv", "Gemm", "MatMul"}) ? floatsNamed(graph, node.inputs[1]) : nullptr;
    if (!weights || weights->count() == 0 || !isFinite(*weights))
        return std::nullopt;

    Layer layer{.node = place, .bias = Slot{place, 2}};
    if (node.type == "Conv") {
        layer.groups = attributeOr<int64_t>(node, "group", 1);
        layer.spatialAxes = weights->rank() - 2;
        if (layer.spatialAxes > 2)
            return std::nullopt;
    } else {
        layer.filterAxis = attributeOr<int64_t>(node, "transB", 0) != 0 ? 0 : 1;
        if (weights->rank() != 2 || attributeOr<int64_t>(node, "transA", 0) != 0 ||
            attributeOr(node, "alpha", 1.0f) != 1 || attributeOr(node, "beta", 1.0f) != 1)
            return std::nullopt;
    }
    layer.filters = weights->shape()[layer.filterAxis];
    if (node.type == "MatMul")
        layer.bias = biasAfter(graph, wiring, layer);
    if (!hasInput(node, 2))
        return layer;
    const Tensor *bias = floatsNamed(graph, node.inputs[2]);
    return bias && liesAlongChannels(*bias, layer.filters, 0) && isFinite(*bias)
               ? std::optional(layer)
               : std::nullopt;
}

/// As a detector does that gives each side of a box as a distribution.
bool averagesBins(const SourceGraph &graph, const Wiring &wiring, const Layer &layer)
{
    auto source = wiring.producer(graph.nodes[layer.node].inputs[0]);
    while (source && isOneOf(graph.nodes[*source], {"Reshape", "Transpose"}))
        source = wiring.producer(graph.nodes[*source].inputs[0]);
    return layer.filters == 1 && source && isOneOf(graph.nodes[*source], {"Softmax"});
}

} // namespace

bool liesAlongChannels(const Tensor &constant, int64_t channels, int spatialAxes)
{
    return constant.count() == channels && constant.rank() > spatialAxes &&
           constant.shape()[constant.rank() - 1 - spatialAxes] == channels;
}

Network::Network(const SourceGraph &graph)
    : graph(graph), wiring(graph), isInHead(graph.nodes.size(), true)
{
    for (const TensorInfo &input : graph.inputs)
        data.insert(input.name);
    Names chosen;
    for (size_t place = 0; place < graph.nodes.size(); ++place) {
        const SourceNode &node = graph.nodes[place];
        if (isOneOf(node, {"Shape", "Size"}) || !readsAny(node, data))
            continue;
        addOutputs(node, data);
        const bool chooses = isOneOf(node, {"TopK", "NonMaxSuppression", "NonZero"});
        if (readsAny(node, chosen) || (chooses && readsAny(node, features)))
            addOutputs(node, chosen);
        else if (const auto layer = asLayer(graph, wiring, place))
            layers.push_back(*layer);
        if (layerAt(place) || readsAny(node, features))
            addOutputs(node, features);
    }

    // What the layers need, from the last one back.
    Names needed;
    const auto isNeeded = [&](const std::string &value) { return needed.contains(value); };
    auto layer = layers.end();
    for (size_t place = graph.nodes.size(); place-- > 0;) {
        const SourceNode &node = graph.nodes[place];
        isInHead[place] = std::ranges::none_of(node.outputs, isNeeded);
        if (layer != layers.begin() && std::prev(layer)->node == place) {
            --layer;
            layer->isLast = isInHead[place];
            if (layer->isLast && averagesBins(graph, wiring, *layer))
                layer = layers.erase(layer);
            else
                isInHead[place] = false;
        }
        if (isInHead[place] || isOneOf(node, {"Shape", "Size"}))
            continue;
        needed.insert(node.inputs.begin(), node.inputs.end());
        needed.insert(node.captures.begin(), node.captures.end());
        needed.erase("");
    }
}

const Layer *Network::layerAt(size_t node) const
{
    const auto found = std::ranges::lower_bound(layers, node, {}, &Layer::node);
    return found != layers.end() && found->node == node ? &*found : nullptr;
}

std::vector<std::string> Network::valuesBeforeHead() const
{
    std::vector<std::string> values;
    for (size_t place = 0; place < graph.nodes.size(); ++place) {
        for (const std::string &value : graph.nodes[place].outputs) {
            const auto isOfHead = [&](Slot reader) { return bool(isInHead[reader.node]); };
            if (!isInHead[place] && features.contains(value) &&
                (wiring.escapes(value) || std::ranges::any_of(wiring.readers(value), isOfHead)))
                values.push_back(value);
        }
    }
    return values;
}

} // namespace onnxinfer::quantise
