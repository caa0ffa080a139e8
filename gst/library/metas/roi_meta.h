// Objects as GstVideoRegionOfInterestMeta, with the parameters that DL Streamer uses.
#pragma once

#include "engine/vision/results/results.h"

#include <gst/video/video.h>

#include <map>
#include <span>

namespace onnxinfer::gst {

using RegionMeta = GstVideoRegionOfInterestMeta;

/// Says that a region stands for one of our objects.
struct RegionClaim {
    int objectId = 0;
    /// Whether we made the region, and so may move or remove it.
    bool made = false;
    /// Scaling drops a region's parameters, and leaves only these to know it by.
    int id = 0;
    GQuark type = 0;
};

/// The regions that stand for none of our objects, in order.
std::vector<RegionMeta *> unclaimedRegions(GstBuffer *frame, std::span<const RegionClaim> claims);

/// In the buffer's pixels, and without its id and parent.
vision::Object objectOf(RegionMeta *region);
/// The one of `regions` that `region` names as its parent, or null.
RegionMeta *parentOf(const RegionMeta *region, std::span<RegionMeta *const> regions);

/// Makes another element's region stand for an object. It gets the findings, and keeps the rest.
RegionClaim claimRegion(RegionMeta *region, int objectId);

/// Removes those that we made.
void removeRegions(GstBuffer *frame, std::vector<RegionClaim> &claims);

/// Makes one region stand for each object. A new one takes its id from `wantedIds`, by the
/// object's, unless another has it.
void writeRegions(GstBuffer *frame, const vision::Results &results, const vision::Rect &picture,
                  const std::map<int, unsigned> &wantedIds, std::vector<RegionClaim> &claims);

} // namespace onnxinfer::gst
