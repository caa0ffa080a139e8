// Resizing the height and width of floats, with the channels last or first.
#include "engine/ops/resize.h"

#include "accelerators/cpu/kernel.h"
#include "accelerators/cpu/vector_math.h"

namespace onnxinfer::cpu {
namespace {

/// The first of two neighbouring axes besides which nothing changes, with at most one after them.
std::optional<int> heightAxis(const ops::Resize &resize, const Shape &input)
{
    const int rank = static_cast<int>(input.size());
    for (int height = std::max(rank - 3, 0); height + 1 < rank; ++height) {
        bool suits = true;
        for (int axis = 0; axis < rank; ++axis)
            suits &= axis == height || axis == height + 1 || !resize.changes(axis, input[axis]);
        if (suits)
            return height;
    }
    return std::nullopt;
}

class ResizeKernel final : public Kernel {
public:
    explicit ResizeKernel(const KernelRequest &request)
    {
        const auto &resize = *request.node.as<ops::Resize>();
        const Shape &input = request.inputs[0].type.shape;
        const int axis = heightAxis(resize, input).value_or(0);
        const auto [images, height, rowSize] = splitAt(request.output.type.shape, axis);
        images_ = images;
        height_ = height;
        width_ = request.output.type.shape[axis + 1];
        channels_ = rowSize / width_;

        const Strides from = request.inputs[0].strides();
        imageStride_ = input[axis] * from[axis];
        rows_ = Table(resize.taps(axis, input[axis]), from[axis]);
        columns_ = Table(resize.taps(axis + 1, input[axis + 1]), from[axis + 1]);
        outputRowStride_ = request.output.strides()[axis];
        outputPixelStride_ = request.output.strides()[axis + 1];
        // Spaced out, so that two threads never write to one cache line.
        const size_t room = rows_.count * columns_.count + kTensorAlignment;
        blends_.assign(request.threads,
                       {std::vector<const float *>(room), std::vector<float>(room)});
    }

    static bool takes(const Graph &graph, const Node &node)
    {
        const auto *resize = node.as<ops::Resize>();
        return resize && isPlainFloat(graph, node) &&
               heightAxis(*resize, graph[node.inputs[0]].type.shape);
    }

    void run(const Addresses &at, Team &team) override
    {
        forEachRange(team, images_ * height_, width_ * channels_,
                     [&](int64_t row, int64_t end, int slot) {
                         for (; row < end; ++row) {
                             const float *image = at.floatInput() + row / height_ * imageStride_;
                             float *output = at.floatOutput() + row * outputRowStride_;
                             if (channels_ == 1)
                                 runPlaneRow(image, row % height_, output);
                             else
                                 runPixelRow(image, row % height_, output, blends_[slot]);
                         }
                     });
    }

private:
    /// Taps, with offsets for positions.
    struct Table {
        Table() = default;
        Table(ops::Resize::Taps taps, int64_t stride)
            : count(taps.count), offsets(std::move(taps.positions)),
              weights(taps.weights.begin(), taps.weights.end())
        {
            for (int64_t &offset : offsets)
                offset *= stride;
        }

        int64_t count = 0;
        std::vector<int64_t> offsets;
        std::vector<float> weights;
    };

    struct Blend {
        std::vector<const float *> pixels;
        std::vector<float> weights;
    };

    void runPixelRow(const float *image, int64_t y, float *output, Blend &blend) const
    {
        for (int64_t x = 0; x < width_; ++x, output += outputPixelStride_) {
            size_t count = 0;
            for (int64_t i = y * rows_.count; i < (y + 1) * rows_.count; ++i) {
                for (int64_t j = x * columns_.count; j < (x + 1) * columns_.count; ++j, ++count) {
                    blend.pixels[count] = image + rows_.offsets[i] + columns_.offsets[j];
                    blend.weights[count] = rows_.weights[i] * columns_.weights[j];
                }
            }
            if (count == 1)
                std::copy_n(blend.pixels[0], channels_, output);
            else
                blendPixels({blend.pixels.data(), count}, blend.weights.data(), channels_, output);
        }
    }

    void runPlaneRow(const float *image, int64_t y, float *output) const
    {
        // With the usual counts known, the compiler unrolls the taps.
        if (rows_.count == 1 && columns_.count == 1)
            blendPlaneRow(image, y, output, std::integral_constant<int, 1>{},
                          std::integral_constant<int, 1>{});
        else if (rows_.count == 2 && columns_.count == 2)
            blendPlaneRow(image, y, output, std::integral_constant<int, 2>{},
                          std::integral_constant<int, 2>{});
        else
            blendPlaneRow(image, y, output, rows_.count, columns_.count);
    }

    template <typename Count>
    void blendPlaneRow(const float *image, int64_t y, float *output, Count rowTaps,
                       Count columnTaps) const
    {
        for (int64_t x = 0; x < width_; ++x) {
            float sum = 0;
            for (int64_t i = y * rowTaps; i < (y + 1) * rowTaps; ++i) {
                const float *row = image + rows_.offsets[i];
                float rowSum = 0;
                for (int64_t j = x * columnTaps; j < (x + 1) * columnTaps; ++j)
                    rowSum += columns_.weights[j] * row[columns_.offsets[j]];
                sum += rows_.weights[i] * rowSum;
            }
            output[x * outputPixelStride_] = sum;
        }
    }

    int64_t images_;
    int64_t height_;
    int64_t width_;
    int64_t channels_;
    int64_t imageStride_;
    int64_t outputRowStride_;
    int64_t outputPixelStride_;
    Table rows_;
    Table columns_;
    std::vector<Blend> blends_; // Scratch for each slot.
};

} // namespace

extern const KernelDefinition kResizeKernel{"highway", ResizeKernel::takes,
                                            createKernel<ResizeKernel>};

} // namespace onnxinfer::cpu
