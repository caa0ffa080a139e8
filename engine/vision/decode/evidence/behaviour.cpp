#include "engine/vision/decode/evidence/behaviour.h"

#include "engine/vision/decode/parts/clues.h"
#include "engine/vision/decode/parts/dense_map.h"
#include "engine/vision/decode/parts/rearranged.h"

#include <algorithm>
#include <numeric>

namespace onnxinfer::vision {
namespace {

/// The largest alphabets have fewer characters.
constexpr int64_t kLongestSummarisedAxis = 20'000;

std::vector<Spread> spreadsAlong(std::span<const TrialRun> runs, size_t output, size_t fromLast)
{
    const Shape &shape = runs[0].outputs[output].shape();
    const size_t axis = shape.size() - 1 - fromLast;
    std::vector<Tally> tallies;
    for (const TrialRun &run : runs) {
        if (run.outputs[output].shape() != shape || shape[axis] > kLongestSummarisedAxis)
            return {};
        tallyAlong(run.outputs[output], axis, tallies);
    }
    return spreadsOf(tallies);
}

void addMapBehaviour(OutputBehaviour &behaviour, const ModelDescription &model, const DenseMap &map,
                     std::span<const TrialRun> runs)
{
    std::vector<Tally> channels(map.channels);
    Tally sums, lights, products;
    for (const TrialRun &run : runs) {
        std::vector<std::span<const float>> outputs(run.outputs.size());
        outputs[map.output] = run.outputs[map.output].values<const float>();
        if (outputs[map.output].size() != map.cellCount() * map.channels)
            return;
        for (int row = 0; row < map.height; ++row) {
            for (int column = 0; column < map.width; ++column) {
                double sum = 0;
                for (int c = 0; c < map.channels; ++c) {
                    const float value = map.at(outputs, column, row, c);
                    channels[c].add(value);
                    sum += value;
                }
                const int64_t x = (2 * int64_t{column} + 1) * model.inputWidth / (2 * map.width);
                const int64_t y = (2 * int64_t{row} + 1) * model.inputHeight / (2 * map.height);
                const float light = run.brightness[y * model.inputWidth + x];
                sums.add(sum);
                lights.add(light);
                products.add(sum * light);
            }
        }
    }
    double variances = 0;
    for (const Tally &channel : channels)
        variances += channel.variance();
    if (variances > 0)
        behaviour.commonShare = float(sums.variance() / variances);
    if (const double spread = std::sqrt(sums.variance() * lights.variance()); spread > 0)
        behaviour.likeness = float((products.mean() - sums.mean() * lights.mean()) / spread);
}

/// So few runs could cancel by chance, so the sum must also be small itself.
float commonShareOfVector(std::span<const TrialRun> runs, size_t output)
{
    std::vector<Tally> places;
    Tally sums;
    for (const TrialRun &run : runs) {
        const Tensor &vector = run.outputs[output];
        const auto values = vector.values<const float>();
        tallyAlong(vector.reshaped({vector.count()}), 0, places);
        sums.add(std::accumulate(values.begin(), values.end(), 0.0));
    }
    double variances = 0;
    double squares = 0;
    for (const Tally &place : places) {
        variances += place.variance();
        squares += place.mean() * place.mean();
    }
    if (variances == 0 || squares == 0)
        return 1;
    return float(std::max(sums.variance() / variances, sums.mean() * sums.mean() / squares));
}

} // namespace

std::vector<OutputBehaviour> summariseRuns(ModelDescription model, std::span<const TrialRun> runs)
{
    for (size_t i = 0; i < model.outputs.size(); ++i)
        model.outputs[i].type = runs[0].outputs[i].type();

    std::vector<OutputBehaviour> behaviours(model.outputs.size());
    for (size_t i = 0; i < behaviours.size(); ++i) {
        OutputBehaviour &behaviour = behaviours[i];
        const auto first = runs[0].outputs[i].values<const float>();
        Tally all, decided;
        for (const TrialRun &run : runs) {
            const auto values = run.outputs[i].values<const float>();
            behaviour.isConstant &= std::ranges::equal(values, first);
            for (const float value : values) {
                all.add(value);
                decided.add(std::abs(std::abs(value - 0.5f) - 0.5f) < 0.1f);
            }
        }
        behaviour.values = all.spread();
        behaviour.decidedShare = float(decided.mean());
        for (size_t axis = 0; axis < runs[0].outputs[i].shape().size(); ++axis)
            behaviour.axes.push_back(spreadsAlong(runs, i, axis));

        auto map = denseMapOf(model, int(i));
        if (!map)
            map = denseMapOf(withBatchAxes(model), int(i));
        if (map)
            addMapBehaviour(behaviour, model, *map, runs);
        else if (isVector(model.outputs[i].type.shape))
            behaviour.commonShare = commonShareOfVector(runs, i);
    }
    return behaviours;
}

} // namespace onnxinfer::vision
