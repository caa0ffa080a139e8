#include "engine/vision/results/label_filter.h"

#include "engine/settings/labels/labels.h"
#include "engine/vision/results/label_names.h"

#include <fmt/core.h>

#include <algorithm>

namespace onnxinfer::vision {

std::string LabelFilter::unknownName(const std::string &name, const std::string &nearest) const
{
    return fmt::format(
        "{} names '{}', which no model reports, or keep-labels leaves out. The nearest: {}", owner_,
        name, nearest);
}

bool LabelFilter::admits(const std::string &label) const
{
    return wanted_.empty() || anySelects(wanted_, label);
}

std::vector<std::string> LabelFilter::unknownNames(const Results &results) const
{
    const std::vector<std::string> labels = possibleLabels(results.stages, results.objects);
    std::vector<std::string> mistakes;
    for (const std::string &name : namesSelectingNone(wanted_, labels)) {
        if (const std::string nearest = nearestLabels(name, labels); !nearest.empty())
            mistakes.push_back(unknownName(name, nearest));
    }
    return mistakes;
}

std::vector<std::string> LabelFilter::review(const Results &results)
{
    if (wanted_.empty())
        return {};
    std::vector<Vocabulary> vocabularies(results.stages.size());
    std::ranges::transform(results.stages, vocabularies.begin(), &Stage::vocabulary);
    const bool isKnown = !vocabularies.empty() && std::ranges::count(vocabularies, nullptr) == 0;
    std::vector<std::string> mistakes;
    if (isKnown && vocabularies != reviewed_) {
        reviewed_ = vocabularies;
        mistakes = unknownNames(results);
    }
    for (const Object &object : results.objects) {
        const std::string &label = object.kind.label;
        if (label.empty())
            mistakes.push_back(owner_ + " asks for labels, but objects have no labels; set "
                                        "labels-file on the detector's tensordecode");
        if (isKnown || admits(label))
            continue;
        for (const std::string &name : namesInOtherCase(wanted_, label))
            mistakes.push_back(unknownName(name, fmt::format("'{}'", label)));
    }
    return mistakes;
}

} // namespace onnxinfer::vision
