// The properties of onnxinfer.
#pragma once

#include "gst/core/properties.h"

namespace onnxinfer::gst {

/// A property that a .modelinfo may state too.
struct NumberSetting {
    const char *name;
    const char *nick;
    const char *description;
    int lowest;
    int highest;
    int usual;
};

constexpr NumberSetting kMaxLatencyMs = {
    "max-latency-ms",
    "Longest delay",
    "Frames leave within this time, without a result if need be; 0 infers every frame",
    0,
    3'600'000,
    0};
constexpr NumberSetting kBatchSize = {
    "batch-size",
    "Batch size",
    "The most frames or crops, of all streams with this model, to run as one",
    1,
    256,
    1};
constexpr NumberSetting kBatchTimeoutMs = {"batch-timeout-ms",
                                           "Batch timeout",
                                           "The longest that a frame waits for its batch to fill",
                                           0,
                                           3'600'000,
                                           20};

std::vector<GParamSpec *> inferProperties();

} // namespace onnxinfer::gst
