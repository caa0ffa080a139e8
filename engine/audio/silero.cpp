#include "engine/audio/silero.h"

#include <fmt/format.h>

namespace onnxinfer::audio {
namespace {

constexpr std::string_view kSileroSource = "the family silero";

struct Version {
    /// In the alphabet's order, and without `sr`, which some files lack.
    std::string_view inputs;
    std::string_view outputs;
    /// Of the last axis of its state.
    int64_t stateWidth;
    std::string_view settings;
};

constexpr Version kVersions[] = {
    {"input state", "output stateN", 128, "feedback=stateN:state window=512 context=64"},
    {"c h input", "cn hn output", 64, "feedback=hn:h,cn:c"},
};

std::string namesOf(std::span<const TensorInfo> tensors)
{
    std::set<std::string> names;
    for (const TensorInfo &tensor : tensors)
        names.insert(tensor.name);
    names.erase("sr");
    return fmt::format("{}", fmt::join(names, " "));
}

} // namespace

void recogniseSilero(ModelProfile &profile, std::span<const TensorInfo> outputs)
{
    const std::vector<TensorInfo> &inputs = profile.facts.inputs;
    const auto *version = std::ranges::find_if(kVersions, [&](const Version &known) {
        const auto isItsOwn = [&](const TensorInfo &input) {
            return input.name == "input"
                       ? input.type.rank() == 2
                       : input.name == "sr" || fits({2, 1, known.stateWidth}, input.type.shape);
        };
        return namesOf(inputs) == known.inputs && namesOf(outputs) == known.outputs &&
               std::ranges::all_of(inputs, isItsOwn);
    });
    if (version == std::end(kVersions))
        return;
    profile.published =
        Settings(fmt::format("{} window=512 sample-rate=16000 features=samples", version->settings),
                 kSileroSource);
    profile.settings =
        profile.settings.over({"decoder=classes output=output activation=none", kSileroSource});
    profile.labels = {"speech"};
}

bool isSilero(const ModelProfile &profile)
{
    const Statement *rate = profile.published.find("sample-rate");
    return rate && rate->source == kSileroSource;
}

Settings settingsOfSilero(const Settings &settings, const Settings &implied)
{
    const int context = implied.integer("context").value_or(0);
    if (settings.integer("sample-rate") != implied.integer("sample-rate"))
        settings.refuse("sample-rate", "but Silero is run at 16000, to which any sound is brought");
    const int stated = settings.inForce<int>("window");
    // The older one, which has no context, takes several lengths.
    const int window = context == 0 ? stated : implied.inForce<int>("window");
    // Its own documents count the context as part of the input.
    if (stated != window && stated != window + context)
        settings.refuse("window", fmt::format("but Silero takes windows of {}", window));
    if (settings.integer("context").value_or(0) != context)
        settings.refuse("context", fmt::format("but Silero takes {}", context));
    if (settings.integer("hop").value_or(window) != window)
        settings.refuse("hop", "but Silero must hear each sample once; leave it unset");
    return stated == window
               ? settings
               : Settings(fmt::format("window={}", window), kSileroSource).over(settings);
}

} // namespace onnxinfer::audio
