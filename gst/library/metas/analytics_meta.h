// Results as GstAnalyticsRelationMeta. In a build without that library, nothing is read or written.
#pragma once

#include "engine/vision/results/results.h"

#include <gst/gst.h>

#include <map>

namespace onnxinfer::gst {

/// What we have put in a frame's relation meta, whose entries can be neither marked nor removed.
struct AnalyticsRecord {
    /// The detection that stands for each object, by the object's id.
    std::map<int, unsigned> detections;
    size_t entriesAdded = 0;
    size_t frameClasses = 0;
    std::optional<unsigned> frameMask;
};

struct ForeignDetection {
    unsigned id = 0;
    std::optional<unsigned> parentId;
    /// In the buffer's pixels, and without its id and parent.
    vision::Object object;
};

/// The detections that stand for none of our objects. Nothing if the frame has no relation meta.
std::optional<std::vector<ForeignDetection>> unclaimedDetections(GstBuffer *frame,
                                                                 const AnalyticsRecord &record);

/// The record for `frame`, which has just been given the entries of `source` by a copy or a
/// transform. GStreamer 1.28 numbers them anew, and leaves out those that it could not move.
AnalyticsRecord renumbered(const AnalyticsRecord &record, GstBuffer *source, GstBuffer *frame);

/// GStreamer 1.28 takes a reference to each mask of `source` before it finds that it cannot turn
/// them, and never lets go. This drops those references, after a transform with these arguments.
void releaseTurnedMasks(GstBuffer *source, GQuark type, void *data);

/// Removes the meta, unless it has entries of others.
void removeAnalytics(GstBuffer *frame, AnalyticsRecord &record);

/// Adds what the meta does not say yet. It starts afresh when objects have moved or gone, unless
/// it has entries of others.
void writeAnalytics(GstBuffer *frame, const vision::Results &results, const vision::Rect &picture,
                    AnalyticsRecord &record);

} // namespace onnxinfer::gst
