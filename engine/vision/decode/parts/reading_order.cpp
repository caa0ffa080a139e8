#include "engine/vision/decode/parts/reading_order.h"

#include <numbers>

namespace onnxinfer::vision {
namespace {

Point centreOf(const Candidate &line)
{
    return {line.box.x + line.box.w / 2, line.box.y + line.box.h / 2};
}

} // namespace

void sortInReadingOrder(std::span<Candidate> lines)
{
    // The page is as tilted as its long lines are.
    float length = 0;
    float tilt = 0;
    for (const Candidate &line : lines) {
        if (const float angle = line.angle.value_or(0);
            std::abs(angle) <= std::numbers::pi_v<float> / 4) {
            length += line.box.w;
            tilt += angle * line.box.w;
        }
    }
    const float slope = length > 0 ? std::tan(tilt / length) : 0;
    const auto depth = [&](const Candidate &line) {
        return centreOf(line).y - slope * centreOf(line).x;
    };

    std::ranges::sort(lines, {}, depth);
    for (auto first = lines.begin(); first != lines.end();) {
        const auto end = std::find_if(first + 1, lines.end(), [&](const Candidate &line) {
            return depth(line) - depth(*first) > std::min(line.box.h, first->box.h) / 2;
        });
        std::sort(first, end, [](const Candidate &a, const Candidate &b) {
            return centreOf(a).x < centreOf(b).x;
        });
        first = end;
    }
}

} // namespace onnxinfer::vision
