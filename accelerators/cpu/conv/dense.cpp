// Convolution as a matrix product that reads each window where it lies.
//
// A band of rows is first copied between zeros if there is padding, or if it must become 16-bit
// words. Then all windows have one form, a few runs of consecutive words, and the inner loop needs
// no table of pointers and no test.
#include "accelerators/cpu/conv/narrow.h"
#include "accelerators/cpu/conv/panels.h"
#include "accelerators/cpu/conv/shared.h"
#include "accelerators/cpu/memory.h"
#include "accelerators/cpu/transpose.h"

#include <cstring>

namespace onnxinfer::cpu {
namespace {

using ops::Conv;

/// A band's input and a panel's weights both stay in a core's second-level cache.
constexpr int64_t kBandFloats = 16 * 1024;
constexpr int64_t kPanelFloats = 32 * 1024;
/// Fewer do not pay for fetching the weights again.
constexpr int64_t kFewestBandPixels = 2 * kPixelGranule;
/// The epilogue finds this much output in the first-level cache.
constexpr int64_t kEpilogueFloats = 2 * 1024;
/// Dilation can make the padding far larger than the input. Past this, XNNPACK does better.
constexpr int64_t kMostPaddedFloats = 4 * 1024 * 1024;

class DenseConvKernel final : public RowKernel {
public:
    DenseConvKernel(const KernelRequest &request, Factors factors)
        : geometry_(request), epilogue_(request, Epilogue::KernelDoes::Adding), factors_(factors),
          vectors_(convVectorShape(factors)), input_(request.inputs[Conv::Data]),
          channels_(input_.columns()), filters_(request.output.columns()),
          panels_(request.graph, request.node, vectors_),
          pixelWords_(isNarrow() ? wordsFor(channels_, vectors_) : channels_),
          tapWords_(isNarrow() ? pixelWords_ : panels_.channelCount()),
          depth_(geometry_.vertical.size * geometry_.horizontal.size * tapWords_),
          rowPixels_(request.output.type.rank() == 4 ? request.output.type.shape[2] : 1),
          scratch_(request.scratch)
    {
        const ops::WindowAxis &vertical = geometry_.vertical;
        const ops::WindowAxis &horizontal = geometry_.horizontal;
        padded_ =
            vertical.padBefore + vertical.padAfter + horizontal.padBefore + horizontal.padAfter > 0;
        const bool isInWords = input_.isNarrow() && channels_ == 2 * pixelWords_ &&
                               input_.pitch % 2 == 0 && vectors_.spareWindows == 0;
        copies_ = padded_ || (isNarrow() && !isInWords);
        pixelStep_ = copies_ ? pixelWords_ : input_.pitch / (isNarrow() ? 2 : 1);
        rowStep_ = (horizontal.padBefore + geometry_.inputWidth + horizontal.padAfter) * pixelStep_;
        windowStep_ =
            geometry_.width > 1 ? horizontal.stride * pixelStep_ : vertical.stride * rowStep_;

        chooseTasks(request.threads);
        for (int64_t y = 0; y < bandRows_; ++y) {
            for (int64_t x = 0; x < geometry_.width; ++x)
                windows_.push_back(y * vertical.stride * rowStep_ +
                                   x * horizontal.stride * pixelStep_);
        }
        listRuns();
        stagedFloats_ = epilogue_.narrows() ? std::ssize(windows_) * panels_.widest() : 0;
        const int64_t bandWords =
            inputRows(bandRows_) * rowStep_ + vectors_.spareWindows * windowStep_;
        scratch_.reserve(stagedFloats_ + (copies_ ? bandWords : 0));
        packed_ = request.packed.floats(
            convPacking("dense", request, {vectors_.lanes, panels_.count(), int(factors_), depth_}),
            [&] { return pack(request); });
    }

    static bool takes(const Graph &graph, const Node &node)
    {
        return convVectorShape().lanes > 0 && suits(graph, node);
    }

    static bool takesNarrow(const Graph &graph, const Node &node)
    {
        // The sums of a quantised model must be exact.
        const auto *conv = node.as<Conv>();
        return conv && suits(graph, node) && conv->groups == 1 && !conv->scales &&
               conv->activation.kind != ops::Unary::Kind::Quantise &&
               !ops::areWholeNumbers(*graph[node.inputs[Conv::Weights]].constant());
    }

    void run(const Addresses &at, Team &team) override
    {
        const int64_t bands = divideRoundingUp(geometry_.height, bandRows_);
        team.forEach(geometry_.images * bands * filterParts_, [&](int64_t task, int slot) {
            const int64_t band = task / filterParts_;
            const int64_t firstRow = band % bands * bandRows_;
            runBand(at, band / bands, {firstRow, std::min(bandRows_, geometry_.height - firstRow)},
                    evenPart(panels_.count(), filterParts_, task % filterParts_), slot);
        });
    }

    void runRows(const Addresses &at, Range rows, int slot) const override
    {
        // A pointwise layer's geometry has a row for each pixel.
        const int64_t split = rowPixels_ / geometry_.width;
        const int64_t bands = divideRoundingUp(rows.count * split, bandRows_);
        for (int64_t band = 0; band < bands; ++band) {
            const Range part = evenPart(rows.count * split, bands, band);
            runBand(at, 0, {rows.first * split + part.first, part.count}, {0, panels_.count()},
                    slot);
        }
    }

private:
    /// The runs that one pass over the output adds.
    struct Pass {
        std::vector<Run> runs;
        int64_t depth = 0;
    };

    static bool suits(const Graph &graph, const Node &node)
    {
        const Conv *conv = plainConv(graph, node);
        if (!conv || isDepthwise(graph, node))
            return false;
        const Shape &input = graph[node.inputs[Conv::Data]].type.shape;
        double windowFloats = double(input.back());
        for (const ops::WindowAxis &axis : conv->window)
            windowFloats *= double(axis.extent());
        return conv->isPointwise() || windowFloats < kMostPaddedFloats;
    }

    bool isNarrow() const { return factors_ != Factors::Float32; }

    int64_t inputRows(int64_t rows) const
    {
        return (rows - 1) * geometry_.vertical.stride + geometry_.vertical.extent();
    }

    void chooseTasks(int threads)
    {
        const int64_t height = geometry_.height;
        const int64_t tasks = divideRoundingUp(
            tasksFor(geometry_.images * height * geometry_.width * filters_ * depth_, threads),
            geometry_.images);
        // The tiles that need spare windows also get through their weights far sooner.
        const int64_t fewestRows =
            divideRoundingUp(kFewestBandPixels + 4 * vectors_.spareWindows, geometry_.width);
        const int64_t rowFloats = geometry_.vertical.stride * rowStep_ / pixelStep_ * pixelWords_;
        // The rows that two bands share are copied twice, so a band should have a few of its own.
        const int64_t mostRows = std::max(kBandFloats / rowFloats, padded_ ? int64_t{4} : 1);

        int64_t bands = std::max(tasks, divideRoundingUp(height, mostRows));
        bands = std::clamp<int64_t>(height / fewestRows, 1, roundUp(bands, threads));
        bandRows_ = divideRoundingUp(height, bands);
        if (geometry_.width == 1)
            bandRows_ = std::min(roundUp(bandRows_, kPixelGranule), height);
        filterParts_ = std::min(divideRoundingUp(tasks, bands), panels_.count());
    }

    void listRuns()
    {
        const int64_t mostDepth = std::min(kPanelFloats / panels_.widest(), vectors_.mostDepth);
        const int64_t passDepth = roundUp(
            divideRoundingUp(depth_, divideRoundingUp(depth_, mostDepth)), vectors_.runGranule);
        const auto add = [&](Run run) {
            while (run.length > 0) {
                if (passes_.empty() || passes_.back().depth == passDepth)
                    passes_.emplace_back();
                auto &[runs, depth] = passes_.back();
                const int64_t taken = std::min(run.length, passDepth - depth);
                if (!runs.empty() && runs.back().offset + runs.back().length == run.offset)
                    runs.back().length += taken;
                else
                    runs.push_back({run.offset, taken});
                depth += taken;
                run = {run.offset + taken, run.length - taken};
            }
        };
        for (int64_t y = 0; y < geometry_.vertical.size; ++y) {
            for (int64_t x = 0; x < geometry_.horizontal.size; ++x)
                add({y * geometry_.vertical.dilation * rowStep_ +
                         x * geometry_.horizontal.dilation * pixelStep_,
                     tapWords_});
        }
    }

    /// Some filters' words, in `room` if they are not the weights themselves.
    const float *wordsOf(const Tensor &weights, Range filters, const Tensor &room) const
    {
        const int64_t taps = depth_ / tapWords_;
        const float *from = &weights.values<float>()[filters.first * taps * panels_.channelCount()];
        if (!isNarrow())
            return from;
        narrowRows(factors_, {from, channels_}, {filters.count * taps, channels_},
                   {reinterpret_cast<uint16_t *>(room.bytes()), 2 * tapWords_}, 2 * tapWords_);
        return room.values<float>().data();
    }

    /// Each panel is its bias, then a row of weights for each word of a window.
    Tensor pack(const KernelRequest &request) const
    {
        const Tensor weights = panels_.spread(constantInput(request, Conv::Weights));
        const Tensor room({DataType::Float32, {isNarrow() ? panels_.widest() : 0, depth_}});
        const auto bias = constantInput(request, Conv::Bias).values<const float>();
        Tensor packed =
            Tensor::toFill({DataType::Float32, {roundUp(filters_, vectors_.lanes), 1 + depth_}});
        float *to = packed.values<float>().data();
        for (int64_t panel = 0; panel < panels_.count(); ++panel) {
            const auto [first, count] = panels_.filters(panel);
            const int64_t width = roundUp(count, vectors_.lanes);
            std::copy_n(&bias[first], count, to);
            transpose({wordsOf(weights, {first, count}, room), depth_}, {to + width, width},
                      {count, depth_});
            to += (1 + depth_) * width;
        }
        return packed;
    }

    void copyPixels(const std::byte *from, int64_t count, float *to) const
    {
        if (isNarrow() && !input_.isNarrow())
            return narrowRows(factors_, {reinterpret_cast<const float *>(from), input_.pitch},
                              {count, channels_},
                              {reinterpret_cast<uint16_t *>(to), 2 * pixelWords_}, 2 * pixelWords_);
        const size_t size = channels_ * sizeOf(input_.type.element);
        const size_t room = pixelWords_ * sizeof(float);
        if (size != room)
            std::fill_n(to, count * pixelWords_, 0.0f);
        const int64_t atOnce = input_.pitch == channels_ && size == room ? count : 1;
        for (int64_t x = 0; x < count; x += atOnce)
            std::memcpy(to + x * pixelWords_, from + x * pixelBytes(), atOnce * size);
    }

    int64_t pixelBytes() const { return input_.pitch * int64_t(sizeOf(input_.type.element)); }

    const float *bandInput(const std::byte *image, Range rows, int slot) const
    {
        const int64_t top = geometry_.vertical.source(rows.first, 0);
        const int64_t width = geometry_.inputWidth;
        if (!copies_)
            return reinterpret_cast<const float *>(image) + top * rowStep_;

        float *const band = scratch_.floats(slot) + stagedFloats_;
        if (!padded_) {
            copyPixels(image + top * width * pixelBytes(), inputRows(rows.count) * width, band);
            return band;
        }
        for (int64_t y = top; y < top + inputRows(rows.count); ++y) {
            float *to = band + (y - top) * rowStep_;
            float *const end = to + rowStep_;
            if (y >= 0 && y < geometry_.inputHeight) {
                to = std::fill_n(to, geometry_.horizontal.padBefore * pixelWords_, 0.0f);
                copyPixels(image + y * width * pixelBytes(), width, to);
                to += width * pixelWords_;
            }
            std::fill(to, end, 0.0f);
        }
        return band;
    }

    void runBand(const Addresses &at, int64_t image, Range rows, Range panels, int slot) const
    {
        const int64_t imageBytes = geometry_.inputHeight * geometry_.inputWidth * pixelBytes();
        const float *input = bandInput(at.inputs[Conv::Data] + image * imageBytes, rows, slot);
        const Range pixels{(image * geometry_.height + rows.first) * geometry_.width,
                           rows.count * geometry_.width};
        for (int64_t panel = panels.first; panel < panels.end(); ++panel)
            runPanel(at, input + panels_.firstChannel(panel), pixels, panels_.filters(panel), slot);
    }

    void runPanel(const Addresses &at, const float *input, Range pixels, Range filters,
                  int slot) const
    {
        const int64_t width = roundUp(filters.count, vectors_.lanes);
        const float *bias = packed_ + filters.first * (1 + depth_);
        Panel panel{.factors = factors_,
                    .weights = bias + width,
                    .bias = bias,
                    .filters = filters.count,
                    .windowStep = windowStep_};
        for (const Pass &pass : passes_) {
            const bool isLast = &pass == &passes_.back();
            panel.runs = pass.runs;
            panel.depth = pass.depth;
            const int64_t passFloats = pass.depth * width;
            const int64_t step = isLast && !epilogue_.isEmpty()
                                     ? roundUp(kEpilogueFloats / width, kPixelGranule)
                                     : pixels.count;
            const int64_t parts = std::max<int64_t>(pixels.count / step, 1);
            for (int64_t index = 0; index < parts; ++index) {
                const Range part = index + 1 < parts
                                       ? Range{index * step, step}
                                       : Range{index * step, pixels.count - index * step};
                const int64_t pixel = pixels.first + part.first;
                if (isLast)
                    panel.stage = epilogue_.stage(at, pixel, filters.first);
                const Range ahead = evenPart(passFloats, parts, index);
                panel.ahead = {panel.weights + passFloats + ahead.first, size_t(ahead.count)};
                // Only sums that wait for another pass each need a place of their own.
                const int64_t staged = passes_.size() > 1 ? part.first * width : 0;
                const Rows<float> sums = epilogue_.narrows()
                                             ? Rows<float>{scratch_.floats(slot) + staged, width}
                                             : epilogue_.output(at, pixel, filters.first);
                multiplyPanel(panel, input, std::span(windows_).subspan(part.first, part.count),
                              sums);
                if (isLast)
                    epilogue_.finish(at, {pixel, part.count}, filters, sums);
            }
            panel.weights += passFloats;
            panel.bias = nullptr;
        }
    }

    ConvGeometry geometry_;
    Epilogue epilogue_;
    Factors factors_;
    VectorShape vectors_;
    Operand input_;
    int64_t channels_;
    int64_t filters_;
    Panels panels_;
    // In words: all of a pixel's channels, those that a panel reads, and a window of those.
    int64_t pixelWords_;
    int64_t tapWords_;
    int64_t depth_;
    int64_t rowPixels_;
    /// Each block holds the sums that are to be narrowed, and then the band.
    Scratch &scratch_;
    int64_t stagedFloats_;

    // A band's input, as the inner loop reads it.
    bool padded_;
    bool copies_;
    int64_t pixelStep_;
    int64_t rowStep_;
    int64_t windowStep_;
    std::vector<int64_t> windows_;
    std::vector<Pass> passes_;

    int64_t bandRows_ = 1;
    int64_t filterParts_ = 1;
    const float *packed_;
};

} // namespace

extern const KernelDefinition kDenseConvKernel{
    .name = "highway",
    .takes = DenseConvKernel::takes,
    .create = [](const KernelRequest &request) -> std::unique_ptr<Kernel> {
        return std::make_unique<DenseConvKernel>(request, Factors::Float32);
    },
    .worksByRows = true,
    .writesNarrow = true,
};

extern const KernelDefinition kNarrowConvKernel{
    .name = kNarrowKernel,
    .takes = DenseConvKernel::takesNarrow,
    .create = [](const KernelRequest &request) -> std::unique_ptr<Kernel> {
        return std::make_unique<DenseConvKernel>(request, request.narrow);
    },
    .worksByRows = true,
    .readsNarrow = true,
    .writesNarrow = true,
};

} // namespace onnxinfer::cpu
