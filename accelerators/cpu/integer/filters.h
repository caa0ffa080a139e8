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

/// Of all its tensors. `numbers` are whatever else decides how `kernel` lays them out.
Packing integerPacking(std::string_view kernel, const ops::IntegerConv &conv,
                       std::vector<int64_t> numbers);

/// In a list of the weights that a filter's words hold, a place that holds none.
constexpr int32_t kNoWeight = -1;

/// Writes the rows of a FilterBlock, each `width` long, into zeros.
void packFilters(const ops::IntegerConv &conv, Range filters, int64_t width, Word word,
                 std::span<const int32_t> places, int32_t *rows);

/// Where a kernel's products go. Those that a table follows stop in a scratch block on their way.
class ProductSink {
public:
    explicit ProductSink(const KernelRequest &request);

    /// Calls compute(output) for a part of the result. `staging` has a byte for each element.
    template <typename Compute>
    void fill(const Addresses &at, Range pixels, Range filters, uint8_t *staging,
              const Compute &compute) const
    {
        std::byte *to = at.output + pixels.first * pitch_ + filters.first * size_;
        if (!conv_.table)
            return compute(ProductOutput{to, pitch_, conv_.rounding});
        compute(
            ProductOutput{reinterpret_cast<std::byte *>(staging), filters.count, conv_.rounding});
        lookUp(*conv_.table, staging, to, {pixels.count, filters.count});
    }

private:
    void lookUp(const Tensor &table, const uint8_t *from, std::byte *to, Extent extent) const;

    const ops::IntegerConv &conv_;
    int64_t size_;
    int64_t pitch_;
};

} // namespace onnxinfer::cpu
