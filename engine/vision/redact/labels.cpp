#include "engine/vision/redact/labels.h"

#include "engine/base/error.h"
#include "engine/settings/labels/labels.h"
#include "engine/vision/results/label_names.h"

#include <algorithm>

namespace onnxinfer::redaction {
namespace {

[[noreturn]] void refuseName(std::string_view property, const std::string &name,
                             const std::vector<std::string> &labels)
{
    const std::string nearest = nearestLabels(name, labels);
    require(!nearest.empty(),
            "{0} names '{1}', but what the earlier models find has no labels; set labels-file on "
            "the detector's tensordecode, or leave {0} unset",
            property, name);
    fail("{} names '{}', which nothing before this element reports, so what is to be hidden would "
         "stay in view. The nearest: {}",
         property, name, nearest);
}

bool mayReport(const vision::Stage &stage, const std::vector<std::string> &names)
{
    return names.empty() || !stage.vocabulary ||
           std::ranges::any_of(*stage.vocabulary,
                               [&](const std::string &label) { return anySelects(names, label); });
}

} // namespace

bool isMeant(const std::vector<std::string> &names, const std::string &label)
{
    return names.empty() || anySelects(names, label);
}

std::vector<bool> neededStages(const std::vector<std::string> &names,
                               const std::vector<vision::Stage> &stages)
{
    std::vector<bool> needed(stages.size());
    std::vector<std::string> sought = names;
    for (size_t i = stages.size(); i-- > 0;) {
        needed[i] = stages[i].locates && mayReport(stages[i], sought);
        const vision::Vocabulary &parents = stages[i].regionLabels;
        if (!needed[i] || !parents || sought.empty())
            continue;
        if (parents->empty())
            sought.clear();
        else
            sought.insert(sought.end(), parents->begin(), parents->end());
    }
    return needed;
}

void requireReportable(const std::vector<std::string> &names, const vision::Results &results)
{
    std::vector<vision::Stage> locators = results.stages;
    std::erase_if(locators, [](const vision::Stage &stage) { return !stage.locates; });
    // Unless one of our stages searches the frame, another element may add any label.
    if (std::ranges::count(locators, nullptr, &vision::Stage::vocabulary) > 0 ||
        std::ranges::count(locators, nullptr, &vision::Stage::regionLabels) == 0)
        return;
    const std::vector<std::string> labels = vision::possibleLabels(locators, results.objects);
    const auto requireAll = [&](std::string_view property, const std::vector<std::string> &wanted) {
        for (const std::string &name : vision::namesSelectingNone(wanted, labels))
            refuseName(property, name, labels);
    };
    requireAll("labels", names);
    const std::vector<bool> needed = neededStages(names, results.stages);
    for (size_t i = 0; i < needed.size() && !names.empty(); ++i) {
        if (needed[i] && results.stages[i].regionLabels)
            requireAll("region-labels", *results.stages[i].regionLabels);
    }
}

void requireLabelled(const std::vector<std::string> &names, const vision::Results &results)
{
    for (const auto *objects : {&results.objects, &results.withheld}) {
        for (const vision::Object &object : *objects) {
            const std::string &label = object.kind.label;
            if (isMeant(names, label))
                continue;
            require(!label.empty(),
                    "labels is set, but there are objects without a label, which would stay in "
                    "view; set labels-file on the detector's tensordecode, or leave labels unset");
            for (const std::string &name : vision::namesInOtherCase(names, label))
                refuseName("labels", name, {label});
        }
    }
}

} // namespace onnxinfer::redaction
