// Sums, means and maxima of floats over neighbouring axes, and softmax over the last.
#include "engine/ops/reduce.h"

#include "accelerators/cpu/kernel.h"
#include "accelerators/cpu/vector_math.h"

namespace onnxinfer::cpu {
namespace {

using Kind = ops::Reduce::Kind;

/// The input with the reduced axes as one, unless a kept axis lies between them.
std::optional<AxisSplit> splitReduction(const Shape &input, const Shape &output)
{
    AxisSplit split{1, 1, 1};
    for (size_t axis = 0; axis < input.size(); ++axis) {
        if (input[axis] == output[axis])
            (split.length == 1 ? split.outer : split.inner) *= input[axis];
        else if (split.inner == 1)
            split.length *= input[axis];
        else
            return std::nullopt;
    }
    return split;
}

class ReduceKernel final : public Kernel {
public:
    explicit ReduceKernel(const KernelRequest &request)
        : split_(splitReduction(request.inputs[0].type.shape, request.output.type.shape)
                     .value_or(AxisSplit{}))
    {
        const Kind kind = request.node.as<ops::Reduce>()->kind;
        fold_ = kind == Kind::Max ? Fold::Max : Fold::Sum;
        scale_ = kind == Kind::Mean ? 1.0f / static_cast<float>(split_.length) : 1;
    }

    static bool takes(const Graph &graph, const Node &node)
    {
        const auto *op = node.as<ops::Reduce>();
        return op && (op->kind == Kind::Sum || op->kind == Kind::Mean || op->kind == Kind::Max) &&
               isPlainFloat(graph, node) &&
               splitReduction(graph[node.inputs[0]].type.shape, node.type.shape);
    }

    void run(const Addresses &at, Team &team) override
    {
        const int64_t length = split_.length;
        const int64_t inner = split_.inner;
        if (inner == 1) {
            forEachRange(team, split_.outer, length, [&](int64_t first, int64_t end, int /*slot*/) {
                foldRows(fold_, {at.floatInput() + first * length, length}, {end - first, length},
                         scale_, {at.floatOutput() + first, 1});
            });
            return;
        }
        constexpr int64_t strip = 64;
        const int64_t strips = divideRoundingUp(inner, strip);
        forEachRange(team, split_.outer * strips, length * strip,
                     [&](int64_t item, int64_t end, int /*slot*/) {
                         for (; item < end; ++item) {
                             const int64_t block = item / strips;
                             const int64_t column = item % strips * strip;
                             foldColumns(fold_,
                                         {at.floatInput() + block * length * inner + column, inner},
                                         {length, std::min(strip, inner - column)}, scale_,
                                         at.floatOutput() + block * inner + column);
                         }
                     });
    }

private:
    AxisSplit split_;
    Fold fold_;
    float scale_;
};

class SoftmaxKernel final : public Kernel {
public:
    explicit SoftmaxKernel(const KernelRequest &request)
        : split_(splitAt(request.node.type.shape, request.node.as<ops::Softmax>()->axis))
    {
    }

    static bool takes(const Graph &graph, const Node &node)
    {
        const auto *op = node.as<ops::Softmax>();
        return op && isPlainFloat(graph, node) && splitAt(node.type.shape, op->axis).inner == 1;
    }

    void run(const Addresses &at, Team &team) override
    {
        const int64_t length = split_.length;
        forEachRange(team, split_.outer, 4 * length, [&](int64_t first, int64_t end, int /*slot*/) {
            softmax(at.floatInput() + first * length, at.floatOutput() + first * length,
                    {end - first, length});
        });
    }

private:
    AxisSplit split_;
};

} // namespace

extern const KernelDefinition kReduceKernel{
    .name = "highway",
    .takes = ReduceKernel::takes,
    .create = createKernel<ReduceKernel>,
    .takesPitches = false,
};

extern const KernelDefinition kSoftmaxKernel{
    .name = "highway",
    .takes = SoftmaxKernel::takes,
    .create = createKernel<SoftmaxKernel>,
    .takesPitches = false,
};

} // namespace onnxinfer::cpu
