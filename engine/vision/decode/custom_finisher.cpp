#include "engine/vision/decode/custom_finisher.h"

#include "engine/settings/labels/labels.h"
#include "engine/vision/decode/parts/class_names.h"
#include "engine/vision/decode/parts/landing.h"
#include "engine/vision/decode/parts/nms.h"

#include <utility>

namespace onnxinfer::vision {

CustomFinisher::CustomFinisher(const ModelDescription &model, DecodeSettings settings,
                               std::function<void(const std::string &)> warn)
    : modelName_(model.name), settings_(std::move(settings)),
      limit_(settings_.maxDetections.value_or(INT32_MAX)), warn_(std::move(warn))
{
    if (settings_.labels.empty())
        settings_.labels = model.profile->labels;
    else
        keptClasses(settings_.labels, settings_.keepLabels);
}

void CustomFinisher::finish(Results found, const Mapping &mapping, std::optional<int> parentId,
                            Results &results, bool isForStitcher)
{
    addObjects(std::move(found.objects), mapping, parentId, isForStitcher ? INT32_MAX : limit_,
               results);

    std::vector<Classification> &classes = found.findings.classes;
    for (Classification &kind : classes)
        name(kind);
    std::erase_if(classes, [this](const Classification &kind) {
        return !isKept(kind) || kind.score < thresholdOf(kind);
    });
    classes.resize(std::min(classes.size(), limit_));
    land(std::move(found.findings), mapping, parentId, results);
}

StitchRules CustomFinisher::stitchRules() const
{
    const bool suppresses = settings_.iouThreshold || settings_.suppressesAcrossClasses;
    return {.iouThreshold = suppresses ? settings_.iouThreshold.value_or(kUsualIouThreshold) : 1,
            .suppressesAcrossClasses = settings_.suppressesAcrossClasses.value_or(false),
            .mostObjects = limit_};
}

void CustomFinisher::name(Classification &kind) const
{
    kind.model = modelName_;
    if (kind.label.empty() && kind.classId >= 0 && kind.classId < std::ssize(settings_.labels))
        kind.label = settings_.labels[kind.classId];
}

bool CustomFinisher::isKept(const Classification &kind)
{
    if (kind.label.empty() && !settings_.keepLabels.empty() && settings_.labels.empty() && warn_) {
        std::exchange(warn_, {})("keep-labels drops what the custom decoder finds, since its "
                                 "classes have no names; set labels-file");
    }
    return settings_.keepLabels.empty() || anySelects(settings_.keepLabels, kind.label);
}

float CustomFinisher::thresholdOf(const Classification &kind) const
{
    float least = settings_.threshold.value_or(kind.score);
    for (const auto &[label, own] : settings_.thresholds)
        least = selects(label, kind.label) ? own : least;
    return least;
}

void CustomFinisher::addObjects(std::vector<Object> objects, const Mapping &mapping,
                                std::optional<int> parentId, size_t most, Results &results)
{
    std::ranges::sort(
        objects, {}, [](const Object &object) { return std::pair(-object.kind.score, object.id); });
    const StitchRules rules = stitchRules();
    Suppressor suppressor(rules.iouThreshold, rules.suppressesAcrossClasses);
    // A decoder may tell its classes apart by number, by name or by both.
    std::map<std::pair<int, std::string>, int> kinds;
    const auto isSuppressed = [&](const Object &object) {
        const auto kind = kinds.try_emplace({object.kind.classId, object.kind.label}, kinds.size());
        return !suppressor.admit(
            {.classId = kind.first->second, .box = object.box, .angle = object.angle});
    };

    const size_t full = results.objects.size() + most;
    int id = nextId(results);
    std::vector<Object> weak;
    for (Object &object : objects) {
        if (results.objects.size() == full)
            return;
        name(object.kind);
        if (!isKept(object.kind) || !hasArea(object.box))
            continue;
        if (const float least = thresholdOf(object.kind); object.kind.score < least) {
            if (!parentId && object.kind.score >= candidateThreshold(least))
                weak.push_back({.kind = object.kind, .box = object.box, .angle = object.angle});
            continue;
        }
        if (isSuppressed(object) || !land(object, mapping))
            continue;
        object.id = id++;
        object.parentId = parentId;
        for (Classification &kind : object.findings.classes)
            name(kind);
        results.objects.push_back(std::move(object));
    }
    for (Object &candidate : weak) {
        if (!isSuppressed(candidate) && land(candidate, mapping))
            results.candidates.push_back(std::move(candidate));
    }
}

} // namespace onnxinfer::vision
