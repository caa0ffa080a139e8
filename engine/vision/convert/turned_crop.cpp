#include "engine/vision/convert/turned_crop.h"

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

/// The picture that a turned box is warped into, and that is then converted like a frame.
struct LevelPicture {
    int width = 0;
    int height = 0;
    double pixelAspect = 1;
    /// What it shows, in fractions of the box.
    Box part{0, 0, 1, 1};

    Affine toFrame(const TurnedBox &turned, bool mirrored) const
    {
        const Box &box = turned.box;
        const float cosine = std::cos(turned.angle);
        const float sine = std::sin(turned.angle);
        const float down = mirrored ? -box.h : box.h;
        return Affine{cosine, -sine, box.x + box.w / 2, sine, cosine, box.y + box.h / 2}(
            Affine{box.w * part.w / float(width), 0, box.w * (part.x - 0.5f), 0,
                   down * part.h / float(height), down * (part.y - 0.5f)});
    }
};

/// With a margin it shows what the whole tensor does, and otherwise the box.
LevelPicture planLevelPicture(const TurnedBox &turned, double framePixelAspect,
                              const Preprocessing &preprocessing, const ImageFormat &format,
                              const Margin &margin)
{
    const Rect own{0, 0, warpedSide(turned.box.w), warpedSide(turned.box.h)};
    const double pixelAspect = turned.pixelAspect(framePixelAspect);
    const convert::Placement placement = convert::place(
        own, pixelAspect, Orientation::Identity, preprocessing, format, {margin.factor, own});
    // At the size that the tensor takes, so that the pixels are resampled only once.
    LevelPicture level{warpedSide(double(placement.columns.resized)),
                       warpedSide(double(placement.rows.resized))};
    if (margin.applies()) {
        const Affine toFractions{.xx = 1 / float(own.width), .yy = 1 / float(own.height)};
        level = {
            warpedSide(format.width), warpedSide(format.height), 1,
            toFractions(placement.toFrame())(Box{0, 0, float(format.width), float(format.height)})};
    }
    // A warp cannot antialias, so it keeps the frame's resolution and leaves that to the converter.
    if (preprocessing.resize != Resize::Bilinear) {
        level.width = warpedSide(level.part.w * turned.box.w);
        level.height = warpedSide(level.part.h * turned.box.h);
        level.pixelAspect = pixelAspect;
    }
    return level;
}

/// Those of `bounds` that interpolation anywhere in `box` reads, and at least one.
Rect pixelsAround(const Box &box, const Rect &bounds)
{
    const auto [x, width] =
        convert::pixelsBetween(box.x - 1, box.x + box.w + 2, bounds.x, bounds.x + bounds.width);
    const auto [y, height] =
        convert::pixelsBetween(box.y - 1, box.y + box.h + 2, bounds.y, bounds.y + bounds.height);
    return {x, y, width, height};
}

} // namespace

double TurnedBox::pixelAspect(double framePixelAspect) const
{
    return std::hypot(std::cos(angle) * framePixelAspect, std::sin(angle)) /
           std::hypot(std::sin(angle) * framePixelAspect, std::cos(angle));
}

Mapping TurnedCropper::convert(const Frame &frame, const Rect &region, const TurnedBox &turned,
                               Orientation orientation, const Preprocessing &preprocessing,
                               const ImageFormat &format, std::byte *destination,
                               const Margin &margin)
{
    const LevelPicture plan =
        planLevelPicture(turned, frame.pixelAspect, preprocessing, format, margin);
    cv::Mat3b level = rgbIn(level_, plan.width, plan.height);
    const Affine levelToFrame = plan.toFrame(turned, isMirrored(orientation));

    const Rect offered =
        margin.applies()
            ? pixelsAround(levelToFrame(Box{0, 0, float(plan.width), float(plan.height)}),
                           margin.bounds)
            : region;
    const cv::Mat3b around = rgbIn(around_, warpedSide(offered.width), warpedSide(offered.height));
    const Affine aroundToFrame =
        converter_
            .convert(frame, offered, Orientation::Identity, {.fit = Fit::Stretch, .scale = 1},
                     {DataType::UInt8, around.cols, around.rows, 3, true},
                     reinterpret_cast<std::byte *>(around.data))
            .toFrame;

    // OpenCV counts from the first pixel's centre.
    const Affine warp = Affine{.x0 = -0.5f, .y0 = -0.5f}(
        aroundToFrame.inverse()(levelToFrame(Affine{.x0 = 0.5f, .y0 = 0.5f})));
    cv::warpAffine(around, level, cv::Matx23f(warp.xx, warp.xy, warp.x0, warp.yx, warp.yy, warp.y0),
                   level.size(), cv::INTER_LINEAR | cv::WARP_INVERSE_MAP,
                   margin.applies() ? cv::BORDER_CONSTANT : cv::BORDER_REPLICATE,
                   cv::Scalar::all(preprocessing.padValue));

    Frame levelFrame = packedRgb(level.data, level.cols, level.rows, ptrdiff_t(level.step));
    levelFrame.pixelAspect = plan.pixelAspect;
    Preprocessing steps = preprocessing;
    steps.fit = margin.applies() ? Fit::Stretch : steps.fit;
    Mapping mapping = converter_.convert(levelFrame, {0, 0, level.cols, level.rows},
                                         Orientation::Identity, steps, format, destination);
    mapping.toFrame = levelToFrame(mapping.toFrame);
    mapping.region = offered;
    return mapping;
}

} // namespace onnxinfer::vision
