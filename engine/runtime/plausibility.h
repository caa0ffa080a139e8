// Telling whether a device's results can be believed.
#pragma once

#include "engine/graph/op.h"

namespace onnxinfer {

/// The root of the summed squares of the differences, over that of `expected`. For booleans and
/// indices, the share that differ. Infinite if only one of the two has NaN or infinity somewhere.
double relativeError(const Tensor &got, const Tensor &expected);

/// What a partition's verified outputs have looked like. It is cheap enough for every run, and
/// catches stray bits, NaN and a blank result, but not wrong numbers of the usual size.
class Plausibility {
public:
    struct Look {
        /// Of the largest float32. That of NaN is higher than any.
        int exponent = 0;
        bool isBlank = false;
    };

    static std::vector<Look> looksOf(TensorList outputs);

    /// False until something is learnt.
    bool admits(std::span<const Look> looks) const;
    void learn(std::span<const Look> looks);

private:
    std::vector<Look> known_;
};

} // namespace onnxinfer
