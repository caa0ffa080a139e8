#include "engine/vision/decode/families.h"

#include "engine/base/error.h"
#include "engine/settings/pixel_steps.h"
#include "engine/vision/decode/advice.h"
#include "engine/vision/decode/parts/clues.h"

#include <fmt/format.h>

#include <utility>

namespace onnxinfer::vision {

#define FAMILY(name) extern const Family name;
#include "engine/vision/decode/families.inc"
#undef FAMILY

namespace {

constexpr const Family *kFamilies[] = {
#define FAMILY(name) &(name),
#include "engine/vision/decode/families.inc"
#undef FAMILY
};

/// Each way to see a model's outputs.
class Arrangements {
public:
    explicit Arrangements(const ModelDescription &model)
        : model_(model), batched_(withBatchAxes(model)), joined_(joinStrides(batched_))
    {
    }

    /// The first that the family has evidence for, or else the first that it can read.
    FamilyMatch match(const Family &family) const
    {
        if (model_.isOfSound && !family.suitsSound)
            return {family};
        FamilyMatch best{family, family.match(model_)};
        const auto isShown = [](const FamilyMatch &found, Evidence least) {
            return found.head && found.head->evidence() >= least;
        };
        if (!isShown(best, Evidence::Shapes) && batched_ != model_) {
            if (FamilyMatch other{family, family.match(batched_)};
                !best.head || isShown(other, Evidence::Shapes))
                best = std::move(other);
        }
        if (!isShown(best, Evidence::Shapes) && joined_ && family.readsJoined) {
            if (FamilyMatch other{family, family.match(joined_->model), joined_};
                !best.head || isShown(other, Evidence::Graph))
                best = std::move(other);
        }
        return best;
    }

private:
    const ModelDescription &model_;
    ModelDescription batched_;
    std::optional<JoinedOutputs> joined_;
};

std::string familyNames(const ModelDescription &model)
{
    std::vector<std::string_view> names;
    for (const Family *family : kFamilies) {
        if (!model.isOfSound || family->suitsSound)
            names.emplace_back(family->name);
    }
    return fmt::format("{}", fmt::join(names, ", "));
}

std::string describe(const ModelDescription &model)
{
    return fmt::format("the model '{}', which turns {} into {}", model.name,
                       model.isOfSound
                           ? fmt::format("{} samples", model.inputWidth)
                           : fmt::format("a {}x{} picture", model.inputWidth, model.inputHeight),
                       toString(model.outputs));
}

std::string adviceFor(const ModelDescription &model)
{
    if (!model.isOfSound)
        return adviceOnFamily(model);
    return fmt::format(
        "For sound, set decoder to one of {}{}", familyNames(model),
        !soleOutput(model) ? ", and name the one to read with output=NAME in a .modelinfo" : "");
}

} // namespace

std::vector<DecoderFamily> decoderFamilies()
{
    std::vector<DecoderFamily> families;
    for (const Family *family : kFamilies)
        families.push_back({family->name, family->description});
    return families;
}

std::span<const Family *const> allFamilies()
{
    return kFamilies;
}

Evidence FamilyMatch::evidence() const
{
    // Joined, the maps of any pyramid have some detector's shape.
    if (!joined)
        return head->evidence();
    return head->evidence() < Evidence::Graph ? Evidence::OnlyIfNamed : Evidence::Graph;
}

std::vector<FamilyMatch> familiesThatCanRead(const ModelDescription &model)
{
    const Arrangements arrangements(model);
    std::vector<FamilyMatch> matches;
    for (const Family *family : kFamilies) {
        if (FamilyMatch match = arrangements.match(*family); match.head) {
            const auto place = std::ranges::upper_bound(matches, match.evidence(), std::greater(),
                                                        &FamilyMatch::evidence);
            matches.insert(place, std::move(match));
        }
    }
    return matches;
}

FamilyMatch chooseFamily(const ModelDescription &model, std::string_view name)
{
    FamilyMatch match{};
    if (name == "auto") {
        // Raw reads anything, and is never chosen.
        std::vector<FamilyMatch> matches = familiesThatCanRead(model);
        const bool isShown = matches[0].evidence() > Evidence::OnlyIfNamed;
        if (!isShown || matches[1].evidence() == matches[0].evidence()) {
            fail("{} decoder fits {}. {}", isShown ? "more than one" : "no", describe(model),
                 adviceFor(model));
        }
        match = std::move(matches[0]);
    } else {
        const auto *family = std::ranges::find(kFamilies, name, &Family::name);
        if (family == std::end(kFamilies))
            fail("there is no decoder called '{}'; choose auto or one of {}", name,
                 familyNames(model));
        require(!model.isOfSound || (*family)->suitsSound, "decoder={} is for pictures. {}", name,
                adviceFor(model));
        match = Arrangements(model).match(**family);
        if (!match.head) {
            fail("decoder={} does not fit {}: it expects {}. {}", name, describe(model),
                 (*family)->expectation(model), adviceFor(model));
        }
    }
    match.head->specialise(match.family);
    return match;
}

Settings inputSettingsOf(const FamilyMatch &match, const ModelDescription &model)
{
    const std::string source = fmt::format("the family {}", match.family.name);
    Settings settings =
        lessPixelSteps({match.head->inputSettings(), source}, model.profile->facts.pixelSteps,
                       match.head->isSureOfColours());
    const auto picture = declaredPicture(model);
    if (!picture || !picture->hasFreeSize())
        return settings;
    // A side that the model fixes leaves the other to follow the picture.
    const bool isAllFree = picture->width() == kFreeAxis && picture->height() == kFreeAxis;
    return isAllFree ? settings.over({match.family.freeSize, source}) : settings;
}

} // namespace onnxinfer::vision
