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
                     [&](int64_t first, int64_t end, int /*slot*/) { runRange(at, first, end); });
    }

private:
    static constexpr int kMostAxes = 3;
    static constexpr size_t kMostPixels = 64; // Tricubic.
    /// Below this, a vector loop costs more to start than it saves.
    static constexpr int64_t kFewChannels = 8;

    void runRange(const Addresses &at, int64_t place, int64_t end) const
    {
        const bool bilinear = shape_.size() == 4 && op_.filter == ops::GridSample::Filter::Linear;
        for (int64_t index = place / placesPerImage_; place < end; ++index) {
            const float *image = at.floatInput(0) + index * strides_[0];
            for (const int64_t stop = std::min(end, (index + 1) * placesPerImage_); place < stop;
                 ++place) {
                const float *coordinates = at.floatInput(1) + place * places_.pitch;
                float *output = at.floatOutput() + place * outputPitch_;
                if (!bilinear || !sampleInterior(image, coordinates, output))
                    sample(image, coordinates, output);
            }
        }
    }

    template <size_t Count>
    void blend(std::span<const float *const, Count> pixels, const float *weights,
               float *output) const
    {
        const int64_t channels = shape_.back();
        if (channels >= kFewChannels) {
            blendPixels(pixels, weights, channels, output);
            return;
        }
        for (int64_t c = 0; c < channels; ++c) {
            float sum = 0;
            for (size_t i = 0; i < pixels.size(); ++i)
                sum += weights[i] * pixels[i][c];
            output[c] = sum;
        }
    }

    /// Bilinear. False, with nothing done, unless the four pixels are all inside the image.
    bool sampleInterior(const float *image, const float *coordinates, float *output) const
    {
        const float x = op_.placeOf(coordinates[0], shape_[2]);
        const float y = op_.placeOf(coordinates[1], shape_[1]);
        const bool inside =
            x >= 0 && x < float(shape_[2] - 1) && y >= 0 && y < float(shape_[1] - 1);
        if (!inside)
            return false;
        const auto column = static_cast<int64_t>(x);
        const auto row = static_cast<int64_t>(y);
        const float right = x - float(column);
        const float down = y - float(row);
        const float *above = image + row * strides_[1] + column * strides_[2];
        const float *below = above + strides_[1];
        const std::array pixels{above, above + strides_[2], below, below + strides_[2]};
        const std::array weights{(1 - right) * (1 - down), right * (1 - down), (1 - right) * down,
                                 right * down};
        blend(std::span(pixels), weights.data(), output);
        return true;
    }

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
        blend(std::span<const float *const>(pixels.data(), count), weights.data(), output);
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
