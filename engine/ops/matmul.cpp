#include "engine/ops/matmul.h"

#include "engine/base/interruption.h"
#include "engine/ops/binary.h"
#include "engine/ops/element_types.h"
#include "engine/ops/indexing.h"
#include "engine/ops/reduce.h"

namespace onnxinfer::ops {

TensorType MatMul::infer(TypeList inputs)
{
    requireOneElementType(inputs);
    const Shape &left = inputs[0].shape;
    const Shape &right = inputs[1].shape;
    assert(left.size() >= 2 && left.size() == right.size());
    if (left.back() != right.end()[-2])
        fail("{} cannot be multiplied by {}: rows of {} meet columns of {}", toString(left),
             toString(right), left.back(), right.end()[-2]);
    Shape shape = broadcastShapes({left.begin(), left.end() - 2}, {right.begin(), right.end() - 2});
    shape.insert(shape.end(), {left.end()[-2], right.back()});
    return {inputs[0].element, shape};
}

void MatMul::evaluate(TensorList inputs, const Tensor &output)
{
    const int64_t depth = inputs[0].shape().back();
    const int64_t columns = output.shape().back();
    // Each output element starts at a row of the left input and a column of the right one.
    Strides rowStarts = repeatingStrides(inputs[0].shape());
    Strides columnStarts = repeatingStrides(inputs[1].shape());
    rowStarts.back() = 0;
    columnStarts.end()[-2] = 0;

    visitArithmetic(output.element(), [&]<typename T>(T) {
        using Sum = std::conditional_t<std::is_floating_point_v<T>, double, uint64_t>;
        const auto left = inputs[0].values<T>();
        const auto right = inputs[1].values<T>();
        T *result = output.values<T>().data();
        forEachOffset(output.shape(), std::array{rowStarts, columnStarts}, [&](const auto &at) {
            throwIfInterrupted();
            Sum sum = 0;
            for (int64_t k = 0; k < depth; ++k)
                sum += Sum(left[at[0] + k]) * Sum(right[at[1] + k * columns]);
            *result++ = static_cast<T>(sum);
        });
    });
}

TensorType Attention::infer(TypeList inputs)
{
    return MatMul::infer(std::array{MatMul::infer(inputs.first(2)), inputs[2]});
}

void Attention::evaluate(TensorList inputs, const Tensor &output)
{
    Tensor scores(MatMul::infer(std::array{inputs[0].type(), inputs[1].type()}));
    Tensor weights(scores.type());
    MatMul::evaluate(inputs.first(2), scores);
    if (inputs.size() > 3) {
        Binary{Binary::Kind::Add}.evaluate(std::array{scores, inputs[3]}, weights);
        std::swap(scores, weights);
    }
    Softmax{scores.rank() - 1}.evaluate({&scores, 1}, weights);
    MatMul::evaluate(std::array{weights, inputs[2]}, output);
}

} // namespace onnxinfer::ops
