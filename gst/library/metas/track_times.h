// When tracks were seen, which only GStreamer's analytics entries tell.
#pragma once

#include "engine/vision/results/results.h"
#include "gst/library/for_plugin.h"

#include <gst/gst.h>

#include <map>

namespace onnxinfer::gst {

/// In running time, like those of GStreamer's own tracker.
struct TrackTime {
    GstClockTime firstSeen = GST_CLOCK_TIME_NONE;
    GstClockTime lastSeen = GST_CLOCK_TIME_NONE;
    /// It has ended with this frame.
    bool isLost = false;
};

/// By the track's id.
using TrackTimes = std::map<int64_t, TrackTime>;

/// Brings a stream's `times` up to date with a frame's tracked results, and leaves them on that
/// writable frame for writeResults().
ONNXINFER_FOR_PLUGIN void noteTrackTimes(GstBuffer *frame, const vision::Results &results,
                                         GstClockTime now, TrackTimes &times);

/// Null unless they were noted.
const TrackTimes *trackTimesOn(GstBuffer *frame);

} // namespace onnxinfer::gst
