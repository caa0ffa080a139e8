// The places of the largest or smallest floats along an axis.
#include "accelerators/cpu/kernel.h"
#include "engine/ops/selection.h"

#include <bit>
#include <limits>

namespace onnxinfer::cpu {
namespace {

/// An integer that sorts as `value` does in ops::TopK. With `flip` all ones, in reverse.
int32_t sortKey(float value, int32_t flip)
{
    constexpr int32_t infinity = 0x7f800000;
    const auto bits = std::bit_cast<int32_t>(value);
    const int32_t magnitude = bits & std::numeric_limits<int32_t>::max();
    const int32_t number = bits < 0 ? -magnitude : magnitude;
    return (magnitude > infinity ? infinity + 1 : number) ^ flip;
}

const ops::TopK *topKOfFloats(const Graph &graph, const Node &node)
{
    const auto *op = node.as<ops::TopK>();
    return op && graph[node.inputs[0]].type.element == DataType::Float32 ? op : nullptr;
}

/// One winner from each line. Neighbouring lines go side by side, so that the loop is vectorised.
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
        const bool alongRows = split_.inner == 1;
        const int64_t lines = alongRows ? split_.outer : split_.inner;
        const int64_t strips = divideRoundingUp(lines, kStrip);
        forEachRange(team, (alongRows ? 1 : split_.outer) * strips, split_.length * kStrip,
                     [&](int64_t item, int64_t end, int /*slot*/) {
                         for (; item < end; ++item) {
                             const int64_t first = item / strips * lines;
                             const int64_t line = item % strips * kStrip;
                             const int64_t width = std::min(kStrip, lines - line);
                             const float *block = at.floatInput() + first * split_.length;
                             auto *winners = reinterpret_cast<int64_t *>(at.output) + first + line;
                             if (alongRows)
                                 findWinners<true>(block + line * split_.length, width, winners);
                             else
                                 findWinners<false>(block + line, width, winners);
                         }
                     });
    }

private:
    static constexpr int64_t kStrip = 64;

    template <bool AlongRows>
    void findWinners(const float *input, int64_t width, int64_t *winners) const
    {
        const int32_t flip = op_.largest ? 0 : -1;
        const int32_t handicap = op_.prefersLast ? 1 : 0;
        const int64_t length = split_.length;
        std::array<int32_t, kStrip> best;
        std::array<int32_t, kStrip> places{};
        best.fill(std::numeric_limits<int32_t>::min());
        for (int32_t place = 0; place < length; ++place, input += split_.inner) {
            std::array<float, kStrip> column;
            for (int64_t i = 0; i < width; ++i)
                column[i] = input[AlongRows ? i * length : i];
            for (int64_t i = 0; i < width; ++i) {
                const int32_t key = sortKey(column[i], flip);
                const int32_t wins = key > best[i] ? -1 : 0;
                places[i] ^= (places[i] ^ place) & wins;
                best[i] ^= (best[i] ^ (key - handicap)) & wins;
            }
        }
        std::copy_n(places.begin(), width, winners);
    }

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
        const auto *op = topKOfFloats(graph, node);
        return op && !op->prefersLast;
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
        int32_t bar = std::numeric_limits<int32_t>::max();
        for (int64_t place = 0; place < length; ++place) {
            const int32_t key = sortKey(input[place * step], flip);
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
    .name = "loops",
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
