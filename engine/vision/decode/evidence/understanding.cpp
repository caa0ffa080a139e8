#include "engine/vision/decode/evidence/understanding.h"

#include "engine/base/error.h"
#include "engine/vision/decode/evidence/trial.h"
#include "engine/vision/decode/families.h"
#include "engine/vision/decode/parts/detector_clues.h"
#include "engine/vision/decode/picture_decoder.h"

#include <fmt/ranges.h>

namespace onnxinfer::vision {
namespace {

constexpr std::string_view kUsualSize = "width=224 height=224";

bool isOfColours(std::string_view name)
{
    return name == "color-order" || name == "scale" || name == "mean" || name == "std";
}

Settings partOf(const Settings &settings, bool colours)
{
    Settings part;
    for (const auto &[name, entry] : settings.entries()) {
        if (isOfColours(name) == colours)
            part.offer(*findSetting(name), entry.text, entry.source);
    }
    return part;
}

bool lacksSize(const ModelDescription &model, const Settings &settings)
{
    const auto picture = declaredPicture(model);
    return picture && picture->width() == kFreeAxis && picture->height() == kFreeAxis &&
           !settings.has("width") && !settings.has("height") && !settings.has("short-side") &&
           !settings.has("long-side");
}

std::string describeDoubt(const ModelDescription &model, const ColourVerdict &colours, bool ofSize,
                          bool hasScores)
{
    const bool ofColours = colours.isInDoubt;
    const std::string size = ofSize ? fmt::format("{}{}", ofColours ? " " : "", kUsualSize) : "";
    std::string text = fmt::format(
        "the model '{}' does not show {}, and its results depend on that. Set what it was trained "
        "with on tensorconvert, or a key a line under [onnxinfer] in its .modelinfo. The "
        "likeliest:\n  {}{}",
        model.name,
        !ofColours ? "which size it was trained at"
        : ofSize   ? "which size and which range and order of colours it takes"
                   : "which range and order of colours it takes",
        ofColours ? colours.likeliest : "", size);
    if (!colours.rivals.empty())
        text += fmt::format("\nOr else:\n  {}{}", fmt::join(colours.rivals, size + "\n  "), size);
    if (colours.isStrange)
        text += "\nNo usual range suits its layers well, so look at how it was trained";
    else if (!colours.rivals.empty() && hasScores)
        text += "\n`onnxinfer explain` compares them on a picture of yours";
    return text;
}

/// A model that was quantised on guesses suits no others, but that does not make them right.
std::string doubtOfCarried(const ModelDescription &model, const Settings &known)
{
    const auto isGuess = [](const Statement &entry) { return entry.source == kGuessSource; };
    const Settings guessed = settingsWhere(known, isGuess);
    // Whoever has stated the range has seen this, as on the original.
    const bool hasStatedRange =
        statesNormalisation(model.profile->settings) &&
        statesNormalisation(settingsWhere(model.profile->published, isGuess));
    std::string guesses;
    for (const auto &[name, entry] : guessed.entries()) {
        if (name != "color-order" || !hasStatedRange)
            guesses += fmt::format(" {}={}", name, entry.text);
    }
    if (guesses.empty())
        return "";
    return fmt::format("the model '{}' was quantised on a guess at how it takes its pictures. If "
                       "that was wrong, quantise it again with the right flags. If it was right, "
                       "set it on tensorconvert, or a key a line under [onnxinfer] in its "
                       ".modelinfo:\n {}",
                       model.name, guesses);
}

} // namespace

ModelSettings understand(const ModelDescription &model, bool isDecoded)
{
    const Settings &stated = model.profile->settings;
    const Settings &published = model.profile->published;
    const std::string decoder = isDecoded ? decoderOf(stated) : std::string(kRawDecoder);
    std::optional<FamilyMatch> match;
    try {
        match = chooseFamily(model, decoder);
    } catch (const Error &) {
        // Whoever decodes will say why.
        return {.implied = published};
    }

    Settings family = inputSettingsOf(*match, model);
    const Settings known = overImplied(stated, published);
    const Trial *trial = model.profile->trial.get();
    // A graph with no weights was not trained on anything.
    if (!trial || model.profile->facts.layersOfWeights == 0)
        return {.implied = overImplied(published, family)};
    const Settings usual = partOf(family, true);
    const bool isSure = statesNormalisation(usual) && match->head->isSureOfColours();
    if (decoder == kRawDecoder) {
        return {.implied = overImplied(published, family),
                .isUntried = !statesNormalisation(known) && !isSure};
    }

    if (std::string doubt = doubtOfCarried(model, known); !doubt.empty())
        return {.implied = overImplied(published, family), .doubt = std::move(doubt)};

    ColourVerdict colours;
    if (statesNormalisation(known)) {
        if (!known.has("color-order") && !usual.has("color-order") && isDeep(model))
            colours = trial->judgeColours({});
    } else if (!isSure || metadataOf(model, "task").empty()) {
        colours = trial->judgeColours({usual, isSure});
    }
    if (!colours.likeliest.empty())
        family = Settings(colours.likeliest, colours.isInDoubt ? kGuessSource : kTrialSource)
                     .over(partOf(family, false));

    const bool doubtsSize = match->family.name != kImageDecoder &&
                            lacksSize(model, known.over(family)) && trial->dependsOnSize();
    if (doubtsSize)
        family = family.over({kUsualSize, kGuessSource});
    ModelSettings settings{.implied = overImplied(published, family)};
    if (doubtsSize || colours.isInDoubt)
        settings.doubt = describeDoubt(model, colours, doubtsSize, match->head->classCount() > 0);
    return settings;
}

} // namespace onnxinfer::vision
