#include "engine/vision/mask.h"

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

} // namespace onnxinfer::vision
