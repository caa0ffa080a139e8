#include "engine/vision/convert/row_filter.h"

#include <algorithm>

namespace onnxinfer::vision::convert {

void RowFilter::start(const Frame &frame, const Placement &placement, ColorOrder order,
                      Resize resize, bool rounds)
{
    columns_.prepare(placement.columns, resize);
    rows_.prepare(placement.rows, resize);
    reader_.start(frame, columns_.source(), order);
    narrowsFirst_ = !placement.transposed;
    rounds_ = rounds;
    planes_ = reader_.planes();
    nextRow_ = 0;

    sumLength_ = paddedTo(kMaxLanes, (narrowsFirst_ ? placement.columns : columns_.source()).count);
    sums_.resize(sumLength_ * planes_ * rows_.overlap());
    narrowed_.resize(size_t(planes_) * paddedTo(kMaxLanes, placement.columns.count));
}

RowReader::Row RowFilter::line(int index)
{
    nextRow_ = std::max(nextRow_, rows_.table().windows[index].first);
    while (nextRow_ < rows_.table().windows[index].end)
        addNextRow(index);
    const std::span<float> sum = sumOf(index);
    toLevels(sum, rounds_);
    return narrowsFirst_ ? planesOf(sum) : narrowed(planesOf(sum));
}

void RowFilter::addNextRow(int firstLine)
{
    RowReader::Row row = reader_.read(rows_.source().taps(nextRow_)).first;
    if (narrowsFirst_)
        row = narrowed(row);

    const auto &[windows, taps, weights] = rows_.table();
    for (int line = firstLine; line < std::ssize(windows) && windows[line].first <= nextRow_;
         ++line) {
        const int tap = nextRow_ - windows[line].first;
        const std::span<float> sum = sumOf(line);
        if (tap == 0)
            std::ranges::fill(sum, 0.0f);
        for (int plane = 0; plane < planes_; ++plane) {
            addRow(row[plane], weights[size_t(line) * taps + tap],
                   sum.subspan(plane * sumLength_, sumLength_));
        }
    }
    ++nextRow_;
}

RowReader::Row RowFilter::narrowed(const RowReader::Row &row)
{
    filterRow(columns_.table(), std::span(row).first(planes_), narrowed_);
    toLevels(narrowed_, rounds_);
    return planesOf(narrowed_);
}

std::span<float> RowFilter::sumOf(int line)
{
    const size_t size = sumLength_ * planes_;
    return std::span(sums_).subspan(line % rows_.overlap() * size, size);
}

RowReader::Row RowFilter::planesOf(std::span<const float> pixels) const
{
    const size_t step = planes_ == 1 ? 0 : pixels.size() / planes_;
    return {pixels.data(), &pixels[step], &pixels[2 * step]};
}

} // namespace onnxinfer::vision::convert
