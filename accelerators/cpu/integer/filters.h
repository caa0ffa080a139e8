// What the integer convolution kernels have in common.
#pragma once

#include "accelerators/cpu/conv/shared.h"
#include "accelerators/cpu/integer/products.h"
#include "engine/ops/integer_conv.h"

namespace onnxinfer::cpu {

/// The node's operator if it is an IntegerConv whose padded rows fit in a scratch block. Else null.
const ops::IntegerConv *plainIntegerConv(const Graph &graph, const Node &node);

/// A window in two dimensions. A pointwise one is taken to slide down a single column of pixels.
struct PlaneGeometry {
    PlaneGeometry(const ops::Window &window, const Shape &input, const Shape &output);

    int64_t paddedWidth() const { return horizontal.padBefore + inputWidth + horizontal.padAfter; }
    int64_t inputRows(int64_t rows) const
    {
        return (rows - 1) * vertical.stride + vertical.extent();
    }

    int64_t images = 1;
    int64_t inputHeight = 1, inputWidth = 1;
    int64_t height = 1, width = 1;
    ops::WindowAxis vertical, horizontal;
};

bool hasWeightZeros(const ops::IntegerConv &conv);

/// What to add to a filter's sum of products with bytes that have lost `shift`, not their zero
/// point.
int32_t biasOfRawSums(const ops::IntegerConv &conv, int64_t filter, uint8_t shift = 0);

/// Of all its tensors. `numbers` are whatever else decides how `kernel` lays them out.
Packing integerPacking(std::string_view kernel, const ops::IntegerConv &conv,
                       std::vector<int64_t> numbers);

/// In a list of the weights that a filter's words hold, a place that holds none.
constexpr int32_t kNoWeight = -1;

/// Writes the rows of a FilterBlock, each `width` long, into zeros.
void packFilters(const ops::IntegerConv &conv, Range filters, int64_t width, Word word,
                 std::span<const int32_t> places, int32_t *rows);

/// Where a kernel's products go. Those that more follows than a rounding stop in a scratch block.
class ProductSink {
public:
    explicit ProductSink(const KernelRequest &request);

    /// What fill() needs for each element.
    int64_t stagingBytes() const { return !conv_.isLinear() ? sizeof(float) : conv_.table ? 1 : 0; }

    /// Calls compute(output) for a part of the result.
    template <typename Compute>
    void fill(const Addresses &at, Range pixels, Range filters, std::byte *staging,
              const Compute &compute) const
    {
        const Rows<std::byte> to = outputAt(at, pixels, filters);
        if (!conv_.isLinear()) {
            compute(ProductOutput{staging, filters.count * stagingBytes()});
            finish(at, pixels, filters, {reinterpret_cast<float *>(staging), filters.count});
        } else if (conv_.table) {
            compute(ProductOutput{staging, filters.count, conv_.rounding});
            lookUp({staging, filters.count}, to, {pixels.count, filters.count});
        } else {
            compute(ProductOutput{to.data, to.pitch, conv_.rounding});
        }
    }

    /// Makes a part of the result from its scaled sums, which it may overwrite.
    void finish(const Addresses &at, Range pixels, Range filters, Rows<float> numbers) const;

private:
    Rows<std::byte> outputAt(const Addresses &at, Range pixels, Range filters) const
    {
        return {at.output + pixels.first * pitch_ + filters.first * size_, pitch_};
    }
    void lookUp(Rows<std::byte> from, Rows<std::byte> to, Extent extent) const;

    const ops::IntegerConv &conv_;
    int64_t size_;
    int64_t pitch_;
    int64_t residualPitch_;
};

} // namespace onnxinfer::cpu
