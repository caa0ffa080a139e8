// From all that is said about a model's pictures to the settings that convert them.
#pragma once

#include "engine/vision/input_choice.h"
#include "engine/vision/profile.h"

namespace onnxinfer::vision {

/// What a model has to say to whoever converts pictures for it.
struct ModelSettings {
    /// Null where there is no model.
    std::shared_ptr<const ModelProfile> profile;
    /// By its metadata and its family.
    Settings implied;

    /// The user's settings, then the .modelinfo's, then the implied ones. `user` may hold the
    /// .modelinfo's already. Throws if they leave something to a file that cannot be used.
    Settings under(const Settings &user) const;
};

/// Like Settings::over(), but a size or a fit that `stronger` states in one way leaves out what
/// `weaker` states of it in another, as short-side does a width, and fit=stretch a crop-fraction.
Settings overWeaker(const Settings &stronger, const Settings &weaker);

/// Like overWeaker(), and an implied scale, mean and std stand or fall together: they
/// would not suit a mean that someone has stated in other units.
Settings overImplied(const Settings &stated, const Settings &implied);

/// Throws if a setting makes no sense.
InputSettings readInputSettings(const Settings &settings);

} // namespace onnxinfer::vision
