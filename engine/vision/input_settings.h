// From all that is said about a model's pictures to the settings that convert them.
#pragma once

#include "engine/vision/input_choice.h"
#include "engine/vision/profile.h"

namespace onnxinfer::vision {

/// What a model has to say to whoever converts pictures for it.
struct ModelSettings {
    /// Null where there is no model.
    std::shared_ptr<const ModelProfile> profile;
    /// By what comes with it, its family and a trial.
    Settings implied;
    /// What the user must state before the results could be trusted, as an error. Mostly empty.
    std::string doubt;
    /// Whether the colours are only the defaults for an application's own decoding.
    bool isUntried = false;

    /// The user's settings, then the .modelinfo's, then the implied ones. `user` may hold the
    /// .modelinfo's already. Throws the doubt, or if they leave something to a file that cannot be
    /// used.
    Settings under(const Settings &user) const;
};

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

/// Throws if a setting makes no sense.
InputSettings readInputSettings(const Settings &settings);

} // namespace onnxinfer::vision
