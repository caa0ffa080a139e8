#include "engine/quantise/placement.h"

namespace onnxinfer::quantise {
namespace {

bool isActivation(const SourceNode &node)
{
    return isOneOf(node, {"Relu", "Clip", "LeakyRelu", "PRelu", "HardSwish", "HardSigmoid",
                          "Sigmoid", "Tanh", "Elu", "Mish", "Gelu"});
}

class Placer {
public:
    Placer(const Network &network, const LayerSet &integerLayers, const Names *mayPair)
        : network_(network), nodes_(network.graph.nodes), wiring_(network.wiring),
          mayPair_(mayPair), placement_{integerLayers}
    {
    }

    /// From the end, since a node moves bytes only if all that comes after it reads bytes.
    void placeBetweenLayers()
    {
        for (size_t place = nodes_.size(); place-- > 0;) {
            const SourceNode &node = nodes_[place];
            if (placement_.integerLayers.contains(place))
                pair({place, 0});
            else if (network_.isInHead[place])
                continue;
            else if (isOneOf(node, {"Add"}))
                pairShortcut(place);
            else if ((onlyMoves(network_, node) || isOneOf(node, {"AveragePool"})) &&
                     isReadOnlyAsBytes(node) && mayPairAll(dataSlots(place)))
                std::ranges::for_each(dataSlots(place), [&](Slot slot) { pair(slot); });
        }
    }

    void placeEverywhere()
    {
        for (size_t place = 0; place < nodes_.size(); ++place) {
            const SourceNode &node = nodes_[place];
            const std::vector<Slot> slots = dataSlots(place);
            const bool readsBytes = !slots.empty() && std::ranges::all_of(slots, [&](Slot slot) {
                return placement_.readers.contains(slot);
            });
            const bool suitsBytes =
                onlyMoves(network_, node) || isActivation(node) ||
                isOneOf(node, {"Add", "Mul", "AveragePool", "GlobalAveragePool", "Resize"}) ||
                (isOneOf(node, {"Div"}) && slots.size() == 1 && slots[0].input == 0);
            // A transformer's sums have outliers that 8 bits cannot hold beside the rest.
            const bool isConvolution =
                placement_.integerLayers.contains(place) && node.type != "MatMul";
            if (isConvolution || (readsBytes && suitsBytes && !network_.isInHead[place])) {
                for (const std::string &output : node.outputs)
                    pairForAll(afterClamp(output));
            }
        }
    }

    Placement finish() && { return std::move(placement_); }

private:
    const std::string &valueAt(Slot slot) const { return nodes_[slot.node].inputs[slot.input]; }

    bool mayPairAll(std::span<const Slot> slots) const
    {
        return std::ranges::all_of(
            slots, [&](Slot slot) { return !mayPair_ || mayPair_->contains(valueAt(slot)); });
    }

    void pair(Slot slot)
    {
        placement_.readers.insert(slot);
        placement_.values.insert(valueAt(slot));
    }

    bool isFloatLayer(size_t node) const
    {
        return network_.layerAt(node) && !placement_.integerLayers.contains(node);
    }

    void pairForAll(const std::string &value)
    {
        for (const Slot slot : wiring_.readers(value)) {
            if (!isFloatLayer(slot.node) && mayPairAll({&slot, 1}))
                pair(slot);
        }
    }

    /// Rounding to the clamp's range does its work.
    const std::string &afterClamp(const std::string &value) const
    {
        const auto reader = wiring_.soleReader(value);
        return reader && !placement_.readers.contains(*reader) &&
                       isOneOf(nodes_[reader->node], {"Relu", "Clip"})
                   ? nodes_[reader->node].outputs[0]
                   : value;
    }

    std::vector<Slot> dataSlots(size_t place) const
    {
        const SourceNode &node = nodes_[place];
        std::vector<Slot> slots;
        for (size_t input = 0; input < node.inputs.size(); ++input) {
            // A constant part must have the steps of the others.
            if (node.type == "Concat" || (network_.isData(node.inputs[input]) &&
                                          (input == 0 || isOneOf(node, {"Add", "Mul", "Div"}))))
                slots.push_back({place, input});
        }
        return slots;
    }

    bool isReadOnlyAsBytes(const SourceNode &node) const
    {
        const auto readsBytes = [&](Slot slot) { return placement_.readers.contains(slot); };
        const auto isPaired = [&](const std::string &name) {
            return placement_.values.contains(name);
        };
        return std::ranges::any_of(node.outputs, isPaired) &&
               std::ranges::all_of(node.outputs, [&](const std::string &name) {
                   return !wiring_.escapes(name) &&
                          std::ranges::all_of(wiring_.readers(name), readsBytes);
               });
    }

    /// The integer convolution whose activated output `value` is, if only one node reads that.
    std::optional<size_t> convolutionBefore(std::string value) const
    {
        if (!wiring_.soleReader(value))
            return std::nullopt;
        const auto isData = [&](const std::string &name) { return network_.isData(name); };
        // The longest is a hard swish that is spelt out.
        constexpr int mostSteps = 5;
        for (int step = 0; step < mostSteps; ++step) {
            const auto place = wiring_.producer(value);
            if (!place)
                break;
            const SourceNode &node = nodes_[*place];
            if (placement_.integerLayers.contains(*place) && node.type == "Conv")
                return place;
            const auto data = std::ranges::find_if(node.inputs, isData);
            if (data == node.inputs.end() || !(isActivation(node) || isOneOf(node, {"Mul", "Div"})))
                break;
            value = *data;
        }
        return std::nullopt;
    }

    /// A convolution adds a shortcut before it rounds, and so only the shortcut has a pair.
    void pairShortcut(size_t place)
    {
        const std::vector<Slot> slots = dataSlots(place);
        if (slots.size() != 2)
            return;
        const auto first = convolutionBefore(valueAt(slots[0]));
        const auto second = convolutionBefore(valueAt(slots[1]));
        const Slot shortcut = slots[first > second ? 1 : 0];
        const bool feedsFloatLayer =
            std::ranges::any_of(wiring_.readers(valueAt(shortcut)),
                                [&](Slot reader) { return isFloatLayer(reader.node); });
        if ((first || second) && !feedsFloatLayer && mayPairAll({&shortcut, 1}))
            pair(shortcut);
    }

    const Network &network_;
    const std::vector<SourceNode> &nodes_;
    const Wiring &wiring_;
    const Names *mayPair_;
    Placement placement_;
};

} // namespace

Placement placePairs(const Network &network, const LayerSet &integerLayers, Pairs pairs,
                     const Names *mayPair)
{
    Placer placer(network, integerLayers, mayPair);
    placer.placeBetweenLayers();
    if (pairs == Pairs::Everywhere)
        placer.placeEverywhere();
    return std::move(placer).finish();
}

bool onlyMoves(const Network &network, const SourceNode &node)
{
    if (node.inputs.empty() || !network.isData(node.outputs[0]))
        return false;
    if (isOneOf(node, {"Resize"}))
        return attributeOr<std::string>(node, "mode", "nearest") == "nearest" &&
               attributeOr(node, "extrapolation_value", 0.0f) == 0;
    if (isOneOf(node, {"Pad"})) {
        const Tensor *fill =
            hasInput(node, 2) ? floatsNamed(network.graph, node.inputs[2]) : nullptr;
        return attributeOr(node, "value", 0.0f) == 0 &&
               (!hasInput(node, 2) ||
                (fill && std::ranges::count(fill->values<float>(), 0.0f) > 0));
    }
    return isOneOf(node, {"Split"}) ||
           (node.outputs.size() == 1 &&
            isOneOf(node,
                    {"Concat", "DepthToSpace", "Dropout", "Flatten", "Identity", "MaxPool",
                     "Reshape", "Slice", "SpaceToDepth", "Squeeze", "Transpose", "Unsqueeze"}));
}

} // namespace onnxinfer::quantise
