// Which settings give way where several sources speak of the same thing in different ways.
#pragma once

#include "engine/settings/settings.h"

namespace onnxinfer {

/// The source of a setting that was found by running the model on generated pictures.
constexpr std::string_view kTrialSource = "a trial";
/// The source of one that is only the likeliest.
constexpr std::string_view kGuessSource = "a guess";

/// Those of `settings` that `keeps` is true of.
Settings settingsWhere(const Settings &settings, const auto &keeps)
{
    Settings kept;
    for (const auto &[name, entry] : settings.entries()) {
        if (keeps(entry))
            kept.offer(*findSetting(name), entry.text, entry.source);
    }
    return kept;
}

bool statesOtherFitThanCrop(const Settings &settings);

/// Whether any of scale, mean and std is there.
bool statesNormalisation(const Settings &settings);

/// A mean or a std. One number where all are the same, which also suits a model of one channel.
std::string perChannelText(std::span<const double> numbers);

/// Like Settings::over(), but a size or a fit that `stronger` states in one way leaves out what
/// `weaker` states of it in another, as short-side does a width, and fit=stretch a crop-fraction.
Settings overWeaker(const Settings &stronger, const Settings &weaker);

/// Like overWeaker(), and an implied scale, mean and std stand or fall together: they
/// would not suit a mean that someone has stated in other units.
Settings overImplied(const Settings &stated, const Settings &implied);

} // namespace onnxinfer
