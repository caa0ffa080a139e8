#include "engine/onnx/reader.h"

#include "engine/base/error.h"
#include "engine/onnx/foreign_files.h"
#include "engine/onnx/tensor_proto.h"

#include <onnx/onnx_pb.h>

namespace onnxinfer::importer {
namespace {

namespace fs = std::filesystem;

std::string canonicalDomain(const std::string &domain)
{
    return domain == "ai.onnx" ? "" : domain;
}

/// Goes by which field is filled, because the oldest files do not state an attribute's type.
Attribute readAttribute(const onnx::AttributeProto &proto, const fs::path &folder)
{
    using Proto = onnx::AttributeProto;
    if (proto.has_t())
        return readTensor(proto.t(), folder);
    if (proto.ints_size() > 0 || proto.type() == Proto::INTS)
        return std::vector<int64_t>(proto.ints().begin(), proto.ints().end());
    if (proto.floats_size() > 0 || proto.type() == Proto::FLOATS)
        return std::vector<float>(proto.floats().begin(), proto.floats().end());
    if (proto.strings_size() > 0 || proto.type() == Proto::STRINGS)
        return std::vector<std::string>(proto.strings().begin(), proto.strings().end());
    if (proto.type() == Proto::INT || (!proto.has_type() && proto.has_i()))
        return proto.i();
    if (proto.type() == Proto::FLOAT || (!proto.has_type() && proto.has_f()))
        return proto.f();
    if (proto.type() == Proto::STRING || (!proto.has_type() && proto.has_s()))
        return proto.s();
    return {};
}

SourceNode readNode(const onnx::NodeProto &proto, size_t index, const fs::path &folder)
{
    SourceNode node{
        .name = proto.name().empty() ? fmt::format("{}#{}", proto.op_type(), index) : proto.name(),
        .domain = canonicalDomain(proto.domain()),
        .type = proto.op_type(),
        .inputs = {proto.input().begin(), proto.input().end()},
        .outputs = {proto.output().begin(), proto.output().end()},
    };
    withContext(describe(node), [&] {
        for (const onnx::AttributeProto &attribute : proto.attribute())
            node.attributes[attribute.name()] = readAttribute(attribute, folder);
    });
    return node;
}

TensorInfo readInfo(const onnx::ValueInfoProto &proto, std::string_view role)
{
    return withContext(fmt::format("the {} '{}'", role, proto.name()), [&] {
        require(proto.type().has_tensor_type(),
                "it is not declared as a tensor; sequences, maps and optionals are not supported");
        const auto &tensor = proto.type().tensor_type();
        TensorInfo info{proto.name(), {dataTypeFromOnnx(tensor.elem_type()), {}}};
        for (const auto &axis : tensor.shape().dim()) {
            const bool fixed = axis.has_dim_value() && axis.dim_value() >= 0;
            info.type.shape.push_back(fixed ? axis.dim_value() : kFreeAxis);
        }
        return info;
    });
}

SourceGraph readGraph(onnx::GraphProto &proto, const fs::path &folder)
{
    require(proto.sparse_initializer_size() == 0,
            "it has sparse initializers, which are not supported; export it with dense weights");
    SourceGraph graph;
    for (onnx::TensorProto &initializer : *proto.mutable_initializer()) {
        graph.initializers[initializer.name()] = readTensor(initializer, folder);
        // Keeps a large model from being in memory twice.
        onnx::TensorProto().Swap(&initializer);
    }
    for (const onnx::ValueInfoProto &input : proto.input()) {
        if (!graph.initializers.contains(input.name()))
            graph.inputs.push_back(readInfo(input, "input"));
    }
    for (const onnx::ValueInfoProto &output : proto.output())
        graph.outputs.push_back(readInfo(output, "output"));
    for (const onnx::NodeProto &node : proto.node())
        graph.nodes.push_back(readNode(node, graph.nodes.size(), folder));
    require(!graph.outputs.empty(), "its graph has no outputs; export the model again");
    return graph;
}

} // namespace

SourceModel parseModel(std::string contents, const fs::path &folder)
{
    onnx::ModelProto proto;
    if (!proto.ParseFromString(contents) || !proto.has_graph())
        fail("{}", explainForeignFile(contents));
    std::string().swap(contents);

    SourceModel model{.graph = readGraph(*proto.mutable_graph(), folder)};
    // The list comes after the graph in the file, so a cut can remove just that.
    require(proto.opset_import_size() > 0 || proto.ir_version() < 3,
            "it names no opset, so it may be truncated; download or export it again");
    for (const onnx::OperatorSetIdProto &opset : proto.opset_import()) {
        if (canonicalDomain(opset.domain()).empty())
            model.opset = static_cast<int>(std::clamp<int64_t>(opset.version(), 1, 1'000'000));
    }
    for (SourceNode &node : model.graph.nodes)
        node.opset = model.opset;
    return model;
}

} // namespace onnxinfer::importer
