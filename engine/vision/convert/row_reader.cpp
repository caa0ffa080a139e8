#include "engine/vision/convert/row_reader.h"

#include "engine/vision/convert/recipe.h"

namespace onnxinfer::vision::convert {

RowReader::Row RowReader::inOrder(const Row &rgb, ColorOrder order)
{
    const auto [red, green, blue] = rgb;
    if (order == ColorOrder::Gray)
        return {red, red, red};
    return order == ColorOrder::Bgr ? Row{blue, green, red} : rgb;
}

void RowReader::start(const Frame &frame, const Axis &columns, ColorOrder order)
{
    fetcher_.start(frame, columns);
    color_ = colorTransform(frame, order);
    order_ = color_.luma ? ColorOrder::Gray : order;
    slots_.resize(held_.size() * 3 * fetcher_.length());
    held_ = {-1, -1};
}

std::pair<RowReader::Row, RowReader::Row> RowReader::read(const Taps &rows)
{
    return {load(rows.first, rows.second), load(rows.second, rows.first)};
}

RowReader::Row RowReader::load(int row, int keep)
{
    const int slot = held_[0] == row ? 0 : held_[1] == row || held_[0] == keep ? 1 : 0;
    const size_t length = fetcher_.length();
    float *const red = &slots_[slot * 3 * length];
    float *const green = red + length;
    float *const blue = green + length;

    if (held_[slot] != row) {
        resizeRow(fetcher_.fetch(row), color_, {red, green, blue});
        held_[slot] = row;
    }
    return inOrder({red, green, blue}, order_);
}

} // namespace onnxinfer::vision::convert
