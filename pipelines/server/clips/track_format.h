// The kinds of coded video and sound that a clip can hold.
#pragma once

#include <gst/gst.h>

#include <optional>
#include <string>

namespace onnxinfer::server {

struct TrackFormat {
    enum class Codec : uint8_t { H264, H265, Mpeg4, Jpeg, Aac, Mp3, Opus, ALaw, MuLaw };

    /// Nothing for any other kind, or unless each buffer is one whole frame.
    static std::optional<TrackFormat> of(const GstCaps *caps);

    bool operator==(const TrackFormat &) const = default;

    bool isSound() const { return codec >= Codec::Aac; }

    Codec codec = Codec::H264;
    /// 0 where no parser is installed to tell.
    int width = 0;
    int height = 0;
    int pixelWidth = 1;
    int pixelHeight = 1;
    int rate = 0;
    int channels = 0;
    /// What a decoder needs before the first frame. Empty where the frames carry it.
    std::string setup;
};

} // namespace onnxinfer::server
