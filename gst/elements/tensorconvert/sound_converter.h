// What tensorconvert does with sound.
#pragma once

#include "gst/core/sound.h"
#include "gst/elements/tensorconvert/convert_settings.h"
#include "gst/elements/tensorconvert/selection.h"
#include "gst/protocol/settings_query.h"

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

/// Each buffer of tensors carries the sound from its window's start to the next one's, so that
/// together they carry all of it.
class SoundConverter {
public:
    SoundConverter(SoundPlan plan, GstPad *srcPad) : plan_(std::move(plan)), srcPad_(srcPad) {}

    const SoundPlan &plan() const { return plan_; }
    /// If it cuts in another way, what is held leaves first.
    void follow(SoundPlan plan);

    GstFlowReturn add(GstBuffer *sound);
    /// For each event, before it is passed on.
    void watch(GstEvent *event);

private:
    struct Stretch {
        SoundReader reader;
        audio::Cutter cutter;
    };

    /// Sends what is held as a last window, since nothing continues it.
    GstFlowReturn finish();
    GstFlowReturn pushWindows(Stretch &stretch, bool hasEnded);

    SoundPlan plan_;
    GstPad *srcPad_;
    std::optional<Stretch> stretch_;
    /// For sound without timestamps.
    GstClockTime end_ = 0;
    FrameSelector selector_;
    BufferPool pool_;
};

} // namespace onnxinfer::gst
