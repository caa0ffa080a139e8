#include "engine/ops/recurrence.h"

#include "engine/ops/element_types.h"

#include <cmath>

namespace onnxinfer::ops {
namespace {

/// The cells of one sequence in one direction.
template <typename T>
class CellRow {
public:
    CellRow(const Recurrence &op, TensorList inputs, int64_t direction)
        : op_(op), activations_(op.directions[direction].activations),
          size_(inputs[Recurrence::Initial].shape().back()),
          weights_(partOf(inputs[Recurrence::Weights], direction)),
          extra_(inputs.size() > Recurrence::Extra ? partOf(inputs[Recurrence::Extra], direction)
                                                   : nullptr),
          states_(op.stateCount() * size_)
    {
    }

    /// The hidden state, or an LSTM's memory.
    std::span<double> state(int64_t index) { return {&states_[index * size_], size_t(size_)}; }

    void step(const T *drive)
    {
        const std::vector<double> previous(state(0).begin(), state(0).end());
        if (op_.isLstm()) {
            stepLstm(drive, previous);
        } else if (op_.cell != Recurrence::Cell::Plain) {
            stepGru(drive, previous);
        } else {
            for (int64_t i = 0; i < size_; ++i)
                states_[i] = activate(0, drive[i] + weighted(previous, i));
        }
    }

private:
    static const T *partOf(const Tensor &tensor, int64_t direction)
    {
        return tensor.values<T>().data() + direction * (tensor.count() / tensor.shape()[0]);
    }

    double weighted(const std::vector<double> &hidden, int64_t column) const
    {
        double sum = 0;
        for (int64_t k = 0; k < size_; ++k)
            sum += hidden[k] * weights_[k * op_.gateCount() * size_ + column];
        return sum;
    }

    double activate(int which, double x) const
    {
        return activations_[which].apply(op_.clip ? std::clamp<double>(x, -*op_.clip, *op_.clip)
                                                  : x);
    }

    void stepGru(const T *drive, const std::vector<double> &previous)
    {
        const auto gate = [&](int64_t column) {
            return activate(0, drive[column] + weighted(previous, column));
        };
        std::vector<double> reset = previous;
        for (int64_t i = 0; i < size_; ++i)
            reset[i] *= gate(size_ + i);
        for (int64_t i = 0; i < size_; ++i) {
            const int64_t column = 2 * size_ + i;
            const double recalled =
                op_.cell == Recurrence::Cell::Gru
                    ? weighted(reset, column)
                    : gate(size_ + i) * (weighted(previous, column) + (extra_ ? extra_[i] : 0));
            const double update = gate(i);
            states_[i] =
                (1 - update) * activate(1, drive[column] + recalled) + update * previous[i];
        }
    }

    void stepLstm(const T *drive, const std::vector<double> &previous)
    {
        for (int64_t i = 0; i < size_; ++i) {
            double &memory = states_[size_ + i];
            const auto sum = [&](int64_t index) {
                const int64_t column = index * size_ + i;
                const double peeped = extra_ && index < 3 ? extra_[column] * memory : 0;
                return drive[column] + weighted(previous, column) + peeped;
            };
            const double input = activate(0, sum(0));
            const double forget =
                op_.cell == Recurrence::Cell::CoupledLstm ? 1 - input : activate(0, sum(2));
            memory = forget * memory + input * activate(1, sum(3));
            states_[i] = activate(0, sum(1)) * activations_[2].apply(memory);
        }
    }

    const Recurrence &op_;
    const std::array<Recurrence::Activation, 3> &activations_;
    int64_t size_;
    const T *weights_;
    const T *extra_;
    std::vector<double> states_;
};

template <typename T>
void runSequence(const Recurrence &op, TensorList inputs, const Tensor &output, int64_t direction,
                 int64_t sequence)
{
    const Shape &drive = inputs[Recurrence::Drive].shape();
    const int64_t size = output.shape().back();
    const int64_t length = inputs[Recurrence::Lengths].values<int64_t>()[sequence];
    if (length == 0)
        return;
    const auto rowOf = [&](const Tensor &tensor, int64_t index) {
        return &tensor.values<T>()[((index * drive[2] + direction) * drive[1] + sequence) * size];
    };

    CellRow<T> cells(op, inputs, direction);
    for (int64_t s = 0; s < op.stateCount(); ++s)
        std::copy_n(rowOf(inputs[Recurrence::Initial], s), size, cells.state(s).begin());
    for (int64_t done = 0; done < length; ++done) {
        const int64_t t = op.directions[direction].backwards ? length - 1 - done : done;
        const int64_t row = (t * drive[1] + sequence) * drive[2] + direction;
        cells.step(&inputs[Recurrence::Drive].values<T>()[row * drive[3]]);
        std::ranges::copy(cells.state(0), rowOf(output, t));
    }
    for (int64_t s = 0; s < op.stateCount(); ++s)
        std::ranges::copy(cells.state(s), rowOf(output, drive[0] + s));
}

} // namespace

double Recurrence::Activation::apply(double x) const
{
    switch (form) {
    case Form::Function: break;
    case Form::Affine: return function.alpha * x + function.beta;
    case Form::ScaledTanh: return function.alpha * std::tanh(function.beta * x);
    case Form::Softsign: return x / (1 + std::abs(x));
    case Form::Thresholded: return x < function.alpha ? 0 : x;
    }
    return function.apply(x);
}

void Recurrence::checkLengths(std::span<const int64_t> lengths, int64_t steps)
{
    for (const int64_t length : lengths)
        require(length >= 0 && length <= steps,
                "a sequence's length is given as {}, but the input has {} steps", length, steps);
}

TensorType Recurrence::infer(TypeList inputs) const
{
    requireFloat(inputs[Drive]);
    requireOneElementType(inputs.first(Lengths));
    requireOneElementType(std::array{inputs[Drive], inputs[inputs.size() > Extra ? Extra : Drive]});
    TensorType type = inputs[Initial];
    assert(type.shape[0] == stateCount() && type.shape[1] == std::ssize(directions));
    type.shape[0] = inputs[Drive].shape[0] + stateCount();
    return type;
}

void Recurrence::evaluate(TensorList inputs, const Tensor &output) const
{
    checkLengths(inputs[Lengths].values<int64_t>(), inputs[Drive].shape()[0]);
    std::fill_n(output.bytes(), output.byteSize(), std::byte{});
    visitFloat(output.element(), [&]<typename T>(T) {
        for (int64_t direction = 0; direction < std::ssize(directions); ++direction) {
            for (int64_t sequence = 0; sequence < output.shape()[2]; ++sequence)
                runSequence<T>(*this, inputs, output, direction, sequence);
        }
    });
}

} // namespace onnxinfer::ops
