#include "engine/vision/draw/trails.h"

#include <algorithm>
#include <cmath>

namespace onnxinfer::drawing {
namespace {

/// Together these bound the memory and the work. Nobody could tell more trails apart.
constexpr double kTrailSeconds = 3;
constexpr double kSecondsBetweenFootprints = 0.09;
constexpr size_t kMaxTrails = 512;

/// In pixels. One who stands still costs no strokes.
constexpr float kShortestStep = 2;

} // namespace

void Trails::expire(double now, const std::optional<std::vector<int64_t>> &live)
{
    for (auto &[track, path] : paths_)
        std::erase_if(path,
                      [&](const Footprint &print) { return now - print.time > kTrailSeconds; });
    std::erase_if(paths_, [&](const auto &entry) {
        return entry.second.empty() || (live && !std::ranges::binary_search(*live, entry.first));
    });
}

std::vector<Stroke> Trails::extend(int64_t track, vision::Point onCanvas, double now,
                                   const vision::Affine &toCanvas)
{
    if (paths_.size() >= kMaxTrails && !paths_.contains(track))
        return {};
    std::vector<Footprint> &path = paths_[track];

    std::vector<Stroke> strokes;
    vision::Point head = onCanvas;
    vision::Point later = onCanvas;
    for (size_t i = path.size(); i-- > 0;) {
        // A box sways with each stride, so a footprint is averaged with its neighbours.
        const vision::Point own = toCanvas(path[i].position);
        const vision::Point earlier = i > 0 ? toCanvas(path[i - 1].position) : own;
        const vision::Point point = i > 0 ? vision::Point{(earlier.x + own.x + later.x) / 3,
                                                          (earlier.y + own.y + later.y) / 3}
                                          : own;
        later = own;
        if (std::abs(point.x - head.x) + std::abs(point.y - head.y) < kShortestStep)
            continue;
        const auto age = float((now - path[i].time) / kTrailSeconds);
        strokes.push_back({head, point, std::max(1 - age * age, 0.0f)});
        head = point;
    }

    if (path.empty() || now - path.back().time >= kSecondsBetweenFootprints)
        path.push_back({toCanvas.inverse()(onCanvas), now});
    return strokes;
}

} // namespace onnxinfer::drawing
