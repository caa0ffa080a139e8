#include "engine/quantise/pairs.h"

#include "engine/quantise/opset.h"
#include "engine/quantise/rounding.h"

#include <cmath>

namespace onnxinfer::quantise {
namespace {

class PairWriter {
public:
    PairWriter(const SourceModel &model, const Scheme &scheme)
        : model_(copyOf(model)), editor_(model_), scheme_(scheme)
    {
    }

    /// Returns the name of what comes out of it.
    std::string addPair(const std::string &value, Steps steps)
    {
        const std::string scale =
            editor_.addConstant(value + "_scale", Tensor::of<float>({}, {steps.size}));
        const std::string zero = editor_.addConstant(
            value + "_zero_point", scheme_.isSymmetric
                                       ? Tensor::of<int8_t>({}, {0})
                                       : Tensor::of<uint8_t>({}, {uint8_t(steps.zero)}));
        const std::string bytes = editor_.freshName(value + "_quantized");
        std::string result = editor_.freshName(value + "_dequantized");
        added_.push_back(editor_.node("QuantizeLinear", {value, scale, zero}, bytes));
        added_.push_back(editor_.node("DequantizeLinear", {bytes, scale, zero}, result));
        return result;
    }

    void addLayer(const Layer &layer, const Filters &filters, const Means &means, float dataStep)
    {
        RoundedLayer rounded = roundLayer(filters, means, dataStep, hasChannelScales());
        const std::string &name = model_.graph.nodes[layer.node].name;
        inputAt({layer.node, 1}) =
            addIntegers(name + "_weights", rounded.weights, rounded.scales, layer.filterAxis);
        if (!layer.bias)
            return;
        if (layer.bias->node != layer.node || scheme_.isSymmetric) {
            inputAt(*layer.bias) =
                editor_.addConstant(name + "_bias", Tensor::of({layer.filters}, rounded.bias));
            return;
        }
        for (int64_t filter = 0; filter < layer.filters; ++filter) {
            rounded.scales[filter] *= dataStep;
            rounded.bias[filter] = std::rint(rounded.bias[filter] / rounded.scales[filter]);
        }
        const Tensor bias = Tensor::of({layer.filters}, rounded.bias).as(DataType::Int32);
        inputAt(*layer.bias) = addIntegers(name + "_bias", bias, rounded.scales, 0);
    }

    std::string &inputAt(Slot slot)
    {
        std::vector<std::string> &inputs = model_.graph.nodes[slot.node].inputs;
        inputs.resize(std::max(inputs.size(), slot.input + 1));
        return inputs[slot.input];
    }

    SourceModel finish() &&
    {
        std::ranges::move(added_, std::back_inserter(model_.graph.nodes));
        prune(model_.graph);
        return std::move(model_);
    }

private:
    bool hasChannelScales() const
    {
        return scheme_.hasScaleForEachFilter && model_.opset >= kOpsetOfChannelScales;
    }

    /// Returns the name of their real values.
    std::string addIntegers(const std::string &name, const Tensor &integers,
                            std::vector<float> scales, int64_t axis)
    {
        Shape shape;
        importer::Attributes attributes;
        if (hasChannelScales()) {
            shape = {std::ssize(scales)};
            attributes["axis"] = axis;
        }
        scales.resize(elementCount(shape));
        std::string result = editor_.freshName(name + "_dequantized");
        added_.push_back(editor_.node(
            "DequantizeLinear",
            {editor_.addConstant(name + "_quantized", integers),
             editor_.addConstant(name + "_scale", Tensor::of(shape, scales)),
             editor_.addConstant(name + "_zero_point", Tensor({integers.element(), shape}))},
            result, std::move(attributes)));
        return result;
    }

    SourceModel model_;
    Editor editor_;
    Scheme scheme_;
    std::vector<SourceNode> added_;
};

} // namespace

SourceModel withPairs(const SourceModel &model, const Network &network, const Placement &placement,
                      const StepsByValue &steps, const MeansByLayer &means, const Scheme &scheme)
{
    PairWriter writer(model, scheme);
    std::map<std::string, std::string> dequantised;
    for (const std::string &value : placement.values)
        dequantised[value] = writer.addPair(value, steps.at(value));
    for (const Slot slot : placement.readers)
        writer.inputAt(slot) = dequantised.at(writer.inputAt(slot));
    // A runtime fuses a node with its QuantizeLinear only if nothing else reads between them.
    for (size_t place = 0; place < model.graph.nodes.size(); ++place) {
        const SourceNode &node = model.graph.nodes[place];
        if (isOneOf(node, {"Shape", "Size"}) && dequantised.contains(node.inputs[0]))
            writer.inputAt({place, 0}) = dequantised.at(node.inputs[0]);
    }
    for (const Layer &layer : network.layers) {
        if (placement.integerLayers.contains(layer.node))
            writer.addLayer(layer, Filters(model.graph, layer), means.at(layer.node),
                            steps.at(network.dataOf(layer)).size);
    }
    return std::move(writer).finish();
}

} // namespace onnxinfer::quantise
