#include "engine/vision/convert/row_reader.h"

namespace onnxinfer::vision::convert {
namespace {

ColorTransform colorTransform(const Frame &frame, ColorOrder order)
{
    const int shift = frame.depth > 8 ? frame.shift : 0;
    const uint32_t mask = ((1u << frame.depth) - 1) << shift;
    // One 8-bit level, as a word holds it.
    const double level = 1 << (frame.depth - 8 + shift);
    const double gain = 255 / (frame.fullRange ? mask : 219 * level);
    const double chromaGain = 255 / (frame.fullRange ? mask : 224 * level);
    const double red = 2 * (1.0 - frame.kr) * chromaGain;
    const double blue = 2 * (1.0 - frame.kb) * chromaGain;
    const double kg = 1.0 - frame.kr - frame.kb;
    return {
        .model = frame.model,
        .mask = mask,
        .gain = float(gain),
        .bias = float(frame.fullRange ? 0 : -16 * level * gain),
        .chromaZero = float(128 * level),
        .redFromV = float(red),
        .greenFromU = float(-blue * frame.kb / kg),
        .greenFromV = float(-red * frame.kr / kg),
        .blueFromU = float(blue),
        .luma = order == ColorOrder::Gray || frame.model == ColorModel::Gray,
    };
}

} // namespace

void RowReader::start(const Frame &frame, const Axis &columns, ColorOrder order)
{
    fetcher_.start(frame, columns);
    color_ = colorTransform(frame, order);
    order_ = order;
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
    if (color_.luma)
        return {red, red, red};
    return order_ == ColorOrder::Bgr ? Row{blue, green, red} : Row{red, green, blue};
}

} // namespace onnxinfer::vision::convert
