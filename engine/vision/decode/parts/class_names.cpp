#include "engine/vision/decode/parts/class_names.h"

#include "engine/base/error.h"
#include "engine/settings/labels/builtin.h"
#include "engine/settings/labels/labels.h"

#include <glib.h>

#include <utility>

namespace onnxinfer::vision {
namespace {

[[noreturn]] void refuseUnknown(std::string_view setting, const std::string &wanted,
                                const std::vector<std::string> &names)
{
    const std::string nearest = nearestLabels(wanted, names);
    require(!nearest.empty(),
            "{} names '{}', but the model's classes have no names; set labels-file", setting,
            wanted);
    fail("{} names '{}', which is not a label; spell it as the labels do. The nearest: {}", setting,
         wanted, nearest);
}

constexpr int kCocoClasses = 80;
constexpr int kCocoIds = 91;

/// Puts a name for each of COCO's classes at its id.
std::vector<std::string> spreadOverCocoIds(std::vector<std::string> names)
{
    std::vector<std::string> spread = sparseCocoLabels();
    for (auto next = names.begin(); std::string & name : spread) {
        if (!name.empty())
            name = std::move(*next++);
    }
    return spread;
}

/// Whether the gaps are those of COCO's ids, counted from 1 or from 0.
bool hasCocosGaps(const std::vector<std::string> &names)
{
    const std::vector<std::string> coco = sparseCocoLabels();
    return (std::ssize(names) == kCocoIds || std::ssize(names) == kCocoIds - 1) &&
           std::equal(names.rbegin(), names.rend(), coco.rbegin(),
                      [](const std::string &name, const std::string &known) {
                          return namesNothing(name) == known.empty();
                      });
}

/// `names` with one for each class, or nothing if they are not this model's.
std::optional<std::vector<std::string>> fitted(std::vector<std::string> names, const Family &family,
                                               int classCount)
{
    if (names.empty())
        return std::nullopt;
    if (std::ssize(names) == classCount || (family.holdsClassIds && classCount == 0))
        return names;

    const bool hasBackground =
        family.hasBackground || (family.builtinLabels == LabelSet::ImageNet && classCount == 1001);
    const bool mayBeCoco = family.builtinLabels == LabelSet::Coco;
    const bool takesCocoIds = mayBeCoco && (classCount == kCocoIds || classCount == kCocoIds - 1);
    // The list may count from 1, or from a background, where the model does not.
    const auto hasOneBefore = [&](int count) {
        return std::ssize(names) == count + 1 && namesNothing(names[0]);
    };
    if (mayBeCoco && hasCocosGaps(names))
        std::erase_if(names, namesNothing);
    else if ((!hasBackground && hasOneBefore(classCount)) ||
             (takesCocoIds && hasOneBefore(kCocoClasses)))
        names.erase(names.begin());

    if (takesCocoIds && std::ssize(names) == kCocoClasses) {
        names = spreadOverCocoIds(std::move(names));
        // Some count the same ids from 0.
        names.erase(names.begin(), names.end() - classCount);
    }
    if (hasBackground && std::ssize(names) == classCount - 1)
        names.emplace(names.begin());
    if (std::ssize(names) != classCount)
        return std::nullopt;
    return names;
}

/// For a model that puts out ids of an unknown number of classes: whether a last layer scores just
/// the names after the first, which is none.
bool scoresAllButFirst(const ModelDescription &model, const std::vector<std::string> &names)
{
    const auto hasWidth = [&](int64_t width) {
        return std::ranges::any_of(model.profile->facts.headWidths,
                                   [&](const auto &widths) { return widths.contains(width); });
    };
    return namesNothing(names[0]) && hasWidth(std::ssize(names) - 1) &&
           !hasWidth(std::ssize(names));
}

std::vector<std::string> builtinNames(Family family, int classCount)
{
    std::vector<std::string> names;
    switch (family.builtinLabels) {
    case LabelSet::None: break;
    case LabelSet::Coco: names = cocoLabels(); break;
    case LabelSet::ImageNet: names = imageNetLabels(); break;
    case LabelSet::Voc: names = vocLabels(); break;
    }
    family.holdsClassIds = false;
    return fitted(std::move(names), family, classCount)
        .value_or(std::vector<std::string>(classCount));
}

/// For a user who gives none.
std::vector<std::string> ownNames(const ModelDescription &model, const Family &family,
                                  int classCount)
{
    if (auto names = fitted(model.profile->labels, family, classCount))
        return std::move(*names);
    // A model that names other classes was not trained on a stock set.
    std::vector<std::string> names = model.profile->labels.empty()
                                         ? builtinNames(family, classCount)
                                         : std::vector<std::string>(classCount);
    if (family.label && !names.empty())
        std::fill(names.begin() + (family.hasBackground && names.size() > 1), names.end(),
                  family.label);
    return names;
}

} // namespace

std::vector<std::string> classNames(const ModelDescription &model, const Family &family,
                                    int classCount, const DecodeSettings &settings)
{
    Settings stated;
    stated.offer("decoder", settings.decoder, kUserSource);
    if (!settings.labels.empty() || (classCount == 0 && !family.holdsClassIds))
        stated.offer("labels-file", "settled", kUserSource);
    requireWayAround(model.profile->obstacles, Setting::Owner::Decode, stated);

    if (settings.labels.empty())
        return ownNames(model, family, classCount);
    if (family.holdsClassIds && classCount == 0 && scoresAllButFirst(model, settings.labels))
        classCount = int(settings.labels.size()) - 1;
    if (auto names = fitted(settings.labels, family, classCount))
        return std::move(*names);

    const auto count = std::ssize(settings.labels);
    const int named = family.hasBackground ? classCount - 1 : classCount;
    const bool hasGaps = std::ranges::count(settings.labels, "") > 0;
    fail("the labels file '{}' has {} {}{}, but the model '{}' has {} {}; use the list that the "
         "model was trained with, or leave labels-file unset{}{}",
         settings.labelsFile, count, count == 1 ? "name" : "names",
         hasGaps ? ", counting its gaps" : "", model.name, named, named == 1 ? "class" : "classes",
         std::abs(count - classCount) == 1 && !family.label
             ? ". One of the two may count a background class first"
             : "",
         family.holdsClassIds ? ". If the model has another number, state class-count in its "
                                ".modelinfo"
                              : "");
}

std::vector<bool> keptClasses(const std::vector<std::string> &names,
                              const std::vector<std::string> &keepLabels, std::string_view setting)
{
    std::vector<bool> kept(names.size(), keepLabels.empty());
    for (const std::string &wanted : keepLabels) {
        bool known = false;
        for (size_t i = 0; i < names.size(); ++i) {
            if (selects(wanted, names[i]))
                kept[i] = known = true;
        }
        if (!known)
            refuseUnknown(setting, wanted, names);
    }
    return kept;
}

} // namespace onnxinfer::vision
