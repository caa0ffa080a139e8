// What is remembered of objects for the frames in which no model reports them.
#pragma once

#include "engine/vision/redact/patch.h"
#include "engine/vision/results/results.h"

#include <span>

namespace onnxinfer::redaction {

/// Times are in seconds.
struct Trace {
    /// As it was last reported. Of its findings, only a mask is kept.
    vision::Object object;
    double seenAt = 0;
    /// When a model first looked for it in vain.
    std::optional<double> missedAt;
    /// In pixels a second. Nothing until it has been seen twice.
    std::optional<vision::Point> velocity;
    /// Its box, and a fading memory of larger ones, since a detector often loses a part of a thing.
    std::optional<vision::Box> extent;
    /// For how long it is skipped between two looks. Its patch allows for that in every frame, or
    /// it would throb.
    double usualWait = 0;

    /// For one that only matters because cascades look inside it: when they last did, and what they
    /// found, in fractions of its bounds.
    std::optional<double> searchedAt;
    std::vector<vision::Box> contents;
};

/// Where it may be by `now`: all the way that it would go at its speed, and further out the longer
/// it has not been seen.
Patch patchToHide(const Trace &trace, double now, float margin);
/// Where it still is by `now`, if it has moved at its speed.
Patch patchToShow(const Trace &trace, double now);

/// For each object, the place of the trace that it continues, or -1. None is continued twice. An
/// object must be as near as the trace can have come, and with `mustOverlap` lie on it.
std::vector<int> continuations(std::span<const Trace> traces,
                               std::span<const vision::Object *const> objects, double now,
                               bool mustOverlap);

/// Makes `object` the latest that is known of the trace. `before` is the time of the last frame.
void advance(Trace &trace, vision::Object object, double before, double now);

} // namespace onnxinfer::redaction
