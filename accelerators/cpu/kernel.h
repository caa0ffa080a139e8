// One step of a model on the CPU.
#pragma once

#include "accelerators/cpu/cells.h"
#include "accelerators/cpu/factors.h"
#include "engine/graph/graph.h"
#include "engine/ops/indexing.h"
#include "engine/runtime/thread_pool.h"

namespace onnxinfer::cpu {

class PackedWeights;
class Scratch;

/// A tensor as rows: its last axis is contiguous, and rows start `pitch` elements apart. A pitch
/// above the row's length means that it is some of the channels of a wider tensor.
struct Operand {
    TensorType type;
    int64_t pitch = 0;

    int64_t columns() const { return type.shape.empty() ? 1 : type.shape.back(); }
    int64_t rows() const { return type.count() / std::max<int64_t>(columns(), 1); }
    Strides strides() const;
    /// Only for a value of floats: whether they are stored as the plan's 16-bit Factors.
    bool isNarrow() const { return type.element == kNarrowBits; }

    static constexpr DataType kNarrowBits = DataType::UInt16;
};

struct KernelRequest {
    const Graph &graph;
    const Node &node;
    std::vector<Operand> inputs;
    Operand output;
    /// The largest team that will run it.
    int threads;
    PackedWeights &packed;
    Scratch &scratch;
    /// Of the kernels for 16 bits, and of narrow operands.
    Factors narrow = Factors::Float32;
};

/// Where the operands are during one run.
struct Addresses {
    std::vector<std::byte *> inputs;
    std::byte *output = nullptr;

    const float *floatInput(size_t index = 0) const
    {
        return reinterpret_cast<const float *>(inputs[index]);
    }
    float *floatOutput() const { return reinterpret_cast<float *>(output); }
};

class Kernel {
public:
    virtual ~Kernel() = default;
    virtual void run(const Addresses &at, Team &team) = 0;
    /// Makes these cells of its one picture. With a `cellSide`, it leaves the others as they are.
    virtual void runCells(const Addresses &at, const Cells & /*cells*/, Team &team)
    {
        run(at, team);
    }
};

/// A convolution or a pool that can make some rows of its one picture, reading only the rows under
/// them.
class RowKernel : public Kernel {
public:
    virtual void runRows(const Addresses &at, Range rows, int slot) const = 0;
};

constexpr std::string_view kNarrowKernel = "16-bit";

struct KernelDefinition {
    std::string_view name;
    bool (*takes)(const Graph &graph, const Node &node);
    std::unique_ptr<Kernel> (*create)(const KernelRequest &request);
    /// False if every operand must be dense.
    bool takesPitches = true;
    /// Whether it creates a RowKernel.
    bool worksByRows = false;
    /// In pixels, of the cells that its runCells() takes. 0 if it has none of its own.
    int cellSide = 0;
    /// Whether its first input, and whether its output, may be narrow.
    bool readsNarrow = false;
    bool writesNarrow = false;
};

template <typename T>
std::unique_ptr<Kernel> createKernel(const KernelRequest &request)
{
    return std::make_unique<T>(request);
}

/// The best kernel for a computed node.
const KernelDefinition &chooseKernel(const Graph &graph, const Node &node);
/// One that multiplies in 16 bits, or null.
const KernelDefinition *chooseNarrowKernel(const Graph &graph, const Node &node);

/// Whether the result is float32 and no input is empty, as most tuned kernels need.
bool isPlainFloat(const Graph &graph, const Node &node);

/// Shares `count` items of about `cost` elements each among the team, as task(first, end, slot).
template <typename Task>
void forEachRange(Team &team, int64_t count, int64_t cost, const Task &task)
{
    // Below this, handing work over takes longer than doing it.
    constexpr int64_t elementsPerTask = 16 * 1024;
    const int64_t step = divideRoundingUp(elementsPerTask, std::max<int64_t>(cost, 1));
    team.forEach(divideRoundingUp(count, step), [&](int64_t index, int slot) {
        task(index * step, std::min(count, (index + 1) * step), slot);
    });
}

} // namespace onnxinfer::cpu
