// Maximum pools and means of bytes.
#include "engine/ops/pool.h"

#include "accelerators/cpu/integer/byte_math.h"
#include "accelerators/cpu/integer/filters.h"

namespace onnxinfer::cpu {
namespace {

std::optional<ops::Pool> poolOfBytes(const Node &node)
{
    if (const auto *mean = node.as<ops::ByteMean>())
        return mean->pool();
    const auto *pool = node.as<ops::Pool>();
    return pool && node.type.element == DataType::UInt8 ? std::optional(*pool) : std::nullopt;
}

class BytePoolKernel final : public Kernel {
public:
    explicit BytePoolKernel(const KernelRequest &request)
        : mean_(request.node.as<ops::ByteMean>()),
          geometry_(mean_ ? mean_->window : request.node.as<ops::Pool>()->window,
                    request.inputs[0].type.shape, request.output.type.shape),
          channels_(request.output.columns()), inputPitch_(request.inputs[0].pitch),
          outputPitch_(request.output.pitch)
    {
    }

    static bool takes(const Graph &graph, const Node &node)
    {
        const std::optional<ops::Pool> pool = poolOfBytes(node);
        return pool && pool->window.size() <= 2 && pool->alwaysMeetsInput() &&
               graph[node.inputs[0]].type.count() > 0;
    }

    void run(const Addresses &at, Team &team) override
    {
        forEachRange(team, geometry_.images * geometry_.height, geometry_.width * channels_,
                     [&](int64_t row, int64_t end, int /*slot*/) {
                         for (; row < end; ++row)
                             runRow(at, row);
                     });
    }

private:
    void runRow(const Addresses &at, int64_t row) const
    {
        const int64_t start = geometry_.vertical.source(row % geometry_.height, 0);
        const int64_t top = std::max<int64_t>(start, 0);
        const int64_t rows = std::min(start + geometry_.vertical.size, geometry_.inputHeight) - top;
        const int64_t firstPixel =
            (row / geometry_.height * geometry_.inputHeight + top) * geometry_.inputWidth;
        const PoolRows input{
            {reinterpret_cast<const uint8_t *>(at.inputs[0]) + firstPixel * inputPitch_,
             inputPitch_},
            {rows, geometry_.inputWidth},
            geometry_.horizontal};
        const int64_t offset = row * geometry_.width * outputPitch_;
        const Extent extent{geometry_.width, channels_};
        if (mean_)
            poolMeansOfBytes(mean_->coding, input, {at.floatOutput() + offset, outputPitch_},
                             extent);
        else
            poolLargestBytes(input, {reinterpret_cast<uint8_t *>(at.output) + offset, outputPitch_},
                             extent);
    }

    /// Null for a maximum.
    const ops::ByteMean *mean_;
    PlaneGeometry geometry_;
    int64_t channels_;
    int64_t inputPitch_;
    int64_t outputPitch_;
};

} // namespace

extern const KernelDefinition kBytePoolKernel{"highway", BytePoolKernel::takes,
                                              createKernel<BytePoolKernel>};

} // namespace onnxinfer::cpu
