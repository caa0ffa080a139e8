#include "engine/vision/redact/glance.h"

#include "engine/vision/redact/plane.h"

#include <algorithm>
#include <cstdlib>

namespace onnxinfer::redaction {

Glance::Glance(const vision::Frame &frame, const vision::Rect &picture)
{
    // A cell is judged by a few runs of samples, since those cost no more than single ones.
    constexpr int rowsInCell = 6;
    constexpr int runsInRow = 3;
    constexpr int longestRun = 8;
    for (int c = 0; c < Plane::countIn(frame); ++c) {
        const Plane plane(frame, c);
        const vision::Rect all = plane.samplesOf(picture);
        std::array<Level, longestRun> storage{};
        const std::span run(storage.data(),
                            std::clamp(all.width / (kCells * runsInRow), 1, longestRun));
        std::array<unsigned, size_t(kCells) * kCells> sums{};
        for (int y = 0; y < kCells * rowsInCell; ++y) {
            for (int x = 0; x < kCells * runsInRow; ++x) {
                plane.read(all.x + x * all.width / (kCells * runsInRow),
                           all.y + y * all.height / (kCells * rowsInCell), run);
                for (const Level level : run)
                    sums[y / rowsInCell * kCells + x / runsInRow] += level >> 8;
            }
        }
        for (size_t cell = 0; cell < sums.size(); ++cell)
            levels_[cell][c] = uint8_t(sums[cell] / (run.size() * rowsInCell * runsInRow));
    }
}

bool Glance::showsOtherSceneThan(const Glance &other) const
{
    constexpr int plainDifference = 20;
    size_t changed = 0;
    for (size_t cell = 0; cell < levels_.size(); ++cell) {
        changed += !std::ranges::equal(levels_[cell], other.levels_[cell], [](int a, int b) {
            return std::abs(a - b) < plainDifference;
        });
    }
    return 5 * changed > 2 * levels_.size();
}

} // namespace onnxinfer::redaction
