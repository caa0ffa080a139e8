// Transpositions of bytes that make a few planes the last axis: a picture's colours, or the groups
// of a channel shuffle.
#include "accelerators/cpu/integer/byte_math.h"
#include "accelerators/cpu/kernel.h"
#include "engine/ops/movement.h"

namespace onnxinfer::cpu {
namespace {

/// The input as [blocks, planes, length], if the node swaps the last two of those.
std::optional<AxisSplit> interleavedPlanes(const Graph &graph, const Node &node)
{
    const auto *transpose = node.as<ops::Transpose>();
    if (!transpose || sizeOf(node.type.element) != 1)
        return std::nullopt;
    const Shape &input = graph[node.inputs[0]].type.shape;
    Shape shape = node.type.shape;
    Strides strides = transpose->view(input, denseStrides(input)).strides;
    coalesce(shape, {&strides, 1});
    if (shape.size() < 2 || shape.size() > 3)
        return std::nullopt;
    const AxisSplit split{shape.size() == 3 ? shape[0] : 1, shape.back(), shape.end()[-2]};
    const bool suits = strides.end()[-2] == 1 && strides.back() == split.inner &&
                       split.length <= kMostInterleavedRows &&
                       split.inner >= kShortestInterleavedRow;
    return suits ? std::optional(split) : std::nullopt;
}

class InterleaveKernel final : public Kernel {
public:
    explicit InterleaveKernel(const KernelRequest &request)
        : input_(interleavedPlanes(request.graph, request.node).value_or(AxisSplit{}))
    {
    }

    static bool takes(const Graph &graph, const Node &node)
    {
        return interleavedPlanes(graph, node).has_value();
    }

    void run(const Addresses &at, Team &team) override
    {
        const int64_t size = input_.length * input_.inner;
        forEachRange(team, input_.outer, size, [&](int64_t first, int64_t end, int /*slot*/) {
            interleaveBytes(reinterpret_cast<const uint8_t *>(at.inputs[0]) + first * size,
                            end - first, {input_.length, input_.inner},
                            reinterpret_cast<uint8_t *>(at.output) + first * size);
        });
    }

private:
    AxisSplit input_;
};

} // namespace

extern const KernelDefinition kInterleaveKernel{
    .name = "highway",
    .takes = InterleaveKernel::takes,
    .create = createKernel<InterleaveKernel>,
    .takesPitches = false,
};

} // namespace onnxinfer::cpu
