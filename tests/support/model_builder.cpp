#include "tests/support/model_builder.h"

#include "engine/base/error.h"

#include <onnx/onnx_pb.h>

#include <fstream>

namespace onnxinfer::test {
namespace {

// Not the reader's table, which the tests judge.
onnx::TensorProto::DataType codeOf(DataType type)
{
    switch (type) {
    case DataType::Float32: return onnx::TensorProto::FLOAT;
    case DataType::Float16: return onnx::TensorProto::FLOAT16;
    case DataType::Float64: return onnx::TensorProto::DOUBLE;
    case DataType::Int8: return onnx::TensorProto::INT8;
    case DataType::Int16: return onnx::TensorProto::INT16;
    case DataType::Int32: return onnx::TensorProto::INT32;
    case DataType::Int64: return onnx::TensorProto::INT64;
    case DataType::UInt8: return onnx::TensorProto::UINT8;
    case DataType::UInt16: return onnx::TensorProto::UINT16;
    case DataType::UInt32: return onnx::TensorProto::UINT32;
    case DataType::UInt64: return onnx::TensorProto::UINT64;
    case DataType::Bool: break;
    }
    return onnx::TensorProto::BOOL;
}

void describe(onnx::ValueInfoProto &info, const std::string &name, const TensorType &type)
{
    info.set_name(name);
    auto *tensor = info.mutable_type()->mutable_tensor_type();
    tensor->set_elem_type(codeOf(type.element));
    auto *shape = tensor->mutable_shape();
    for (int axis = 0; axis < type.rank(); ++axis) {
        if (type.shape[axis] == kFreeAxis)
            shape->add_dim()->set_dim_param(fmt::format("{}_{}", name, axis));
        else
            shape->add_dim()->set_dim_value(type.shape[axis]);
    }
}

onnx::TensorProto &withType(onnx::TensorProto &proto, const TensorType &type)
{
    proto.set_data_type(codeOf(type.element));
    proto.mutable_dims()->Add(type.shape.begin(), type.shape.end());
    return proto;
}

onnx::TensorProto &addInitializer(onnx::ModelProto &model, const std::string &name,
                                  const TensorType &type)
{
    auto *initializer = model.mutable_graph()->add_initializer();
    initializer->set_name(name);
    return withType(*initializer, type);
}

struct AttributeWriter {
    onnx::AttributeProto &proto;

    void operator()(int64_t value) const
    {
        proto.set_type(onnx::AttributeProto::INT);
        proto.set_i(value);
    }
    void operator()(float value) const
    {
        proto.set_type(onnx::AttributeProto::FLOAT);
        proto.set_f(value);
    }
    void operator()(const std::string &value) const
    {
        proto.set_type(onnx::AttributeProto::STRING);
        proto.set_s(value);
    }
    void operator()(const Shape &values) const
    {
        proto.set_type(onnx::AttributeProto::INTS);
        proto.mutable_ints()->Add(values.begin(), values.end());
    }
    void operator()(const std::vector<float> &values) const
    {
        proto.set_type(onnx::AttributeProto::FLOATS);
        proto.mutable_floats()->Add(values.begin(), values.end());
    }
    void operator()(const Tensor &value) const
    {
        proto.set_type(onnx::AttributeProto::TENSOR);
        withType(*proto.mutable_t(), value.type()).set_raw_data(value.bytes(), value.byteSize());
    }
};

} // namespace

ModelBuilder::ModelBuilder(int opset) : model_(std::make_unique<onnx::ModelProto>())
{
    model_->set_ir_version(8);
    model_->add_opset_import()->set_version(opset);
    model_->mutable_graph()->set_name("test");
}

ModelBuilder ModelBuilder::from(const std::filesystem::path &file)
{
    ModelBuilder builder;
    std::ifstream stream(file, std::ios::binary);
    require(builder.model_->ParseFromIstream(&stream), "cannot read {}", file.string());
    return builder;
}

ModelBuilder::~ModelBuilder() = default;
ModelBuilder::ModelBuilder(ModelBuilder &&) noexcept = default;
ModelBuilder &ModelBuilder::operator=(ModelBuilder &&) noexcept = default;

ModelBuilder &ModelBuilder::input(const std::string &name, const TensorType &type)
{
    describe(*model_->mutable_graph()->add_input(), name, type);
    return *this;
}

ModelBuilder &ModelBuilder::output(const std::string &name, const TensorType &type)
{
    describe(*model_->mutable_graph()->add_output(), name, type);
    return *this;
}

ModelBuilder &ModelBuilder::output(const std::string &name, DataType element)
{
    auto *info = model_->mutable_graph()->add_output();
    info->set_name(name);
    info->mutable_type()->mutable_tensor_type()->set_elem_type(codeOf(element));
    return *this;
}

ModelBuilder &ModelBuilder::constant(const std::string &name, const Tensor &values)
{
    addInitializer(*model_, name, values.type()).set_raw_data(values.bytes(), values.byteSize());
    return *this;
}

ModelBuilder &ModelBuilder::rawConstant(const std::string &name, const TensorType &type,
                                        const std::string &bytes)
{
    addInitializer(*model_, name, type).set_raw_data(bytes);
    return *this;
}

ModelBuilder &ModelBuilder::externalConstant(const std::string &name, const TensorType &type,
                                             const std::string &location, size_t offset)
{
    onnx::TensorProto &initializer = addInitializer(*model_, name, type);
    initializer.set_data_location(onnx::TensorProto::EXTERNAL);
    for (const auto &[key, value] :
         {std::pair{"location", location}, {"offset", std::to_string(offset)}}) {
        auto *entry = initializer.add_external_data();
        entry->set_key(key);
        entry->set_value(value);
    }
    return *this;
}

ModelBuilder &ModelBuilder::node(const std::string &type, const std::vector<std::string> &inputs,
                                 const std::vector<std::string> &outputs,
                                 const std::vector<Attribute> &attributes)
{
    auto *node = model_->mutable_graph()->add_node();
    const size_t colon = type.find(':');
    if (colon == std::string::npos) {
        node->set_op_type(type);
    } else {
        node->set_op_type(type.substr(colon + 1));
        node->set_domain(type.substr(0, colon));
        auto *opset = model_->add_opset_import();
        opset->set_domain(node->domain());
        opset->set_version(1);
    }
    node->set_name(fmt::format("{}_{}", node->op_type(), outputs.empty() ? "" : outputs[0]));
    for (const std::string &name : inputs)
        node->add_input(name);
    for (const std::string &name : outputs)
        node->add_output(name);
    for (const Attribute &attribute : attributes) {
        auto *proto = node->add_attribute();
        proto->set_name(attribute.name);
        std::visit(AttributeWriter{*proto}, attribute.value);
    }
    return *this;
}

ModelBuilder &ModelBuilder::subgraph(const std::string &attribute, const ModelBuilder &body)
{
    auto *proto = model_->mutable_graph()->mutable_node()->rbegin()->add_attribute();
    proto->set_name(attribute);
    proto->set_type(onnx::AttributeProto::GRAPH);
    *proto->mutable_g() = body.model_->graph();
    return *this;
}

ModelBuilder &ModelBuilder::function(const std::string &type, const ModelBuilder &body)
{
    const onnx::GraphProto &graph = body.model_->graph();
    auto *function = model_->add_functions();
    function->set_domain(type.substr(0, type.find(':')));
    function->set_name(type.substr(type.find(':') + 1));
    for (const onnx::ValueInfoProto &input : graph.input())
        function->add_input(input.name());
    for (const onnx::ValueInfoProto &output : graph.output())
        function->add_output(output.name());
    *function->mutable_node() = graph.node();
    *function->mutable_opset_import() = body.model_->opset_import();
    return *this;
}

ModelBuilder &ModelBuilder::metadata(const std::string &key, const std::string &value)
{
    auto *entry = model_->add_metadata_props();
    entry->set_key(key);
    entry->set_value(value);
    return *this;
}

std::string ModelBuilder::serialise() const
{
    return model_->SerializeAsString();
}

std::filesystem::path ModelBuilder::save(const std::filesystem::path &path) const
{
    std::ofstream stream(path, std::ios::binary);
    stream << serialise() << std::flush;
    require(stream.good(), "cannot write {}", path.string());
    return path;
}

} // namespace onnxinfer::test
