// Consecutive items, and the arithmetic of sharing them out.
#pragma once

#include <algorithm>
#include <cstdint>

namespace onnxinfer::cpu {

struct Range {
    int64_t first;
    int64_t count;

    int64_t end() const { return first + count; }
    Range within(Range other) const
    {
        const int64_t start = std::max(first, other.first);
        return {start, std::max<int64_t>(std::min(end(), other.end()) - start, 0)};
    }
    bool operator==(const Range &) const = default;
};

/// Part `index` of `total` cut into `parts` that differ by at most one.
inline Range evenPart(int64_t total, int64_t parts, int64_t index)
{
    const int64_t first = total * index / parts;
    return {first, total * (index + 1) / parts - first};
}

inline int64_t divideRoundingUp(int64_t value, int64_t divisor)
{
    return (value + divisor - 1) / divisor;
}

inline int64_t roundUp(int64_t value, int64_t multiple)
{
    return divideRoundingUp(value, multiple) * multiple;
}

} // namespace onnxinfer::cpu
