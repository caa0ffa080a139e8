// Two-dimensional pooling of floats.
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

class PoolKernel final : public Kernel {
public:
    explicit PoolKernel(const KernelRequest &request)
        : output_(request.output), imageStride_(request.inputs[0].strides()[0])
    {
        const auto &pool = *request.node.as<ops::Pool>();
        const Shape &shape = request.inputs[0].type.shape;
        const Strides strides = request.inputs[0].strides();
        fold_ = pool.kind == ops::Pool::Kind::Max ? Fold::Max : Fold::Sum;
        rows_ = coveredOffsets(pool.window[0], shape[1], output_.type.shape[1], strides[1]);
        columns_ = coveredOffsets(pool.window[1], shape[2], output_.type.shape[2], strides[2]);
        taps_ = pool.window[0].size * pool.window[1].size;
        // Spaced out, so that two threads never write to one cache line.
        pixels_.assign(request.threads, std::vector<const float *>(taps_ + kTensorAlignment));
    }

    static bool takes(const Graph &graph, const Node &node)
    {
        const auto *pool = node.as<ops::Pool>();
        if (!pool || pool->window.size() != 2 || !isPlainFloat(graph, node))
            return false;
        const Shape &input = graph[node.inputs[0]].type.shape;
        const auto isSuitable = [](const ops::WindowAxis &axis, int64_t length) {
            // Every window has a tap on the input, and the tables stay small.
            return std::max(axis.padBefore, axis.padAfter) < axis.extent() &&
                   axis.dilation <= length && axis.size <= 1024;
        };
        return isSuitable(pool->window[0], input[1]) && isSuitable(pool->window[1], input[2]);
    }

    void run(const Addresses &at, Team &team) override
    {
        const int64_t cost = std::ssize(columns_) * output_.columns() * taps_;
        forEachRange(team, output_.type.shape[0] * std::ssize(rows_), cost,
                     [&](int64_t row, int64_t end, int slot) {
                         for (; row < end; ++row)
                             runRow(at, row, pixels_[slot].data());
                     });
    }

private:
    void runRow(const Addresses &at, int64_t row, const float **pixels) const
    {
        const float *image = at.floatInput() + row / std::ssize(rows_) * imageStride_;
        const Shape &sourceRows = rows_[row % std::ssize(rows_)];
        float *output = at.floatOutput() + row * std::ssize(columns_) * output_.pitch;
        for (const Shape &sourceColumns : columns_) {
            size_t count = 0;
            for (const int64_t y : sourceRows) {
                for (const int64_t x : sourceColumns)
                    pixels[count++] = image + y + x;
            }
            foldPixels(fold_, {pixels, count}, output_.columns(),
                       fold_ == Fold::Sum ? 1.0f / static_cast<float>(count) : 1, output);
            output += output_.pitch;
        }
    }

    Operand output_;
    int64_t imageStride_;
    Fold fold_;
    int64_t taps_;
    std::vector<Shape> rows_;
    std::vector<Shape> columns_;
    std::vector<std::vector<const float *>> pixels_; // Scratch for each slot.
};

} // namespace

extern const KernelDefinition kPoolKernel{"highway", PoolKernel::takes, createKernel<PoolKernel>};

} // namespace onnxinfer::cpu
