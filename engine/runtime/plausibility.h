// Telling at a glance whether a device's results look like those that were right.
#pragma once

#include "engine/graph/graph.h"

namespace onnxinfer {

/// What a partition's verified outputs have looked like. It is cheap enough for every run, and
/// catches stray bits, NaN and a blank result, but not wrong numbers of the usual size.
class Plausibility {
public:
    struct Look {
        /// Of the largest float32, in a sample if there are many. That of NaN is higher than any.
        int exponent = 0;
        bool isBlank = false;
    };

    static std::vector<Look> looksOf(TensorList outputs);

    /// For each run. False until something is learnt, and when an output turns blank, unless that
    /// has often proved right.
    bool admits(std::span<const Look> looks);
    void learn(std::span<const Look> looks);

private:
    struct Known {
        int exponent = 0;
        /// It was verified so, and has stayed so.
        bool isBlank = false;
        int rightBlanks = 0;
    };

    std::vector<Known> known_;
};

} // namespace onnxinfer
