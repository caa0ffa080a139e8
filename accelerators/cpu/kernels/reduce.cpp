// Sums, means, maxima and softmax of floats.
#include "engine/ops/reduce.h"

#include "accelerators/cpu/kernel.h"
#include "accelerators/cpu/vector_math.h"

namespace onnxinfer::cpu {
namespace {

using Kind = ops::Reduce::Kind;

/// One reduction for each run of neighbouring reduced axes, each of the result of the one before.
std::vector<AxisSplit> splitReduction(const Shape &input, const Shape &output)
{
    std::vector<AxisSplit> stages;
    int64_t outer = 1;
    int64_t inner = elementCount(input);
    for (size_t axis = 0; axis < input.size(); ++axis) {
        inner /= input[axis];
        if (input[axis] == output[axis])
            outer *= input[axis];
        else if (stages.empty() || stages.back().outer != outer)
            stages.push_back({outer, input[axis], inner});
        else
            stages.back() = {outer, stages.back().length * input[axis], inner};
    }
    if (stages.empty())
        stages.push_back({1, 1, outer});
    return stages;
}

constexpr int64_t kColumnStrip = 64;

/// Calls task(block, first column, columns) for strips that cover [outer, inner].
template <typename Task>
void forEachColumnStrip(Team &team, const AxisSplit &split, const Task &task)
{
    const int64_t strips = divideRoundingUp(split.inner, kColumnStrip);
    forEachRange(team, split.outer * strips, split.length * std::min(kColumnStrip, split.inner),
                 [&](int64_t item, int64_t end, int /*slot*/) {
                     for (; item < end; ++item) {
                         const int64_t column = item % strips * kColumnStrip;
                         task(item / strips, column, std::min(kColumnStrip, split.inner - column));
                     }
                 });
}

class ReduceKernel final : public Kernel {
public:
    explicit ReduceKernel(const KernelRequest &request)
        : kind_(request.node.as<ops::Reduce>()->kind),
          stages_(splitReduction(request.inputs[0].type.shape, request.output.type.shape))
    {
        for (const AxisSplit &stage : std::span(stages_).first(stages_.size() - 1))
            partial_.emplace_back(TensorType{DataType::Float32, {stage.outer, stage.inner}});
    }

    static bool takes(const Graph &graph, const Node &node)
    {
        const auto *op = node.as<ops::Reduce>();
        return op && (op->kind == Kind::Sum || op->kind == Kind::Mean || op->kind == Kind::Max) &&
               isPlainFloat(graph, node);
    }

    void run(const Addresses &at, Team &team) override
    {
        const float *input = at.floatInput();
        for (size_t i = 0; i < stages_.size(); ++i) {
            float *output =
                i < partial_.size() ? partial_[i].values<float>().data() : at.floatOutput();
            runStage(stages_[i], input, output, team);
            input = output;
        }
    }

private:
    void runStage(const AxisSplit &split, const float *input, float *output, Team &team) const
    {
        const int64_t length = split.length;
        const int64_t inner = split.inner;
        const Fold fold = kind_ == Kind::Max ? Fold::Max : Fold::Sum;
        const float scale = kind_ == Kind::Mean ? 1.0f / static_cast<float>(length) : 1;
        if (inner == 1) {
            forEachRange(team, split.outer, length, [&](int64_t first, int64_t end, int /*slot*/) {
                foldRows(fold, {input + first * length, length}, {end - first, length}, scale,
                         {output + first, 1});
            });
            return;
        }
        forEachColumnStrip(team, split, [&](int64_t block, int64_t column, int64_t columns) {
            foldColumns(fold, {input + block * length * inner + column, inner}, {length, columns},
                        scale, output + block * inner + column);
        });
    }

    Kind kind_;
    std::vector<AxisSplit> stages_;
    /// The results of all stages but the last.
    std::vector<Tensor> partial_;
};

class SoftmaxKernel final : public Kernel {
public:
    explicit SoftmaxKernel(const KernelRequest &request)
        : split_(splitAt(request.node.type.shape, request.node.as<ops::Softmax>()->axis))
    {
    }

    static bool takes(const Graph &graph, const Node &node)
    {
        return node.as<ops::Softmax>() && isPlainFloat(graph, node);
    }

    void run(const Addresses &at, Team &team) override
    {
        const int64_t length = split_.length;
        if (split_.inner == 1) {
            forEachRange(team, split_.outer, 4 * length,
                         [&](int64_t first, int64_t end, int /*slot*/) {
                             softmax(at.floatInput() + first * length,
                                     at.floatOutput() + first * length, {end - first, length});
                         });
            return;
        }
        forEachColumnStrip(team, split_, [&](int64_t block, int64_t column, int64_t columns) {
            const int64_t first = block * length * split_.inner + column;
            alongColumns({at.floatInput() + first, split_.inner},
                         {at.floatOutput() + first, split_.inner}, {length, columns});
        });
    }

private:
    static void alongColumns(Rows<const float> input, Rows<float> output, Extent extent)
    {
        std::array<float, kColumnStrip + kTensorSlack / sizeof(float)> folds{};
        const Rows<const float> everyRow{folds.data(), 0};
        const Rows<const float> soFar{output.data, output.pitch};
        foldColumns(Fold::Max, input, extent, 1, folds.data());
        combine(ops::Binary::Kind::Sub, input, everyRow, output, extent);
        apply({ops::Unary::Kind::Exp}, soFar, output, extent);
        foldColumns(Fold::Sum, soFar, extent, 1, folds.data());
        combine(ops::Binary::Kind::Div, soFar, everyRow, output, extent);
    }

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
