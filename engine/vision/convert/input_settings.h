// From all that is said about a model's pictures to the settings that convert them.
#pragma once

#include "engine/settings/precedence.h"
#include "engine/settings/profile.h"
#include "engine/vision/convert/input_choice.h"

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

/// Throws if a setting makes no sense.
InputSettings readInputSettings(const Settings &settings);

} // namespace onnxinfer::vision
