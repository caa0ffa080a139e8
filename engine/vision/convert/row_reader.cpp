#include "engine/vision/convert/row_reader.h"

#include <algorithm>

namespace onnxinfer::vision::convert {
namespace {

ColorTransform colorTransform(const Frame &frame)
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
    };
}

} // namespace

void RowReader::start(const Frame &frame, const Axis &columns, ColorOrder order)
{
    frame_ = &frame;
    order_ = order;
    held_ = {-1, -1};
    recipe_.color = colorTransform(frame);
    recipe_.luma = order == ColorOrder::Gray || frame.model == ColorModel::Gray;

    const int components = frame.model == ColorModel::Gray ? 1 : 3;
    std::array<SampleLayout, 3> layouts;
    for (int c = 0; c < components; ++c) {
        const Component &component = frame.components[c];
        layouts[c] = {frame.width, component.sampleStride, component.subsampleX,
                      frame.depth > 8 ? 2 : 1, frame.bigEndian};
    }
    if (columns != columns_ || layouts != layouts_) {
        columns_ = columns;
        layouts_ = layouts;
        components_ = components;
        buildTables();
    }
}

void RowReader::buildTables()
{
    const int padded = (columns_.count + kMaxLanes - 1) / kMaxLanes * kMaxLanes;
    taps_.resize(padded);
    recipe_.weights.resize(padded);
    for (int x = 0; x < padded; ++x) {
        taps_[x] = columns_.taps(std::min(x, columns_.count - 1));
        recipe_.weights[x] = taps_[x].weight;
    }
    recipe_.interpolates = std::ranges::max(recipe_.weights) > 0;
    for (int c = 0; c < components_; ++c) {
        if (c > 0 && layouts_[c] == layouts_[c - 1])
            recipe_.tables[c] = recipe_.tables[c - 1];
        else
            recipe_.tables[c].build(taps_, layouts_[c]);
    }
    slots_.resize(held_.size() * 3 * padded);
}

std::pair<RowReader::Row, RowReader::Row> RowReader::read(const Taps &rows)
{
    return {load(rows.first, rows.second), load(rows.second, rows.first)};
}

RowReader::Row RowReader::load(int row, int keep)
{
    const int slot = held_[0] == row ? 0 : held_[1] == row || held_[0] == keep ? 1 : 0;
    const size_t length = taps_.size();
    float *const red = &slots_[slot * 3 * length];
    float *const green = red + length;
    float *const blue = green + length;

    if (held_[slot] != row) {
        std::array<const uint8_t *, 3> samples{};
        std::array<std::array<uint8_t, ShuffleTable::kWindowBytes>, 3> shortRows{};
        for (int c = 0; c < components_; ++c) {
            const Component &component = frame_->components[c];
            samples[c] = component.data + (row >> component.subsampleY) * component.rowStride;
            if (const int bytes = layouts_[c].rowBytes(); bytes < ShuffleTable::kWindowBytes) {
                std::copy_n(samples[c], bytes, shortRows[c].data());
                samples[c] = shortRows[c].data();
            }
        }
        resizeRow(recipe_, samples, {red, green, blue});
        held_[slot] = row;
    }
    if (recipe_.luma)
        return {red, red, red};
    return order_ == ColorOrder::Bgr ? Row{blue, green, red} : Row{red, green, blue};
}

} // namespace onnxinfer::vision::convert
