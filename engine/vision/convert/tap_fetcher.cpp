#include "engine/vision/convert/tap_fetcher.h"

#include <algorithm>

namespace onnxinfer::vision::convert {

TapFetcher::Layout TapFetcher::layoutOf(const Frame &frame)
{
    Layout layout{
        .width = frame.width,
        .components = frame.model == ColorModel::Gray ? 1 : 3,
        .wide = frame.depth > 8,
        .bigEndian = frame.bigEndian,
    };
    for (int c = 0; c < layout.components; ++c)
        layout.samples[c] = {0, frame.components[c].sampleStride, frame.components[c].subsampleX};
    if (layout.components == 1 || layout.wide)
        return layout;

    // Bytes that are interleaved in one plane are fetched together, in far fewer passes.
    const auto address = [](const Component &component) { return uintptr_t(component.data); };
    const Component &lowest = *std::ranges::min_element(frame.components, {}, address);
    const auto sharesRows = [&](const Component &component) {
        return address(component) - address(lowest) < uintptr_t(component.sampleStride) &&
               component.rowStride == lowest.rowStride && component.subsampleY == lowest.subsampleY;
    };
    if (std::ranges::all_of(frame.components, sharesRows)) {
        layout.packing = Packing::Pixels;
        for (int c = 0; c < layout.components; ++c)
            layout.samples[c].offset = int(frame.components[c].data - lowest.data);
    }
    return layout;
}

void TapFetcher::start(const Frame &frame, const Axis &columns)
{
    frame_ = &frame;
    for (TapArray &array : arrays_)
        array.source = nullptr;
    if (const Layout layout = layoutOf(frame); layout != layout_ || columns != columns_) {
        layout_ = layout;
        columns_ = columns;
        buildTables();
    }
}

void TapFetcher::buildTables()
{
    const int padded = paddedTo(kMaxLanes, columns_.count);
    taps_.resize(padded);
    weights_.resize(padded);
    lanes_.resize(padded);
    for (int x = 0; x < padded; ++x) {
        taps_[x] = columns_.taps(std::min(x, columns_.count - 1));
        weights_[x] = taps_[x].weight;
    }
    interpolates_ = std::ranges::max(weights_) > 0;

    const bool pairs = layout_.packing == Packing::Pairs;
    streamCount_ = pairs ? layout_.components : interpolates_ ? 2 : 1;
    for (int index = 0; index < streamCount_; ++index) {
        TapArray &array = arrays_[index];
        array.component = pairs ? index : 0;
        array.rowBytes = pairs ? choosePairs(index) : choosePixels(index);
        array.table.build(lanes_, array.rowBytes);
        array.words.resize(padded);
    }
}

int TapFetcher::choosePairs(int component)
{
    const Layout::Samples &samples = layout_.samples[component];
    const int low = layout_.wide && layout_.bigEndian ? 1 : 0;
    const auto high = [&](int at) { return layout_.wide ? at + 1 - low : ShuffleTable::kNowhere; };
    std::ranges::transform(taps_, lanes_.begin(), [&](const Taps &taps) {
        const int first = samples.at(taps.first);
        const int second = samples.at(taps.second);
        return ShuffleTable::Lane{first + low, high(first), second + low, high(second)};
    });
    return samples.at(layout_.width - 1) + (layout_.wide ? 2 : 1);
}

int TapFetcher::choosePixels(int tap)
{
    const auto &samples = layout_.samples;
    std::ranges::transform(taps_, lanes_.begin(), [&](const Taps &taps) {
        const int x = tap == 0 ? taps.first : taps.second;
        return ShuffleTable::Lane{samples[0].at(x), samples[1].at(x), samples[2].at(x),
                                  ShuffleTable::kNowhere};
    });
    const int last = layout_.width - 1;
    return std::max({samples[0].at(last), samples[1].at(last), samples[2].at(last)}) + 1;
}

TapRow TapFetcher::fetch(int row)
{
    TapRow result{layout_.packing, {}, weights_, interpolates_};
    for (int index = 0; index < streamCount_; ++index) {
        TapArray &array = arrays_[index];
        result.words[index] = array.words.data();

        const Component &component = frame_->components[array.component];
        const uint8_t *source = component.data - layout_.samples[array.component].offset +
                                (row >> component.subsampleY) * component.rowStride;
        if (source == array.source)
            continue;
        array.source = source;

        std::array<uint8_t, ShuffleTable::kWindowBytes> shortRow{};
        if (array.rowBytes < ShuffleTable::kWindowBytes) {
            std::copy_n(source, array.rowBytes, shortRow.data());
            source = shortRow.data();
        }
        shuffleRow(array.table, source, array.words.data());
    }
    return result;
}

} // namespace onnxinfer::vision::convert
