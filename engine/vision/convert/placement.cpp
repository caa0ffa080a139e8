#include "engine/vision/convert/placement.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace onnxinfer::vision::convert {
namespace {

bool reversesColumns(Orientation orientation)
{
    return orientation == Orientation::Rotate180 || orientation == Orientation::Rotate270 ||
           orientation == Orientation::FlipHorizontal ||
           orientation == Orientation::FlipAntiDiagonal;
}

bool reversesRows(Orientation orientation)
{
    return orientation == Orientation::Rotate90 || orientation == Orientation::Rotate180 ||
           orientation == Orientation::FlipVertical || orientation == Orientation::FlipAntiDiagonal;
}

Axis axisOf(int origin, int length, bool reversed, double margin)
{
    return {origin - length * (margin - 1) / 2, length * margin, reversed, origin,
            origin + length - 1};
}

/// The lengths that a picture is resized to, for a tensor that has this room.
std::array<double, 2> resizedLengths(double width, double height, double columnRoom, double rowRoom,
                                     const Preprocessing &preprocessing)
{
    if (preprocessing.fit == Fit::Stretch)
        return {columnRoom, rowRoom};
    if (preprocessing.fit != Fit::Crop) {
        const double zoom = std::min(columnRoom / width, rowRoom / height);
        return {width * zoom, height * zoom};
    }
    const double fraction = preprocessing.cropFraction;
    // A fraction that was written with six digits may just miss the whole number that it means.
    const auto uncropped = [&](double room) { return std::floor(room / fraction + 1e-3); };
    const double zoom = std::max(uncropped(columnRoom) / width, uncropped(rowRoom) / height);
    // Code that resizes with OpenCV rounds, while torchvision, timm and transformers truncate.
    if (fraction == 1 && preprocessing.resize == Resize::Bilinear)
        return {width * zoom, height * zoom};
    return {std::floor(width * zoom + 1e-6), std::floor(height * zoom + 1e-6)};
}

/// Gives `axis` about `wanted` pixels, on a tensor axis that has `room`.
void lay(Axis &axis, double wanted, int room, const Preprocessing &preprocessing)
{
    // The upper bound only keeps an absurd pixel aspect from overflowing.
    axis.resized = std::llround(std::clamp(wanted, 1.0, 0x1p48));
    axis.offset = preprocessing.fit == Fit::LetterboxTopLeft ? 0 : (room - axis.resized) / 2;
    if (preprocessing.cropsFromEven && (axis.resized - room) % 4 == 3)
        --axis.offset;
    axis.start = int(std::max<int64_t>(axis.offset, 0));
    axis.count = int(std::min<int64_t>(axis.resized, room));
}

/// Has `axis` show these stored pixels wherever they fall on the tensor. Returns those that do.
std::pair<int, int> reveal(Axis &axis, int origin, int length, int room)
{
    axis.first = origin;
    axis.last = origin + length - 1;
    const auto firstCentreAfter = [&](int edge) {
        return std::ceil((edge - axis.toFrame(0)) / axis.step() - 0.5);
    };
    const auto [from, to] =
        std::minmax({firstCentreAfter(origin), firstCentreAfter(origin + length)});
    std::tie(axis.start, axis.count) = pixelsBetween(from, to, 0, room);

    const auto [low, high] = std::minmax({axis.toFrame(0), axis.toFrame(room)});
    return pixelsBetween(std::floor(low), std::ceil(high), origin, origin + length);
}

} // namespace

std::pair<int, int> pixelsBetween(double from, double to, int least, int end)
{
    // Unlike std::clamp(), these take NaN to a bound.
    const int first = int(std::fmin(std::fmax(from, least), end - 1));
    return {first, int(std::fmin(std::fmax(to, first + 1), end)) - first};
}

double Axis::toFrame(double position) const
{
    // Dividing last keeps a position that falls on a pixel's centre exact.
    const double inRegion = (position - double(offset)) * length / double(resized);
    return origin + (reversed ? length - inRegion : inRegion);
}

Taps Axis::taps(int index) const
{
    const double centre = std::clamp<double>(toFrame(start + index + 0.5) - 0.5, first, last);
    const int near = int(centre);
    return {near, centre > near ? near + 1 : near, float(centre - near)};
}

Rect Placement::picture() const
{
    const Axis &across = transposed ? rows : columns;
    const Axis &down = transposed ? columns : rows;
    return {across.start, down.start, across.count, down.count};
}

Affine Placement::toFrame() const
{
    const auto across = float(columns.step());
    const auto down = float(rows.step());
    const auto x0 = float(columns.toFrame(0));
    const auto y0 = float(rows.toFrame(0));
    return transposed ? Affine{0, across, x0, down, 0, y0} : Affine{across, 0, x0, 0, down, y0};
}

Placement place(const Rect &region, double pixelAspect, Orientation orientation,
                const Preprocessing &preprocessing, const ImageFormat &format, const Margin &margin)
{
    Placement placement{
        .columns = axisOf(region.x, region.width, reversesColumns(orientation), margin.factor),
        .rows = axisOf(region.y, region.height, reversesRows(orientation), margin.factor),
        .transposed = swapsAxes(orientation),
        .offered = region,
    };
    auto &[columns, rows, transposed, offered] = placement;
    const int columnRoom = transposed ? format.height : format.width;
    const int rowRoom = transposed ? format.width : format.height;
    const auto [width, height] = resizedLengths(region.width * pixelAspect, region.height,
                                                columnRoom, rowRoom, preprocessing);
    lay(columns, width, columnRoom, preprocessing);
    lay(rows, height, rowRoom, preprocessing);
    if (margin.applies()) {
        const Rect &bounds = margin.bounds;
        std::tie(offered.x, offered.width) = reveal(columns, bounds.x, bounds.width, columnRoom);
        std::tie(offered.y, offered.height) = reveal(rows, bounds.y, bounds.height, rowRoom);
    }
    return placement;
}

} // namespace onnxinfer::vision::convert
