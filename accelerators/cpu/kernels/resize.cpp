// Resizing floats along any of their axes, and bytes where the nearest is taken.
#include "engine/ops/resize.h"

#include "accelerators/cpu/kernel.h"
#include "accelerators/cpu/memory.h"
#include "accelerators/cpu/vector_math.h"

namespace onnxinfer::cpu {
namespace {

/// Of the table for the rows, where several axes make them.
constexpr double kMostRowTaps = 1 << 22;

/// Sees a tensor as pictures. Their rows are all the axes from `top` to before `width`, and a pixel
/// is all that follow. No other axis changes.
struct PictureAxes {
    int top;
    int width;
};

PictureAxes pictureAxes(const ops::Resize &resize, const Shape &input)
{
    const int rank = static_cast<int>(input.size());
    Axes changed;
    for (int axis = 0; axis < rank; ++axis) {
        if (resize.changes(axis, input[axis]))
            changed.push_back(axis);
    }
    if (changed.size() > 1)
        return {changed.front(), changed.back()};
    // With a neighbour that leaves the last axis to the pixels, if it can.
    const int only = changed.empty() ? 0 : changed[0];
    const int top = only > 0 && only >= rank - 2 ? only - 1 : only;
    return {top, top + 1};
}

class ResizeKernel final : public Kernel {
public:
    explicit ResizeKernel(const KernelRequest &request)
        : isOfBytes_(request.output.type.element == DataType::UInt8), scratch_(request.scratch)
    {
        const auto &resize = *request.node.as<ops::Resize>();
        const Operand &source = request.inputs[0];
        const Shape &input = source.type.shape;
        const Shape &output = request.output.type.shape;
        const auto [top, width] = pictureAxes(resize, input);
        images_ = elementCount(std::span(output).first(top));
        height_ = elementCount(std::span(output).subspan(top, width - top));
        width_ = output[width];
        channels_ = elementCount(std::span(output).subspan(width + 1));
        // A pixel of several axes has gaps where either tensor is part of a wider one.
        const bool isDense =
            source.pitch == source.columns() && request.output.pitch == request.output.columns();
        run_ = isDense || channels_ == 1 ? channels_ : output.back();
        inputPitch_ = source.pitch;
        outputPitch_ = request.output.pitch;

        const Strides from = source.strides();
        imageStride_ = input[top] * from[top];
        rows_ = Table(resize.taps(top, input[top]), from[top]);
        for (int axis = top + 1; axis < width; ++axis)
            rows_ = rows_.across(Table(resize.taps(axis, input[axis]), from[axis]));
        columns_ = Table(resize.taps(width, input[width]), from[width]);
        outputRowStride_ = request.output.strides()[width - 1];
        outputPixelStride_ = request.output.strides()[width];
        rowLength_ = (input[width] - 1) * from[width] + run_;
        if (blendsPixels()) {
            scratch_.reserve(rowLength_);
            // Spaced out, so that two threads never write to one cache line.
            sourceRows_.assign(request.threads,
                               std::vector<const float *>(rows_.count + kTensorAlignment));
        }
    }

    static bool takes(const Graph &graph, const Node &node)
    {
        const auto *resize = node.as<ops::Resize>();
        if (!resize || (!isPlainFloat(graph, node) && node.type.element != DataType::UInt8) ||
            node.type.shape.size() < 2 || node.type.count() == 0)
            return false;
        const Shape &input = graph[node.inputs[0]].type.shape;
        const auto [top, width] = pictureAxes(*resize, input);
        double rowTaps = 1;
        for (int axis = top; axis < width; ++axis)
            rowTaps *= double(node.type.shape[axis]) * double(resize->tapCount(axis, input[axis]));
        return width == top + 1 || rowTaps <= kMostRowTaps;
    }

    void run(const Addresses &at, Team &team) override
    {
        forEachRange(team, images_ * height_, width_ * channels_,
                     [&](int64_t row, int64_t end, int slot) {
                         for (; row < end; ++row) {
                             for (int64_t run = 0; run < channels_ / run_; ++run)
                                 runRow(at, row, run, slot);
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

        /// For each of its positions, and each of those of a later axis.
        Table across(const Table &later) const
        {
            Table both;
            both.count = count * later.count;
            for (int64_t first = 0; first < std::ssize(offsets); first += count) {
                for (int64_t j = 0; j < std::ssize(later.offsets); ++j) {
                    for (int64_t i = first; i < first + count; ++i) {
                        both.offsets.push_back(offsets[i] + later.offsets[j]);
                        both.weights.push_back(weights[i] * later.weights[j]);
                    }
                }
            }
            return both;
        }

        int64_t count = 0;
        std::vector<int64_t> offsets;
        std::vector<float> weights;
    };

    bool blendsPixels() const { return run_ > 1 && rows_.count * columns_.count > 1; }

    void runRow(const Addresses &at, int64_t row, int64_t run, int slot)
    {
        const int64_t from = row / height_ * imageStride_ + run * inputPitch_;
        const int64_t to = row * outputRowStride_ + run * outputPitch_;
        const int64_t y = row % height_;
        if (isOfBytes_)
            copyPixelRow(at.inputs[0] + from, y, at.output + to);
        else if (blendsPixels())
            blendPixelRow(at.floatInput() + from, y, at.floatOutput() + to, slot);
        else if (run_ == 1)
            runPlaneRow(at.floatInput() + from, y, at.floatOutput() + to);
        else
            copyPixelRow(at.floatInput() + from, y, at.floatOutput() + to);
    }

    template <typename T>
    void copyPixelRow(const T *image, int64_t y, T *output) const
    {
        for (int64_t x = 0; x < width_; ++x, output += outputPixelStride_)
            std::copy_n(image + rows_.offsets[y] + columns_.offsets[x], run_, output);
    }

    /// First down the columns, and then along the one row that this gives.
    void blendPixelRow(const float *image, int64_t y, float *output, int slot)
    {
        const auto rows = std::span(sourceRows_[slot]).first(rows_.count);
        for (int64_t i = 0; i < rows_.count; ++i)
            rows[i] = image + rows_.offsets[y * rows_.count + i];
        float *const row = scratch_.floats(slot);
        blendPixels(rows, &rows_.weights[y * rows_.count], rowLength_, row);
        blendAlongRow(row, columns_.offsets, columns_.weights.data(), {output, outputPixelStride_},
                      {width_, run_});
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

    bool isOfBytes_;
    Scratch &scratch_;
    int64_t images_;
    int64_t height_;
    int64_t width_;
    int64_t channels_;
    /// The channels that lie together, and how far apart such runs begin.
    int64_t run_;
    int64_t inputPitch_;
    int64_t outputPitch_;
    int64_t imageStride_;
    int64_t outputRowStride_;
    int64_t outputPixelStride_;
    Table rows_;
    Table columns_;
    /// From an input row's first run to the end of its last.
    int64_t rowLength_;
    std::vector<std::vector<const float *>> sourceRows_; // Scratch for each slot.
};

} // namespace

extern const KernelDefinition kResizeKernel{"highway", ResizeKernel::takes,
                                            createKernel<ResizeKernel>};

} // namespace onnxinfer::cpu
