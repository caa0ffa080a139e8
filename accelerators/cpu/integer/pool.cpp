// Maximum pools and means of bytes.
#include "engine/ops/pool.h"

#include "accelerators/cpu/integer/byte_math.h"
#include "accelerators/cpu/integer/filters.h"

namespace onnxinfer::cpu {
namespace {

class BytePoolKernel final : public Kernel {
public:
    explicit BytePoolKernel(const KernelRequest &request)
        : geometry_(request.node.as<ops::Pool>()->window, request.inputs[0].type.shape,
                    request.output.type.shape),
          channels_(request.output.columns()), inputPitch_(request.inputs[0].pitch),
          outputPitch_(request.output.pitch)
    {
    }

    static bool takes(const Graph &graph, const Node &node)
    {
        const auto *pool = node.as<ops::Pool>();
        return pool && node.type.element == DataType::UInt8 && pool->window.size() <= 2 &&
               pool->alwaysMeetsInput() && graph[node.inputs[0]].type.count() > 0;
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
        const int64_t rowStep = geometry_.inputWidth * inputPitch_;
        const uint8_t *from = reinterpret_cast<const uint8_t *>(at.inputs[0]) +
                              (row / geometry_.height * geometry_.inputHeight + top) * rowStep;
        uint8_t *to = reinterpret_cast<uint8_t *>(at.output) + row * geometry_.width * outputPitch_;
        poolBytes({from, inputPitch_}, {rows, geometry_.inputWidth}, geometry_.horizontal,
                  {to, outputPitch_}, {geometry_.width, channels_});
    }

    PlaneGeometry geometry_;
    int64_t channels_;
    int64_t inputPitch_;
    int64_t outputPitch_;
};

class ByteMeanKernel final : public Kernel {
public:
    explicit ByteMeanKernel(const KernelRequest &request)
        : coding_(request.node.as<ops::ByteMean>()->coding),
          input_(splitAt(request.inputs[0].type.shape, 1))
    {
    }

    static bool takes(const Graph & /*graph*/, const Node &node)
    {
        return node.as<ops::ByteMean>() != nullptr;
    }

    void run(const Addresses &at, Team &team) override
    {
        constexpr int64_t width = 256;
        const int64_t strips = divideRoundingUp(input_.inner, width);
        const auto *input = reinterpret_cast<const uint8_t *>(at.inputs[0]);
        team.forEach(input_.outer * strips, [&](int64_t task, int /*slot*/) {
            const int64_t block = task / strips * input_.inner;
            const int64_t column = task % strips * width;
            averageBytes(coding_, {input + block * input_.length + column, input_.inner},
                         {input_.length, std::min(width, input_.inner - column)},
                         at.floatOutput() + block + column);
        });
    }

private:
    ops::Coding coding_;
    AxisSplit input_;
};

} // namespace

extern const KernelDefinition kBytePoolKernel{"highway", BytePoolKernel::takes,
                                              createKernel<BytePoolKernel>};
extern const KernelDefinition kByteMeanKernel{
    .name = "highway",
    .takes = ByteMeanKernel::takes,
    .create = createKernel<ByteMeanKernel>,
    .takesPitches = false,
};

} // namespace onnxinfer::cpu
