// Casts to and from float32.
#include "accelerators/cpu/conversions.h"
#include "accelerators/cpu/kernel.h"
#include "engine/ops/unary.h"

namespace onnxinfer::cpu {
namespace {

class CastKernel final : public Kernel {
public:
    explicit CastKernel(const KernelRequest &request)
        : from_(request.inputs[0].type.element), to_(request.output.type.element),
          count_(request.output.type.count())
    {
    }

    static bool takes(const Graph &graph, const Node &node)
    {
        return node.as<ops::Cast>() && (node.type.element == DataType::Float32 ||
                                        graph[node.inputs[0]].type.element == DataType::Float32);
    }

    void run(const Addresses &at, Team &team) override
    {
        forEachRange(team, count_, 1, [&](int64_t first, int64_t end, int /*slot*/) {
            if (to_ == DataType::Float32)
                convertToFloats(from_, at.inputs[0] + first * sizeOf(from_),
                                at.floatOutput() + first, end - first);
            else
                convertFromFloats(to_, at.floatInput() + first, at.output + first * sizeOf(to_),
                                  end - first);
        });
    }

private:
    DataType from_;
    DataType to_;
    int64_t count_;
};

} // namespace

extern const KernelDefinition kCastKernel{
    .name = "highway",
    .takes = CastKernel::takes,
    .create = createKernel<CastKernel>,
    .takesPitches = false,
};

} // namespace onnxinfer::cpu
