#include "engine/vision/decode/stitching/maps.h"

#include "engine/vision/decode/parts/landing.h"
#include "engine/vision/decode/stitching/joining.h"

#include <opencv2/imgproc.hpp>

#include <map>

namespace onnxinfer::vision::stitching {
namespace {

/// For all of a frame's masks together.
constexpr size_t kMostCellsOfMaps = 4 * kMostMaskCells;

/// The tile, up to the middle of each overlap.
Rect coreOf(const Rect &tile, std::span<const Stitcher::Decoded> tiles)
{
    int left = tile.x;
    int top = tile.y;
    int right = tile.x + tile.width;
    int bottom = tile.y + tile.height;
    for (const auto &[mapping, results] : tiles) {
        const Rect &other = mapping.region;
        const int across = (tile.x + other.x + tile.width) / 2;
        const int down = (tile.y + other.y + tile.height) / 2;
        left = other.x < tile.x ? std::max(left, across) : left;
        right = other.x > tile.x ? std::min(right, across) : right;
        top = other.y < tile.y ? std::max(top, down) : top;
        bottom = other.y > tile.y ? std::min(bottom, down) : bottom;
    }
    return {left, top, right - left, bottom - top};
}

void addClipped(const std::optional<Mask> &mask, const Rect &core, std::vector<Mask> &masks)
{
    if (mask)
        masks.emplace_back(*mask).limit = clip(mask->limit, core);
}

/// Gives an object the box around its mask. Returns false if that is blank.
bool fitToMask(Object &object, std::optional<Mask> mask, const Rect &area)
{
    if (!mask)
        return false;
    const Bitmap bitmap = rasterise(*mask, area.x + area.width, area.y + area.height);
    if (bitmap.pixels.empty())
        return false;
    const cv::Mat pixels = cv::Mat(bitmap.pixels).reshape(1, bitmap.area.height);
    const cv::Rect bounds = cv::boundingRect(pixels) + cv::Point(bitmap.area.x, bitmap.area.y);
    object.box = {float(bounds.x), float(bounds.y), float(bounds.width), float(bounds.height)};
    object.kind.score = float(cv::countNonZero(pixels)) / Extent::of(area).area();
    mask->limit = object.box;
    object.findings.mask = std::move(mask);
    return hasArea(object.box);
}

} // namespace

Results joinMaps(std::span<const Stitcher::Decoded> tiles, const Rect &area)
{
    std::vector<Mask> ofFrame;
    std::map<int, std::pair<Classification, std::vector<Mask>>> ofObjects;
    std::map<int, Classification> classes;
    for (const auto &[mapping, results] : tiles) {
        const Rect core = coreOf(mapping.region, tiles);
        addClipped(results.findings.mask, core, ofFrame);
        for (const Object &object : results.objects) {
            auto &[kind, masks] = ofObjects[object.kind.classId];
            kind = object.kind;
            addClipped(object.findings.mask, core, masks);
        }
        for (Classification kind : results.findings.classes) {
            kind.score *= Extent::of(core).area() / Extent::of(area).area();
            kind.score += classes[kind.classId].score;
            classes[kind.classId] = kind;
        }
    }

    const size_t mostCells = std::min(kMostCellsOfMaps / (ofObjects.size() + 1), kMostMaskCells);
    Results joined;
    joined.findings.mask = joinMasks(ofFrame, mostCells);
    for (const auto &[id, ofClass] : ofObjects) {
        Object object{.kind = ofClass.first};
        if (fitToMask(object, joinMasks(ofClass.second, mostCells), area)) {
            classes[id] = object.kind;
            joined.objects.push_back(std::move(object));
        } else {
            classes.erase(id);
        }
    }
    for (const auto &[id, kind] : classes)
        joined.findings.classes.push_back(kind);
    const auto rank = [](const Classification &kind) {
        return std::pair(-kind.score, kind.classId);
    };
    std::ranges::sort(joined.findings.classes, {}, rank);
    std::ranges::sort(joined.objects, {}, [&](const Object &object) { return rank(object.kind); });
    return joined;
}

} // namespace onnxinfer::vision::stitching
