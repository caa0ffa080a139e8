// Recurrent cells on floats. Each task takes some sequences through all steps in one direction.
#include "engine/ops/recurrence.h"

#include "accelerators/cpu/conv/loops.h"
#include "accelerators/cpu/kernel.h"
#include "accelerators/cpu/memory.h"
#include "engine/base/error.h"

namespace onnxinfer::cpu {
namespace {

using ops::Recurrence;

/// The most sequences that share one pass over the weights.
constexpr int64_t kMostSequences = 2 * kPixelGranule;

/// Multiplies hidden states by the weights of a Recurrence.
class GateWeights {
public:
    explicit GateWeights(const KernelRequest &request)
        : size_(request.output.columns()), gates_(request.node.as<Recurrence>()->gateCount()),
          vectors_(convVectorShape())
    {
        for (int64_t row = 0; row < kMostSequences; ++row)
            rowStarts_[row] = row * size_;
        const Tensor *weights = request.graph[request.node.inputs[Recurrence::Weights]].constant();
        if (weights && vectors_.lanes > 0)
            packed_ = request.packed.floats(
                {"recurrence", {*weights}, {gates_, vectors_.lanes, vectors_.panelFilters}},
                [&] { return pack(*weights); });
    }

    /// Adds one gate's products to `sums`. Both that and `hidden` are `rows` dense rows.
    void add(const Addresses &at, int64_t direction, int64_t gate, const float *hidden,
             int64_t rows, float *sums) const
    {
        if (packed_) {
            addPacked(packed_ + (direction * gates_ + gate) * size_ * paddedSize(), hidden, rows,
                      sums);
            return;
        }
        const float *weights =
            at.floatInput(Recurrence::Weights) + (direction * size_ * gates_ + gate) * size_;
        for (int64_t row = 0; row < rows; ++row)
            addUnpacked(weights, hidden + row * size_, sums + row * size_);
    }

private:
    int64_t paddedSize() const { return roundUp(size_, vectors_.lanes); }

    /// The panels of each gate of each direction.
    Tensor pack(const Tensor &weights) const
    {
        const int64_t directions = weights.shape()[0];
        Tensor packed({DataType::Float32, {directions, gates_, size_, paddedSize()}});
        float *to = packed.values<float>().data();
        for (int64_t matrix = 0; matrix < directions * gates_; ++matrix) {
            const float *from = weights.values<float>().data() +
                                (matrix / gates_ * size_ * gates_ + matrix % gates_) * size_;
            for (int64_t first = 0; first < size_; first += vectors_.panelFilters) {
                const int64_t filters = std::min(vectors_.panelFilters, size_ - first);
                for (int64_t k = 0; k < size_; ++k, to += roundUp(filters, vectors_.lanes))
                    std::copy_n(from + k * gates_ * size_ + first, filters, to);
            }
        }
        return packed;
    }

    void addPacked(const float *panels, const float *hidden, int64_t rows, float *sums) const
    {
        const Run run{0, size_};
        for (int64_t first = 0; first < size_; first += vectors_.panelFilters) {
            const Panel panel{.runs = {&run, 1},
                              .weights = panels + first * size_,
                              .bias = nullptr,
                              .filters = std::min(vectors_.panelFilters, size_ - first)};
            multiplyPanel(panel, hidden, std::span(rowStarts_).first(rows), {sums + first, size_});
        }
    }

    /// A few rows of weights at a time, which reads them in the order that they lie in.
    void addUnpacked(const float *weights, const float *hidden, float *sums) const
    {
        constexpr int64_t few = 8;
        std::array<const float *, few + 1> terms{sums};
        std::array<float, few + 1> factors{1};
        for (int64_t first = 0; first < size_; first += few) {
            const int64_t count = std::min(few, size_ - first);
            for (int64_t k = 0; k < count; ++k) {
                terms[k + 1] = weights + (first + k) * gates_ * size_;
                factors[k + 1] = hidden[first + k];
            }
            blendPixels(std::span(terms).first(count + 1), factors.data(), size_, sums);
        }
    }

    int64_t size_;
    int64_t gates_;
    VectorShape vectors_;
    std::array<int64_t, kMostSequences> rowStarts_{};
    const float *packed_ = nullptr;
};

/// The states and gates of some sequences. Each is a block of `rows` dense rows of `size`.
class CellBlock {
public:
    /// Two states, four gates and one to spare.
    static constexpr int64_t kBlocks = 7;

    CellBlock(const Recurrence &op, const GateWeights &weights, const Addresses &at,
              int64_t direction, Extent extent, float *memory)
        : op_(op), weights_(weights), at_(at), direction_(direction), rows_(extent.rows),
          size_(extent.columns), count_(rows_ * size_), memory_(memory)
    {
    }

    float *state(int64_t index) const { return memory_ + index * count_; }
    float *gate(int64_t index) const { return state(2 + index); }

    /// From the drive in the gates to the next states.
    void step() const
    {
        if (op_.isLstm()) {
            stepLstm();
        } else if (op_.cell != Recurrence::Cell::Plain) {
            stepGru();
        } else {
            addWeighted(0, state(0), gate(0));
            activateGates(0, 0, 1);
            std::copy_n(gate(0), count_, state(0));
        }
    }

private:
    using Arithmetic = ops::Binary::Kind;

    float *spare() const { return gate(4); }
    const float *extra(int64_t rows) const
    {
        return at_.inputs.size() > Recurrence::Extra
                   ? at_.floatInput(Recurrence::Extra) + direction_ * rows * size_
                   : nullptr;
    }

    void addWeighted(int64_t index, const float *hidden, float *sums) const
    {
        weights_.add(at_, direction_, index, hidden, rows_, sums);
    }

    void set(float *result, const float *left, Arithmetic kind, const float *right) const
    {
        combine(kind, {left, count_}, {right, count_}, {result, count_}, {1, count_});
    }

    void activate(int which, const float *from, float *to, int64_t count) const
    {
        const Recurrence::Activation &activation = op_.directions[direction_].activations[which];
        if (activation.form == Recurrence::Activation::Form::Function)
            apply(activation.function, {from, count}, {to, count}, {1, count});
        else
            std::transform(from, from + count, to, [&](float x) { return activation.apply(x); });
    }

    void activateGates(int which, int64_t first, int64_t gates) const
    {
        const int64_t count = gates * count_;
        if (const auto clip = op_.clip)
            apply({ops::Unary::Kind::Clamp, -*clip, *clip}, {gate(first), count},
                  {gate(first), count}, {1, count});
        activate(which, gate(first), gate(first), count);
    }

    /// result = result + share (other - result), which spoils `other`.
    void blend(float *result, const float *share, float *other) const
    {
        set(other, other, Arithmetic::Sub, result);
        set(other, other, Arithmetic::Mul, share);
        set(result, result, Arithmetic::Add, other);
    }

    void stepGru() const
    {
        addWeighted(0, state(0), gate(0));
        addWeighted(1, state(0), gate(1));
        activateGates(0, 0, 2);
        if (op_.cell == Recurrence::Cell::Gru) {
            set(spare(), state(0), Arithmetic::Mul, gate(1));
            addWeighted(2, spare(), gate(2));
        } else {
            std::fill_n(spare(), count_, 0.0f);
            addWeighted(2, state(0), spare());
            if (const float *bias = extra(1))
                combine(Arithmetic::Add, {spare(), size_}, {bias, 0}, {spare(), size_},
                        {rows_, size_});
            set(spare(), spare(), Arithmetic::Mul, gate(1));
            set(gate(2), gate(2), Arithmetic::Add, spare());
        }
        activateGates(1, 2, 1);
        blend(gate(2), gate(0), state(0));
        std::copy_n(gate(2), count_, state(0));
    }

    void openLstmGate(int64_t index) const
    {
        addWeighted(index, state(0), gate(index));
        if (const float *peepholes = extra(3)) {
            combine(Arithmetic::Mul, {state(1), size_}, {peepholes + index * size_, 0},
                    {spare(), size_}, {rows_, size_});
            set(gate(index), gate(index), Arithmetic::Add, spare());
        }
        activateGates(0, index, 1);
    }

    void stepLstm() const
    {
        openLstmGate(0);
        addWeighted(3, state(0), gate(3));
        activateGates(1, 3, 1);
        if (op_.cell == Recurrence::Cell::CoupledLstm) {
            blend(state(1), gate(0), gate(3));
        } else {
            openLstmGate(2);
            set(state(1), state(1), Arithmetic::Mul, gate(2));
            set(gate(3), gate(3), Arithmetic::Mul, gate(0));
            set(state(1), state(1), Arithmetic::Add, gate(3));
        }
        openLstmGate(1);
        activate(2, state(1), state(0), count_);
        set(state(0), state(0), Arithmetic::Mul, gate(1));
    }

    const Recurrence &op_;
    const GateWeights &weights_;
    const Addresses &at_;
    int64_t direction_;
    int64_t rows_;
    int64_t size_;
    int64_t count_;
    float *memory_;
};

class RecurrenceKernel final : public Kernel {
public:
    explicit RecurrenceKernel(const KernelRequest &request)
        : op_(*request.node.as<Recurrence>()), name_(describe(request.node)), weights_(request),
          scratch_(request.scratch), steps_(request.inputs[Recurrence::Drive].type.shape[0]),
          directions_(std::ssize(op_.directions)), batch_(request.output.type.shape[2]),
          size_(request.output.columns()),
          taskRows_(
              std::min(divideRoundingUp(batch_, divideRoundingUp(request.threads, directions_)),
                       kMostSequences))
    {
        scratch_.reserve(CellBlock::kBlocks * taskRows_ * size_);
    }

    static bool takes(const Graph &graph, const Node &node)
    {
        return node.as<Recurrence>() && isPlainFloat(graph, node);
    }

    void run(const Addresses &at, Team &team) override
    {
        const std::span lengths(reinterpret_cast<const int64_t *>(at.inputs[Recurrence::Lengths]),
                                batch_);
        withContext(name_, [&] { Recurrence::checkLengths(lengths, steps_); });
        if (std::ranges::min(lengths) < steps_)
            std::fill_n(at.floatOutput(), offset(steps_ + op_.stateCount(), 0, 0), 0.0f);
        team.forEach(directions_ * divideRoundingUp(batch_, taskRows_),
                     [&](int64_t task, int slot) {
                         const int64_t first = task / directions_ * taskRows_;
                         runSequences(at, task % directions_, first,
                                      lengths.subspan(first, std::min(taskRows_, batch_ - first)),
                                      scratch_.floats(slot));
                     });
    }

private:
    /// In the result, or in the initial states.
    int64_t offset(int64_t index, int64_t direction, int64_t sequence) const
    {
        return ((index * directions_ + direction) * batch_ + sequence) * size_;
    }

    void runSequences(const Addresses &at, int64_t direction, int64_t first,
                      std::span<const int64_t> lengths, float *memory) const
    {
        const int64_t rows = std::ssize(lengths);
        const CellBlock cells(op_, weights_, at, direction, {rows, size_}, memory);
        for (int64_t s = 0; s < op_.stateCount(); ++s)
            std::copy_n(at.floatInput(Recurrence::Initial) + offset(s, direction, first),
                        rows * size_, cells.state(s));
        const auto save = [&](int64_t state, int64_t row, int64_t index) {
            std::copy_n(cells.state(state) + row * size_, size_,
                        at.floatOutput() + offset(index, direction, first + row));
        };

        const int64_t longest = std::ranges::max(lengths);
        for (int64_t done = 0; done < longest; ++done) {
            // A sequence that has ended goes along with the others, and nothing of it is saved.
            const auto stepOf = [&](int64_t row) {
                return op_.directions[direction].backwards
                           ? std::max<int64_t>(lengths[row] - 1 - done, 0)
                           : done;
            };
            for (int64_t row = 0; row < rows; ++row)
                loadDrive(at, (stepOf(row) * batch_ + first + row) * directions_ + direction, cells,
                          row);
            cells.step();
            for (int64_t row = 0; row < rows; ++row) {
                if (done < lengths[row])
                    save(0, row, stepOf(row));
                for (int64_t s = 0; done + 1 == lengths[row] && s < op_.stateCount(); ++s)
                    save(s, row, steps_ + s);
            }
        }
    }

    void loadDrive(const Addresses &at, int64_t from, const CellBlock &cells, int64_t row) const
    {
        const float *drive = at.floatInput(Recurrence::Drive) + from * op_.gateCount() * size_;
        for (int64_t gate = 0; gate < op_.gateCount(); ++gate)
            std::copy_n(drive + gate * size_, size_, cells.gate(gate) + row * size_);
    }

    const Recurrence &op_;
    std::string name_;
    GateWeights weights_;
    Scratch &scratch_;
    int64_t steps_;
    int64_t directions_;
    int64_t batch_;
    int64_t size_;
    int64_t taskRows_;
};

} // namespace

extern const KernelDefinition kRecurrenceKernel{
    .name = "highway",
    .takes = RecurrenceKernel::takes,
    .create = createKernel<RecurrenceKernel>,
    .takesPitches = false,
};

} // namespace onnxinfer::cpu
