#include "engine/vision/convert/field.h"

#include <algorithm>

namespace onnxinfer::vision::convert {

Field::Field(const Frame &frame) : height_(frame.height)
{
    if (frame.scan == Scan::Progressive)
        return;
    const int firstRow = frame.scan == Scan::OddRowsFirst ? 1 : 0;
    // Chroma rows alternate between the fields too, and may run out before the luma does.
    int height = frame.height;
    for (const Component &component : frame.components) {
        const int rows = ((frame.height - 1) >> component.subsampleY) + 1;
        height = std::min(height, (rows - firstRow + 1) / 2 << component.subsampleY);
    }
    if (height == 0)
        return;
    firstRow_ = firstRow;
    rowStep_ = 2;
    height_ = height;
}

Frame Field::of(Frame frame) const
{
    for (Component &component : frame.components) {
        component.data += firstRow_ * component.rowStride;
        component.rowStride *= rowStep_;
    }
    frame.height = height_;
    frame.scan = Scan::Progressive;
    return frame;
}

Axis Field::along(Axis frameRows) const
{
    if (rowStep_ == 1)
        return frameRows;
    Axis rows = frameRows;
    // Each row keeps its centre, so that nothing moves up or down with the choice of field.
    rows.origin = (frameRows.origin - firstRow_ + 0.5) / 2;
    rows.length = frameRows.length / 2;
    rows.first = std::min((frameRows.first - firstRow_ + 1) / 2, height_ - 1);
    rows.last = std::clamp((frameRows.last - firstRow_) / 2, rows.first, height_ - 1);
    return rows;
}

} // namespace onnxinfer::vision::convert
