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
    } else if (const auto *integers = std::get_if<std::vector<int64_t>>(&value)) {
        proto.set_type(onnx::AttributeProto::INTS);
        proto.mutable_ints()->Add(integers->begin(), integers->end());
    } else if (const auto *reals = std::get_if<std::vector<float>>(&value)) {
        proto.set_type(onnx::AttributeProto::FLOATS);
        proto.mutable_floats()->Add(reals->begin(), reals->end());
    } else if (const auto *texts = std::get_if<std::vector<std::string>>(&value)) {
        proto.set_type(onnx::AttributeProto::STRINGS);
        proto.mutable_strings()->Add(texts->begin(), texts->end());
    } else if (const auto *tensor = std::get_if<Tensor>(&value)) {
        proto.set_type(onnx::AttributeProto::TENSOR);
        writeTensor(*tensor, "", *proto.mutable_t());
    } else {
        require(std::holds_alternative<Subgraph>(value),
                "the attribute '{}' is of a kind that cannot be written", proto.name());
        proto.set_type(onnx::AttributeProto::GRAPH);
    }
}

/// Leaves its subgraphs empty.
void writeNode(const SourceNode &node, onnx::NodeProto &proto)
{
    proto.set_name(node.name);
    if (!node.domain.empty())
        proto.set_domain(node.domain);
    proto.set_op_type(node.type);
    proto.mutable_input()->Add(node.inputs.begin(), node.inputs.end());
    proto.mutable_output()->Add(node.outputs.begin(), node.outputs.end());
    for (const auto &[name, value] : node.attributes) {
        onnx::AttributeProto &attribute = *proto.add_attribute();
        attribute.set_name(name);
        writeAttribute(value, attribute);
    }
}

/// Null for one that comes from a function.
const onnx::GraphProto *findOriginal(const SourceGraph &subgraph, const onnx::GraphProto *around)
{
    if (!around)
        return nullptr;
    for (const onnx::NodeProto &node : around->node()) {
        for (const onnx::AttributeProto &attribute : node.attribute()) {
            if (attribute.has_g() &&
                std::ranges::equal(attribute.g().output(), subgraph.outputs, {},
                                   &onnx::ValueInfoProto::name, &TensorInfo::name))
                return &attribute.g();
        }
    }
    return nullptr;
}

using Declarations = google::protobuf::RepeatedPtrField<onnx::ValueInfoProto>;

void copyDeclarations(std::span<const TensorInfo> tensors, const Declarations &from,
                      Declarations &to)
{
    for (const TensorInfo &tensor : tensors) {
        onnx::ValueInfoProto &declaration = *to.Add();
        const auto known = std::ranges::find(from, tensor.name, &onnx::ValueInfoProto::name);
        if (known != from.end())
            declaration = *known;
        declaration.set_name(tensor.name);
    }
}

void declareHalvesAsFloats(Declarations &declarations)
{
    for (onnx::ValueInfoProto &value : declarations) {
        if (value.type().tensor_type().elem_type() == onnx::TensorProto::FLOAT16)
            value.mutable_type()->mutable_tensor_type()->set_elem_type(onnx::TensorProto::FLOAT);
    }
}

void writeInterface(const SourceGraph &graph, const onnx::GraphProto *original,
                    onnx::GraphProto &proto)
{
    const onnx::GraphProto &known = original ? *original : onnx::GraphProto::default_instance();
    proto.set_name(known.name().empty() ? "graph" : known.name());
    if (known.has_doc_string())
        proto.set_doc_string(known.doc_string());
    copyDeclarations(graph.inputs, known.input(), *proto.mutable_input());
    copyDeclarations(graph.outputs, known.output(), *proto.mutable_output());
}

void writeBody(const SourceGraph &graph, const onnx::GraphProto *original, onnx::GraphProto &proto)
{
    // ONNX Runtime refuses two of one name, which writing out a function leaves.
    std::unordered_set<std::string> names;
    for (const SourceNode &node : graph.nodes) {
        onnx::NodeProto &written = *proto.add_node();
        writeNode(node, written);
        while (!written.name().empty() && !names.insert(written.name()).second)
            written.set_name(fmt::format("{}_{}", written.name(), proto.node_size()));
        for (onnx::AttributeProto &attribute : *written.mutable_attribute()) {
            if (attribute.type() != onnx::AttributeProto::GRAPH)
                continue;
            const SourceGraph &subgraph = *std::get<Subgraph>(node.attributes.at(attribute.name()));
            const onnx::GraphProto *before = findOriginal(subgraph, original);
            onnx::GraphProto &inner = *attribute.mutable_g();
            writeInterface(subgraph, before, inner);
            declareHalvesAsFloats(*inner.mutable_input());
            declareHalvesAsFloats(*inner.mutable_output());
            writeBody(subgraph, before, inner);
        }
    }
    for (const auto &[name, tensor] :
         std::map(graph.initializers.begin(), graph.initializers.end()))
        writeTensor(tensor, name, *proto.add_initializer());
}

void addDomains(const SourceGraph &graph, std::unordered_set<std::string> &domains)
{
    for (const SourceNode &node : graph.nodes) {
        domains.insert(node.domain);
        for (const SourceGraph *subgraph : node.subgraphs())
            addDomains(*subgraph, domains);
    }
}

/// Only those in use, since a runtime may refuse a domain that it does not know.
void writeOpsets(const SourceModel &model, onnx::ModelProto &proto)
{
    std::unordered_set<std::string> domains;
    addDomains(model.graph, domains);
    const auto before = std::move(*proto.mutable_opset_import());
    proto.clear_opset_import();
    proto.add_opset_import()->set_version(model.opset);
    for (const onnx::OperatorSetIdProto &opset : before) {
        if (!opset.domain().empty() && domains.erase(opset.domain()) > 0)
            *proto.add_opset_import() = opset;
    }
}

std::string bytesOf(const onnx::ModelProto &proto)
{
    require(proto.ByteSizeLong() <= INT32_MAX, "its weights are past the 2 GiB of an ONNX file");
    return proto.SerializeAsString();
}

} // namespace

std::string serialiseModel(const SourceModel &model)
{
    assert(model.opset >= 10 && model.opset <= 18);
    onnx::ModelProto proto;
    proto.set_ir_version(model.opset <= 14 ? 7 : 8);
    proto.set_producer_name(model.producer);
    for (const auto &[domain, version] : {std::pair{"", model.opset}, {"com.microsoft", 1}}) {
        if (*domain && std::ranges::count(model.graph.nodes, domain, &SourceNode::domain) == 0)
            continue;
        onnx::OperatorSetIdProto &opset = *proto.add_opset_import();
        opset.set_domain(domain);
        opset.set_version(version);
    }

    onnx::GraphProto &graph = *proto.mutable_graph();
    graph.set_name("main");
    for (const TensorInfo &input : model.graph.inputs)
        writeDeclaration(input, *graph.add_input());
    for (const TensorInfo &output : model.graph.outputs)
        writeDeclaration(output, *graph.add_output());
    for (const auto &[name, type] : std::map(model.statedTypes.begin(), model.statedTypes.end()))
        writeDeclaration({name, type}, *graph.add_value_info());
    writeBody(model.graph, nullptr, graph);
    return bytesOf(proto);
}

std::string serialiseEdited(const SourceModel &model, const std::filesystem::path &original)
{
    onnx::ModelProto proto;
    std::ifstream file = openFile(original, "model", INT32_MAX);
    require(proto.ParseFromIstream(&file), "'{}' has changed since it was read", original.string());
    const std::unique_ptr<onnx::GraphProto> before(proto.release_graph());

    // The first that has opset 13. Before version 4, weights had to be inputs too.
    proto.set_ir_version(std::max<int64_t>(proto.ir_version(), 7));
    proto.clear_functions();
    writeOpsets(model, proto);
    proto.clear_metadata_props();
    for (const auto &[key, value] : model.metadata) {
        onnx::StringStringEntryProto &entry = *proto.add_metadata_props();
        entry.set_key(key);
        entry.set_value(value);
    }
    writeInterface(model.graph, before.get(), *proto.mutable_graph());
    writeBody(model.graph, before.get(), *proto.mutable_graph());
    return bytesOf(proto);
}

} // namespace onnxinfer::importer
