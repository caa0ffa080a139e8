// Pooling of floats, on up to three axes.
#include "engine/ops/pool.h"

#include "accelerators/cpu/kernel.h"
#include "accelerators/cpu/vector_math.h"

namespace onnxinfer::cpu {
namespace {

/// For each output position on an axis, the input positions under the window, times `stride`.
std::vector<Shape> coveredOffsets(const ops::WindowAxis &axis, int64_t inputLength,
                                  int64_t outputLength, int64_t stride)
{
    std::vector<Shape> covered(outputLength);
    for (int64_t output = 0; output < outputLength; ++output) {
        for (int64_t tap = 0; tap < axis.size; ++tap) {
            if (const int64_t source = axis.source(output, tap);
                source >= 0 && source < inputLength)
                covered[output].push_back(source * stride);
        }
    }
    return covered;
}

class PoolKernel final : public RowKernel {
public:
    explicit PoolKernel(const KernelRequest &request)
        : output_(request.output), imageStride_(request.inputs[0].strides()[0])
    {
        const auto &pool = *request.node.as<ops::Pool>();
        const Shape &shape = request.inputs[0].type.shape;
        const Strides strides = request.inputs[0].strides();
        fold_ = pool.kind == ops::Pool::Kind::Max ? Fold::Max : Fold::Sum;
        // The axes that the window lacks have one place, with one tap.
        const size_t lacking = covered_.size() - pool.window.size();
        covered_.fill({Shape{0}});
        for (size_t i = 0; i < pool.window.size(); ++i)
            covered_[lacking + i] = coveredOffsets(pool.window[i], shape[i + 1],
                                                   output_.type.shape[i + 1], strides[i + 1]);
        if (!pool.window.empty())
            windowStep_ = pool.window.back().stride * strides[pool.window.size()];
        findRuns();
        taps_ = elementCount(ops::kernelShape(pool.window));
        // Spaced out, so that two threads never write to one cache line.
        pixels_.assign(request.threads, std::vector<const float *>(taps_ + kTensorAlignment));
    }

    static bool takes(const Graph &graph, const Node &node)
    {
        const auto *pool = node.as<ops::Pool>();
        // The tables must stay small.
        constexpr int64_t largestTable = 1 << 22;
        if (!pool || pool->window.size() > kPoolAxes || !isPlainFloat(graph, node) ||
            elementCount(ops::kernelShape(pool->window)) > largestTable)
            return false;
        const Shape &input = graph[node.inputs[0]].type.shape;
        for (size_t i = 0; i < pool->window.size(); ++i) {
            const ops::WindowAxis &axis = pool->window[i];
            const bool touchesInput = std::max(axis.padBefore, axis.padAfter) < axis.extent() &&
                                      axis.dilation <= input[i + 1];
            if (!touchesInput || node.type.shape[i + 1] * axis.size > largestTable)
                return false;
        }
        return true;
    }

    void run(const Addresses &at, Team &team) override
    {
        const int64_t width = std::ssize(covered_[2]);
        forEachRange(
            team, output_.rows() / width, width * output_.columns() * taps_,
            [&](int64_t row, int64_t end, int slot) { runRows(at, {row, end - row}, slot); });
    }

    void runRows(const Addresses &at, Range rows, int slot) const override
    {
        for (int64_t row = rows.first; row < rows.end(); ++row)
            runRow(at, row, {0, std::ssize(covered_[2])}, pixels_[slot].data());
    }

    void runCells(const Addresses &at, const Cells &cells, Team &team) override
    {
        forEachRange(team, cells.count(), output_.columns() * taps_,
                     [&](int64_t first, int64_t end, int slot) {
                         cells.forEachRun({first, end - first}, [&](const Cells::Run &run) {
                             runRow(at, run.row, run.columns, pixels_[slot].data());
                         });
                     });
    }

private:
    static constexpr size_t kPoolAxes = 3;

    void findRuns()
    {
        const std::vector<Shape> &columns = covered_.back();
        const auto follows = [&](int64_t before, int64_t after) {
            return before + windowStep_ == after;
        };
        for (int64_t x = 0; x < std::ssize(columns); ++x) {
            if (x > 0 && std::ranges::equal(columns[x - 1], columns[x], follows))
                ++runs_.back().count;
            else
                runs_.push_back({x, 1});
        }
    }

    void runRow(const Addresses &at, int64_t row, Range wanted, const float **pixels) const
    {
        const auto &[planes, rows, columns] = covered_;
        const int64_t plane = row / std::ssize(rows);
        const float *image = at.floatInput() + plane / std::ssize(planes) * imageStride_;
        const Shape &sourcePlanes = planes[plane % std::ssize(planes)];
        const Shape &sourceRows = rows[row % std::ssize(rows)];
        const int64_t channels = output_.columns();
        float *output = at.floatOutput() + row * std::ssize(columns) * output_.pitch;
        for (const Range &run : runs_) {
            const auto [first, windows] = run.within(wanted);
            if (windows == 0)
                continue;
            const Shape &sourceColumns = columns[first];
            size_t count = 0;
            for (const int64_t z : sourcePlanes) {
                for (const int64_t y : sourceRows) {
                    for (const int64_t x : sourceColumns)
                        pixels[count++] = image + z + y + x;
                }
            }
            foldPixels(fold_, {pixels, count}, windowStep_,
                       fold_ == Fold::Sum ? 1.0f / static_cast<float>(count) : 1,
                       {output + first * output_.pitch, output_.pitch}, {windows, channels});
        }
    }

    Operand output_;
    int64_t imageStride_;
    Fold fold_;
    int64_t taps_;
    int64_t windowStep_ = 0;
    /// Of neighbours in a row whose windows differ only by that step.
    std::vector<Range> runs_;
    std::array<std::vector<Shape>, kPoolAxes> covered_;
    mutable std::vector<std::vector<const float *>> pixels_; // Scratch for each slot.
};

} // namespace

extern const KernelDefinition kPoolKernel{
    .name = "highway",
    .takes = PoolKernel::takes,
    .create = createKernel<PoolKernel>,
    .worksByRows = true,
    .cellSide = 1,
};

} // namespace onnxinfer::cpu
