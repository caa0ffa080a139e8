#include "gst/elements/tensorconvert/selection.h"

#include "engine/settings/labels/labels.h"

#include <fmt/core.h>
#include <glib.h>

#include <algorithm>
#include <functional>

namespace onnxinfer::gst {
namespace {

/// Containers round timestamps, Matroska to a millisecond.
constexpr GstClockTimeDiff kRounding = GST_MSECOND;

std::string unknownName(const std::string &name, const std::string &nearest)
{
    return fmt::format("region-labels names '{}', which nothing before this element reports. The "
                       "nearest: {}",
                       name, nearest);
}

} // namespace

bool FrameSelector::admit(GstClockTime time, unsigned interval, Fraction rate)
{
    return frames_++ % interval == 0 && (rate.numerator == 0 || rateAdmits(time, rate));
}

bool FrameSelector::rateAdmits(GstClockTime time, Fraction rate)
{
    const auto period =
        GstClockTimeDiff(gst_util_uint64_scale_int(GST_SECOND, rate.denominator, rate.numerator));
    const GstClockTimeDiff elapsed = GST_CLOCK_DIFF(lastDue_.value_or(time), time) + kRounding;
    // A pause must not be made up for with a burst, nor a jump back be waited out.
    const bool afresh = !lastDue_ || elapsed < 0 || elapsed >= 2 * period;
    if (!afresh && elapsed < period)
        return false;
    lastDue_ = afresh ? time : lastDue_.value_or(0) + period;
    return true;
}

bool LabelFilter::admits(const std::string &label) const
{
    return wanted_.empty() || anySelects(wanted_, label);
}

std::vector<std::string> LabelFilter::unknownNames(const vision::Results &results) const
{
    std::vector<std::string> labels;
    for (const vision::Stage &stage : results.stages)
        labels.insert(labels.end(), stage.vocabulary->begin(), stage.vocabulary->end());
    std::ranges::transform(results.objects, std::back_inserter(labels),
                           [](const vision::Object &object) { return object.kind.label; });
    std::vector<std::string> mistakes;
    for (const std::string &name : wanted_) {
        if (std::ranges::any_of(labels, std::bind_front(selects, name)))
            continue;
        if (const std::string nearest = nearestLabels(name, labels); !nearest.empty())
            mistakes.push_back(unknownName(name, nearest));
    }
    return mistakes;
}

std::vector<std::string> LabelFilter::review(const vision::Results &results)
{
    if (wanted_.empty())
        return {};
    std::vector<vision::Vocabulary> vocabularies(results.stages.size());
    std::ranges::transform(results.stages, vocabularies.begin(), &vision::Stage::vocabulary);
    const bool isKnown = !vocabularies.empty() && std::ranges::count(vocabularies, nullptr) == 0;
    std::vector<std::string> mistakes;
    if (isKnown && vocabularies != reviewed_) {
        reviewed_ = vocabularies;
        mistakes = unknownNames(results);
    }
    for (const vision::Object &object : results.objects) {
        const std::string &label = object.kind.label;
        if (label.empty())
            mistakes.emplace_back("region-labels is set, but objects have no labels; set "
                                  "labels-file on the detector's tensordecode");
        if (isKnown || admits(label))
            continue;
        // Of another element's labels, only those that have come are known.
        for (const std::string &name : wanted_) {
            if (g_ascii_strcasecmp(name.c_str(), label.c_str()) == 0)
                mistakes.push_back(unknownName(name, fmt::format("'{}'", label)));
        }
    }
    return mistakes;
}

} // namespace onnxinfer::gst
