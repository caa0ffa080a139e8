// Saves the parameter sets of H.264 and H.265 from frames that are not decoded, or not in a clip.
#pragma once

#include "pipelines/server/support/glib.h"

#include <utility>
#include <vector>

namespace onnxinfer::server {

/// A set may come with any frame, and a later key frame may rely on it. The parsers could repeat
/// them, but they are optional, and h265parse's config-interval damages frames from MP4 files.
class ParameterSets {
public:
    /// With other formats, it does nothing.
    void setFormat(const GstCaps *caps);
    void saveFrom(GstBuffer *frame);
    /// Puts before the frame, which must be writable, those that were saved since the last call.
    void prependTo(GstBuffer *keyFrame);
    /// Gives them up instead, each with its length or start code.
    std::vector<std::string> take() { return std::exchange(saved_, {}); }

private:
    enum class Codec { Other, H264, H265 };

    bool isParameterSet(std::string_view unit) const;

    Codec codec_ = Codec::Other;
    /// Of the length before each unit, or 0 where start codes part them.
    size_t lengthBytes_ = 0;
    /// Oldest first, each with its length or start code.
    std::vector<std::string> saved_;
};

} // namespace onnxinfer::server
