// GStreamer's sound, as the engine hears it.
#pragma once

#include "gst/core/handles.h"

#include <gst/audio/audio.h>

#include <vector>

namespace onnxinfer::gst {

/// All that can be read.
CapsPtr soundCaps();
/// The same, with first what needs the least work to become one channel of floats at `rate`.
CapsPtr soundCapsNearest(int rate);

/// By the first structure.
bool isSound(const GstCaps *caps);

/// Throws if they are incomplete.
GstAudioInfo parseSoundCaps(const GstCaps *caps);

/// One unbroken stretch of sound. It mixes and resamples it as audioconvert and audioresample
/// would, and keeps the original until that is taken.
class SoundReader {
public:
    /// `start` is the timestamp of the first sample.
    SoundReader(const GstAudioInfo &info, int rate, GstClockTime start);

    /// Both give one channel at the new rate, which lasts until the next call. The resampler holds
    /// back a few samples until finish().
    std::span<const float> read(GstBuffer *sound);
    std::span<const float> finish();

    /// The original from the last call up to this place among the new samples, with its times.
    BufferPtr takeUpTo(int64_t place);
    /// Of the next sample to be read.
    GstClockTime end() const { return timeOf(framesRead_); }

private:
    void convert(void **planes, size_t frames);
    GstClockTime timeOf(uint64_t frame) const;

    GstAudioInfo info_;
    int rate_;
    GstClockTime start_;
    Handle<GstAudioConverter, gst_audio_converter_free> converter_;
    std::vector<float> samples_;
    uint64_t samplesGiven_ = 0;
    /// The original, from the frame `firstHeld_` on. Interleaved sound has one plane.
    std::vector<std::vector<std::byte>> planes_;
    uint64_t firstHeld_ = 0;
    uint64_t framesTaken_ = 0;
    uint64_t framesRead_ = 0;
};

} // namespace onnxinfer::gst
