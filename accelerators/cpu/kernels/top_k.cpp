// The places of the largest or smallest floats along an axis.
#include "accelerators/cpu/column_strips.h"
#include "accelerators/cpu/winners.h"
#include "engine/ops/selection.h"

namespace onnxinfer::cpu {
namespace {

/// Null for a node that these kernels cannot take. They count places in 32 bits.
const ops::TopK *topKOfFloats(const Graph &graph, const Node &node)
{
    const auto *op = node.as<ops::TopK>();
    if (!op || op->prefersLast)
        return nullptr;
    const TensorType &input = graph[node.inputs[0]].type;
    return input.element == DataType::Float32 && input.shape[op->axis] < INT32_MAX ? op : nullptr;
}

class ArgMaxKernel final : public Kernel {
public:
    explicit ArgMaxKernel(const KernelRequest &request)
        : op_(*request.node.as<ops::TopK>()),
          split_(splitAt(request.inputs[0].type.shape, op_.axis))
    {
    }

    static bool takes(const Graph &graph, const Node &node)
    {
        const auto *op = topKOfFloats(graph, node);
        return op && op->count == 1;
    }

    void run(const Addresses &at, Team &team) override
    {
        const int64_t length = split_.length;
        const int64_t inner = split_.inner;
        auto *winners = reinterpret_cast<int64_t *>(at.output);
        if (inner == 1) {
            forEachRange(team, split_.outer, length, [&](int64_t first, int64_t end, int /*slot*/) {
                findRowWinners(op_.largest, {at.floatInput() + first * length, length},
                               {end - first, length}, winners + first);
            });
            return;
        }
        constexpr int64_t strip = 2048;
        forEachColumnStrip(
            team, split_, strip, [&](int64_t block, int64_t column, int64_t columns) {
                findColumnWinners(op_.largest,
                                  {at.floatInput() + block * length * inner + column, inner},
                                  {length, columns}, winners + block * inner + column);
            });
    }

private:
    ops::TopK op_;
    AxisSplit split_;
};

/// Collects candidates, and whenever there are twice too many, drops the worse and raises the bar.
class TopKKernel final : public Kernel {
public:
    explicit TopKKernel(const KernelRequest &request)
        : op_(*request.node.as<ops::TopK>()),
          split_(splitAt(request.inputs[0].type.shape, op_.axis)), capacity_(2 * op_.count + 32),
          candidates_({DataType::Int64, {request.threads, capacity_}})
    {
    }

    static bool takes(const Graph &graph, const Node &node)
    {
        return topKOfFloats(graph, node) != nullptr;
    }

    void run(const Addresses &at, Team &team) override
    {
        forEachRange(team, split_.outer * split_.inner, 4 * split_.length,
                     [&](int64_t line, int64_t end, int slot) {
                         for (; line < end; ++line) {
                             const int64_t column = line % split_.inner;
                             const int64_t first = line - column;
                             choose(at.floatInput() + first * split_.length + column,
                                    reinterpret_cast<int64_t *>(at.output) + first * op_.count +
                                        column,
                                    candidates_.values<int64_t>().data() + slot * capacity_);
                         }
                     });
    }

private:
    /// A candidate is its key above its place, and the lowest is the best.
    void choose(const float *input, int64_t *places, int64_t *candidates) const
    {
        const int32_t flip = op_.largest ? -1 : 0;
        const auto [outer, length, step] = split_;
        int64_t *const enough = candidates + op_.count;
        int64_t *const full = candidates + capacity_;
        int64_t *end = candidates;
        int32_t bar = INT32_MAX;
        for (int64_t place = 0; place < length; ++place) {
            const int32_t key = sortKey(input[place * step]) ^ flip;
            if (key >= bar)
                continue;
            *end++ = int64_t{key} << 32 | place;
            if (end == full) {
                std::nth_element(candidates, enough - 1, end);
                bar = static_cast<int32_t>(enough[-1] >> 32);
                end = enough;
            }
        }
        std::nth_element(candidates, enough - 1, end);
        std::sort(candidates, enough);
        for (int64_t i = 0; i < op_.count; ++i)
            places[i * step] = static_cast<uint32_t>(candidates[i]);
    }

    ops::TopK op_;
    AxisSplit split_;
    int64_t capacity_;
    Tensor candidates_; ///< A row for each thread.
};

} // namespace

extern const KernelDefinition kArgMaxKernel{
    .name = "highway",
    .takes = ArgMaxKernel::takes,
    .create = createKernel<ArgMaxKernel>,
    .takesPitches = false,
};

extern const KernelDefinition kTopKKernel{
    .name = "loops",
    .takes = TopKKernel::takes,
    .create = createKernel<TopKKernel>,
    .takesPitches = false,
};

} // namespace onnxinfer::cpu
