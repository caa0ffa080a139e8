#include "engine/onnx/writer.h"

#include "engine/base/error.h"
#include "engine/onnx/tensor_proto.h"

#include <onnx/onnx_pb.h>

namespace onnxinfer::importer {
namespace {

void writeDeclaration(const TensorInfo &tensor, onnx::ValueInfoProto &proto)
{
    proto.set_name(tensor.name);
    onnx::TypeProto::Tensor &type = *proto.mutable_type()->mutable_tensor_type();
    type.set_elem_type(onnxCodeOf(tensor.type.element));
    onnx::TensorShapeProto &shape = *type.mutable_shape();
    for (const int64_t length : tensor.type.shape)
        shape.add_dim()->set_dim_value(length);
}

void writeAttribute(const Attribute &value, onnx::AttributeProto &proto)
{
    if (const auto *integer = std::get_if<int64_t>(&value)) {
        proto.set_type(onnx::AttributeProto::INT);
        proto.set_i(*integer);
    } else if (const auto *real = std::get_if<float>(&value)) {
        proto.set_type(onnx::AttributeProto::FLOAT);
        proto.set_f(*real);
    } else if (const auto *text = std::get_if<std::string>(&value)) {
        proto.set_type(onnx::AttributeProto::STRING);
        proto.set_s(*text);
    } else {
        const auto &list = std::get<std::vector<int64_t>>(value);
        proto.set_type(onnx::AttributeProto::INTS);
        proto.mutable_ints()->Add(list.begin(), list.end());
    }
}

void writeNode(const SourceNode &node, onnx::NodeProto &proto)
{
    proto.set_name(node.name);
    proto.set_op_type(node.type);
    proto.mutable_input()->Add(node.inputs.begin(), node.inputs.end());
    proto.mutable_output()->Add(node.outputs.begin(), node.outputs.end());
    for (const auto &[name, value] : node.attributes) {
        onnx::AttributeProto &attribute = *proto.add_attribute();
        attribute.set_name(name);
        writeAttribute(value, attribute);
    }
}

} // namespace

std::string serialiseModel(const SourceModel &model)
{
    assert(model.opset >= 12 && model.opset <= 18);
    onnx::ModelProto proto;
    proto.set_ir_version(model.opset <= 14 ? 7 : 8);
    proto.set_producer_name(model.producer);
    proto.add_opset_import()->set_version(model.opset);

    onnx::GraphProto &graph = *proto.mutable_graph();
    graph.set_name("main");
    for (const TensorInfo &input : model.graph.inputs)
        writeDeclaration(input, *graph.add_input());
    for (const TensorInfo &output : model.graph.outputs)
        writeDeclaration(output, *graph.add_output());
    for (const SourceNode &node : model.graph.nodes)
        writeNode(node, *graph.add_node());
    for (const auto &[name, tensor] :
         std::map(model.graph.initializers.begin(), model.graph.initializers.end()))
        writeTensor(tensor, name, *graph.add_initializer());

    require(proto.ByteSizeLong() <= INT32_MAX, "its weights are past the 2 GiB of an ONNX file");
    return proto.SerializeAsString();
}

} // namespace onnxinfer::importer
