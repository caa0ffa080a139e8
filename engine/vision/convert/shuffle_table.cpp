#include "engine/vision/convert/shuffle_table.h"

#include <algorithm>
#include <limits>

namespace onnxinfer::vision::convert {
namespace {

constexpr int kNone = std::numeric_limits<int>::max();

/// For each byte of a block, its place in the row.
using Sources = std::array<int, ShuffleTable::kWindowBytes>;

Sources sourcesOf(std::span<const Taps> block, const SampleLayout &layout)
{
    Sources sources{};
    auto next = sources.begin();
    for (const Taps &taps : block) {
        for (const int pixel : {taps.first, taps.second}) {
            const int sample = (pixel >> layout.subsample) * layout.stride;
            const bool wide = layout.bytes == 2;
            *next++ = wide && layout.bigEndian ? sample + 1 : sample;
            *next++ = !wide ? kNone : layout.bigEndian ? sample : sample + 1;
        }
    }
    return sources;
}

} // namespace

void ShuffleTable::build(std::span<const Taps> taps, const SampleLayout &layout)
{
    passes = 0;
    blocks = int(taps.size()) / kBlockLanes;
    windows.clear();
    indices.clear();
    const int lastWindow = std::max(layout.rowBytes() - kWindowBytes, 0);

    for (int block = 0; block < blocks; ++block) {
        Sources sources = sourcesOf(taps.subspan(block * kBlockLanes, kBlockLanes), layout);
        for (int pass = 0, lowest = 0; (lowest = std::ranges::min(sources)) != kNone; ++pass) {
            if (pass == passes) {
                ++passes;
                windows.resize(passes * blocks, 0);
                indices.resize(windows.size() * kWindowBytes, kZero);
            }
            const int entry = pass * blocks + block;
            const int window = std::min(lowest, lastWindow);
            windows[entry] = window;
            for (int byte = 0; byte < kWindowBytes; ++byte) {
                if (sources[byte] - window < kWindowBytes) {
                    indices[entry * kWindowBytes + byte] = uint8_t(sources[byte] - window);
                    sources[byte] = kNone;
                }
            }
        }
    }
}

} // namespace onnxinfer::vision::convert
