// A frame's rows as red, green and blue (or luma), resized along their length.
#pragma once

#include "engine/vision/convert/tap_fetcher.h"

namespace onnxinfer::vision::convert {

class RowReader {
public:
    /// A plane for each channel of the tensor, padded to kMaxLanes.
    using Row = std::array<const float *, 3>;

    /// For Gray, the first of `rgb` holds the luma.
    static Row inOrder(const Row &rgb, ColorOrder order);

    /// `frame` must outlive the reads.
    void start(const Frame &frame, const Axis &columns, ColorOrder order);

    /// How many of a row's planes differ.
    int planes() const { return color_.luma ? 1 : 3; }

    /// The two rows, valid until the next call. One that the last call gave is not read again.
    std::pair<Row, Row> read(const Taps &rows);

private:
    /// Brings `row` into a slot without evicting `keep`.
    Row load(int row, int keep);

    TapFetcher fetcher_;
    ColorTransform color_;
    ColorOrder order_ = ColorOrder::Rgb;
    /// [slot][plane][pixel], and the row that each slot holds.
    std::vector<float> slots_;
    std::array<int, 2> held_{};
};

} // namespace onnxinfer::vision::convert
