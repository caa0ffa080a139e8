#include "accelerators/cpu/kernel.h"

namespace onnxinfer::cpu {

// Defined in conv/, kernels/ and winograd/.
extern const KernelDefinition kArgMaxKernel;
extern const KernelDefinition kAttentionKernel;
extern const KernelDefinition kBinaryKernel;
extern const KernelDefinition kCastKernel;
extern const KernelDefinition kCopyKernel;
extern const KernelDefinition kDenseConvKernel;
extern const KernelDefinition kDepthwiseConvKernel;
extern const KernelDefinition kGatherKernel;
extern const KernelDefinition kGridSampleKernel;
extern const KernelDefinition kLayerNormKernel;
extern const KernelDefinition kMatMulKernel;
extern const KernelDefinition kNarrowAttentionKernel;
extern const KernelDefinition kNarrowConvKernel;
extern const KernelDefinition kNarrowMatMulKernel;
extern const KernelDefinition kPairLoopKernel;
extern const KernelDefinition kPoolKernel;
extern const KernelDefinition kRecurrenceKernel;
extern const KernelDefinition kReduceKernel;
extern const KernelDefinition kReferenceKernel;
extern const KernelDefinition kResizeKernel;
extern const KernelDefinition kScatterKernel;
extern const KernelDefinition kSelectKernel;
extern const KernelDefinition kSoftmaxKernel;
extern const KernelDefinition kTopKKernel;
extern const KernelDefinition kUnaryKernel;
extern const KernelDefinition kWinogradKernel;
extern const KernelDefinition kXnnpackConvKernel;
// Defined in integer/.
extern const KernelDefinition kByteBinaryKernel;
extern const KernelDefinition kBytePoolKernel;
extern const KernelDefinition kIntegerDenseKernel;
extern const KernelDefinition kIntegerDepthwiseKernel;
extern const KernelDefinition kIntegerWinogradKernel;
extern const KernelDefinition kIntegerXnnpackKernel;
extern const KernelDefinition kInterleaveKernel;
extern const KernelDefinition kLookupKernel;
extern const KernelDefinition kToBytesKernel;

Strides Operand::strides() const
{
    Shape stored = type.shape;
    if (!stored.empty())
        stored.back() = pitch;
    return denseStrides(stored);
}

const KernelDefinition &chooseKernel(const Graph &graph, const Node &node)
{
    // The first that takes the node gets it.
    // clang-format off
    static constexpr std::array tuned{
        &kDepthwiseConvKernel,
        &kWinogradKernel,
        &kDenseConvKernel,
        &kXnnpackConvKernel,
        &kMatMulKernel,
        &kAttentionKernel,
        &kIntegerXnnpackKernel,
        &kIntegerDepthwiseKernel,
        &kIntegerWinogradKernel,
        &kIntegerDenseKernel,
        &kInterleaveKernel,
        &kToBytesKernel,
        &kLookupKernel,
        &kByteBinaryKernel,
        &kBytePoolKernel,
        &kCopyKernel,
        &kUnaryKernel,
        &kBinaryKernel,
        &kPairLoopKernel,
        &kSelectKernel,
        &kGatherKernel,
        &kScatterKernel,
        &kArgMaxKernel,
        &kTopKKernel,
        &kCastKernel,
        &kPoolKernel,
        &kResizeKernel,
        &kGridSampleKernel,
        &kRecurrenceKernel,
        &kReduceKernel,
        &kSoftmaxKernel,
        &kLayerNormKernel,
    };
    // clang-format on
    for (const KernelDefinition *kernel : tuned) {
        if (kernel->takes(graph, node))
            return *kernel;
    }
    return kReferenceKernel;
}

const KernelDefinition *chooseNarrowKernel(const Graph &graph, const Node &node)
{
    for (const auto *kernel : {&kNarrowConvKernel, &kNarrowMatMulKernel, &kNarrowAttentionKernel}) {
        if (kernel->takes(graph, node))
            return kernel;
    }
    return nullptr;
}

bool isPlainFloat(const Graph &graph, const Node &node)
{
    return node.type.element == DataType::Float32 &&
           std::ranges::all_of(node.inputs, [&](NodeId id) { return graph[id].type.count() > 0; });
}

} // namespace onnxinfer::cpu
