// Unary and binary functions of floats.
#include "accelerators/cpu/strided_loop.h"

namespace onnxinfer::cpu {
namespace {

template <typename T, typename Block>
Rows<T> rowsOf(T *data, const Block &block)
{
    return {data + block.offset, block.pitch, block.step};
}

class UnaryKernel final : public Kernel {
public:
    explicit UnaryKernel(const KernelRequest &request)
        : op_(*request.node.as<ops::Unary>()),
          loop_(StridedLoop<2>(request.node.type.shape,
                               {request.inputs[0].strides(), request.output.strides()})
                    .withContiguousRows())
    {
    }

    static bool takes(const Graph &graph, const Node &node)
    {
        return node.as<ops::Unary>() && isPlainFloat(graph, node);
    }

    void run(const Addresses &at, Team &team) override
    {
        loop_.run(team, [&](const auto &blocks, Extent extent) {
            apply(op_, rowsOf(at.floatInput(), blocks[0]), rowsOf(at.floatOutput(), blocks[1]),
                  extent);
        });
    }

private:
    ops::Unary op_;
    StridedLoop<2> loop_;
};

class BinaryKernel final : public Kernel {
public:
    explicit BinaryKernel(const KernelRequest &request)
        : kind_(request.node.as<ops::Binary>()->kind),
          loop_(StridedLoop<3>(request.node.type.shape,
                               {broadcastStrides(request.inputs[0]),
                                broadcastStrides(request.inputs[1]), request.output.strides()})
                    .withContiguousRows())
    {
    }

    static bool takes(const Graph &graph, const Node &node)
    {
        const auto *op = node.as<ops::Binary>();
        return op && canCombine(op->kind) && isPlainFloat(graph, node);
    }

    void run(const Addresses &at, Team &team) override
    {
        loop_.run(team, [&](const auto &blocks, Extent extent) {
            combine(kind_, rowsOf(at.floatInput(0), blocks[0]), rowsOf(at.floatInput(1), blocks[1]),
                    rowsOf(at.floatOutput(), blocks[2]), extent);
        });
    }

private:
    static Strides broadcastStrides(const Operand &operand)
    {
        return repeating(operand.type.shape, operand.strides());
    }

    ops::Binary::Kind kind_;
    StridedLoop<3> loop_;
};

} // namespace

extern const KernelDefinition kUnaryKernel{"highway", UnaryKernel::takes,
                                           createKernel<UnaryKernel>};
extern const KernelDefinition kBinaryKernel{"highway", BinaryKernel::takes,
                                            createKernel<BinaryKernel>};

} // namespace onnxinfer::cpu
