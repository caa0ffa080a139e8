// Copies the coded frames or sound that pass a pad onto a tape.
#pragma once

#include "pipelines/server/clips/tape.h"

namespace onnxinfer::server {

struct TapeInput {
    enum class Kind : uint8_t { Camera, Encoder, Sound };

    std::shared_ptr<Tape> tape;
    Kind kind = Kind::Camera;
    /// The moment at which the running time is 0.
    GstClockTime origin = 0;
};

/// For as long as the pad lives. What a clip cannot hold is passed over.
void recordFrom(GstPad *pad, TapeInput input);

/// Of a timestamp in `segment`, if it has one.
std::optional<GstClockTime> momentIn(const GstSegment &segment, GstClockTime time,
                                     GstClockTime origin);

} // namespace onnxinfer::server
