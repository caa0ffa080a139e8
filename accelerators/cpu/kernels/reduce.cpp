// Sums, means, extremes and softmax of floats.
#include "engine/ops/reduce.h"

#include "accelerators/cpu/column_strips.h"
#include "accelerators/cpu/vector_math.h"
#include "engine/ops/arithmetic.h"

#include <numeric>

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

/// Room for a row of `Columns` that vector loops read.
template <size_t Columns>
using RowBuffer = std::array<float, Columns + kTensorSlack / sizeof(float)>;

void columnMinima(Rows<const float> input, Extent extent, float *output)
{
    std::copy_n(input.data, extent.columns, output);
    combine(ops::Binary::Kind::Min, {output, 0}, input, {output, 0}, extent);
}

float rowMinimum(const float *row, int64_t length)
{
    constexpr int64_t width = 16;
    const auto fold = [](const float *first, const float *end, float start) {
        return std::accumulate(first, end, start, ops::arithmetic::minimum<float>);
    };
    const float ofRest = fold(row + length / width * width, row + length, row[0]);
    if (length < width)
        return ofRest;
    RowBuffer<width> minima{};
    columnMinima({row, width}, {length / width, width}, minima.data());
    return fold(minima.data(), minima.data() + width, ofRest);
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
        return op && op->kind != Kind::Product && isPlainFloat(graph, node);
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
                if (kind_ == Kind::Min) {
                    for (int64_t row = first; row < end; ++row)
                        output[row] = rowMinimum(input + row * length, length);
                } else {
                    foldRows(fold, {input + first * length, length}, {end - first, length}, scale,
                             {output + first, 1});
                }
            });
            return;
        }
        forEachColumnStrip(
            team, split, kColumnStrip, [&](int64_t block, int64_t column, int64_t columns) {
                const Rows<const float> strip{input + block * length * inner + column, inner};
                float *results = output + block * inner + column;
                if (kind_ == Kind::Min)
                    columnMinima(strip, {length, columns}, results);
                else
                    foldColumns(fold, strip, {length, columns}, scale, results);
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
        forEachColumnStrip(
            team, split_, kColumnStrip, [&](int64_t block, int64_t column, int64_t columns) {
                const int64_t first = block * length * split_.inner + column;
                alongColumns({at.floatInput() + first, split_.inner},
                             {at.floatOutput() + first, split_.inner}, {length, columns});
            });
    }

private:
    static void alongColumns(Rows<const float> input, Rows<float> output, Extent extent)
    {
        RowBuffer<kColumnStrip> folds{};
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
