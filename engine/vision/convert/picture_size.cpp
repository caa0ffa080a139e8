#include "engine/vision/convert/picture_size.h"

#include <algorithm>
#include <cmath>

namespace onnxinfer::vision {
namespace {

constexpr double kLongestFrameSide = 1 << 24;
constexpr double kLongestCropSide = 4096;
/// Of DINOv2, and of the depth models that are built on it.
constexpr int kPatchSide = 14;

/// 32, 64, 96, 128, 192, 256, 384 and so on.
double coarseSide(double length)
{
    const double step =
        std::max<double>(std::exp2(std::floor(std::log2(length)) - 1), kUsualSizeStep);
    return std::ceil(length / step) * step;
}

/// The length nearest to `wanted`, and not over `most`, in the steps that `stated` suggests.
double sideBeside(int stated, double wanted, double most)
{
    const double step = stated % kUsualSizeStep == 0 ? kUsualSizeStep
                        : stated % kPatchSide == 0   ? kPatchSide
                                                     : 1;
    return step * std::max(std::min(std::round(wanted / step), std::floor(most / step)), 1.0);
}

PictureSize sizeFollowing(PictureSize picture, PictureSize fixed, const Sides &sides, double most,
                          const auto &roundUp)
{
    const double cap = sides.longer ? *sides.longer : most;
    const auto following = [&](double length) {
        return roundUp(std::max(std::round(length), 1.0));
    };
    if (fixed.width > 0 || fixed.height > 0) {
        const double zoom =
            fixed.width > 0 ? fixed.width / picture.width : fixed.height / picture.height;
        const auto side = [&](double stated, double natural) {
            return stated > 0 ? stated : std::min(following(natural * zoom), cap);
        };
        return {side(fixed.width, picture.width), side(fixed.height, picture.height)};
    }

    const auto oriented = [&](double shorter, double longer) {
        return picture.width < picture.height ? PictureSize{shorter, longer}
                                              : PictureSize{longer, shorter};
    };
    const auto [shorter, longer] = std::minmax(picture.width, picture.height);
    const double wanted = sides.shorter ? *sides.shorter * longer / shorter : following(longer);
    if (sides.longer && wanted > cap)
        return oriented(sideBeside(*sides.longer, cap * shorter / longer, cap), cap);
    if (sides.shorter) {
        const double stated = *sides.shorter;
        return oriented(stated, sideBeside(*sides.shorter, wanted, std::max(cap, stated)));
    }
    return oriented(std::min(following(shorter), cap), std::min(wanted, cap));
}

} // namespace

PictureSize sizeForFrame(PictureSize frame, PictureSize fixed, const Sides &sides, int step)
{
    return sizeFollowing(frame, fixed, sides, kLongestFrameSide,
                         [&](double side) { return std::ceil(side / step) * step; });
}

PictureSize sizeForCrop(PictureSize crop, PictureSize fixed, const Sides &sides)
{
    return sizeFollowing(crop, fixed, sides, kLongestCropSide, coarseSide);
}

} // namespace onnxinfer::vision
