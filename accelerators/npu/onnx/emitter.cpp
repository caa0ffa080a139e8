#include "accelerators/npu/onnx/emitter.h"

#include "accelerators/npu/onnx/unfit.h"
#include "engine/ops/movement.h"

namespace onnxinfer::npu {

Emitter::Emitter(const Profile &profile, bool withWeights)
    : profile_(profile), withWeights_(withWeights)
{
    written_.model.opset = profile.opset;
    written_.model.producer = "onnxinfer";
}

Name Emitter::input(const TensorType &type)
{
    std::vector<TensorInfo> &inputs = written_.model.graph.inputs;
    inputs.push_back({fmt::format("input_{}", inputs.size()), type});
    return inputs.back().name;
}

Name Emitter::node(std::string_view type, std::vector<Name> inputs, Attributes attributes)
{
    if (!profile_.takes(type))
        throw Unfit(fmt::format("{} has no {}", profile_.name, type));
    return uncheckedNode(type, std::move(inputs), std::move(attributes));
}

Name Emitter::withNumber(std::string_view type, const Name &x, float value)
{
    return node(type, {x, constant(Tensor::of<float>(Shape(profile_.fewestAxes, 1), {value}))});
}

Name Emitter::uncheckedNode(std::string_view type, std::vector<Name> inputs, Attributes attributes,
                            std::string domain)
{
    std::vector<importer::SourceNode> &nodes = written_.model.graph.nodes;
    const std::string name = fmt::format("{}_{}", type, nodes.size());
    nodes.push_back({.name = name,
                     .domain = std::move(domain),
                     .type = std::string(type),
                     .inputs = std::move(inputs),
                     .outputs = {name + "_out"},
                     .attributes = std::move(attributes)});
    written_.origins[name] = origins_;
    return nodes.back().outputs[0];
}

Name Emitter::constant(Tensor value)
{
    auto &initializers = written_.model.graph.initializers;
    return initializers.emplace(fmt::format("constant_{}", initializers.size()), std::move(value))
        .first->first;
}

Name Emitter::filters(const Tensor &channelsLast, const Shape &kernel)
{
    if (!withWeights_)
        return constant(channelsLast);
    const int64_t count = channelsLast.shape().front();
    const int64_t channels = channelsLast.shape().back();
    const int64_t taps = elementCount(kernel);
    const Tensor from = channelsLast.reshaped({count, taps, channels});
    const Tensor to({from.element(), {count, channels, taps}});
    ops::Transpose{{0, 2, 1}}.evaluate({&from, 1}, to);
    Shape shape{count, channels};
    shape.insert(shape.end(), kernel.begin(), kernel.end());
    return constant(to.reshaped(shape));
}

void Emitter::output(const Name &value, const TensorType &type)
{
    importer::SourceGraph &graph = written_.model.graph;
    // An output must be the result of a node, and of one of its own.
    const bool isOwn =
        value.ends_with("_out") && std::ranges::count(graph.outputs, value, &TensorInfo::name) == 0;
    graph.outputs.push_back({isOwn ? value : node("Reshape", {value, list(type.shape)}), type});
}

} // namespace onnxinfer::npu
