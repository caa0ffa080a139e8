// Products of computed matrices, in 16 bits.
#pragma once

#include "accelerators/cpu/conv/loops.h"
#include "accelerators/cpu/kernel.h"

namespace onnxinfer::cpu {

/// Some dense rows of floats times a dense matrix, for each thread.
class NarrowProduct {
public:
    NarrowProduct(int64_t mostRows, const Operand &right, const KernelRequest &request);

    void run(int slot, int64_t rows, const float *left, const float *right, float *output) const;
    static void raiseFailure() {}

private:
    Factors factors_;
    VectorShape shape_;
    int64_t depth_;
    int64_t columns_;
    int64_t words_;
    /// Of a panel, so that it stays in the first-level cache.
    int64_t passWords_;
    std::vector<int64_t> rowStarts_;
    /// For each thread: zeros for a bias, a panel, and the rows.
    std::vector<Tensor> room_;
};

} // namespace onnxinfer::cpu
