// What the convolution kernels have in common.
#pragma once

#include "accelerators/cpu/conv/loops.h"
#include "accelerators/cpu/kernel.h"
#include "engine/ops/conv.h"
#include "engine/runtime/weight_store.h"

namespace onnxinfer::cpu {

/// The node's operator if it is a convolution of floats by constants, in at most two dimensions,
/// whose every window touches the input. Else null.
const ops::Conv *plainConv(const Graph &graph, const Node &node);

/// For a convolution: whether it has several channels, and one filter for each.
bool isDepthwise(const Graph &graph, const Node &node);

const Tensor &constantInput(const KernelRequest &request, ops::Conv::Operand operand);

/// Of the weights and the bias. `numbers` are whatever else decides how `kernel` lays them out.
Packing convPacking(std::string_view kernel, const KernelRequest &request,
                    std::vector<int64_t> numbers);

/// A convolution in two dimensions. Work is shared out in bands of rows, so a pointwise one is
/// taken as a single column of pixels.
struct ConvGeometry {
    explicit ConvGeometry(const KernelRequest &request);

    int64_t images = 1;
    int64_t inputHeight = 1, inputWidth = 1;
    int64_t height = 1, width = 1;
    ops::WindowAxis vertical, horizontal;
};

/// How many tasks to cut this many multiply-adds into, for the sake of the threads alone.
int64_t tasksFor(int64_t work, int threads);

/// The scales, activations and residual, applied to a part of the output while it is in the cache.
class Epilogue {
public:
    /// How much of an OutputStage the kernel can do. Each includes those before it.
    enum class KernelDoes : uint8_t { Clamping, Requantising, Adding };

    Epilogue(const KernelRequest &request, KernelDoes ability);

    /// The part that is left to the kernel, which has the sums in registers.
    OutputStage stage(int64_t firstFilter = 0) const
    {
        return {stageScales_ ? &stageScales_->values<float>()[firstFilter] : nullptr, clamp_.alpha,
                clamp_.beta};
    }
    /// With its residual, from this pixel on.
    OutputStage stage(const Addresses &at, int64_t pixel, int64_t firstFilter) const
    {
        OutputStage result = stage(firstFilter);
        if (const auto pitch = stageResidualPitch_)
            result.residual = {at.floatInput(ops::Conv::Residual) + pixel * *pitch + firstFilter,
                               *pitch};
        return result;
    }
    bool isEmpty() const
    {
        return !scales_ && activation_.isIdentity() && !residualPitch_ && !narrows();
    }
    /// If so, the kernel must keep its sums apart from the output.
    bool narrows() const { return stored_ != Factors::Float32; }

    Rows<float> output(const Addresses &at, int64_t pixel, int64_t filter) const
    {
        return {at.floatOutput() + pixel * outputPitch_ + filter, outputPitch_};
    }
    void finish(const Addresses &at, Range pixels, Range filters) const
    {
        finish(at, pixels, filters, output(at, pixels.first, filters.first));
    }
    /// `sums` are those of output(), unless it narrows().
    void finish(const Addresses &at, Range pixels, Range filters, Rows<float> sums) const;

private:
    Factors stored_;
    int64_t outputPitch_;
    std::optional<int64_t> stageResidualPitch_;
    std::optional<int64_t> residualPitch_;
    std::optional<Tensor> stageScales_;
    ops::Unary clamp_;
    std::optional<Tensor> scales_;
    ops::Unary activation_;
    ops::Unary finalActivation_;
};

} // namespace onnxinfer::cpu
