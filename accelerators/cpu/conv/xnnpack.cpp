// Any convolution that our own kernels leave, on XNNPACK, tile by tile.
#include "accelerators/cpu/conv/shared.h"
#include "accelerators/cpu/xnn.h"
#include "engine/base/error.h"

#include <atomic>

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

class XnnpackConvKernel final : public Kernel {
public:
    explicit XnnpackConvKernel(const KernelRequest &request)
        : conv_(*request.node.as<Conv>()), geometry_(request),
          epilogue_(request, Epilogue::KernelDoes::Clamping)
    {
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
        return plainConv(graph, node) != nullptr;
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
        const int64_t wanted = tasksFor(pixels * filters * depth, threads);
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
        if (!epilogue_.isEmpty())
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

        const Tensor &weights = constantInput(request, Conv::Weights);
        const Tensor &bias = constantInput(request, Conv::Bias);
        const int64_t inputPitch = request.inputs[Conv::Data].pitch;
        xnn_operator_t op = nullptr;
        WeightsCache packed(
            request.packed,
            convPacking("xnnpack", request, {filters.first, filters.count, vertical.size}));
        check(packed.use([&](xnn_weights_cache_t cache) {
            return xnn_create_convolution2d_nhwc_f32(
                firstRow - top, horizontal.padAfter, bottom - endRow, horizontal.padBefore,
                vertical.size, horizontal.size, vertical.stride, horizontal.stride,
                vertical.dilation, horizontal.dilation, conv_.groups, weights.shape().back(),
                filters.count / conv_.groups, inputPitch, request.output.pitch,
                &weights.values<float>()[filters.first * (weights.count() / bias.count())],
                &bias.values<float>()[filters.first], epilogue_.stage().lowest,
                epilogue_.stage().highest, 0, nullptr, cache, &op);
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
        const Rows<float> output = epilogue_.output(at, tile.pixels.first, tile.filters.first);
        xnn_status status = xnn_setup_convolution2d_nhwc_f32(
            tile.op.get(), nullptr, at.floatInput() + tile.inputOffset, output.data);
        if (status == xnn_status_success)
            status = xnn_run_operator(tile.op.get(), nullptr);
        epilogue_.finish(at, tile.pixels, tile.filters);
        return status;
    }

    const Conv &conv_;
    ConvGeometry geometry_;
    Epilogue epilogue_;
    std::vector<Tile> tiles_;
};

} // namespace

extern const KernelDefinition kXnnpackConvKernel{"xnnpack", XnnpackConvKernel::takes,
                                                 createKernel<XnnpackConvKernel>};

} // namespace onnxinfer::cpu
