// 3x3 convolution by Winograd's method, a block of tiles at a time, from input to output in the
// cache.
#include "accelerators/cpu/conv/panels.h"
#include "accelerators/cpu/conv/shared.h"
#include "accelerators/cpu/memory.h"
#include "accelerators/cpu/transpose.h"
#include "accelerators/cpu/winograd/tiling.h"

namespace onnxinfer::cpu {
namespace {

using ops::Conv;
using namespace winograd;

/// Transformed weights up to this size are likely to stay in the last cache from run to run.
constexpr int64_t kCachedWeightFloats = 640 * 1024;

/// Large weights that serve few tiles stay untransformed.
bool keepsTaps(const Graph &graph, const Node &node)
{
    return tilesOf(node.type.shape) < kBlockTiles &&
           graph[node.inputs[Conv::Weights]].type.count() / 9 * kWeightPoints > kCachedWeightFloats;
}

Panels panelsOf(const Graph &graph, const Node &node)
{
    VectorShape shape = vectorShape();
    if (keepsTaps(graph, node))
        shape.panelFilters = kTapVectors * shape.lanes;
    return {graph, node, shape};
}

/// The work, as a share of a direct convolution's.
double relativeCost(const Graph &graph, const Node &node, int64_t stride)
{
    // In multiply-adds of vectors. To transform a point costs about as much as five.
    const Panels panels = panelsOf(graph, node);
    const int64_t lanes = vectorShape().lanes;
    const int64_t vectors = divideRoundingUp(node.type.shape[3], lanes);
    const int64_t inputVectors = divideRoundingUp(panels.channelCount(), lanes) *
                                 (node.as<Conv>()->groups > 1 ? panels.count() : 1);
    const auto products = double(panels.channelCount() * vectors);
    const double pointCost =
        products * (keepsTaps(graph, node) ? 1.6 : 1.1) + 5 * double(inputVectors + vectors);
    return double(tilesOf(node.type.shape) * tileVectors(stride)) * pointCost /
           (double(Operand{node.type}.rows()) * 9 * products);
}

class WinogradKernel final : public Kernel {
public:
    explicit WinogradKernel(const KernelRequest &request)
        : geometry_(request), epilogue_(request, Epilogue::KernelDoes::Adding),
          keepsTaps_(keepsTaps(request.graph, request.node)),
          panels_(panelsOf(request.graph, request.node)), lanes_(vectorShape().lanes),
          channels_(panels_.channelCount()), filters_(request.output.columns()),
          inputPitch_(request.inputs[Conv::Data].pitch), stride_(geometry_.vertical.stride),
          tiling_(request.node.type.shape, stride_, channels_, panels_.count(), request.threads),
          scratch_(request.scratch)
    {
        scratch_.reserve(tiling_.mostBlockTiles() * tileFloats());
        packed_ = request.packed.floats(
            convPacking("winograd", request, {lanes_, panels_.count(), stride_, keepsTaps_}),
            [&] { return pack(request); });
    }

    static bool takes(const Graph &graph, const Node &node)
    {
        const Conv *conv = plainConv(graph, node);
        // The sums of a quantised model must be exact.
        if (!conv || isDepthwise(graph, node) || !hasScheme(conv->window) ||
            vectorShape().lanes == 0 || conv->activation.kind == ops::Unary::Kind::Quantise ||
            ops::areWholeNumbers(*graph[node.inputs[Conv::Weights]].constant()))
            return false;
        const int64_t stride = conv->window[0].stride;
        return (stride == 1 || !keepsTaps(graph, node)) && relativeCost(graph, node, stride) < 0.9;
    }

    void run(const Addresses &at, Team &team) override { runTiles(at, tiling_, team); }

    void runCells(const Addresses &at, const Cells &cells, Team &team) override
    {
        runTiles(at, tiling_.limitedTo(cells, team.size()), team);
    }

private:
    int64_t inputTileFloats() const { return tileVectors(stride_) * roundUp(channels_, lanes_); }
    int64_t tileFloats() const
    {
        return inputTileFloats() + tileVectors(stride_) * panels_.widest();
    }
    int64_t filterFloats() const { return (keepsTaps_ ? 9 : kWeightPoints) * channels_; }

    /// The bias, then each panel's weights.
    Tensor pack(const KernelRequest &request) const
    {
        const Tensor spread = panels_.spread(constantInput(request, Conv::Weights));
        const auto weights = spread.values<const float>();
        const int64_t padded = roundUp(filters_, lanes_);
        Tensor packed = Tensor::toFill({DataType::Float32, {1 + filterFloats(), padded}});
        float *const bias = packed.values<float>().data();
        std::ranges::copy(constantInput(request, Conv::Bias).values<const float>(), bias);

        const Tensor spare({DataType::Float32, {keepsTaps_ ? 0 : channels_, 9, lanes_}});
        for (int64_t panel = 0; panel < panels_.count(); ++panel) {
            const Range filters = panels_.filters(panel);
            float *const to = bias + padded + filters.first * filterFloats();
            for (int64_t first = filters.first; first < filters.end(); first += lanes_) {
                float *const taps = keepsTaps_ ? to + (first - filters.first) * filterFloats()
                                               : spare.values<float>().data();
                for (int64_t tap = 0; tap < 9; ++tap)
                    transpose({&weights[(first * 9 + tap) * channels_], 9 * channels_},
                              {taps + tap * lanes_, 9 * lanes_},
                              {std::min(lanes_, filters_ - first), channels_});
                if (!keepsTaps_)
                    transformWeights(taps, channels_, stride_,
                                     {to + first - filters.first, roundUp(filters.count, lanes_)});
            }
        }
        return packed;
    }

    void read(const float *pictures, const Tiling &tiling, Range tiles, const Points &points) const
    {
        const Extent size{geometry_.inputHeight, geometry_.inputWidth};
        tiling.forEachRow(tiles, [&](int64_t image, TileRow row) {
            row.top = geometry_.vertical.source(row.top, 0);
            row.left = geometry_.horizontal.source(row.left, 0);
            transformInput({pictures + image * size.rows * size.columns * inputPitch_, inputPitch_},
                           size, channels_, row, points);
        });
    }

    void runTiles(const Addresses &at, const Tiling &tiling, Team &team) const
    {
        tiling.forEachBlock(team, [&](Range tiles, Range panels, int slot) {
            runBlock(at, tiling, tiles, panels, scratch_.floats(slot));
        });
    }

    void runBlock(const Addresses &at, const Tiling &tiling, Range tiles, Range panels,
                  float *scratch) const
    {
        const Points input{scratch, tiles.count, stride_};
        const Points output{scratch + tiles.count * inputTileFloats(), tiles.count, stride_};
        for (int64_t panel = panels.first; panel < panels.end(); ++panel) {
            const int64_t channel = panels_.firstChannel(panel);
            if (panel == panels.first || channel != panels_.firstChannel(panel - 1))
                read(at.floatInput() + channel, tiling, tiles, input);
            const Range filters = panels_.filters(panel);
            const float *weights =
                packed_ + roundUp(filters_, lanes_) + filters.first * filterFloats();
            (keepsTaps_ ? multiplyByTaps : multiply)(
                input, channels_, weights, divideRoundingUp(filters.count, lanes_), output.data);
            tiling.forEachRow(tiles, [&](int64_t image, const TileRow &row) {
                finish(at, output, image, row, filters);
            });
        }
    }

    void finish(const Addresses &at, const Points &sums, int64_t image, const TileRow &row,
                Range filters) const
    {
        const Extent size{geometry_.height, geometry_.width};
        const int64_t corner = image * size.rows * size.columns;
        transformOutput(sums, row, packed_ + filters.first, filters.count,
                        epilogue_.stage(at, corner, filters.first),
                        epilogue_.output(at, corner, filters.first), size);
        const int64_t length = std::min(row.count * kTileSide, size.columns - row.left);
        for (int64_t y = row.top; y < std::min(row.top + kTileSide, size.rows); ++y)
            epilogue_.finish(at, {corner + y * size.columns + row.left, length}, filters);
    }

    ConvGeometry geometry_;
    Epilogue epilogue_;
    bool keepsTaps_;
    Panels panels_;
    int64_t lanes_;
    /// That one panel reads.
    int64_t channels_;
    int64_t filters_;
    int64_t inputPitch_;
    int64_t stride_;
    Tiling tiling_;
    Scratch &scratch_;
    const float *packed_;
};

} // namespace

extern const KernelDefinition kWinogradKernel{
    .name = "winograd",
    .takes = WinogradKernel::takes,
    .create = createKernel<WinogradKernel>,
    .cellSide = winograd::kTileSide,
};

} // namespace onnxinfer::cpu
