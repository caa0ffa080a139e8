// Convolution on XNNPACK, tile by tile, with the activation and the residual applied while the tile
// is in the cache.
#include "engine/ops/conv.h"

#include "accelerators/cpu/kernel.h"
#include "accelerators/cpu/vector_math.h"
#include "accelerators/cpu/xnn.h"
#include "engine/base/error.h"

#include <atomic>
#include <limits>
#include <utility>

namespace onnxinfer::cpu {
namespace {

using ops::Conv;

/// A tile's output, which with its input should stay in a core's second-level cache.
constexpr int64_t kTileBytes = 64 * 1024;
/// XNNPACK reads all of a tile's weights for every few pixels.
constexpr int64_t kTileWeightBytes = 256 * 1024;
/// A multiple of every XNNPACK kernel's width.
constexpr int64_t kFilterGranule = 64;
/// Fewer pixels than this leave too many of a matrix kernel's rows empty.
constexpr int64_t kFewestTilePixels = 40;
/// Multiply-adds below which a tile is not worth handing to another thread.
constexpr int64_t kLeastSharedWork = 32 * 1024;
/// Several for each thread, so that one that is held up delays little.
constexpr int64_t kTilesPerThread = 4;

/// The convolution as XNNPACK sees it, in two dimensions. Tiles are bands of its rows, so a
/// pointwise one is taken as a single column of pixels.
struct Geometry {
    int64_t images = 1;
    int64_t inputHeight = 1, inputWidth = 1;
    int64_t height = 1, width = 1;
    ops::WindowAxis vertical, horizontal;
};

Geometry geometryOf(const Conv &conv, const Operand &input, const Operand &output)
{
    if (conv.isPointwise())
        return {.inputHeight = input.rows(), .height = output.rows()};
    const Shape &from = input.type.shape;
    const Shape &to = output.type.shape;
    if (conv.window.size() == 1)
        return {
            .images = from[0], .inputHeight = from[1], .height = to[1], .vertical = conv.window[0]};
    return {from[0], from[1], from[2], to[1], to[2], conv.window[0], conv.window[1]};
}

struct Range {
    int64_t first;
    int64_t count;
};

/// Part `index` of `total` cut into `parts` that differ by at most one.
Range evenPart(int64_t total, int64_t parts, int64_t index)
{
    const int64_t first = total * index / parts;
    return {first, total * (index + 1) / parts - first};
}

class ConvKernel final : public Kernel {
public:
    explicit ConvKernel(const KernelRequest &request)
        : conv_(*request.node.as<Conv>()),
          geometry_(geometryOf(conv_, request.inputs[Conv::Data], request.output)),
          outputPitch_(request.output.pitch), activation_(conv_.activation)
    {
        if (request.inputs.size() > Conv::Residual)
            residualPitch_ = request.inputs[Conv::Residual].pitch;
        if (activation_.kind == ops::Unary::Kind::Clamp && activation_.alpha < activation_.beta)
            clamp_ = std::exchange(activation_, {});

        const int64_t filters = request.output.columns();
        const int64_t depth = request.inputs[Conv::Weights].type.count() / filters;
        const auto [filterStep, bands] = chooseTiling(filters, depth, request.threads);
        for (int64_t filter = 0; filter < filters; filter += filterStep) {
            for (int64_t band = 0; band < geometry_.images * bands; ++band)
                addTile(request, band / bands, evenPart(geometry_.height, bands, band % bands),
                        {filter, std::min(filterStep, filters - filter)});
        }
    }

    static bool takes(const Graph &graph, const Node &node)
    {
        const auto *conv = node.as<Conv>();
        // Otherwise a band could lie wholly in the padding.
        const auto touchesInput = [](const ops::WindowAxis &axis) {
            return std::max(axis.padBefore, axis.padAfter) < axis.extent();
        };
        return conv && isPlainFloat(graph, node) && graph[node.inputs[Conv::Weights]].constant() &&
               graph[node.inputs[Conv::Bias]].constant() &&
               (conv->isPointwise() || conv->window.size() <= 2) &&
               std::ranges::all_of(conv->window, touchesInput);
    }

    void run(const Addresses &at, Team &team) override
    {
        std::atomic<xnn_status> failure = xnn_status_success;
        team.forEach(std::ssize(tiles_), [&](int64_t index, int /*slot*/) {
            if (const xnn_status status = runTile(tiles_[index], at); status != xnn_status_success)
                failure = status;
        });
        check(failure, "run a convolution");
    }

private:
    struct Tiling {
        int64_t filterStep;
        int64_t bands;
    };

    struct Tile {
        XnnOperator op;
        int64_t inputOffset;
        Range pixels;
        Range filters;
    };

    Tiling chooseTiling(int64_t filters, int64_t depth, int threads) const
    {
        const int64_t pixels = geometry_.height * geometry_.width;
        const int64_t wanted =
            threads == 1 ? 1
                         : std::clamp<int64_t>(pixels * filters * depth / kLeastSharedWork, 1,
                                               threads * kTilesPerThread);
        const int64_t mostBands =
            std::clamp<int64_t>(pixels / kFewestTilePixels, 1, geometry_.height);

        int64_t filterStep = filters;
        if (conv_.groups == 1) {
            const int64_t blocks =
                std::max(divideRoundingUp(filters * depth * 4, kTileWeightBytes),
                         divideRoundingUp(std::min<int64_t>(wanted, threads), mostBands));
            filterStep = divideRoundingUp(filters, blocks * kFilterGranule) * kFilterGranule;
        }
        const int64_t blocks = divideRoundingUp(filters, filterStep);
        int64_t bands = divideRoundingUp(wanted, blocks * geometry_.images);
        if (!activation_.isIdentity() || residualPitch_)
            bands = std::max(bands, pixels * std::min(filterStep, filters) * 4 / kTileBytes);
        bands = std::min(divideRoundingUp(bands, threads) * threads, mostBands);
        return {filterStep, wanted == 1 && threads > 1 ? 1 : bands};
    }

    void addTile(const KernelRequest &request, int64_t image, Range rows, Range filters)
    {
        const ops::WindowAxis &vertical = geometry_.vertical;
        const ops::WindowAxis &horizontal = geometry_.horizontal;
        const int64_t top = vertical.source(rows.first, 0);
        const int64_t bottom = vertical.source(rows.first + rows.count - 1, 0) + vertical.extent();
        const int64_t firstRow = std::max<int64_t>(top, 0);
        const int64_t endRow = std::min(bottom, geometry_.inputHeight);

        const Tensor &weights = *request.graph[request.node.inputs[Conv::Weights]].constant();
        const Tensor &bias = *request.graph[request.node.inputs[Conv::Bias]].constant();
        const int64_t inputPitch = request.inputs[Conv::Data].pitch;
        xnn_operator_t op = nullptr;
        check(request.weights.use([&](xnn_weights_cache_t cache) {
            return xnn_create_convolution2d_nhwc_f32(
                firstRow - top, horizontal.padAfter, bottom - endRow, horizontal.padBefore,
                vertical.size, horizontal.size, vertical.stride, horizontal.stride,
                vertical.dilation, horizontal.dilation, conv_.groups, weights.shape().back(),
                filters.count / conv_.groups, inputPitch, outputPitch_,
                &weights.values<float>()[filters.first * (weights.count() / bias.count())],
                &bias.values<float>()[filters.first], clamp_.alpha, clamp_.beta, 0, nullptr, cache,
                &op);
        }),
              "create a convolution");
        tiles_.push_back({
            .op = XnnOperator(op),
            .inputOffset =
                (image * geometry_.inputHeight + firstRow) * geometry_.inputWidth * inputPitch,
            .pixels = {(image * geometry_.height + rows.first) * geometry_.width,
                       rows.count * geometry_.width},
            .filters = filters,
        });

        size_t workspaceSize = 0;
        size_t workspaceAlignment = 0;
        check(xnn_reshape_convolution2d_nhwc_f32(op, 1, endRow - firstRow, geometry_.inputWidth,
                                                 &workspaceSize, &workspaceAlignment, nullptr,
                                                 nullptr, nullptr),
              "shape a convolution");
        require(workspaceSize == 0,
                "this XNNPACK wants a workspace for a convolution; build with the pinned one");
    }

    xnn_status runTile(const Tile &tile, const Addresses &at) const
    {
        const auto start = [&](int64_t pitch) {
            return tile.pixels.first * pitch + tile.filters.first;
        };
        const Rows<float> output{at.floatOutput() + start(outputPitch_), outputPitch_};
        xnn_status status = xnn_setup_convolution2d_nhwc_f32(
            tile.op.get(), nullptr, at.floatInput() + tile.inputOffset, output.data);
        if (status == xnn_status_success)
            status = xnn_run_operator(tile.op.get(), nullptr);

        const Rows<const float> result{output.data, output.pitch};
        const Extent extent{tile.pixels.count, tile.filters.count};
        if (!activation_.isIdentity())
            apply(activation_, result, output, extent);
        if (residualPitch_) {
            const Rows<const float> residual{at.floatInput(Conv::Residual) + start(*residualPitch_),
                                             *residualPitch_};
            combine(ops::Binary::Kind::Add, result, residual, output, extent);
        }
        if (!conv_.finalActivation.isIdentity())
            apply(conv_.finalActivation, result, output, extent);
        return status;
    }

    const Conv &conv_;
    Geometry geometry_;
    int64_t outputPitch_;
    std::optional<int64_t> residualPitch_;
    /// The activation is one of these two: XNNPACK clamps for nothing.
    ops::Unary clamp_{ops::Unary::Kind::Clamp, -std::numeric_limits<float>::infinity(),
                      std::numeric_limits<float>::infinity()};
    ops::Unary activation_;
    std::vector<Tile> tiles_;
};

} // namespace

const KernelDefinition kConvKernel{"xnnpack", ConvKernel::takes, createKernel<ConvKernel>};

} // namespace onnxinfer::cpu
