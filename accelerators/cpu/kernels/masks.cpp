// The arithmetic of masks and indices: comparisons, selection and integers, as loops that the
// compiler vectorises.
#include "accelerators/cpu/strided_loop.h"
#include "engine/ops/arithmetic.h"

namespace onnxinfer::cpu {
namespace {

/// Calls `visitor` with a value of the type, if it is one of those that models commonly use.
template <typename Visitor>
void visitCommonType(DataType type, const Visitor &visitor)
{
    switch (type) {
    case DataType::Float32: return visitor(float{});
    case DataType::Int32: return visitor(int32_t{});
    case DataType::Int64: return visitor(int64_t{});
    case DataType::UInt8: return visitor(uint8_t{});
    case DataType::Bool: return visitor(bool{});
    default: return;
    }
}

/// Compilers vectorise bytes better than bools.
template <typename T>
using Lane = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;

/// One row of an input, whose elements follow each other or are all the first.
template <typename T>
struct InputRow {
    template <typename Block>
    InputRow(const std::byte *bytes, const Block &block, int64_t row)
        : data(reinterpret_cast<const Lane<T> *>(bytes) + block.offset + row * block.pitch),
          first(*data), repeats(block.step == 0)
    {
    }

    Lane<T> operator[](int64_t column) const { return repeats ? first : data[column]; }

    const Lane<T> *data;
    Lane<T> first;
    bool repeats;
};

/// A function of corresponding elements of N inputs, which broadcast.
template <size_t N>
class ElementLoopKernel : public Kernel {
public:
    using Blocks = std::array<typename StridedLoop<N + 1>::Block, N + 1>;
    using Loop = void (*)(const Addresses &, const Blocks &, Extent);

    ElementLoopKernel(const KernelRequest &request, Loop loop)
        : loop_(loop),
          blocks_(
              StridedLoop<N + 1>(request.node.type.shape, stridesOf(request)).withContiguousRows())
    {
    }

    void run(const Addresses &at, Team &team) override
    {
        blocks_.run(team, [&](const Blocks &blocks, Extent extent) { loop_(at, blocks, extent); });
    }

    template <typename T>
    static Lane<T> *outputRow(const Addresses &at, const Blocks &blocks, int64_t row)
    {
        return reinterpret_cast<Lane<T> *>(at.output) + blocks[N].offset + row * blocks[N].pitch;
    }

private:
    static std::array<Strides, N + 1> stridesOf(const KernelRequest &request)
    {
        std::array<Strides, N + 1> strides;
        for (size_t i = 0; i < N; ++i)
            strides[i] = repeating(request.inputs[i].type.shape, request.inputs[i].strides());
        strides[N] = request.output.strides();
        return strides;
    }

    Loop loop_;
    StridedLoop<N + 1> blocks_;
};

using PairKernel = ElementLoopKernel<2>;
using TripleKernel = ElementLoopKernel<3>;

template <typename T, auto Function>
void pairLoop(const Addresses &at, const PairKernel::Blocks &blocks, Extent extent)
{
    for (int64_t row = 0; row < extent.rows; ++row) {
        const InputRow<T> x(at.inputs[0], blocks[0], row);
        const InputRow<T> y(at.inputs[1], blocks[1], row);
        auto *result = PairKernel::outputRow<decltype(Function(T(), T()))>(at, blocks, row);
        for (int64_t column = 0; column < extent.columns; ++column)
            result[column] = Function(x[column], y[column]);
    }
}

template <typename T>
PairKernel::Loop pairLoopFor(ops::Binary::Kind kind)
{
    using enum ops::Binary::Kind;
    using namespace ops::arithmetic;
    using L = Lane<T>;
    switch (kind) {
    case Equal: return pairLoop<L, std::equal_to<L>{}>;
    case Less: return pairLoop<L, std::less<L>{}>;
    case LessOrEqual: return pairLoop<L, std::less_equal<L>{}>;
    default: break;
    }
    if constexpr (std::is_floating_point_v<T>) {
        return kind == Pow ? pairLoop<T, power<T>> : nullptr;
    } else if constexpr (std::is_same_v<T, bool>) {
        return kind == Min || kind == Max ? pairLoopFor<L>(kind) : nullptr;
    } else {
        switch (kind) {
        case Add: return pairLoop<T, add<T>>;
        case Sub: return pairLoop<T, subtract<T>>;
        case Mul: return pairLoop<T, multiply<T>>;
        case Div: return pairLoop<T, divide<T>>;
        case Min: return pairLoop<T, minimum<T>>;
        case Max: return pairLoop<T, maximum<T>>;
        case Modulo: return pairLoop<T, modulo<T>>;
        default: return nullptr;
        }
    }
}

/// Null if there is none for the node.
PairKernel::Loop pairLoopOf(const Graph &graph, const Node &node)
{
    PairKernel::Loop loop = nullptr;
    if (const auto *op = node.as<ops::Binary>())
        visitCommonType(graph[node.inputs[0]].type.element,
                        [&]<typename T>(T) { loop = pairLoopFor<T>(op->kind); });
    return loop;
}

template <typename T>
void selectLoop(const Addresses &at, const TripleKernel::Blocks &blocks, Extent extent)
{
    for (int64_t row = 0; row < extent.rows; ++row) {
        const InputRow<bool> condition(at.inputs[0], blocks[0], row);
        const InputRow<T> first(at.inputs[1], blocks[1], row);
        const InputRow<T> second(at.inputs[2], blocks[2], row);
        T *result = TripleKernel::outputRow<T>(at, blocks, row);
        for (int64_t column = 0; column < extent.columns; ++column) {
            // Both are read, so that there is no branch.
            const T x = first[column];
            const T y = second[column];
            result[column] = condition[column] != 0 ? x : y;
        }
    }
}

TripleKernel::Loop selectLoopOf(const Node &node)
{
    TripleKernel::Loop loop = nullptr;
    if (node.as<ops::Select>())
        visitCommonType(node.type.element, [&]<typename T>(T) { loop = selectLoop<Lane<T>>; });
    return loop;
}

} // namespace

extern const KernelDefinition kPairLoopKernel{
    .name = "loops",
    .takes = [](const Graph &graph,
                const Node &node) { return pairLoopOf(graph, node) != nullptr; },
    .create = [](const KernelRequest &request) -> std::unique_ptr<Kernel> {
        return std::make_unique<PairKernel>(request, pairLoopOf(request.graph, request.node));
    },
};

extern const KernelDefinition kSelectKernel{
    .name = "loops",
    .takes = [](const Graph & /*graph*/,
                const Node &node) { return selectLoopOf(node) != nullptr; },
    .create = [](const KernelRequest &request) -> std::unique_ptr<Kernel> {
        return std::make_unique<TripleKernel>(request, selectLoopOf(request.node));
    },
};

} // namespace onnxinfer::cpu
