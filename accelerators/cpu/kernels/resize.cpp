// Resizing the height and width of channels-last floats.
#include "engine/ops/resize.h"

#include "accelerators/cpu/kernel.h"
#include "accelerators/cpu/vector_math.h"

namespace onnxinfer::cpu {
namespace {

class ResizeKernel final : public Kernel {
public:
    explicit ResizeKernel(const KernelRequest &request)
        : output_(request.output), strides_(request.inputs[0].strides()),
          rows_(request.node.as<ops::Resize>()->taps(1, request.inputs[0].type.shape[1])),
          columns_(request.node.as<ops::Resize>()->taps(2, request.inputs[0].type.shape[2]))
    {
    }

    static bool takes(const Graph &graph, const Node &node)
    {
        const auto *resize = node.as<ops::Resize>();
        if (!resize || node.type.rank() != 4 || !isPlainFloat(graph, node))
            return false;
        const Shape &input = graph[node.inputs[0]].type.shape;
        return !resize->changes(0, input[0]) && !resize->changes(3, input[3]);
    }

    void run(const Addresses &at, Team &team) override
    {
        const Shape &shape = output_.type.shape;
        forEachRange(team, shape[0] * shape[1], shape[2] * shape[3],
                     [&](int64_t row, int64_t end, int /*slot*/) {
                         for (; row < end; ++row)
                             runRow(at.floatInput() + row / shape[1] * strides_[0], row % shape[1],
                                    at.floatOutput() + row * shape[2] * output_.pitch);
                     });
    }

private:
    static constexpr size_t kMostTaps = 16; // Bicubic.

    void runRow(const float *image, int64_t y, float *output) const
    {
        std::array<const float *, kMostTaps> pixels;
        std::array<float, kMostTaps> weights;
        for (int64_t x = 0; x < output_.type.shape[2]; ++x, output += output_.pitch) {
            size_t count = 0;
            for (int64_t i = y * rows_.count; i < (y + 1) * rows_.count; ++i) {
                for (int64_t j = x * columns_.count; j < (x + 1) * columns_.count; ++j, ++count) {
                    pixels[count] = image + rows_.positions[i] * strides_[1] +
                                    columns_.positions[j] * strides_[2];
                    weights[count] = static_cast<float>(rows_.weights[i] * columns_.weights[j]);
                }
            }
            if (count == 1)
                std::copy_n(pixels[0], output_.columns(), output);
            else
                blendPixels({pixels.data(), count}, weights.data(), output_.columns(), output);
        }
    }

    Operand output_;
    Strides strides_;
    ops::Resize::Taps rows_;
    ops::Resize::Taps columns_;
};

} // namespace

extern const KernelDefinition kResizeKernel{"highway", ResizeKernel::takes,
                                            createKernel<ResizeKernel>};

} // namespace onnxinfer::cpu
