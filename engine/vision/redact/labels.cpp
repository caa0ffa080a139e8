#include "engine/vision/redact/labels.h"

#include "engine/base/error.h"
#include "engine/settings/labels/labels.h"

#include <glib.h>

#include <algorithm>
#include <functional>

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
    std::vector<std::string> labels;
    for (const vision::Stage &stage : results.stages) {
        if (stage.locates && !stage.vocabulary)
            return;
        if (stage.locates)
            labels.insert(labels.end(), stage.vocabulary->begin(), stage.vocabulary->end());
    }
    // Unless one of our stages searches the frame, another element may add any label.
    if (std::ranges::none_of(results.stages, [](const vision::Stage &stage) {
            return stage.locates && !stage.regionLabels;
        }))
        return;
    for (const vision::Object &object : results.objects)
        labels.push_back(object.kind.label);
    const auto requireAll = [&](std::string_view property, const std::vector<std::string> &wanted) {
        for (const std::string &name : wanted) {
            if (std::ranges::none_of(labels, std::bind_front(selects, name)))
                refuseName(property, name, labels);
        }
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
            // Of another element's labels, only those that have come are known.
            for (const std::string &name : names) {
                if (g_ascii_strcasecmp(name.c_str(), label.c_str()) == 0)
                    refuseName("labels", name, {label});
            }
        }
    }
}

} // namespace onnxinfer::redaction
