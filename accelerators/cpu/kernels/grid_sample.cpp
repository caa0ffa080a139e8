// Sampling channels-last floats at computed places, on up to three axes.
#include "engine/ops/grid_sample.h"

#include "accelerators/cpu/kernel.h"
#include "accelerators/cpu/vector_math.h"

namespace onnxinfer::cpu {
namespace {

class GridSampleKernel final : public Kernel {
public:
    explicit GridSampleKernel(const KernelRequest &request)
        : op_(*request.node.as<ops::GridSample>()), shape_(request.inputs[0].type.shape),
          strides_(request.inputs[0].strides()), places_(request.inputs[1]),
          outputPitch_(request.output.pitch), placesPerImage_(places_.rows() / shape_[0])
    {
    }

    static bool takes(const Graph &graph, const Node &node)
    {
        return node.as<ops::GridSample>() && isPlainFloat(graph, node) &&
               graph[node.inputs[1]].type.shape.back() <= kMostAxes;
    }

    void run(const Addresses &at, Team &team) override
    {
        // Finding the taps takes as long as blending this many channels.
        constexpr int64_t overhead = 64;
        forEachRange(team, shape_[0] * placesPerImage_, shape_.back() + overhead,
                     [&](int64_t place, int64_t end, int /*slot*/) {
                         for (; place < end; ++place)
                             sample(at.floatInput(0) + place / placesPerImage_ * strides_[0],
                                    at.floatInput(1) + place * places_.pitch,
                                    at.floatOutput() + place * outputPitch_);
                     });
    }

private:
    static constexpr int kMostAxes = 3;
    static constexpr size_t kMostPixels = 64; // Tricubic.

    void sample(const float *image, const float *coordinates, float *output) const
    {
        std::array<const float *, kMostPixels> pixels;
        std::array<float, kMostPixels> weights;
        pixels[0] = image;
        weights[0] = 1;
        size_t count = 1;
        for (size_t axis = shape_.size() - 2; axis > 0; --axis) {
            const auto taps = op_.taps(*coordinates++, shape_[axis]);
            // The first tap comes last, as it overwrites what the others are made from.
            for (int tap = taps.count - 1; tap >= 0; --tap) {
                for (size_t i = 0; i < count; ++i) {
                    pixels[tap * count + i] = pixels[i] + taps.positions[tap] * strides_[axis];
                    weights[tap * count + i] = weights[i] * taps.weights[tap];
                }
            }
            count *= taps.count;
        }
        blendPixels({pixels.data(), count}, weights.data(), shape_.back(), output);
    }

    ops::GridSample op_;
    Shape shape_;
    Strides strides_;
    Operand places_;
    int64_t outputPitch_;
    int64_t placesPerImage_;
};

} // namespace

extern const KernelDefinition kGridSampleKernel{"highway", GridSampleKernel::takes,
                                                createKernel<GridSampleKernel>};

} // namespace onnxinfer::cpu
