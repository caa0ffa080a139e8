#include "engine/quantise/equalisation.h"

#include "engine/quantise/filters.h"

#include <cmath>

namespace onnxinfer::quantise {
namespace {

/// A channel that the samples hardly excite may still come alive.
constexpr float kMostGain = 16;
/// The share of a channel's shortfall that is made up, on a scale of logarithms. Weights that mix
/// channels take on the unevenness that the data loses. A depthwise layer's do not, but its data
/// needs some room for other pictures.
constexpr float kMixingStrength = 0.5f;
constexpr float kDepthwiseStrength = 0.8f;

/// A value whose channels can be amplified.
struct Amplifier {
    std::vector<const Layer *> readers;
    int spatialAxes = 0;
    int64_t channels = 0;
    /// What to multiply by the gains: a layer's weights and bias, and constants after those.
    const Layer *source = nullptr;
    std::vector<Slot> constants;
    std::vector<float> peaks;
};

/// Whether amplifying a channel of its input does just that to its output.
bool passesGains(const SourceNode &node, int spatialAxes)
{
    return isOneOf(node, {"Relu", "LeakyRelu", "PRelu", "Identity"}) ||
           (spatialAxes > 0 && isOneOf(node, {"MaxPool", "AveragePool", "GlobalAveragePool"}));
}

/// Walks back from `value`, and returns whether it has found all that must be multiplied.
bool findSource(const Network &network, const std::string &value, Amplifier &amplifier)
{
    const auto place = network.wiring.producer(value);
    if (!place)
        return false;
    if (const Layer *layer = network.layerAt(*place)) {
        amplifier.source = layer;
        // A MatMul's bias belongs to the layer.
        std::erase(amplifier.constants, layer->bias);
        return layer->spatialAxes == amplifier.spatialAxes && layer->filters == amplifier.channels;
    }
    const SourceNode &node = network.graph.nodes[*place];
    const auto takeConstant = [&](size_t input) {
        const Tensor *constant = floatsNamed(network.graph, node.inputs[input]);
        if (!constant || !liesAlongChannels(*constant, amplifier.channels, amplifier.spatialAxes))
            return false;
        amplifier.constants.push_back({*place, input});
        return true;
    };
    const auto goBack = [&](size_t input) {
        return network.wiring.soleReader(node.inputs[input]) &&
               findSource(network, node.inputs[input], amplifier);
    };
    if (isOneOf(node, {"LayerNormalization"}))
        return value == node.outputs[0] && takeConstant(1) &&
               (!hasInput(node, 2) || takeConstant(2));
    if (isOneOf(node, {"Mul"}))
        return takeConstant(0) || takeConstant(1);
    if (isOneOf(node, {"Add"}))
        return takeConstant(0) ? goBack(1) : takeConstant(1) && goBack(0);
    return passesGains(node, amplifier.spatialAxes) && goBack(0);
}

std::optional<Amplifier> amplifierOf(const Network &network, const Layer &layer)
{
    const std::string &value = network.dataOf(layer);
    const Tensor &weights = network.graph.initializers.at(network.nodeOf(layer).inputs[1]);
    Amplifier amplifier{.spatialAxes = layer.spatialAxes,
                        .channels = weights.shape()[1 - layer.filterAxis] * layer.groups};
    for (const Slot slot : network.wiring.readers(value)) {
        const Layer *reader = network.layerAt(slot.node);
        if (!reader || reader->spatialAxes != layer.spatialAxes)
            return std::nullopt;
        amplifier.readers.push_back(reader);
    }
    if (network.wiring.escapes(value) || !findSource(network, value, amplifier))
        return std::nullopt;
    amplifier.peaks.resize(amplifier.channels);
    return amplifier;
}

std::vector<float> gainsOf(const Amplifier &amplifier)
{
    const bool isDepthwise = std::ranges::all_of(
        amplifier.readers, [&](const Layer *layer) { return layer->groups == amplifier.channels; });
    const float top = std::ranges::max(amplifier.peaks);
    std::vector<float> gains;
    for (const float peak : amplifier.peaks) {
        const float gain = std::pow(top / peak, isDepthwise ? kDepthwiseStrength : kMixingStrength);
        gains.push_back(std::isfinite(gain) ? std::min(gain, kMostGain) : 1);
    }
    return gains;
}

void amplify(SourceGraph &graph, Editor &editor, const Amplifier &amplifier)
{
    const std::vector<float> gains = gainsOf(amplifier);
    if (amplifier.source) {
        Filters filters(graph, *amplifier.source);
        filters.scaleOutputs(gains);
        filters.store(graph, editor, *amplifier.source);
    }
    for (const Slot slot : amplifier.constants) {
        std::string &name = graph.nodes[slot.node].inputs[slot.input];
        const Tensor &before = graph.initializers.at(name);
        const Tensor after(before.type());
        std::ranges::transform(before.values<float>(), gains, after.values<float>().begin(),
                               std::multiplies());
        name = editor.addConstant(name, after);
    }
    for (const Layer *reader : amplifier.readers) {
        Filters filters(graph, *reader);
        filters.undoInputGains(gains);
        filters.store(graph, editor, *reader);
    }
}

} // namespace

void equaliseChannels(const Workbench &bench, SourceModel &model, const Samples &samples,
                      const Advance &advance)
{
    const Network network(model.graph);
    std::map<std::string, Amplifier> amplifiers;
    Names values;
    for (const Layer &layer : network.layers) {
        if (auto amplifier = amplifierOf(network, layer)) {
            amplifiers.emplace(network.dataOf(layer), std::move(*amplifier));
            values.insert(network.dataOf(layer));
        }
    }
    const auto measure = [&](const std::string &name, const Tensor &data) {
        Amplifier &amplifier = amplifiers.at(name);
        forEachChannel(data, amplifier.spatialAxes, [&](int64_t c, std::span<const float> run) {
            float peak = amplifier.peaks[c];
            for (const float x : run)
                peak = std::max(peak, std::abs(x));
            amplifier.peaks[c] = peak;
        });
    };
    observe(bench, model, values, samples, measure, advance);

    Editor editor(model);
    for (const auto &[name, amplifier] : amplifiers)
        amplify(model.graph, editor, amplifier);
    prune(model.graph);
}

} // namespace onnxinfer::quantise
