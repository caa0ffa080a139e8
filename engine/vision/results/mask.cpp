#include "engine/vision/results/mask.h"

#include <opencv2/imgproc.hpp>

namespace onnxinfer::vision {
namespace {

/// The pixels whose centres lie in `box`.
Rect pixelsWithin(const Box &box, int width, int height)
{
    const Box inside = clip(box, {0, 0, width, height});
    if (const bool hasArea = inside.w > 0 && inside.h > 0; !hasArea)
        return {};
    const auto edge = [](float position) { return int(std::ceil(position - 0.5f)); };
    return {edge(inside.x), edge(inside.y), edge(inside.x + inside.w) - edge(inside.x),
            edge(inside.y + inside.h) - edge(inside.y)};
}

} // namespace

Bitmap rasterise(const Mask &mask, int width, int height)
{
    const Rect area = pixelsWithin(mask.limit, width, height);
    if (area.width == 0 || area.height == 0 || mask.width == 0 || mask.height == 0)
        return {};

    // OpenCV counts from the first pixel's centre, on both sides.
    const Affine &to = mask.toFrame;
    const Point first = to(Point{0.5f, 0.5f});
    const cv::Matx23d toArea(to.xx, to.xy, first.x - 0.5 - area.x, to.yx, to.yy,
                             first.y - 0.5 - area.y);
    const cv::Mat cells = cv::Mat(*mask.values).reshape(1, mask.height);
    cv::Mat values;
    cv::warpAffine(cells, values, toArea, {area.width, area.height}, cv::INTER_LINEAR,
                   cv::BORDER_REPLICATE);

    Bitmap bitmap{area, std::vector<uint8_t>(size_t(area.width) * area.height)};
    cv::compare(values, mask.threshold, cv::Mat(values.size(), CV_8U, bitmap.pixels.data()),
                cv::CMP_GT);
    return bitmap;
}

PixelCounts compare(const Bitmap &a, const Bitmap &b)
{
    const auto has = [](const Bitmap &bitmap, int x, int y) {
        return bitmap.pixels[size_t(y - bitmap.area.y) * bitmap.area.width + x - bitmap.area.x] !=
               0;
    };
    const int right = std::min(a.area.x + a.area.width, b.area.x + b.area.width);
    const int bottom = std::min(a.area.y + a.area.height, b.area.y + b.area.height);
    int64_t inBoth = 0;
    for (int y = std::max(a.area.y, b.area.y); y < bottom; ++y) {
        for (int x = std::max(a.area.x, b.area.x); x < right; ++x)
            inBoth += has(a, x, y) && has(b, x, y);
    }
    return {inBoth, std::ranges::count(a.pixels, UINT8_MAX) +
                        std::ranges::count(b.pixels, UINT8_MAX) - 2 * inBoth};
}

bool isBlank(const Mask &mask)
{
    const auto [left, top, width, height] = mask.limit;
    const auto isAbove = [&](int column, int row) {
        return column >= 0 && row >= 0 &&
               (*mask.values)[size_t(row) * mask.width + column] > mask.threshold;
    };
    bool anyAbove = false;
    for (int row = 0; row < mask.height; ++row) {
        for (int column = 0; column < mask.width; ++column) {
            if (!isAbove(column, row))
                continue;
            anyAbove = true;
            // All that lies between four such cells belongs, which spares most masks the scaling.
            const auto [x, y] = mask.toFrame(Point{float(column), float(row)});
            if (x >= left && x <= left + width && y >= top && y <= top + height &&
                isAbove(column - 1, row) && isAbove(column, row - 1) &&
                isAbove(column - 1, row - 1))
                return false;
        }
    }
    const auto isSet = [](uint8_t pixel) { return pixel != 0; };
    return !anyAbove ||
           std::ranges::none_of(
               rasterise(mask, int(left + width) + 1, int(top + height) + 1).pixels, isSet);
}

} // namespace onnxinfer::vision
