// Convolution as a matrix product that reads each window where it lies.
//
// A band of rows is first copied between zeros if there is padding. Then all windows have one form,
// a few runs of consecutive values, and the inner loop needs no table of pointers and no test.
#include "accelerators/cpu/conv/panels.h"
#include "accelerators/cpu/conv/shared.h"
#include "accelerators/cpu/memory.h"
#include "accelerators/cpu/transpose.h"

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
    explicit DenseConvKernel(const KernelRequest &request)
        : geometry_(request), epilogue_(request, Epilogue::KernelDoes::Adding),
          vectors_(convVectorShape()), channels_(request.inputs[Conv::Data].columns()),
          filters_(request.output.columns()), panels_(request.graph, request.node, vectors_),
          inputPitch_(request.inputs[Conv::Data].pitch),
          depth_(geometry_.vertical.size * geometry_.horizontal.size * panels_.channelCount()),
          rowPixels_(request.output.type.rank() == 4 ? request.output.type.shape[2] : 1),
          scratch_(request.scratch)
    {
        const ops::WindowAxis &vertical = geometry_.vertical;
        const ops::WindowAxis &horizontal = geometry_.horizontal;
        padded_ =
            vertical.padBefore + vertical.padAfter + horizontal.padBefore + horizontal.padAfter > 0;
        pixelStep_ = padded_ ? channels_ : inputPitch_;
        rowStep_ = (horizontal.padBefore + geometry_.inputWidth + horizontal.padAfter) * pixelStep_;

        chooseTasks(request.threads);
        for (int64_t y = 0; y < bandRows_; ++y) {
            for (int64_t x = 0; x < geometry_.width; ++x)
                windows_.push_back(y * vertical.stride * rowStep_ +
                                   x * horizontal.stride * pixelStep_);
        }
        listRuns();
        if (padded_)
            scratch_.reserve(inputRows(bandRows_) * rowStep_);
        packed_ =
            request.packed.floats(convPacking("dense", request, {vectors_.lanes, panels_.count()}),
                                  [&] { return pack(request); });
    }

    static bool takes(const Graph &graph, const Node &node)
    {
        const Conv *conv = plainConv(graph, node);
        if (!conv || isDepthwise(graph, node) || convVectorShape().lanes == 0)
            return false;
        const Shape &input = graph[node.inputs[Conv::Data]].type.shape;
        double windowFloats = double(input.back());
        for (const ops::WindowAxis &axis : conv->window)
            windowFloats *= double(axis.extent());
        return conv->isPointwise() || windowFloats < kMostPaddedFloats;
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
        const int64_t fewestRows = divideRoundingUp(kFewestBandPixels, geometry_.width);
        const int64_t rowFloats = geometry_.vertical.stride * rowStep_ / pixelStep_ * channels_;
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
        const int64_t mostDepth = kPanelFloats / panels_.widest();
        const int64_t passDepth = divideRoundingUp(depth_, divideRoundingUp(depth_, mostDepth));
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
                     panels_.channelCount()});
        }
    }

    /// Each panel is its bias, then a row of weights for each input value.
    Tensor pack(const KernelRequest &request) const
    {
        const Tensor spread = panels_.spread(constantInput(request, Conv::Weights));
        const auto weights = spread.values<const float>();
        const auto bias = constantInput(request, Conv::Bias).values<const float>();
        Tensor packed =
            Tensor::toFill({DataType::Float32, {roundUp(filters_, vectors_.lanes), 1 + depth_}});
        float *to = packed.values<float>().data();
        for (int64_t panel = 0; panel < panels_.count(); ++panel) {
            const auto [first, count] = panels_.filters(panel);
            const int64_t width = roundUp(count, vectors_.lanes);
            std::copy_n(&bias[first], count, to);
            transpose({&weights[first * depth_], depth_}, {to + width, width}, {count, depth_});
            to += (1 + depth_) * width;
        }
        return packed;
    }

    const float *bandInput(const float *image, Range rows, int slot) const
    {
        const int64_t top = geometry_.vertical.source(rows.first, 0);
        const int64_t width = geometry_.inputWidth;
        if (!padded_)
            return image + top * rowStep_;

        float *const band = scratch_.floats(slot);
        for (int64_t y = top; y < top + inputRows(rows.count); ++y) {
            float *to = band + (y - top) * rowStep_;
            float *const end = to + rowStep_;
            if (y >= 0 && y < geometry_.inputHeight) {
                const float *from = image + y * width * inputPitch_;
                to = std::fill_n(to, geometry_.horizontal.padBefore * channels_, 0.0f);
                const int64_t pixelsAtOnce = inputPitch_ == channels_ ? width : 1;
                for (int64_t x = 0; x < width; x += pixelsAtOnce)
                    to = std::copy_n(from + x * inputPitch_, pixelsAtOnce * channels_, to);
            }
            std::fill(to, end, 0.0f);
        }
        return band;
    }

    void runBand(const Addresses &at, int64_t image, Range rows, Range panels, int slot) const
    {
        const int64_t imageStep = geometry_.inputHeight * geometry_.inputWidth * inputPitch_;
        const float *input = bandInput(at.floatInput() + image * imageStep, rows, slot);
        const Range pixels{(image * geometry_.height + rows.first) * geometry_.width,
                           rows.count * geometry_.width};
        for (int64_t panel = panels.first; panel < panels.end(); ++panel)
            runPanel(at, input + panels_.firstChannel(panel), pixels, panels_.filters(panel));
    }

    void runPanel(const Addresses &at, const float *input, Range pixels, Range filters) const
    {
        const int64_t width = roundUp(filters.count, vectors_.lanes);
        const float *bias = packed_ + filters.first * (1 + depth_);
        Panel panel{.weights = bias + width, .bias = bias, .filters = filters.count};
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
                multiplyPanel(panel, input, std::span(windows_).subspan(part.first, part.count),
                              epilogue_.output(at, pixel, filters.first));
                if (isLast)
                    epilogue_.finish(at, {pixel, part.count}, filters);
            }
            panel.weights += passFloats;
            panel.bias = nullptr;
        }
    }

    ConvGeometry geometry_;
    Epilogue epilogue_;
    VectorShape vectors_;
    int64_t channels_;
    int64_t filters_;
    Panels panels_;
    int64_t inputPitch_;
    int64_t depth_;
    int64_t rowPixels_;
    Scratch &scratch_;

    // A band's input, as the inner loop reads it.
    bool padded_;
    int64_t pixelStep_;
    int64_t rowStep_;
    std::vector<int64_t> windows_;
    std::vector<Pass> passes_;

    int64_t bandRows_ = 1;
    int64_t filterParts_ = 1;
    const float *packed_;
};

} // namespace

extern const KernelDefinition kDenseConvKernel{"highway", DenseConvKernel::takes,
                                               createKernel<DenseConvKernel>, true, true};

} // namespace onnxinfer::cpu
