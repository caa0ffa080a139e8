// Results as a line of JSON.
#pragma once

#include "engine/vision/results/results.h"

#include <span>
#include <string_view>

namespace onnxinfer::vision {

/// What a line says about the frame itself. What is empty or not known is left out.
struct FrameRecord {
    std::optional<uint64_t> number = 0;
    std::optional<uint64_t> pts; ///< Stream time in nanoseconds.
    std::string time;            ///< UTC, in RFC 3339.
    int width = 0;
    int height = 0;
    std::string orientation;
};

/// Where a frame came from, for lines of several streams. What is empty is left out.
struct StreamRecord {
    std::string_view source;
    /// Changes whenever the numbers of frames and tracks begin again.
    std::string_view run;
    /// Of a picture that came from no stream.
    std::string_view file;
};

/// Some of a line's keys. A mask counts as one value, and a rule's name is no key.
class JsonKeys {
public:
    JsonKeys() = default;
    /// Throws, with the nearest keys, for a name that is none.
    explicit JsonKeys(std::span<const std::string> names);

    uint64_t bits() const { return bits_; }

private:
    uint64_t bits_ = 0;
};

/// Valid UTF-8 in any locale, without a line break. Coordinates have at most two decimals,
/// scores and angles four; embeddings and values lose nothing. What is `omitted` is not computed.
std::string toJson(const FrameRecord &frame, const Results &results,
                   const StreamRecord &stream = {}, JsonKeys omitted = {});

} // namespace onnxinfer::vision
