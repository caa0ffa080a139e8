// ToBytes, Lookup and ByteBinary.
#include "accelerators/cpu/integer/byte_math.h"
#include "accelerators/cpu/strided_loop.h"

namespace onnxinfer::cpu {
namespace {

template <typename T, typename Block>
Rows<T> rowsAt(std::byte *data, const Block &block)
{
    return {reinterpret_cast<T *>(data) + block.offset, block.pitch};
}

StridedLoop<2> loopOverBoth(const KernelRequest &request)
{
    return StridedLoop<2>(request.node.type.shape,
                          {request.inputs[0].strides(), request.output.strides()})
        .withContiguousRows();
}

class ToBytesKernel final : public Kernel {
public:
    explicit ToBytesKernel(const KernelRequest &request)
        : rounding_(request.node.as<ops::ToBytes>()->rounding), loop_(loopOverBoth(request))
    {
    }

    static bool takes(const Graph & /*graph*/, const Node &node)
    {
        return node.as<ops::ToBytes>() != nullptr;
    }

    void run(const Addresses &at, Team &team) override
    {
        loop_.run(team, [&](const auto &blocks, Extent extent) {
            roundToBytes(rounding_, rowsAt<const float>(at.inputs[0], blocks[0]),
                         rowsAt<uint8_t>(at.output, blocks[1]), extent);
        });
    }

private:
    ops::Rounding rounding_;
    StridedLoop<2> loop_;
};

class LookupKernel final : public Kernel {
public:
    explicit LookupKernel(const KernelRequest &request)
        : table_(request.node.as<ops::Lookup>()->table), coding_(ops::Lookup{table_}.coding()),
          loop_(loopOverBoth(request))
    {
    }

    static bool takes(const Graph & /*graph*/, const Node &node)
    {
        return node.as<ops::Lookup>() != nullptr;
    }

    void run(const Addresses &at, Team &team) override
    {
        loop_.run(team, [&](const auto &blocks, Extent extent) {
            const ByteRows input = rowsAt<const uint8_t>(at.inputs[0], blocks[0]);
            if (coding_)
                decodeBytes(*coding_, input, rowsAt<float>(at.output, blocks[1]), extent);
            else if (sizeOf(table_.element()) == 1)
                lookUpBytes(reinterpret_cast<const uint8_t *>(table_.bytes()), input,
                            rowsAt<uint8_t>(at.output, blocks[1]), extent);
            else
                visitType(table_.element(), [&]<typename T>(T) {
                    lookUpEach(input, rowsAt<T>(at.output, blocks[1]), extent);
                });
        });
    }

private:
    template <typename T>
    void lookUpEach(ByteRows input, Rows<T> output, Extent extent) const
    {
        const T *table = table_.values<T>().data();
        for (int64_t row = 0; row < extent.rows; ++row) {
            for (int64_t i = 0; i < extent.columns; ++i)
                output.data[row * output.pitch + i] = table[input.data[row * input.pitch + i]];
        }
    }

    Tensor table_;
    std::optional<ops::Coding> coding_;
    StridedLoop<2> loop_;
};

class ByteBinaryKernel final : public Kernel {
public:
    explicit ByteBinaryKernel(const KernelRequest &request)
        : op_(*request.node.as<ops::ByteBinary>()),
          loop_(
              StridedLoop<3>(request.node.type.shape,
                             {repeating(request.inputs[0].type.shape, request.inputs[0].strides()),
                              repeating(request.inputs[1].type.shape, request.inputs[1].strides()),
                              request.output.strides()})
                  .withContiguousRows())
    {
    }

    static bool takes(const Graph &graph, const Node &node)
    {
        return node.as<ops::ByteBinary>() && std::ranges::all_of(node.inputs, [&](NodeId id) {
                   return ops::ByteBinary::fillsRows(graph[id].type.shape, node.type.shape);
               });
    }

    void run(const Addresses &at, Team &team) override
    {
        loop_.run(team, [&](const auto &blocks, Extent extent) {
            combineBytes(op_, rowsAt<const uint8_t>(at.inputs[0], blocks[0]),
                         rowsAt<const uint8_t>(at.inputs[1], blocks[1]),
                         rowsAt<uint8_t>(at.output, blocks[2]), extent);
        });
    }

private:
    ops::ByteBinary op_;
    StridedLoop<3> loop_;
};

} // namespace

extern const KernelDefinition kToBytesKernel{"highway", ToBytesKernel::takes,
                                             createKernel<ToBytesKernel>};
extern const KernelDefinition kLookupKernel{"highway", LookupKernel::takes,
                                            createKernel<LookupKernel>};
extern const KernelDefinition kByteBinaryKernel{"highway", ByteBinaryKernel::takes,
                                                createKernel<ByteBinaryKernel>};

} // namespace onnxinfer::cpu
