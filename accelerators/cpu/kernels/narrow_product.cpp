#include "accelerators/cpu/kernels/narrow_product.h"

#include "accelerators/cpu/conv/narrow.h"

namespace onnxinfer::cpu {

NarrowProduct::NarrowProduct(int64_t mostRows, const Operand &right, const KernelRequest &request)
    : factors_(request.narrow), shape_(convVectorShape(factors_)),
      depth_(right.type.shape.end()[-2]), columns_(right.columns()),
      words_(wordsFor(depth_, shape_))
{
    constexpr int64_t panelWords = 6 * 1024;
    const int64_t passes =
        divideRoundingUp(words_, std::min(panelWords / shape_.panelFilters, shape_.mostDepth));
    passWords_ = roundUp(divideRoundingUp(words_, passes), shape_.runGranule);
    for (int64_t row = 0; row < mostRows; ++row)
        rowStarts_.push_back(row * words_);
    const int64_t size =
        (1 + passWords_) * shape_.panelFilters + (mostRows + shape_.spareWindows) * words_;
    for (int slot = 0; slot < request.threads; ++slot)
        room_.emplace_back(TensorType{DataType::Float32, {size}});
}

void NarrowProduct::run(int slot, int64_t rows, const float *left, const float *right,
                        float *output) const
{
    float *const zeros = room_[slot].values<float>().data();
    float *const weights = zeros + shape_.panelFilters;
    float *const words = weights + passWords_ * shape_.panelFilters;
    narrowRows(factors_, {left, depth_}, {rows, depth_},
               {reinterpret_cast<uint16_t *>(words), 2 * words_}, 2 * words_);

    const int64_t vectors = divideRoundingUp(columns_, shape_.lanes);
    const int64_t panels = divideRoundingUp(columns_, shape_.panelFilters);
    for (int64_t panel = 0; panel < panels; ++panel) {
        const Range part = evenPart(vectors, panels, panel);
        const int64_t column = part.first * shape_.lanes;
        const int64_t width = part.count * shape_.lanes;
        for (int64_t first = 0; first < words_; first += passWords_) {
            const Run run{first, std::min(passWords_, words_ - first)};
            narrowRowPairs(factors_, {right + 2 * first * columns_ + column, columns_},
                           depth_ - 2 * first, weights, {run.length, width});
            multiplyPanel({.factors = factors_,
                           .runs = {&run, 1},
                           .depth = run.length,
                           .weights = weights,
                           .bias = first == 0 ? zeros : nullptr,
                           .filters = std::min(width, columns_ - column),
                           .windowStep = words_},
                          words, std::span(rowStarts_).first(rows), {output + column, columns_});
        }
    }
}

} // namespace onnxinfer::cpu
