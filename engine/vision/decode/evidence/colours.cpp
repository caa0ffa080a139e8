#include "engine/vision/decode/evidence/colours.h"

#include "engine/vision/decode/parts/clues.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

namespace onnxinfer::vision {
namespace {

using Scores = ForEachRange<float>;

/// A layer's deviation lies within a factor of five of this.
constexpr float kUsualDeviation = 0.55f;

// The weights of the clues, as logarithms of odds. docs/configuration.md says how they were fitted.
constexpr float kWeightOfStrength = 1;
constexpr float kWeightOfScatter = 6.5f;
constexpr float kWeightOfOffset = 3.5f;
constexpr float kWeightOfTraining = 5.8f;
constexpr float kWeightOfStem = 6;
constexpr float kWeightOfLead = 30;

constexpr float kShareOfHabit = 0.88f;

float quantile(std::vector<float> values, float share)
{
    const auto place = values.begin() + ptrdiff_t(share * float(values.size()));
    std::ranges::nth_element(values, place);
    return *place;
}

/// Over the `channels` that are chosen.
float medianOver(std::span<const size_t> channels, const auto &valueOf)
{
    std::vector<float> values(channels.size());
    std::ranges::transform(channels, values.begin(), [&](size_t channel) {
        const float value = valueOf(channel);
        return std::isnan(value) ? INFINITY : value;
    });
    return quantile(std::move(values), 0.5f);
}

std::vector<float> deviationsOf(std::span<const Spread> channels)
{
    std::vector<float> deviations(channels.size());
    std::ranges::transform(channels, deviations.begin(), &Spread::deviation);
    return deviations;
}

/// Weight decay leaves many channels that respond to nothing.
std::vector<size_t> liveChannels(const LayerResponse &layer)
{
    std::vector<int> votes(layer.channels[0].size());
    for (const std::vector<Spread> &channels : layer.channels) {
        const float least = 0.02f * quantile(deviationsOf(channels), 0.9f);
        for (size_t k = 0; k < channels.size(); ++k)
            votes[k] += channels[k].deviation > least;
    }
    std::vector<size_t> live;
    for (size_t k = 0; k < votes.size(); ++k) {
        if (votes[k] >= 3)
            live.push_back(k);
    }
    return live;
}

/// What one layer says against each range.
struct LayerCosts {
    /// The logarithm of its usual deviation.
    Scores strength{};
    /// How much further apart its channels' means lie than under the best range.
    Scores scatter{};
    /// How far they lie from 0, in deviations.
    Scores offset{};
    /// How far means and deviations are from those in training.
    std::optional<Scores> mismatch;
};

LayerCosts costsOf(const LayerResponse &layer, std::span<const size_t> live)
{
    constexpr float tiny = 1e-20f;
    LayerCosts costs;
    // Each channel's strength within the layer, as a yardstick that is the same for all ranges.
    std::vector<float> logYardsticks(layer.channels[0].size());
    for (size_t r = 0; r < kUsualRanges.size(); ++r) {
        const std::vector<Spread> &channels = layer.channels[r];
        const float usual =
            medianOver(live, [&](size_t k) { return channels[k].deviation; }) + tiny;
        costs.strength[r] = std::log(usual);
        for (const size_t k : live)
            logYardsticks[k] +=
                std::log(channels[k].deviation / usual + 1e-6f) / kUsualRanges.size();
    }
    if (!layer.inTraining.empty())
        costs.mismatch = Scores();
    for (size_t r = 0; r < kUsualRanges.size(); ++r) {
        const std::vector<Spread> &now = layer.channels[r];
        const auto level = [&](size_t k) { return now[k].mean / std::exp(logYardsticks[k]); };
        const float middle = medianOver(live, level);
        costs.scatter[r] = std::log(
            tiny + medianOver(live, [&](size_t k) { return std::abs(level(k) - middle); }));
        costs.offset[r] =
            std::log(0.03f + std::min(1e4f, medianOver(live, [&](size_t k) {
                                          return std::abs(now[k].mean) / now[k].deviation;
                                      })));
        if (!costs.mismatch)
            continue;
        const std::vector<Spread> &then = layer.inTraining;
        (*costs.mismatch)[r] =
            std::min(3.0f, medianOver(live, [&](size_t k) {
                               return std::abs(std::log(now[k].deviation / then[k].deviation));
                           }) + medianOver(live, [&](size_t k) {
                               return std::abs(now[k].mean - then[k].mean) / then[k].deviation;
                           }));
    }
    const float least = std::ranges::min(costs.scatter);
    for (float &scatter : costs.scatter)
        scatter = std::min(1.5f, scatter - least);
    return costs;
}

bool isFromTensorFlowTools(const ModelDescription &model)
{
    const std::string &producer = model.profile->facts.producer;
    return takesChannelsLast(model) || producer.starts_with("tf") || producer.starts_with("keras");
}

/// Exporters fold it into the convolutions, but it came with deep networks of many branches.
bool showsBatchNormalisation(const ModelDescription &model, const ColourClues &clues)
{
    return isDeep(model) && !clues.makesPictures &&
           (model.profile->facts.hasGroups ||
            usesAny(model, {"BatchNormalization", "Add", "LeakyRelu", "Sigmoid", "HardSwish"}));
}

/// How often each range is met in published models of this kind.
Scores sharesOfRanges(const ModelDescription &model, const ColourClues &clues)
{
    if (clues.makesPictures) {
        // A picture mostly comes out in the range that it went in.
        return isLastMadeBy(model, 0, {"Tanh"}) ? Scores{0.1f, 0.02f, 0.85f, 0.01f, 0.01f, 0.01f}
                                                : Scores{0.8f, 0.08f, 0.08f, 0.02f, 0.01f, 0.01f};
    }
    if (clues.isGrey || !isDeep(model))
        return {0.5f, 0.07f, 0.25f, 0.1f, 0.02f, 0.06f};
    return isFromTensorFlowTools(model) ? Scores{0.45f, 0.15f, 0.33f, 0.03f, 0.03f, 0.01f}
                                        : Scores{0.3f, 0.08f, 0.22f, 0.32f, 0.05f, 0.03f};
}

Scores costsOfLayers(const ModelDescription &model, const ColourClues &clues)
{
    constexpr size_t fewestChannels = 4;
    constexpr size_t layersOfStrength = 4;
    constexpr float layersOfFullWeight = 12;

    std::vector<LayerCosts> layers;
    for (const LayerResponse &layer : clues.layers) {
        if (const std::vector<size_t> live = liveChannels(layer); live.size() >= fewestChannels)
            layers.push_back(costsOf(layer, live));
    }
    const bool isBatchNormalised = showsBatchNormalisation(model, clues);
    const auto remembering = float(std::ranges::count_if(
        layers, [](const LayerCosts &layer) { return layer.mismatch.has_value(); }));

    Scores costs{};
    for (size_t r = 0; r < costs.size() && !layers.empty(); ++r) {
        const std::span first(layers.data(), std::min(layers.size(), layersOfStrength));
        float strength = -std::log(kUsualDeviation);
        for (const LayerCosts &layer : first)
            strength += layer.strength[r] / float(first.size());
        // Without normalisation, nothing keeps a layer from growing strong.
        const float excess = (isBatchNormalised ? std::abs(strength) : -strength) - std::log(5.0f);
        costs[r] = kWeightOfStrength * std::clamp(excess, 0.0f, 3.0f);

        for (const LayerCosts &layer : layers) {
            if (isBatchNormalised)
                costs[r] +=
                    (kWeightOfScatter * layer.scatter[r] + kWeightOfOffset * layer.offset[r]) /
                    layersOfFullWeight;
            if (layer.mismatch)
                costs[r] += kWeightOfTraining * (*layer.mismatch)[r] / remembering;
        }
    }
    return costs;
}

} // namespace

Preprocessing PixelRange::inOrder(ColorOrder order) const
{
    Preprocessing steps{
        .order = order, .fit = Fit::Stretch, .scale = 1, .mean = mean, .deviation = deviation};
    if (order == ColorOrder::Bgr) {
        std::ranges::reverse(steps.mean);
        std::ranges::reverse(steps.deviation);
    } else if (order == ColorOrder::Gray) {
        steps.mean.fill(mean[1]);
        steps.deviation.fill(deviation[1]);
    }
    return steps;
}

std::string PixelRange::spelling(ColorOrder order) const
{
    const Preprocessing steps = inOrder(order);
    const auto list = [](const std::array<float, 3> &values) {
        return fmt::format("{}", fmt::join(values.begin(),
                                           values.begin() + (values[0] == values[2] ? 1 : 3), ","));
    };
    return fmt::format("color-order={} scale=1 mean={} std={}",
                       Key<>("color-order")->choices[size_t(order) + 1].name, list(steps.mean),
                       list(steps.deviation));
}

size_t nearestRange(const Preprocessing &steps)
{
    const auto distance = [&](const PixelRange &range) {
        return std::abs(std::log(steps.deviation[1] / steps.scale / range.deviation[1])) +
               std::abs(steps.mean[1] / steps.scale - range.mean[1]) / 100;
    };
    return std::ranges::min_element(kUsualRanges, {}, distance) - kUsualRanges.begin();
}

bool isOfUsualStrength(std::span<const Spread> channels, float factor)
{
    // Most channels may be dead, and a few very strong.
    const std::vector<float> deviations = deviationsOf(channels);
    return quantile(deviations, 0.9f) > kUsualDeviation / factor &&
           quantile(deviations, 0.4f) < kUsualDeviation * factor;
}

ForEachRange<float> rangeProbabilities(const ModelDescription &model, const ColourClues &clues,
                                       std::optional<size_t> habit)
{
    Scores shares = sharesOfRanges(model, clues);
    if (habit)
        shares[*habit] = kShareOfHabit / (1 - kShareOfHabit) * (1 - shares[*habit]);

    Scores odds = costsOfLayers(model, clues);
    for (size_t r = 0; r < odds.size(); ++r) {
        odds[r] = std::log(shares[r]) - odds[r];
        // A graph that normalises is given plain pixels.
        if (clues.afterStem)
            odds[r] -= ((*clues.afterStem)[r].isNormalised() ? 0 : kWeightOfStem) +
                       (kUsualRanges[r].mean[0] > 0 ? kWeightOfStem / 2 : 0);
    }
    const float best = std::ranges::max(odds);
    std::ranges::transform(odds, odds.begin(), [&](float own) {
        return std::isfinite(own) ? std::exp(own - best) : 0;
    });
    const float sum = std::accumulate(odds.begin(), odds.end(), 0.0f);
    std::ranges::transform(odds, odds.begin(), [&](float own) { return sum > 0 ? own / sum : 0; });
    return odds;
}

bool suitsNoRange(const ModelDescription &model, const ColourClues &clues, size_t range)
{
    const auto isUsual = [&](const LayerResponse &layer) {
        return isOfUsualStrength(layer.channels[range], 150);
    };
    return showsBatchNormalisation(model, clues) &&
           2 * std::ranges::count_if(clues.layers, isUsual) < std::ssize(clues.layers);
}

float probabilityOfRgb(const ModelDescription &model, const ColourClues &clues, size_t range,
                       std::optional<ColorOrder> habit)
{
    const PixelRange &taken = kUsualRanges[range];
    const auto picture = declaredPicture(model);
    float odds = 1.1f;
    if (habit)
        odds = habit == ColorOrder::Bgr ? -5 : 5;
    else if (model.profile->facts.pixelSteps.reverses)
        odds = -2.5f; // The way to take BGR for a network that was trained on RGB.
    else if (keepsBytes(range) && (!picture || isFloat(picture->element())))
        odds = clues.afterStem ? 0.5f : -2.0f; // Plain bytes mostly come straight from OpenCV.
    else if (clues.makesPictures || isFromTensorFlowTools(model) ||
             taken.deviation[0] != taken.deviation[2] || keepsBytes(range))
        odds = 2.5f;
    odds += std::clamp(kWeightOfLead * clues.firstChannelLead, -5.0f, 5.0f);
    return 1 / (1 + std::exp(-odds));
}

} // namespace onnxinfer::vision
