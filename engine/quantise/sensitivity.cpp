#include "engine/quantise/sensitivity.h"

#include <cmath>
#include <numeric>

namespace onnxinfer::quantise {
namespace {

/// To read or write a value takes about as long as so many multiplications.
constexpr double kCostOfValue = 16;
/// Below this, results hardly change.
constexpr double kSlightNoise = 0.005;
/// The noise that a share of the work must take away to be worth keeping in floats, and how that
/// price rises with the share that is there already.
constexpr double kLeastPrice = 0.15;
constexpr double kRiseOfPrice = 2.5;
/// Less of the noise than this does not pay for converting a layer's data.
constexpr double kLeastNoiseShare = 0.02;
/// With more in floats, there is little point in quantising.
constexpr double kMostFloatShare = 0.5;

double squaredDistance(std::span<const float> a, std::span<const float> b)
{
    double sum = 0;
    for (size_t i = 0; i < a.size(); ++i)
        sum += double(a[i] - b[i]) * (a[i] - b[i]);
    return sum;
}

/// What tells one sample's values from another's. Failing that, what tells them from their mean.
double powerOf(std::span<const float> values, std::span<const float> others)
{
    if (values.size() == others.size() && !std::ranges::equal(values, others))
        return squaredDistance(values, others) / 2;
    const double mean = std::reduce(values.begin(), values.end(), 0.0) / double(values.size());
    return squaredDistance(values, std::vector(values.size(), float(mean)));
}

} // namespace

Work::Work(const Workbench &bench, const SourceModel &model, const Samples &samples)
{
    const Network network(model.graph);
    Names values;
    for (const Layer &layer : network.layers)
        values.insert({network.dataOf(layer), network.nodeOf(layer).outputs[0]});
    std::map<std::string, double> sizes;
    observe(
        bench, model, values, samples.atMost(1),
        [&](const std::string &name, const Tensor &value) { sizes[name] = double(value.count()); });

    for (const Layer &layer : network.layers) {
        const SourceNode &node = network.nodeOf(layer);
        const auto weights = double(model.graph.initializers.at(node.inputs[1]).count());
        const double outputs = sizes.at(node.outputs[0]);
        const double places = outputs / double(layer.filters);
        total += shares[layer.node] =
            places * weights + kCostOfValue * (sizes.at(node.inputs[0]) + outputs + weights);
        if (places <= 1)
            onVectors.insert(layer.node);
    }
    for (auto &[node, share] : shares)
        share /= total;
}

double Work::shareOf(const LayerSet &layers) const
{
    double sum = 0;
    for (const size_t node : layers)
        sum += shares.at(node);
    return sum;
}

NoiseMeter::NoiseMeter(const Workbench &bench, const SourceModel &model, const Samples &samples,
                       size_t tried)
    : bench_(bench), probes_(Network(model.graph).valuesBeforeHead()),
      exact_(bench, copyOf(model), probes_), expected_(samples.count), powers_(probes_.size())
{
    for (size_t sample = 0; sample < samples.count; ++sample) {
        for (const Tensor &value : exact_.run(inputs_.emplace_back(samples.inputs(sample))))
            expected_[sample].push_back(value.toVector<float>());
    }
    tried = std::min(tried, samples.count);
    for (size_t sample = 0; sample < samples.count; ++sample) {
        for (size_t probe = 0; probe < probes_.size(); ++probe)
            powers_[probe] +=
                double(tried) / double(samples.count) *
                powerOf(expected_[sample][probe], expected_[(sample + 1) % samples.count][probe]);
    }
    inputs_.resize(tried);
    expected_.resize(tried);
}

double NoiseMeter::noiseOf(SourceModel edited) const
{
    Watch watch(bench_, std::move(edited), probes_);
    double noise = 0;
    for (size_t sample = 0; sample < inputs_.size(); ++sample) {
        const std::vector<Tensor> &values = watch.run(inputs_[sample]);
        for (size_t probe = 0; probe < values.size(); ++probe) {
            const std::span<const float> got = values[probe].values<float>();
            const std::vector<float> &expected = expected_[sample][probe];
            if (got.size() != expected.size() || !std::isnormal(powers_[probe]))
                continue;
            const double error = squaredDistance(got, expected);
            noise += std::isfinite(error) ? error / powers_[probe] : 1;
        }
    }
    return noise / double(probes_.size());
}

LayerSet chooseFloatLayers(std::vector<Suspect> suspects, std::optional<double> share)
{
    std::ranges::sort(suspects, std::greater(),
                      [](const Suspect &suspect) { return suspect.noise / suspect.work; });
    double noise = 0;
    for (const Suspect &suspect : suspects)
        noise += suspect.noise;
    double spent = 0;
    const auto isWorthKeeping = [&](const Suspect &suspect) {
        return noise > kSlightNoise && suspect.noise >= kLeastNoiseShare * noise &&
               suspect.noise >= suspect.work * std::max(kLeastPrice, kRiseOfPrice * spent);
    };

    LayerSet kept;
    // The least sensitive stays on integers in any case.
    for (const Suspect &suspect : std::span(suspects).first(suspects.size() - 1)) {
        if (spent + suspect.work > share.value_or(kMostFloatShare) ||
            (!share && !isWorthKeeping(suspect)))
            continue;
        kept.insert(suspect.layers.begin(), suspect.layers.end());
        spent += suspect.work;
        noise -= suspect.noise;
    }
    return kept;
}

} // namespace onnxinfer::quantise
