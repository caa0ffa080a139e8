#include "engine/quantise/calibration.h"

#include "engine/quantise/filters.h"

#include <cmath>
#include <utility>

namespace onnxinfer::quantise {
namespace {

/// Past this, to be rounded twice costs less than to share coarser steps.
constexpr float kMostCoarsening = 1.5f;

/// Sets of values that share their steps.
class Sharing {
public:
    struct Group {
        std::vector<std::string> values;
        float coarsest;
        /// Of the values that something computes with. Others would be rounded again anyway.
        float finest;
    };

    void add(const std::string &value, float step, bool isComputedWith)
    {
        places_[value] = groups_.size();
        groups_.push_back({{value}, step, isComputedWith ? step : INFINITY});
    }

    bool suit(const std::string &a, const std::string &b) const
    {
        const auto [fine, coarse] =
            std::ranges::minmax({&groupOf(a), &groupOf(b)}, {}, &Group::coarsest);
        return coarse->coarsest <= kMostCoarsening * fine->finest ||
               coarse->coarsest <= 1.1f * fine->coarsest;
    }

    void join(const std::string &a, const std::string &b)
    {
        const size_t place = places_.at(a);
        if (place == places_.at(b))
            return;
        Group &kept = groups_[place];
        const Group gone = std::exchange(groups_[places_.at(b)], {});
        kept.coarsest = std::max(kept.coarsest, gone.coarsest);
        kept.finest = std::min(kept.finest, gone.finest);
        for (const std::string &value : gone.values) {
            kept.values.push_back(value);
            places_[value] = place;
        }
    }

    /// Some are empty.
    const std::vector<Group> &groups() const { return groups_; }

private:
    const Group &groupOf(const std::string &value) const { return groups_[places_.at(value)]; }

    std::vector<Group> groups_;
    std::map<std::string, size_t> places_;
};

Sharing sharingOf(const Network &network, const Placement &placement, const StepsByValue &own)
{
    const std::vector<SourceNode> &nodes = network.graph.nodes;
    Sharing sharing;
    for (const std::string &value : placement.values) {
        const auto computes = [&](Slot slot) {
            return placement.readers.contains(slot) && !onlyMoves(network, nodes[slot.node]);
        };
        sharing.add(value, own.at(value).size,
                    std::ranges::any_of(network.wiring.readers(value), computes));
    }
    // A Concat has a choice, which depends on what its parts share already.
    for (const bool concatenating : {false, true}) {
        for (const Slot slot : placement.readers) {
            const SourceNode &node = nodes[slot.node];
            if (!onlyMoves(network, node) || (node.type == "Concat") != concatenating)
                continue;
            for (const std::string &output : node.outputs) {
                if (placement.values.contains(output) &&
                    (!concatenating || sharing.suit(output, node.inputs[slot.input])))
                    sharing.join(output, node.inputs[slot.input]);
            }
        }
    }
    return sharing;
}

} // namespace

Ranges::Ranges(const Workbench &bench, const SourceModel &model, const Names &values,
               const Samples &samples, const Samples &extremes, bool symmetric,
               const Advance &advance)
    : symmetric_(symmetric)
{
    const auto count = [&](const std::string &name, const Tensor &value) {
        histograms_[name].add(value.values<float>());
    };
    observe(bench, model, values, samples, count, advance);
    Names pixels;
    std::ranges::set_difference(values, Network(model.graph).features,
                                std::inserter(pixels, pixels.end()));
    if (extremes.count > 0)
        observe(bench, model, pixels, extremes, count);

    for (const auto &[name, histogram] : histograms_) {
        if (!histogram.isFinite())
            continue;
        values_.insert(name);
        own_[name] = pixels.contains(name) ? histogram.widestSteps(symmetric)
                                           : histogram.bestSteps(symmetric);
    }
}

StepsByValue Ranges::stepsFor(const Network &network, const Placement &placement) const
{
    StepsByValue steps;
    const Sharing sharing = sharingOf(network, placement, own_);
    for (const Sharing::Group &group : sharing.groups()) {
        if (group.values.empty())
            continue;
        Steps shared = own_.at(group.values[0]);
        if (group.values.size() > 1) {
            Histogram all;
            for (const std::string &value : group.values)
                all.add(histograms_.at(value));
            const auto isFeature = [&](const auto &name) {
                return network.features.contains(name);
            };
            shared = std::ranges::any_of(group.values, isFeature) ? all.bestSteps(symmetric_)
                                                                  : all.widestSteps(symmetric_);
        }
        for (const std::string &value : group.values)
            steps[value] = shared;
    }
    return steps;
}

MeansByLayer measureMeans(const Workbench &bench, const SourceModel &model, const LayerSet &layers,
                          const StepsByValue &steps, const Samples &samples, const Advance &advance)
{
    const Network network(model.graph);
    Names values;
    for (const size_t node : layers)
        values.insert(model.graph.nodes[node].inputs[0]);

    MeansByLayer means;
    const auto addTo = [&](Means &sums, const Tensor &data, int spatialAxes, Steps own) {
        const int64_t channels = channelCount(data, spatialAxes);
        sums.exact.resize(channels);
        sums.rounded.resize(channels);
        const double weight = double(channels) / double(data.count()) / double(samples.count);
        forEachChannel(data, spatialAxes, [&](int64_t channel, std::span<const float> run) {
            double exact = 0;
            double rounded = 0;
            for (const float x : run) {
                exact += x;
                rounded += roundedTo(own, x);
            }
            sums.exact[channel] += exact * weight;
            sums.rounded[channel] += rounded * weight;
        });
    };
    const auto measure = [&](const std::string &name, const Tensor &data) {
        for (const Slot reader : network.wiring.readers(name)) {
            if (layers.contains(reader.node))
                addTo(means[reader.node], data, network.layerAt(reader.node)->spatialAxes,
                      steps.at(name));
        }
    };
    observe(bench, model, values, samples, measure, advance);
    return means;
}

} // namespace onnxinfer::quantise
