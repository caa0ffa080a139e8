// A frame's rows, resized both ways with antialiasing into the lines of a tensor.
#pragma once

#include "engine/vision/convert/axis_filter.h"
#include "engine/vision/convert/row_reader.h"

namespace onnxinfer::vision::convert {

/// Each row is read once, and added to the few lines whose windows hold it.
///
/// Pillow resizes across the upright picture first, and keeps the result in bytes. That cuts off a
/// cubic's overshoot, so the order shows at sharp edges, and is followed here: rows are narrowed
/// before they are added, or their sums afterwards when the picture is transposed.
class RowFilter {
public:
    /// `frame` must outlive the lines. `rounds` is as in LineRecipe.
    void start(const Frame &frame, const Placement &placement, ColorOrder order, Resize resize,
               bool rounds);

    /// Call for each line, in rising order. Valid until the next call.
    RowReader::Row line(int index);

private:
    /// Adds the next row to the lines from `firstLine` on.
    void addNextRow(int firstLine);
    RowReader::Row narrowed(const RowReader::Row &row);
    /// [plane][pixel].
    std::span<float> sumOf(int line);
    RowReader::Row planesOf(std::span<const float> pixels) const;

    RowReader reader_;
    AxisFilter columns_;
    AxisFilter rows_;
    bool narrowsFirst_ = true;
    bool rounds_ = true;
    int planes_ = 0;
    int nextRow_ = 0;

    /// A ring of the lines that have had some of their rows.
    std::vector<float> sums_;
    size_t sumLength_ = 0;
    std::vector<float> narrowed_;
};

} // namespace onnxinfer::vision::convert
