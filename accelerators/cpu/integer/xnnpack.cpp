// Integer convolution on XNNPACK, for processors with narrow vectors. It has NEON's dot products.
//
// Its operators that round exactly take int8, so each band's bytes change sign on the way in and
// out.
#include "accelerators/cpu/integer/byte_math.h"
#include "accelerators/cpu/integer/filters.h"
#include "accelerators/cpu/memory.h"
#include "accelerators/cpu/xnn.h"
#include "engine/base/error.h"

#include <atomic>

namespace onnxinfer::cpu {
namespace {

class IntegerXnnpackKernel final : public Kernel {
public:
    explicit IntegerXnnpackKernel(const KernelRequest &request)
        : conv_(*request.node.as<ops::IntegerConv>()),
          geometry_(conv_.window, request.inputs[0].type.shape, request.output.type.shape),
          input_(request.inputs[0]), output_(request.output), scratch_(request.scratch)
    {
        constexpr int64_t bandBytes = 128 * 1024;
        // Fewer leave too many of a matrix kernel's rows empty.
        constexpr int64_t fewestPixels = 20;
        const int64_t tasks =
            std::max(tasksFor(output_.type.count() * conv_.depth(), request.threads),
                     (input_.type.count() + output_.type.count()) / bandBytes);
        const int64_t bands = std::clamp<int64_t>(
            std::min(tasks / geometry_.images, geometry_.height * geometry_.width / fewestPixels),
            1, geometry_.height);
        for (int64_t band = 0; band < geometry_.images * bands; ++band)
            addBand(request.packed, band / bands, evenPart(geometry_.height, bands, band % bands));
    }

    static bool takes(const Graph &graph, const Node &node)
    {
        constexpr int64_t fewestLanesOfOurs = 8;
        const ops::IntegerConv *conv = plainIntegerConv(graph, node);
        if (!conv || productShape().lanes >= fewestLanesOfOurs || !conv->rounding ||
            !conv->isLinear() || conv->rounding->lowest >= conv->rounding->highest ||
            hasWeightZeros(*conv) || graph[node.inputs[0]].type.count() == 0)
            return false;
        const auto touchesInput = [](const ops::WindowAxis &axis) {
            return std::max(axis.padBefore, axis.padAfter) < axis.extent();
        };
        const auto isInRange = [](float scale) { return scale >= 0x1p-100f && scale < 256; };
        // Some NEON kernels add two products in 16 bits, which only a weight of -128 can overflow.
        return std::ranges::min(conv->weights.values<int8_t>()) > -128 &&
               std::ranges::all_of(conv->window, touchesInput) &&
               std::ranges::all_of(conv->scales.values<float>(), isInRange) &&
               std::ranges::none_of(conv->offsets.values<float>(), [](float x) { return x != 0; });
    }

    void run(const Addresses &at, Team &team) override
    {
        std::atomic<xnn_status> failure = xnn_status_success;
        team.forEach(std::ssize(bands_), [&](int64_t index, int slot) {
            if (const xnn_status status = runBand(bands_[index], at, slot);
                status != xnn_status_success)
                failure = status;
        });
        check(failure, "run a convolution");
    }

private:
    struct Band {
        XnnOperator op;
        Range inputPixels;
        Range pixels;
    };

    static int8_t asSigned(int byte) { return static_cast<int8_t>(byte - ops::kByteValues / 2); }

    void addBand(PackedWeights &packed, int64_t image, Range rows)
    {
        const ops::WindowAxis &vertical = geometry_.vertical;
        const ops::WindowAxis &horizontal = geometry_.horizontal;
        const int64_t top = vertical.source(rows.first, 0);
        const int64_t bottom = top + geometry_.inputRows(rows.count);
        const int64_t firstRow = std::max<int64_t>(top, 0);
        const int64_t endRow = std::min(bottom, geometry_.inputHeight);
        const ops::Rounding rounding = conv_.rounding.value_or(ops::Rounding{});

        xnn_operator_t op = nullptr;
        const auto create = [&](xnn_weights_cache_t cache) {
            return xnn_create_convolution2d_nhwc_qs8_qc8w(
                firstRow - top, horizontal.padAfter, bottom - endRow, horizontal.padBefore,
                vertical.size, horizontal.size, vertical.stride, horizontal.stride,
                vertical.dilation, horizontal.dilation, conv_.groups,
                input_.columns() / conv_.groups, output_.columns() / conv_.groups, input_.columns(),
                output_.pitch, asSigned(conv_.zero), 1, conv_.scales.values<float>().data(),
                conv_.weights.values<int8_t>().data(), conv_.bias.values<int32_t>().data(),
                asSigned(rounding.zero), 1, asSigned(rounding.lowest), asSigned(rounding.highest),
                0, nullptr, cache, &op);
        };
        check(WeightsCache(packed, integerPacking("xnnpack", conv_, {vertical.size})).use(create),
              "create a convolution");
        const Range inputPixels{(image * geometry_.inputHeight + firstRow) * geometry_.inputWidth,
                                (endRow - firstRow) * geometry_.inputWidth};
        bands_.push_back({XnnOperator(op),
                          inputPixels,
                          {(image * geometry_.height + rows.first) * geometry_.width,
                           rows.count * geometry_.width}});
        scratch_.reserve(divideRoundingUp(inputPixels.count * input_.columns(), sizeof(float)));

        size_t workspaceSize = 0;
        size_t workspaceAlignment = 0;
        check(xnn_reshape_convolution2d_nhwc_qs8_qc8w(
                  op, 1, endRow - firstRow, geometry_.inputWidth, &workspaceSize,
                  &workspaceAlignment, nullptr, nullptr, nullptr),
              "shape a convolution");
        require(workspaceSize == 0,
                "this XNNPACK wants a workspace for a convolution; build with the pinned one");
    }

    xnn_status runBand(const Band &band, const Addresses &at, int slot) const
    {
        auto *input = reinterpret_cast<uint8_t *>(scratch_.floats(slot));
        flipSigns({reinterpret_cast<const uint8_t *>(at.inputs[0]) +
                       band.inputPixels.first * input_.pitch,
                   input_.pitch},
                  {input, input_.columns()}, {band.inputPixels.count, input_.columns()});

        auto *output = reinterpret_cast<uint8_t *>(at.output) + band.pixels.first * output_.pitch;
        xnn_status status = xnn_setup_convolution2d_nhwc_qs8_qc8w(
            band.op.get(), nullptr, reinterpret_cast<int8_t *>(input),
            reinterpret_cast<int8_t *>(output));
        if (status == xnn_status_success)
            status = xnn_run_operator(band.op.get(), nullptr);

        const Extent extent{band.pixels.count, output_.columns()};
        flipSigns({output, output_.pitch}, {output, output_.pitch}, extent);
        if (conv_.table)
            lookUpBytes(conv_.table->values<uint8_t>().data(), {output, output_.pitch},
                        {output, output_.pitch}, extent);
        return status;
    }

    const ops::IntegerConv &conv_;
    PlaneGeometry geometry_;
    Operand input_;
    Operand output_;
    Scratch &scratch_;
    std::vector<Band> bands_;
};

} // namespace

extern const KernelDefinition kIntegerXnnpackKernel{"xnnpack", IntegerXnnpackKernel::takes,
                                                    createKernel<IntegerXnnpackKernel>};

} // namespace onnxinfer::cpu
