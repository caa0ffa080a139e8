// Results as a line of JSON.
#pragma once

#include "engine/vision/results/results.h"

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

/// Valid UTF-8 in any locale, without a line break. Coordinates have at most two decimals,
/// scores and angles four; embeddings and values lose nothing.
std::string toJson(const FrameRecord &frame, const Results &results);

} // namespace onnxinfer::vision
