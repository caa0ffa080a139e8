// What tensorconvert does with sound.
#pragma once

#include "gst/core/sound.h"
#include "gst/core/warning.h"
#include "gst/elements/tensorconvert/selection.h"
#include "gst/elements/tensorconvert/sound_plan.h"

#include <functional>

namespace onnxinfer::gst {

/// Each buffer of tensors carries the sound from its window's start to the next one's, so that
/// together they carry all of it. Only for the streaming thread.
class SoundConverter {
public:
    /// What it needs of its element.
    struct Host {
        GstPad *srcPad;
        Properties &properties;
        std::function<void(const Warning &)> warn;
        std::function<void(const std::string &)> inform;
        /// With the tensors' caps and the latency. Returns false if flushing.
        std::function<bool(GstCaps *, GstClockTime)> announce;
    };

    /// Throws if the sound cannot be cut for the model. Call announce() next.
    SoundConverter(Host host, GstCaps *sound);

    /// These two return false if flushing.
    bool announce();
    bool setCaps(GstCaps *sound);

    GstFlowReturn chain(GstBuffer *sound);
    /// For each other serialized event, before it is passed on.
    void watch(GstEvent *event);

private:
    struct Stretch {
        SoundReader reader;
        audio::Cutter cutter;
    };

    SoundPlan planFor(GstCaps *sound) const;
    /// If it cuts in another way, what is held leaves first.
    bool follow(SoundPlan plan);
    GstFlowReturn add(GstBuffer *sound);
    /// Sends what is held as a last window, since nothing continues it.
    GstFlowReturn finish();
    GstFlowReturn pushWindows(Stretch &stretch, bool hasEnded);

    Host host_;
    SoundPlan plan_;
    std::optional<Stretch> stretch_;
    /// For sound without timestamps.
    GstClockTime end_ = 0;
    FrameSelector selector_;
    BufferPool pool_;
};

} // namespace onnxinfer::gst
