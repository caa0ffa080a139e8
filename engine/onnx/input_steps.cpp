#include "engine/onnx/input_steps.h"

#include "engine/onnx/source.h"

#include <cmath>

namespace onnxinfer::importer {
namespace {

std::optional<Steps> stepsOf(const SourceGraph &graph, const SourceNode &node)
{
    const auto single = [&](size_t input) -> const Tensor * {
        const auto found = graph.initializers.find(node.inputs[input]);
        return found != graph.initializers.end() && found->second.count() == 1 ? &found->second
                                                                               : nullptr;
    };
    if (node.qualifiedType() != "QuantizeLinear" || node.inputs.size() != 3)
        return std::nullopt;
    const Tensor *scale = single(1);
    const Tensor *zero = single(2);
    if (!scale || scale->element() != DataType::Float32 || !zero ||
        (zero->element() != DataType::UInt8 && zero->element() != DataType::Int8))
        return std::nullopt;
    const Steps steps{scale->values<float>()[0],
                      zero->toVector<int32_t>()[0] -
                          (zero->element() == DataType::Int8 ? INT8_MIN : 0)};
    return std::isnormal(steps.size) && steps.size > 0 ? std::optional(steps) : std::nullopt;
}

} // namespace

std::optional<Steps> findInputSteps(const SourceModel &model)
{
    const SourceGraph &graph = model.graph;
    if (graph.inputs.size() != 1 || graph.inputs[0].type.element != DataType::Float32)
        return std::nullopt;
    const std::string &input = graph.inputs[0].name;
    if (graph.isReadFrom(input, graph.nodes.size()))
        return std::nullopt;
    std::optional<Steps> found;
    for (const SourceNode &node : graph.nodes) {
        if (std::ranges::count(node.inputs, input) + std::ranges::count(node.captures, input) == 0)
            continue;
        const std::optional<Steps> steps = stepsOf(graph, node);
        if (!steps || (found && found != steps))
            return std::nullopt;
        found = steps;
    }
    return found;
}

} // namespace onnxinfer::importer
