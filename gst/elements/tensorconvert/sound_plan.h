// Whether the elements after tensorconvert want sound, and how.
#pragma once

#include "engine/audio/recipe.h"
#include "gst/elements/tensorconvert/convert_settings.h"

namespace onnxinfer::gst {

/// Nothing if it may be either. These two are for any thread; `user` has the element's properties.
std::optional<bool> expectsSound(GstPad *srcPad, const Settings &user);
/// What the model and the elements after its decoder take, the model's own format first.
CapsPtr welcomeSoundCaps(GstPad *srcPad, const Settings &user);

/// How the elements after `srcPad` want their sound.
struct SoundPlan {
    /// Throws if the settings leave something open, or do not fit the model.
    static SoundPlan of(GstPad *srcPad, const Settings &user, GstCaps *sound);

    CapsPtr tensorCaps() const;
    /// From a window's start until it leaves.
    GstClockTime latency() const;
    /// A warning for each property that is set, but is for pictures.
    std::vector<std::string> unusedSettings() const;

    CapsPtr sound;
    audio::Recipe recipe;
    ConvertSettings settings;
};

} // namespace onnxinfer::gst
