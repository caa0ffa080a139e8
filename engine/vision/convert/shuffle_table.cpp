#include "engine/vision/convert/shuffle_table.h"

#include <algorithm>
#include <cstring>

namespace onnxinfer::vision::convert {

void ShuffleTable::build(std::span<const Lane> lanes, int rowBytes)
{
    passes = 0;
    blocks = int(lanes.size()) / kBlockLanes;
    windows.clear();
    indices.clear();
    const int lastWindow = std::max(rowBytes - kWindowBytes, 0);

    for (int block = 0; block < blocks; ++block) {
        std::array<int, kWindowBytes> missing{};
        std::memcpy(missing.data(), &lanes[block * kBlockLanes], sizeof missing);
        for (int pass = 0;; ++pass) {
            const int lowest = std::ranges::min(missing);
            if (lowest == kNowhere)
                break;
            if (pass == passes) {
                ++passes;
                windows.resize(passes * blocks, 0);
                indices.resize(windows.size() * kWindowBytes, kZero);
            }
            const int entry = pass * blocks + block;
            const int window = std::min(lowest, lastWindow);
            windows[entry] = window;
            for (int byte = 0; byte < kWindowBytes; ++byte) {
                if (missing[byte] - window < kWindowBytes) {
                    indices[entry * kWindowBytes + byte] = uint8_t(missing[byte] - window);
                    missing[byte] = kNowhere;
                }
            }
        }
    }
}

} // namespace onnxinfer::vision::convert
