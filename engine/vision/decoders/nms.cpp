#include "engine/vision/decoders/nms.h"

#include <algorithm>

namespace onnxinfer::vision {
namespace {

bool overlapExceeds(const Box &a, const Box &b, float iou)
{
    const float width = std::min(a.x + a.w, b.x + b.w) - std::max(a.x, b.x);
    const float height = std::min(a.y + a.h, b.y + b.h) - std::max(a.y, b.y);
    const float shared = std::max(width, 0.0f) * std::max(height, 0.0f);
    return shared > iou * (a.w * a.h + b.w * b.h - shared);
}

} // namespace

Suppressor::Suppressor(int classCount, float iouThreshold)
    : iouThreshold_(iouThreshold), keptByClass_(classCount)
{
}

bool Suppressor::admit(int classId, const Box &box)
{
    // Rounding could put the IoU of equal boxes just above 1.
    if (iouThreshold_ >= 1)
        return true;
    std::vector<Box> &kept = keptByClass_[classId];
    if (std::ranges::any_of(
            kept, [&](const Box &better) { return overlapExceeds(better, box, iouThreshold_); }))
        return false;
    kept.push_back(box);
    return true;
}

void Suppressor::clear()
{
    for (std::vector<Box> &kept : keptByClass_)
        kept.clear();
}

} // namespace onnxinfer::vision
