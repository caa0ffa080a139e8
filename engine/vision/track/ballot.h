// A vote over time among the classes that a model gives to one thing.
#pragma once

#include "engine/vision/results/results.h"

#include <span>

namespace onnxinfer::vision {

inline bool isSameClass(const Classification &a, const Classification &b)
{
    return a.classId == b.classId && a.label == b.label;
}

class Ballot {
public:
    /// A vote loses about two thirds of its weight in this time.
    explicit Ballot(double memorySeconds) : memorySeconds_(memorySeconds) {}

    /// What one look gave, which may be nothing. Each class weighs as much as its score.
    void cast(std::span<const Classification> votes, double time);

    /// Best first, with their mean scores. There are as many as a look has lately given.
    std::span<const Classification> leaders() const;

private:
    double memorySeconds_;
    double lastTime_ = 0;
    double weight_ = 0; ///< Of all looks so far, where the last has 1.
    double meanCount_ = 0;
    std::vector<Classification> standings_;
};

} // namespace onnxinfer::vision
