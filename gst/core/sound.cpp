#include "gst/core/sound.h"

#include "gst/core/caps_features.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace onnxinfer::gst {
namespace {

bool isInterleaved(const GstAudioInfo &info)
{
    return info.layout == GST_AUDIO_LAYOUT_INTERLEAVED;
}

auto formOf(const GstAudioInfo &info)
{
    return std::tuple(info.finfo, info.rate, info.channels, info.layout);
}

/// GStreamer mixes only channels that have places.
void mixEvenly(GstStructure *options, int channels)
{
    GValue weight = G_VALUE_INIT;
    GValue row = G_VALUE_INIT;
    GValue matrix = G_VALUE_INIT;
    g_value_set_float(g_value_init(&weight, G_TYPE_FLOAT), 1 / float(channels));
    g_value_init(&row, GST_TYPE_ARRAY);
    for (int channel = 0; channel < channels; ++channel)
        gst_value_array_append_value(&row, &weight);
    gst_value_array_append_and_take_value(g_value_init(&matrix, GST_TYPE_ARRAY), &row);
    gst_structure_take_value(options, GST_AUDIO_CONVERTER_OPT_MIX_MATRIX, &matrix);
}

GstAudioConverter *converterToMono(GstAudioInfo from, int rate)
{
    GstAudioInfo to;
    gst_audio_info_set_format(&to, GST_AUDIO_FORMAT_F32, rate, 1, nullptr);
    GstStructure *options = gst_structure_new("options", GST_AUDIO_CONVERTER_OPT_RESAMPLER_METHOD,
                                              GST_TYPE_AUDIO_RESAMPLER_METHOD,
                                              GST_AUDIO_RESAMPLER_METHOD_KAISER, nullptr);
    gst_audio_resampler_options_set_quality(GST_AUDIO_RESAMPLER_METHOD_KAISER,
                                            GST_AUDIO_RESAMPLER_QUALITY_DEFAULT, from.rate, rate,
                                            options);
    if (GST_AUDIO_INFO_IS_UNPOSITIONED(&from))
        mixEvenly(options, from.channels);
    return gst_audio_converter_new(GST_AUDIO_CONVERTER_FLAG_NONE, &from, &to, options);
}

} // namespace

CapsPtr soundCaps()
{
    return CapsPtr(gst_caps_from_string("audio/x-raw,format=" GST_AUDIO_FORMATS_ALL
                                        ",rate=[1000,768000],channels=[1,64],"
                                        "layout={interleaved,non-interleaved}"));
}

CapsPtr soundCapsNearest(int rate)
{
    CapsPtr atRate = soundCaps();
    gst_caps_set_simple(atRate.get(), "rate", G_TYPE_INT, rate, nullptr);
    CapsPtr mono(gst_caps_copy(atRate.get()));
    gst_caps_set_simple(mono.get(), "channels", G_TYPE_INT, 1, nullptr);
    CapsPtr exact(gst_caps_copy(mono.get()));
    gst_caps_set_simple(exact.get(), "format", G_TYPE_STRING, GST_AUDIO_NE(F32), nullptr);
    return joined(joined(joined(std::move(exact), std::move(mono)), std::move(atRate)),
                  soundCaps());
}

bool isSound(const GstCaps *caps)
{
    return caps && gst_caps_get_size(caps) > 0 &&
           gst_structure_has_name(gst_caps_get_structure(caps, 0), "audio/x-raw");
}

GstAudioInfo parseSoundCaps(const GstCaps *caps)
{
    GstAudioInfo info;
    if (!gst_audio_info_from_caps(&info, caps)) {
        fail("these caps need a format, a layout, a rate and channels, and for more than two a "
             "channel-mask: {}",
             toString(caps));
    }
    return info;
}

SoundReader::SoundReader(const GstAudioInfo &info, int rate, GstClockTime start)
    : info_(info), rate_(rate), start_(start), converter_(converterToMono(info, rate)),
      planes_(isInterleaved(info) ? 1 : info.channels)
{
    require(converter_ != nullptr,
            "cannot mix {} channels into one; put audioconvert before "
            "tensorconvert",
            info.channels);
}

GstClockTime SoundReader::timeOf(uint64_t frame) const
{
    return start_ + gst_util_uint64_scale_int_round(frame, GST_SECOND, info_.rate);
}

void SoundReader::convert(void **planes, size_t frames)
{
    samples_.resize(gst_audio_converter_get_out_frames(converter_.get(), frames));
    void *output = samples_.data();
    // Even too few for one new sample must go in.
    require(frames == 0 ||
                gst_audio_converter_samples(converter_.get(), GST_AUDIO_CONVERTER_FLAG_NONE, planes,
                                            frames, &output, samples_.size()),
            "cannot convert the sound");
    // One of them would spoil a model's state for good.
    std::ranges::replace_if(samples_, [](float sample) { return !std::isfinite(sample); }, 0);
}

std::span<const float> SoundReader::read(GstBuffer *sound)
{
    const size_t size = gst_buffer_get_size(sound);
    if (size == 0)
        return {};
    const GstAudioMeta *meta = gst_buffer_get_audio_meta(sound);
    require(meta || isInterleaved(info_), "sound that is not interleaved needs a GstAudioMeta");
    require(!meta || formOf(meta->info) == formOf(info_),
            "a buffer's GstAudioMeta contradicts its caps");
    require(meta || size % info_.bpf == 0,
            "a buffer of {} bytes ends within a sample of {}; put rawaudioparse after the source",
            size, info_.bpf);
    GstAudioBuffer mapped;
    require(gst_audio_buffer_map(&mapped, &info_, sound, GST_MAP_READ), "cannot map the sound");
    const Handle<GstAudioBuffer, gst_audio_buffer_unmap> mapping(&mapped);

    const size_t stride = info_.bpf / planes_.size();
    for (size_t i = 0; std::vector<std::byte> & plane : planes_) {
        const auto *bytes = static_cast<const std::byte *>(mapped.planes[i++]);
        plane.erase(plane.begin(), plane.begin() + ptrdiff_t((framesTaken_ - firstHeld_) * stride));
        plane.insert(plane.end(), bytes, bytes + mapped.n_samples * stride);
    }
    firstHeld_ = framesTaken_;
    framesRead_ += mapped.n_samples;
    convert(mapped.planes, mapped.n_samples);
    samplesGiven_ += samples_.size();
    return samples_;
}

std::span<const float> SoundReader::finish()
{
    // The converter's own silence, for null planes, fills only part of its buffer.
    const size_t frames = gst_audio_converter_get_max_latency(converter_.get());
    std::vector<std::byte> silence(frames * info_.bpf);
    if (frames > 0)
        gst_audio_format_info_fill_silence(info_.finfo, silence.data(), silence.size());
    convert(std::vector<void *>(planes_.size(), silence.data()).data(), frames);
    // Rounded up, so that the last of them takes all of the original with it.
    const uint64_t total = gst_util_uint64_scale_int_ceil(framesRead_, rate_, info_.rate);
    samples_.resize(total - std::min(samplesGiven_, total));
    return samples_;
}

BufferPtr SoundReader::takeUpTo(int64_t place)
{
    const uint64_t end = std::min(gst_util_uint64_scale_int(place, info_.rate, rate_), framesRead_);
    const size_t frames = end - framesTaken_;
    const size_t stride = info_.bpf / planes_.size();
    BufferPtr sound(gst_buffer_new_allocate(nullptr, frames * info_.bpf, nullptr));
    for (size_t i = 0; i < planes_.size() && frames > 0; ++i) {
        gst_buffer_fill(sound.get(), i * frames * stride,
                        &planes_[i][(framesTaken_ - firstHeld_) * stride], frames * stride);
    }
    if (!isInterleaved(info_))
        gst_buffer_add_audio_meta(sound.get(), &info_, frames, nullptr);
    if (framesTaken_ == 0)
        GST_BUFFER_FLAG_SET(sound.get(), GST_BUFFER_FLAG_DISCONT);
    GST_BUFFER_PTS(sound.get()) = timeOf(framesTaken_);
    GST_BUFFER_DURATION(sound.get()) = timeOf(end) - timeOf(framesTaken_);
    framesTaken_ = end;
    return sound;
}

} // namespace onnxinfer::gst
