#include "engine/vision/turned_crop.h"

#include "engine/vision/convert/placement.h"

#include <opencv2/imgproc.hpp>

namespace onnxinfer::vision {
namespace {

/// OpenCV's warp counts in 16 bits.
constexpr int kLongestWarpedSide = 8192;

bool isMirrored(Orientation orientation)
{
    return orientation >= Orientation::FlipHorizontal;
}

int warpedSide(double length)
{
    return int(std::lround(std::clamp<double>(length, 1, kLongestWarpedSide)));
}

cv::Mat3b rgbIn(std::vector<uint8_t> &memory, int width, int height)
{
    memory.resize(size_t(width) * height * 3 + kTensorSlack);
    return {height, width, reinterpret_cast<cv::Vec3b *>(memory.data())};
}

} // namespace

double TurnedBox::pixelAspect(double framePixelAspect) const
{
    return std::hypot(std::cos(angle) * framePixelAspect, std::sin(angle)) /
           std::hypot(std::sin(angle) * framePixelAspect, std::cos(angle));
}

Mapping TurnedCropper::convert(const Frame &frame, const Rect &region, const TurnedBox &turned,
                               Orientation orientation, const Preprocessing &preprocessing,
                               const ImageFormat &format, std::byte *destination)
{
    const cv::Mat3b around = rgbIn(around_, warpedSide(region.width), warpedSide(region.height));
    const Affine aroundToFrame =
        converter_
            .convert(frame, region, Orientation::Identity, {.fit = Fit::Stretch, .scale = 1},
                     {DataType::UInt8, around.cols, around.rows, 3, true},
                     reinterpret_cast<std::byte *>(around.data))
            .toFrame;

    // At the size that the tensor takes, so that the pixels are resampled only once.
    const Box &box = turned.box;
    const convert::Placement placement = convert::place(
        {0, 0, warpedSide(box.w), warpedSide(box.h)}, turned.pixelAspect(frame.pixelAspect),
        Orientation::Identity, preprocessing.fit, format);
    cv::Mat3b level = rgbIn(level_, warpedSide(double(placement.columns.resized)),
                            warpedSide(double(placement.rows.resized)));
    const float cosine = std::cos(turned.angle);
    const float sine = std::sin(turned.angle);
    const float down = isMirrored(orientation) ? -box.h : box.h;
    const Affine levelToFrame = Affine{cosine, -sine,  box.x + box.w / 2,
                                       sine,   cosine, box.y + box.h / 2}(
        Affine{box.w / float(level.cols), 0, -box.w / 2, 0, down / float(level.rows), -down / 2});

    // OpenCV counts from the first pixel's centre.
    const Affine warp = Affine{.x0 = -0.5f, .y0 = -0.5f}(
        aroundToFrame.inverse()(levelToFrame(Affine{.x0 = 0.5f, .y0 = 0.5f})));
    cv::warpAffine(around, level, cv::Matx23f(warp.xx, warp.xy, warp.x0, warp.yx, warp.yy, warp.y0),
                   level.size(), cv::INTER_LINEAR | cv::WARP_INVERSE_MAP, cv::BORDER_REPLICATE);

    Mapping mapping = converter_.convert(
        packedRgb(level.data, level.cols, level.rows, ptrdiff_t(level.step)),
        {0, 0, level.cols, level.rows}, Orientation::Identity, preprocessing, format, destination);
    mapping.toFrame = levelToFrame(mapping.toFrame);
    mapping.region = region;
    return mapping;
}

} // namespace onnxinfer::vision
