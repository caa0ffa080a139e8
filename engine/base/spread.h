// Summing up many numbers.
#pragma once

#include "engine/base/tensor.h"

#include <algorithm>
#include <cmath>

namespace onnxinfer {

/// Of finite values.
struct Spread {
    float least = INFINITY;
    float most = -INFINITY;
    float mean = 0;
    float deviation = 0;

    bool liesIn(float low, float high) const { return least >= low && most <= high; }
    /// Whether they are near the origin, in units or in bytes.
    bool isNormalised() const
    {
        return std::abs(mean) < 2.6f * deviation &&
               ((deviation > 0.1f && deviation < 3) || (deviation > 30 && deviation < 90));
    }
};

class Tally {
public:
    void add(double value)
    {
        if (!std::isfinite(value))
            return;
        least_ = std::min(least_, value);
        most_ = std::max(most_, value);
        sum_ += value;
        squares_ += value * value;
        ++count_;
    }

    double mean() const { return count_ > 0 ? sum_ / count_ : 0; }
    double variance() const
    {
        return count_ > 0 ? std::max(squares_ / count_ - mean() * mean(), 0.0) : 0;
    }
    Spread spread() const
    {
        return {float(least_), float(most_), float(mean()), float(std::sqrt(variance()))};
    }

private:
    double least_ = INFINITY;
    double most_ = -INFINITY;
    double sum_ = 0;
    double squares_ = 0;
    double count_ = 0;
};

/// Adds each value of a float32 tensor to the tally of its place along `axis`.
inline void tallyAlong(const Tensor &tensor, size_t axis, std::vector<Tally> &tallies)
{
    const Shape &shape = tensor.shape();
    const auto inner = size_t(elementCount({shape.begin() + ptrdiff_t(axis) + 1, shape.end()}));
    const auto values = tensor.values<const float>();
    tallies.resize(shape[axis]);
    for (size_t i = 0; i < values.size();) {
        for (Tally &tally : tallies) {
            for (const size_t end = i + inner; i < end; ++i)
                tally.add(values[i]);
        }
    }
}

inline std::vector<Spread> spreadsOf(std::span<const Tally> tallies)
{
    std::vector<Spread> spreads(tallies.size());
    std::ranges::transform(tallies, spreads.begin(), &Tally::spread);
    return spreads;
}

} // namespace onnxinfer
