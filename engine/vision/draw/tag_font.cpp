#include "engine/vision/draw/tag_font.h"

#include <algorithm>
#include <cmath>

namespace onnxinfer::drawing {
namespace {

/// Shares of the frame's font.
constexpr double kFontSteps[] = {1, 0.66, 0.42};
constexpr int kSmallestReducedFont = 13;
/// Of the side of a square that is as large as the object.
constexpr double kLargestShareOfObject = 0.5;
constexpr double kSecondsUntilFontChanges = 3;

double medianSide(std::span<const TagOwner> owners)
{
    std::vector<double> areas;
    for (const TagOwner &owner : owners)
        areas.push_back(double(owner.box.width) * owner.box.height);
    const auto middle = areas.begin() + std::ssize(areas) / 2;
    std::ranges::nth_element(areas, middle);
    return std::sqrt(*middle);
}

} // namespace

int TagFont::sizeFor(std::span<const TagOwner> owners, int frameFont, double now)
{
    const double largest = kLargestShareOfObject * medianSide(owners);
    size_t fitting = 0;
    while (fitting + 1 < std::size(kFontSteps) && kFontSteps[fitting] * frameFont > largest)
        ++fitting;

    const double since = unfitSince_.value_or(now);
    const size_t step = now - since < kSecondsUntilFontChanges ? step_.value_or(fitting) : fitting;
    step_ = step;
    unfitSince_ = step == fitting ? std::nullopt : std::optional(since);
    return std::max(int(kFontSteps[step] * frameFont), std::min(frameFont, kSmallestReducedFont));
}

} // namespace onnxinfer::drawing
