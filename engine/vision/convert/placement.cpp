#include "engine/vision/convert/placement.h"

#include <algorithm>
#include <cmath>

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

/// Gives `axis` about `wanted` pixels, on a tensor axis that has `room`.
void lay(Axis &axis, double wanted, int room, Fit fit)
{
    // The upper bound only keeps an absurd pixel aspect from overflowing.
    axis.resized = fit == Fit::Stretch ? room : std::llround(std::clamp(wanted, 1.0, 0x1p48));
    axis.offset = fit == Fit::LetterboxTopLeft ? 0 : (room - axis.resized) / 2;
    axis.start = int(std::max<int64_t>(axis.offset, 0));
    axis.count = int(std::min<int64_t>(axis.resized, room));
}

} // namespace

double Axis::toFrame(double position) const
{
    // Dividing last keeps a position that falls on a pixel's centre exact.
    const double inRegion = (position - double(offset)) * length / double(resized);
    return origin + (reversed ? length - inRegion : inRegion);
}

Taps Axis::taps(int index) const
{
    const double centre =
        std::clamp<double>(toFrame(start + index + 0.5) - 0.5, origin, origin + length - 1);
    const int first = int(centre);
    return {first, centre > first ? first + 1 : first, float(centre - first)};
}

Rect Placement::picture() const
{
    const Axis &across = transposed ? rows : columns;
    const Axis &down = transposed ? columns : rows;
    return {across.start, down.start, across.count, down.count};
}

Affine Placement::toFrame() const
{
    const auto step = [](const Axis &axis) {
        return float((axis.reversed ? -axis.length : axis.length) / double(axis.resized));
    };
    const auto x0 = float(columns.toFrame(0));
    const auto y0 = float(rows.toFrame(0));
    return transposed ? Affine{0, step(columns), x0, step(rows), 0, y0}
                      : Affine{step(columns), 0, x0, 0, step(rows), y0};
}

Placement place(const Rect &region, double pixelAspect, Orientation orientation, Fit fit,
                const ImageFormat &format)
{
    Placement placement{
        .columns = {region.x, region.width, reversesColumns(orientation)},
        .rows = {region.y, region.height, reversesRows(orientation)},
        .transposed = swapsAxes(orientation),
    };
    const int columnRoom = placement.transposed ? format.height : format.width;
    const int rowRoom = placement.transposed ? format.width : format.height;
    const double displayWidth = region.width * pixelAspect;
    const double columnZoom = columnRoom / displayWidth;
    const double rowZoom = double(rowRoom) / region.height;
    const double zoom =
        fit == Fit::Crop ? std::max(columnZoom, rowZoom) : std::min(columnZoom, rowZoom);
    lay(placement.columns, displayWidth * zoom, columnRoom, fit);
    lay(placement.rows, region.height * zoom, rowRoom, fit);
    return placement;
}

} // namespace onnxinfer::vision::convert
