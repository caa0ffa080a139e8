#include "engine/onnx/dynamic_quantisation.h"

#include "engine/onnx/tensor_proto.h"

namespace onnxinfer::importer {
namespace {

/// Stands in for the scale that each run would find, and the weights grow to match. So whatever
/// the graph does with the scale, such as to round a bias to it, still holds, and folds away. It is
/// no power of two, or the weights would be whole and kept apart from their scales.
constexpr float kStandInScale = 0.007f;

class DynamicProducts {
public:
    explicit DynamicProducts(SourceGraph &graph) : graph_(graph)
    {
        for (SourceNode &node : graph.nodes) {
            for (const std::string &name : node.inputs)
                readers_[name].push_back(&node);
            kept_.insert(node.captures.begin(), node.captures.end());
        }
        for (const TensorInfo &output : graph.outputs)
            kept_.insert(output.name);
    }

    void undo() &&
    {
        for (SourceNode &node : graph_.nodes) {
            if (node.qualifiedType() == "DynamicQuantizeLinear" && canUndo(node))
                undoFrom(node);
        }
        std::ranges::move(added_, std::back_inserter(graph_.nodes));
    }

private:
    template <typename Test>
    bool isOnlyRead(const std::string &name, const Test &test)
    {
        return !kept_.contains(name) &&
               std::ranges::all_of(readers_[name], [&](SourceNode *node) { return test(*node); });
    }

    static bool castsToFloat(const SourceNode &node)
    {
        const auto to = node.attributes.find("to");
        const auto *code =
            to != node.attributes.end() ? std::get_if<int64_t>(&to->second) : nullptr;
        return node.qualifiedType() == "Cast" && code && *code == onnxCodeOf(DataType::Float32);
    }

    const Tensor *constantInput(const SourceNode &node, size_t number) const
    {
        const auto found = graph_.initializers.find(node.inputs[number]);
        return found != graph_.initializers.end() ? &found->second : nullptr;
    }

    static bool hasWeightZeros(const SourceNode &product)
    {
        return product.inputs.size() > 3 && !product.inputs[3].empty();
    }

    /// How many neighbouring weights share a zero point, and so which one each has.
    std::optional<int64_t> weightsPerZero(const SourceNode &product) const
    {
        const Tensor *weights = constantInput(product, 1);
        if (!weights || weights->rank() < 2 || weights->count() == 0)
            return std::nullopt;
        const Tensor *zeros = hasWeightZeros(product) ? constantInput(product, 3) : nullptr;
        if (!hasWeightZeros(product) || (zeros && zeros->count() == 1))
            return weights->count();
        const bool isConv = product.type == "ConvInteger";
        const int64_t filters = isConv ? weights->shape().front() : weights->shape().back();
        if (!zeros || zeros->shape() != Shape{filters})
            return std::nullopt;
        return isConv ? weights->count() / filters : 1;
    }

    bool canUndo(const SourceNode &quantiser)
    {
        const auto becomesFloat = [&](const SourceNode &node) {
            return castsToFloat(node) ||
                   (node.qualifiedType() == "Add" && isOnlyRead(node.outputs[0], castsToFloat));
        };
        const auto isProduct = [&](const SourceNode &node) {
            const std::string type = node.qualifiedType();
            return (type == "ConvInteger" || type == "MatMulInteger") && node.inputs.size() > 2 &&
                   node.inputs[0] == quantiser.outputs[0] &&
                   node.inputs[2] == quantiser.outputs[2] && weightsPerZero(node) &&
                   isOnlyRead(node.outputs[0], becomesFloat);
        };
        return quantiser.outputs.size() == 3 && !quantiser.outputs[2].empty() &&
               isOnlyRead(quantiser.outputs[0], isProduct) &&
               isOnlyRead(quantiser.outputs[2], isProduct);
    }

    std::string newName()
    {
        std::string name;
        do
            name = "dequantised#" + std::to_string(names_++);
        while (readers_.contains(name) || graph_.initializers.contains(name) ||
               kept_.contains(name));
        return name;
    }

    Tensor floatWeights(const SourceNode &product) const
    {
        const Tensor &stored = graph_.initializers.at(product.inputs[1]);
        const auto run = static_cast<size_t>(weightsPerZero(product).value_or(1));
        const std::vector<float> zeros =
            hasWeightZeros(product) ? graph_.initializers.at(product.inputs[3]).toVector<float>()
                                    : std::vector<float>{0};
        std::vector<float> weights = stored.toVector<float>();
        for (size_t i = 0; i < weights.size(); ++i)
            weights[i] = (weights[i] - zeros[i / run % zeros.size()]) / kStandInScale;
        return Tensor::of(stored.shape(), weights);
    }

    void undoFrom(SourceNode &quantiser)
    {
        for (SourceNode *product : readers_[quantiser.outputs[0]]) {
            const std::string weights = newName();
            graph_.initializers[weights] = floatWeights(*product);
            product->type = product->type == "ConvInteger" ? "Conv" : "MatMul";
            product->inputs = {quantiser.inputs[0], weights};
            for (SourceNode *reader : readers_[product->outputs[0]]) {
                if (reader->type == "Add")
                    takeFloats(*reader);
            }
        }
        if (!quantiser.outputs[1].empty())
            graph_.initializers[quantiser.outputs[1]] = Tensor::of<float>({}, {kStandInScale});
        quantiser.outputs.clear();
    }

    void takeFloats(SourceNode &sum)
    {
        for (std::string &term : sum.inputs) {
            added_.push_back({.name = sum.name,
                              .type = "Cast",
                              .inputs = {term},
                              .outputs = {newName()},
                              .attributes = {{"to", int64_t{onnxCodeOf(DataType::Float32)}}}});
            term = added_.back().outputs[0];
        }
    }

    SourceGraph &graph_;
    std::unordered_map<std::string, std::vector<SourceNode *>> readers_;
    /// Values that are read from outside this graph's nodes.
    std::unordered_set<std::string> kept_;
    std::vector<SourceNode> added_;
    int names_ = 0;
};

} // namespace

void undoDynamicQuantisation(SourceGraph &graph)
{
    graph.lastReaders.clear();
    DynamicProducts(graph).undo();
}

} // namespace onnxinfer::importer
