#include "engine/vision/redact/coverage.h"

#include "engine/vision/results/results.h"

#include <opencv2/imgproc.hpp>

#include <algorithm>
#include <cmath>

namespace onnxinfer::redaction {
namespace {

using vision::Box;
using vision::Rect;

/// The width of a mask's soft edge, as a share of its longer side.
constexpr float kFeather = 0.02f;
/// Distances from a mask are measured on a grid of about this side, if the mask is no finer.
constexpr float kGridSide = 256;

Box grown(const Box &box, float across, float down)
{
    return {box.x - across, box.y - down, box.w + 2 * across, box.h + 2 * down};
}

/// All the pixels that the box touches.
Rect pixelsUnder(const Box &box, int width, int height)
{
    const Box inside = clip(box, {0, 0, width, height});
    if (const bool hasArea = inside.w > 0 && inside.h > 0; !hasArea)
        return {};
    const int left = int(inside.x), top = int(inside.y);
    return {left, top, std::min(int(std::ceil(inside.x + inside.w)), width) - left,
            std::min(int(std::ceil(inside.y + inside.h)), height) - top};
}

cv::Mat matOf(Coverage &coverage)
{
    return {coverage.area.height, coverage.area.width, CV_8U, coverage.pixels.data()};
}

Coverage uniform(const Rect &area, uint8_t value)
{
    return {area, std::vector<uint8_t>(size_t(area.width) * area.height, value)};
}

/// Sets the pixels whose centres lie in a box that is turned about its own.
void fillTurned(Coverage &coverage, const Box &box, float angle, uint8_t value)
{
    const Rect &area = coverage.area;
    const double cosine = std::cos(angle), sine = std::sin(angle);
    const double centreX = box.x + box.w / 2 - 0.5 - area.x;
    const double centreY = box.y + box.h / 2 - 0.5 - area.y;
    const double reach = (std::abs(sine) * box.w + std::abs(cosine) * box.h) / 2;
    const int bottom = int(std::clamp<double>(centreY + reach + 1, 0, area.height));
    for (int y = int(std::clamp<double>(centreY - reach, 0, area.height)); y < bottom; ++y) {
        double first = 0, last = area.width - 1;
        // Keeps those where |slope * (x - centreX) + offset| <= half.
        const auto keep = [&](double slope, double offset, double half) {
            if (std::abs(slope) < 1e-9) {
                last = std::abs(offset) <= half ? last : -1;
                return;
            }
            first = std::max(first, centreX - offset / slope - half / std::abs(slope));
            last = std::min(last, centreX - offset / slope + half / std::abs(slope));
        };
        keep(cosine, sine * (y - centreY), box.w / 2);
        keep(-sine, cosine * (y - centreY), box.h / 2);
        if (std::ceil(first) <= last) {
            uint8_t *row = &coverage.pixels[size_t(y) * area.width];
            std::fill(row + int(std::ceil(first)), row + int(last) + 1, value);
        }
    }
}

/// A mask's edge, in pixels.
struct SoftEdge {
    SoftEdge(const Patch &patch, const vision::Mask &mask)
    {
        const vision::Affine &to = mask.toFrame;
        const float side = std::max(patch.box.w, patch.box.h);
        const float cell = std::min(std::hypot(to.xx, to.yx), std::hypot(to.xy, to.yy));
        step = int(std::clamp(std::min(std::ceil(side / kGridSide), cell), 1.0f, 16.0f));
        solid = std::max(patch.slack.x, patch.slack.y) + (step > 1 ? 1.5f * float(step) : 0);
        feather = std::max(kFeather * side, 2.0f);
    }

    float reach() const { return solid + feather + float(step); }

    /// Of the grid.
    int step;
    /// How far all is hidden beyond the edge, which includes what the grid may be off by.
    float solid;
    float feather;
};

/// Over `area`, which must not be empty, for hiding the mask or all but it.
cv::Mat softCoverage(vision::Mask mask, const SoftEdge &edge, const Rect &area, bool hidesMask)
{
    const auto step = float(edge.step);
    const vision::Affine toGrid{1 / step, 0,        -float(area.x) / step,
                                0,        1 / step, -float(area.y) / step};
    mask.toFrame = toGrid(mask.toFrame);
    // The last cells may have their centres beyond the picture.
    mask.limit = grown(toGrid(mask.limit), edge.step > 1 ? 0.5f : 0, edge.step > 1 ? 0.5f : 0);
    const cv::Size grid((area.width + edge.step - 1) / edge.step,
                        (area.height + edge.step - 1) / edge.step);
    cv::Mat shown = cv::Mat::zeros(grid, CV_8U);
    if (vision::Bitmap bitmap = rasterise(mask, grid.width, grid.height); !bitmap.pixels.empty()) {
        const auto &[x, y, width, height] = bitmap.area;
        matOf(bitmap).copyTo(shown({x, y, width, height}));
    }
    if (hidesMask)
        cv::bitwise_not(shown, shown);

    cv::Mat distances, cells, pixels;
    cv::distanceTransform(shown, distances, cv::DIST_L2, cv::DIST_MASK_5);
    // Where nothing is hidden, distances are too large to convert.
    cv::min(distances, (edge.solid + edge.feather) / step + 1, distances);
    distances.convertTo(cells, CV_8U, -255 * step / edge.feather,
                        255 * (1 + edge.solid / edge.feather));
    cv::resize(cells, pixels, {}, step, step, cv::INTER_LINEAR);
    return pixels({0, 0, area.width, area.height});
}

/// A pixel's corner is this far from its centre.
constexpr float kHalfDiagonal = 0.71f;

} // namespace

Rect reachOf(const Patch &patch, int width, int height)
{
    if (patch.mask) {
        const float reach = SoftEdge(patch, *patch.mask).reach();
        return pixelsUnder(grown(patch.mask->limit, reach, reach), width, height);
    }
    const Box box = grown(patch.box, patch.slack.x, patch.slack.y);
    return pixelsUnder(vision::boundsOf({.box = box, .angle = patch.angle}), width, height);
}

Coverage coverageOf(const Patch &patch, int width, int height)
{
    const Rect area = reachOf(patch, width, height);
    if (area.width == 0 || area.height == 0 || (!patch.mask && !patch.angle))
        return {area};
    Coverage coverage = uniform(area, 0);
    if (patch.mask) {
        softCoverage(*patch.mask, SoftEdge(patch, *patch.mask), area, true).copyTo(matOf(coverage));
    } else {
        fillTurned(coverage,
                   grown(patch.box, patch.slack.x + kHalfDiagonal, patch.slack.y + kHalfDiagonal),
                   patch.angle.value_or(0), UINT8_MAX);
    }
    return coverage;
}

Coverage coverageOfAll(std::span<const Patch> patches, int width, int height)
{
    Coverage coverage = uniform({0, 0, width, height}, 0);
    for (const Patch &patch : patches) {
        Coverage own = coverageOf(patch, width, height);
        if (own.area.width == 0 || own.area.height == 0)
            continue;
        cv::Mat part = matOf(coverage)({own.area.x, own.area.y, own.area.width, own.area.height});
        if (own.pixels.empty())
            part = UINT8_MAX;
        else
            cv::max(part, matOf(own), part);
    }
    return coverage;
}

Coverage coverageOfAllBut(std::span<const Patch> patches, int width, int height)
{
    Coverage coverage = uniform({0, 0, width, height}, UINT8_MAX);
    for (const Patch &patch : patches) {
        if (!patch.mask) {
            const Box box = grown(patch.box, -patch.slack.x, -patch.slack.y);
            if (box.w > 0 && box.h > 0)
                fillTurned(coverage, box, patch.angle.value_or(0), 0);
        } else if (const Rect area = reachOf(patch, width, height);
                   area.width > 0 && area.height > 0) {
            cv::Mat part = matOf(coverage)({area.x, area.y, area.width, area.height});
            cv::min(part, softCoverage(*patch.mask, SoftEdge(patch, *patch.mask), area, false),
                    part);
        }
    }
    return coverage;
}

bool touches(const Coverage &whole, const Box &box, std::optional<float> angle)
{
    const int width = whole.area.width;
    if (whole.pixels.empty() || !std::isfinite(box.x + box.y + box.w + box.h + angle.value_or(0)))
        return true;
    const Rect area = reachOf({.box = box, .angle = angle}, width, whole.area.height);
    Coverage own = uniform(area, 0);
    if (!own.pixels.empty())
        fillTurned(own, box, angle.value_or(0), UINT8_MAX);
    uint8_t inBox = 0, inBoth = 0;
    for (int y = 0; y < area.height && inBoth == 0; ++y) {
        const uint8_t *ours = own.pixels.data() + size_t(y) * area.width;
        const uint8_t *hidden = &whole.pixels[size_t(area.y + y) * width + area.x];
        for (int x = 0; x < area.width; ++x) {
            inBox |= ours[x];
            inBoth |= ours[x] & hidden[x];
        }
    }
    return inBoth != 0 || inBox == 0;
}

} // namespace onnxinfer::redaction
