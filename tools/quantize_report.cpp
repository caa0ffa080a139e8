#include "tools/quantize_report.h"

#include <fmt/format.h>

namespace onnxinfer::tools {
namespace {

/// In the order of quantise::FloatLayer::Reason.
constexpr struct {
    const char *name;
    const char *phrase;
} kFloatReasons[] = {
    {"sensitive", "in floats, as the most sensitive"},
    {"small", "in floats, as too small to gain"},
    {"head", "in floats, as part of the head"},
    {"unsuited", "in floats, as of a kind that does not run on integers"},
};

/// Less is within the noise of timing.
constexpr double kLeastSpeedUp = 1.1;

} // namespace

bool QuantizeReport::isPoor() const
{
    return std::ranges::any_of(measures, &Agreement::Measure::isPoor);
}

bool QuantizeReport::isFaster() const
{
    return milliseconds[0] >= kLeastSpeedUp * milliseconds[1];
}

Json QuantizeReport::toJson() const
{
    Json floatLayers = Json::array();
    for (const auto &[name, reason] : layers.floatLayers)
        floatLayers.push_back({{"name", name}, {"reason", kFloatReasons[size_t(reason)].name}});
    Json results = Json::object();
    for (const Agreement::Measure &measure : measures)
        results[measure.name] = measure.figures;
    return {
        {"model", model.string()},
        {"out", out.string()},
        {"pictures",
         {{"calibration", calibrationPictures},
          {"held_out", heldOutPictures},
          {"skipped", skippedPictures}}},
        {"integer_layers", layers.integerLayers},
        {"integer_share", layers.integerShare},
        {"float_layers", floatLayers},
        {"results", results},
        {"poor", measures.empty() ? Json() : Json(isPoor())},
        {"bytes", {{"before", bytes[0]}, {"after", bytes[1]}}},
        {"min_ms", {{"before", milliseconds[0]}, {"after", milliseconds[1]}}},
        {"threads", threads},
        {"faster", isFaster()},
        {"warnings", warnings},
    };
}

void QuantizeReport::print() const
{
    fmt::print("Wrote {}: {:.1f} MB, from {:.1f} MB, calibrated on {} pictures.\n", out.string(),
               double(bytes[1]) / 1e6, double(bytes[0]) / 1e6, calibrationPictures);

    fmt::print("\nlayers:\n  {:4}  on integers, with {:.0f}% of the work\n", layers.integerLayers,
               100 * layers.integerShare);
    for (size_t reason = 0; reason < std::size(kFloatReasons); ++reason) {
        const auto count =
            std::ranges::count(layers.floatLayers, quantise::FloatLayer::Reason(reason),
                               &quantise::FloatLayer::reason);
        if (count > 0)
            fmt::print("  {:4}  {}\n", count, kFloatReasons[reason].phrase);
    }

    fmt::print("\nagainst the original, on {} {} held out:\n", heldOutPictures,
               heldOutPictures == 1 ? "picture that was" : "pictures that were");
    for (const Agreement::Measure &measure : measures) {
        std::string name = measure.name;
        std::ranges::replace(name, '_', ' ');
        fmt::print("  {:<10} {}\n", name, measure.sentence);
    }
    fmt::print(
        "  {:<10} {:.2f} ms, from {:.2f} ms: {:.2f} times the speed (this CPU, threads: {})\n",
        "time", milliseconds[1], milliseconds[0], milliseconds[0] / milliseconds[1], threads);

    if (isPoor())
        fmt::print("\nThe results are poor. Give more pictures like those that it will see, raise "
                   "--float-share,\nor keep the original.\n");
    if (!isFaster())
        fmt::print("\nIt is no faster on this machine. 8 bits gain most on an NPU, or on a "
                   "processor with VNNI\nor ARM's dot products.\n");
}

} // namespace onnxinfer::tools
