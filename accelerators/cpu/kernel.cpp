#include "accelerators/cpu/kernel.h"

namespace onnxinfer::cpu {

Strides Operand::strides() const
{
    Shape stored = type.shape;
    if (!stored.empty())
        stored.back() = pitch;
    return denseStrides(stored);
}

const KernelDefinition &chooseKernel(const Graph &graph, const Node &node)
{
    for (const KernelDefinition *kernel :
         {&kDenseConvKernel, &kDepthwiseConvKernel, &kXnnpackConvKernel, &kMatMulKernel,
          &kCopyKernel, &kUnaryKernel, &kBinaryKernel, &kPoolKernel, &kResizeKernel, &kReduceKernel,
          &kSoftmaxKernel}) {
        if (kernel->takes(graph, node))
            return *kernel;
    }
    return kReferenceKernel;
}

bool isPlainFloat(const Graph &graph, const Node &node)
{
    return node.type.element == DataType::Float32 &&
           std::ranges::all_of(node.inputs, [&](NodeId id) { return graph[id].type.count() > 0; });
}

} // namespace onnxinfer::cpu
