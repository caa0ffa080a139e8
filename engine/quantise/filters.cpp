#include "engine/quantise/filters.h"

namespace onnxinfer::quantise {
namespace {

void transposeInto(std::span<const float> matrix, int64_t rows, std::span<float> result)
{
    const int64_t columns = std::ssize(matrix) / rows;
    for (int64_t row = 0; row < rows; ++row) {
        for (int64_t column = 0; column < columns; ++column)
            result[column * rows + row] = matrix[row * columns + column];
    }
}

} // namespace

Filters::Filters(const SourceGraph &graph, const Layer &layer)
    : bias(layer.filters), isTransposed_(layer.filterAxis == 1),
      filtersInGroup_(layer.filters / layer.groups)
{
    const Tensor &weights = graph.initializers.at(graph.nodes[layer.node].inputs[1]);
    shape_ = weights.shape();
    inputs = shape_[1 - layer.filterAxis];
    taps = weights.count() / layer.filters / inputs;
    values = weights.toVector<float>();
    if (isTransposed_)
        transposeInto(weights.values<float>(), inputs, values);
    if (layer.bias && hasInput(graph.nodes[layer.bias->node], layer.bias->input))
        bias = graph.initializers.at(graph.nodes[layer.bias->node].inputs[layer.bias->input])
                   .toVector<float>();
}

void Filters::scaleOutputs(std::span<const float> gains)
{
    for (int64_t filter = 0; filter < count(); ++filter) {
        bias[filter] *= gains[filter];
        for (float &weight : std::span(values).subspan(filter * inputs * taps, inputs * taps))
            weight *= gains[filter];
    }
}

void Filters::undoInputGains(std::span<const float> gains)
{
    auto weight = values.begin();
    for (int64_t filter = 0; filter < count(); ++filter) {
        for (const float gain : gains.subspan(channelOf(filter, 0), inputs)) {
            for (int64_t tap = 0; tap < taps; ++tap)
                *weight++ /= gain;
        }
    }
}

Tensor Filters::laidOut(std::span<const float> numbers) const
{
    Tensor tensor({DataType::Float32, shape_});
    if (isTransposed_)
        transposeInto(numbers, count(), tensor.values<float>());
    else
        std::ranges::copy(numbers, tensor.values<float>().begin());
    return tensor;
}

void Filters::store(SourceGraph &graph, Editor &editor, const Layer &layer) const
{
    SourceNode &node = graph.nodes[layer.node];
    node.inputs[1] = editor.addConstant(node.name + "_weights", laidOut(values));
    if (!layer.bias)
        return;
    std::vector<std::string> &names = graph.nodes[layer.bias->node].inputs;
    names.resize(std::max(names.size(), layer.bias->input + 1));
    names[layer.bias->input] = editor.addConstant(node.name + "_bias", Tensor::of({count()}, bias));
}

} // namespace onnxinfer::quantise
