// Convolution with one filter for each channel. Padding costs nothing: its taps are left out.
#include "accelerators/cpu/conv/loops.h"
#include "accelerators/cpu/conv/shared.h"
#include "accelerators/cpu/memory.h"

namespace onnxinfer::cpu {
namespace {

using ops::Conv;

/// The taps of an output position that lie inside the input.
Range tapsInside(const ops::WindowAxis &axis, int64_t inputLength, int64_t position)
{
    const int64_t start = axis.source(position, 0);
    const int64_t first = start < 0 ? divideRoundingUp(-start, axis.dilation) : 0;
    const int64_t end = std::min(axis.size, divideRoundingUp(inputLength - start, axis.dilation));
    // A dilated window may step over the whole input.
    return first < end ? Range{first, end - first} : Range{0, 0};
}

class DepthwiseConvKernel final : public RowKernel {
public:
    explicit DepthwiseConvKernel(const KernelRequest &request)
        : geometry_(request), epilogue_(request, Epilogue::KernelDoes::Requantising),
          channels_(request.output.columns()),
          paddedChannels_(roundUp(channels_, convVectorShape().lanes)),
          inputPitch_(request.inputs[Conv::Data].pitch),
          tasks_(std::min(tasksFor(request.output.type.count() * taps(), request.threads), rows())),
          packed_(request.packed.floats(convPacking("depthwise", request, {paddedChannels_}),
                                        [&] { return pack(request); })),
          scratch_(request.scratch)
    {
        if (epilogue_.narrows())
            scratch_.reserve(geometry_.width * channels_);
        const ops::WindowAxis &horizontal = geometry_.horizontal;
        for (int64_t x = 0; x < geometry_.width; ++x) {
            const Range taps = slides() ? Range{0, horizontal.size}
                                        : tapsInside(horizontal, geometry_.inputWidth, x);
            if (!spans_.empty() && spans_.back().taps == taps)
                ++spans_.back().pixels.count;
            else
                spans_.push_back({{x, 1}, taps});
        }
    }

    static bool takes(const Graph &graph, const Node &node)
    {
        const Conv *conv = plainConv(graph, node);
        // A single column of pixels would give the inner loop one at a time.
        return conv && convVectorShape().lanes > 0 && !conv->isPointwise() &&
               conv->window.size() == 2 && isDepthwise(graph, node);
    }

    void run(const Addresses &at, Team &team) override
    {
        team.forEach(tasks_, [&](int64_t task, int slot) {
            runRows(at, evenPart(rows(), tasks_, task), slot);
        });
    }

    void runRows(const Addresses &at, Range rows, int slot) const override
    {
        for (int64_t row = rows.first; row < rows.end(); ++row)
            runRow(at, row, {0, geometry_.width}, slot);
    }

    void runCells(const Addresses &at, const Cells &cells, Team &team) override
    {
        const int64_t tasks = tasksFor(cells.count() * channels_ * taps(), team.size());
        team.forEach(tasks, [&](int64_t task, int slot) {
            cells.forEachRun(evenPart(cells.count(), tasks, task), [&](const Cells::Run &run) {
                runRow(at, run.row, run.columns, slot);
            });
        });
    }

private:
    /// Neighbours in a row that have the same taps inside the input.
    struct Span {
        Range pixels;
        Range taps;
    };

    int64_t rows() const { return geometry_.images * geometry_.height; }
    bool slides() const
    {
        const ops::WindowAxis &axis = geometry_.horizontal;
        return hasSlidingLoop(axis.size, axis.stride, axis.dilation);
    }
    int64_t taps() const { return geometry_.vertical.size * geometry_.horizontal.size; }

    /// The bias, then a row of weights for each tap.
    Tensor pack(const KernelRequest &request) const
    {
        const auto weights = constantInput(request, Conv::Weights).values<const float>();
        Tensor packed({DataType::Float32, {1 + taps(), paddedChannels_}});
        const std::span<float> to = packed.values<float>();
        std::ranges::copy(constantInput(request, Conv::Bias).values<const float>(), to.begin());
        for (int64_t channel = 0; channel < channels_; ++channel) {
            for (int64_t tap = 0; tap < taps(); ++tap)
                to[(1 + tap) * paddedChannels_ + channel] = weights[channel * taps() + tap];
        }
        return packed;
    }

    void runRow(const Addresses &at, int64_t row, Range columns, int slot) const
    {
        const Range all{row * geometry_.width + columns.first, columns.count};
        const Rows<float> sums = epilogue_.narrows() ? Rows<float>{scratch_.floats(slot), channels_}
                                                     : epilogue_.output(at, all.first, 0);
        const ops::WindowAxis &vertical = geometry_.vertical;
        const ops::WindowAxis &horizontal = geometry_.horizontal;
        const int64_t y = row % geometry_.height;
        const Range tapRows = tapsInside(vertical, geometry_.inputHeight, y);
        const int64_t inputRow =
            row / geometry_.height * geometry_.inputHeight + vertical.source(y, tapRows.first);

        DepthwiseStrip strip{.bias = packed_,
                             .inputRowStep = vertical.dilation * geometry_.inputWidth * inputPitch_,
                             .inputTapStep = horizontal.dilation * inputPitch_,
                             .inputPixelStep = horizontal.stride * inputPitch_,
                             .weightRowStep = horizontal.size * paddedChannels_,
                             .weightTapStep = paddedChannels_,
                             .stage = epilogue_.stage()};
        strip.slidingStride = slides() ? horizontal.stride : 0;
        for (const auto &[span, taps] : spans_) {
            const Range pixels = span.within(columns);
            if (pixels.count == 0)
                continue;
            const int64_t column = horizontal.source(pixels.first, taps.first);
            strip.input =
                at.floatInput() + (inputRow * geometry_.inputWidth + column) * inputPitch_;
            strip.weights =
                strip.bias + (1 + tapRows.first * horizontal.size + taps.first) * paddedChannels_;
            strip.taps = {tapRows.count, taps.count};
            strip.firstInside = -column;
            strip.endInside = geometry_.inputWidth - column;
            convolveDepthwise(strip,
                              {sums.data + (pixels.first - columns.first) * sums.pitch, sums.pitch},
                              {pixels.count, channels_});
        }
        epilogue_.finish(at, all, {0, channels_}, sums);
    }

    ConvGeometry geometry_;
    Epilogue epilogue_;
    int64_t channels_;
    int64_t paddedChannels_;
    int64_t inputPitch_;
    int64_t tasks_;
    const float *packed_;
    Scratch &scratch_;
    std::vector<Span> spans_;
};

} // namespace

extern const KernelDefinition kDepthwiseConvKernel{
    .name = "highway",
    .takes = DepthwiseConvKernel::takes,
    .create = createKernel<DepthwiseConvKernel>,
    .worksByRows = true,
    .cellSide = 1,
    .writesNarrow = true,
};

} // namespace onnxinfer::cpu
