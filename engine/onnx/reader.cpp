#include "engine/onnx/reader.h"

#include "engine/base/memory_quota.h"
#include "engine/onnx/foreign_files.h"
#include "engine/onnx/functions.h"
#include "engine/onnx/narrow_types.h"
#include "engine/onnx/sparse_tensor.h"
#include "engine/onnx/tensor_proto.h"
#include "engine/onnx/wire.h"

#include <google/protobuf/io/zero_copy_stream_impl.h>

#include <functional>

namespace onnxinfer::importer {
namespace {

namespace fs = std::filesystem;

std::string canonicalDomain(const std::string &domain)
{
    return domain == "ai.onnx" ? "" : domain;
}

template <typename Proto>
int opsetOf(const Proto &proto, int fallback)
{
    for (const onnx::OperatorSetIdProto &opset : proto.opset_import()) {
        if (canonicalDomain(opset.domain()).empty())
            fallback = static_cast<int>(std::clamp<int64_t>(opset.version(), 1, 1'000'000));
    }
    return fallback;
}

TensorType readDeclaredType(const onnx::TypeProto &proto)
{
    require(proto.has_tensor_type(),
            "it is not declared as a tensor; sequences, maps and optionals are not supported");
    TensorType type{dataTypeFromOnnx(proto.tensor_type().elem_type()), {}};
    for (const auto &axis : proto.tensor_type().shape().dim()) {
        const bool fixed = axis.has_dim_value() && axis.dim_value() >= 0;
        type.shape.push_back(fixed ? axis.dim_value() : kFreeAxis);
    }
    return type;
}

/// For a declaration that is a mere hint.
std::optional<TensorType> hintedType(const onnx::TypeProto &proto)
{
    try {
        return proto.has_tensor_type() ? std::optional(readDeclaredType(proto)) : std::nullopt;
    } catch (const Error &) {
        return std::nullopt;
    }
}

/// What the names in a function's body mean in one call of it. The main graph is call 0.
struct Call {
    size_t number = 0;
    int opset = 1;
    /// Of the main graph's node that led here, with a slash.
    std::string nodePrefix;
    std::unordered_map<std::string, std::string> arguments;
    Attributes attributes;

    std::string valueName(const std::string &name) const
    {
        if (number == 0 || name.empty())
            return name;
        const auto argument = arguments.find(name);
        return argument != arguments.end() ? argument->second
                                           : fmt::format("{} (in call {})", name, number);
    }

    /// A subgraph's own names hide the function's arguments.
    Call within(const onnx::GraphProto &subgraph) const
    {
        Call inner = *this;
        for (const onnx::ValueInfoProto &input : subgraph.input())
            inner.arguments.erase(input.name());
        for (const onnx::TensorProto &initializer : subgraph.initializer())
            inner.arguments.erase(initializer.name());
        for (const onnx::NodeProto &node : subgraph.node()) {
            for (const std::string &name : node.output())
                inner.arguments.erase(name);
        }
        return inner;
    }
};

class ModelReader {
public:
    ModelReader(onnx::ModelProto &proto, size_t fileSize, fs::path folder, Problems &problems)
        : proto_(proto), functions_(proto), folder_(std::move(folder)), problems_(problems),
          size_(fileSize)
    {
    }

    SourceModel read() &&
    {
        onnx::GraphProto &graph = *proto_.mutable_graph();
        require(graph.output_size() > 0, "its graph has no outputs; export the model again");
        model_.opset = opsetOf(proto_, 1);
        model_.producer = proto_.producer_name();
        for (const onnx::StringStringEntryProto &entry : proto_.metadata_props())
            model_.metadata[entry.key()] = entry.value();
        const Call main{.opset = model_.opset};
        for (onnx::TensorProto &initializer : *graph.mutable_initializer()) {
            addInitializer(model_.graph, initializer.name(), initializer);
            // Keeps a large model from being in memory twice.
            onnx::TensorProto().Swap(&initializer);
        }
        graph.clear_initializer();
        readBody(graph, main, model_.graph);
        readInterface(graph);
        return std::move(model_);
    }

private:
    /// False, with the problem reported, if `action` throws.
    template <typename Action>
    bool attempt(std::string_view subject, const Action &action)
    {
        try {
            action();
            return true;
        } catch (const Error &error) {
            problems_.add(subject.empty() ? error.what()
                                          : fmt::format("{}: {}", subject, error.what()));
            return false;
        }
    }

    TensorInfo readDeclaration(const onnx::ValueInfoProto &proto, std::string_view role)
    {
        TensorInfo info{proto.name()};
        if (!attempt(fmt::format("the {} '{}'", role, info.name),
                     [&] { info.type = readDeclaredType(proto.type()); }))
            model_.unreadable.insert(info.name);
        return info;
    }

    void readInterface(const onnx::GraphProto &graph)
    {
        for (const onnx::ValueInfoProto &input : graph.input()) {
            if (model_.graph.initializers.contains(input.name()))
                continue;
            TensorInfo &info = model_.graph.inputs.emplace_back(readDeclaration(input, "input"));
            SourceModel::Input &details = model_.inputs.emplace_back();
            details.anyRank = !input.type().tensor_type().has_shape();
            if (details.anyRank)
                info.type.shape = {kFreeAxis};
            for (const auto &axis : input.type().tensor_type().shape().dim())
                details.axisNames.push_back(axis.dim_param());
        }
        for (const onnx::ValueInfoProto &output : graph.output())
            model_.graph.outputs.push_back(readDeclaration(output, "output"));
        for (const onnx::ValueInfoProto &value : graph.value_info()) {
            const auto type = hintedType(value.type());
            if (type && value.type().tensor_type().has_shape() && isConcrete(type->shape))
                model_.statedTypes[value.name()] = *type;
        }
    }

    Tensor readValue(const onnx::TensorProto &proto, bool widen = false)
    {
        for (const onnx::StringStringEntryProto &entry : proto.external_data()) {
            if (entry.key() == "location")
                model_.weightFiles.try_emplace(entry.value(), folder_ / entry.value());
        }
        Tensor tensor = widen ? readWidened(proto, folder_) : readTensor(proto, folder_);
        if (proto.data_location() == onnx::TensorProto::EXTERNAL)
            size_ += tensor.byteSize();
        return tensor;
    }

    Tensor readValue(const onnx::SparseTensorProto &proto)
    {
        return densify(readValue(proto.values()), readValue(proto.indices()),
                       {proto.dims().begin(), proto.dims().end()});
    }

    void requireModelWithinLimit() const
    {
        require(size_ <= mebibytes(MemoryQuota::limits().modelMb),
                "its size is at least {} MiB, and the limit is {} MiB; raise max-model-mb",
                inMebibytes(size_), MemoryQuota::limits().modelMb);
    }

    void addInitializer(SourceGraph &graph, const std::string &name,
                        const std::function<Tensor()> &read)
    {
        Tensor &value = graph.initializers[name];
        if (!attempt("", [&] { value = read(); }))
            model_.unreadable.insert(name);
        requireModelWithinLimit();
    }

    void addInitializer(SourceGraph &graph, const std::string &name, const onnx::TensorProto &proto)
    {
        const bool widen = isNarrowType(proto.data_type());
        if (widen)
            widened_[name] = proto.data_type();
        addInitializer(graph, name, [&] { return readValue(proto, widen); });
    }

    /// For a use of a value that its element type may matter to.
    void refuseIfWidened(const std::string &name)
    {
        if (const auto entry = widened_.extract(name)) {
            attempt(fmt::format("the tensor '{}', beyond DequantizeLinear and Cast", name),
                    [&] { dataTypeFromOnnx(entry.mapped()); });
            model_.unreadable.insert(name);
        }
    }

    void readBody(const onnx::GraphProto &proto, const Call &call, SourceGraph &graph)
    {
        for (const onnx::TensorProto &initializer : proto.initializer())
            addInitializer(graph, call.valueName(initializer.name()), initializer);
        for (const onnx::SparseTensorProto &initializer : proto.sparse_initializer())
            addInitializer(graph, call.valueName(initializer.values().name()),
                           [&] { return readValue(initializer); });
        readNodes(proto.node(), call, graph);
    }

    Subgraph readSubgraph(const onnx::GraphProto &proto, const Call &around)
    {
        const Call call = around.within(proto);
        auto graph = std::make_shared<SourceGraph>();
        readBody(proto, call, *graph);
        for (const onnx::ValueInfoProto &input : proto.input()) {
            if (std::string name = call.valueName(input.name());
                !graph->initializers.contains(name))
                graph->inputs.push_back({std::move(name)});
        }
        for (const onnx::ValueInfoProto &output : proto.output()) {
            graph->outputs.push_back(
                {call.valueName(output.name()), hintedType(output.type()).value_or(TensorType{})});
            refuseIfWidened(graph->outputs.back().name);
        }
        return graph;
    }

    /// Goes by which field is filled, because the oldest files do not state an attribute's type.
    Attribute readAttribute(const onnx::AttributeProto &proto)
    {
        using Proto = onnx::AttributeProto;
        if (proto.has_t())
            return readValue(proto.t());
        if (proto.has_sparse_tensor())
            return readValue(proto.sparse_tensor());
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

    void addAttribute(const onnx::AttributeProto &proto, const Call &call, SourceNode &node)
    {
        if (!proto.ref_attr_name().empty()) {
            if (const auto given = call.attributes.find(proto.ref_attr_name());
                given != call.attributes.end())
                node.attributes[proto.name()] = given->second;
        } else if (proto.has_g()) {
            node.attributes[proto.name()] = readSubgraph(proto.g(), call);
        } else {
            // Once dense, it is a Constant's value like any other.
            Attribute &value = node.attributes[proto.has_sparse_tensor() ? "value" : proto.name()];
            if (!attempt(describe(node), [&] { value = readAttribute(proto); }))
                model_.unreadable.insert(node.outputs.begin(), node.outputs.end());
            requireModelWithinLimit();
        }
    }

    void readNodes(const NodeProtos &protos, const Call &call, SourceGraph &graph)
    {
        size_t index = 0;
        for (const onnx::NodeProto &proto : protos) {
            SourceNode node{.name = call.nodePrefix + proto.name(),
                            .domain = canonicalDomain(proto.domain()),
                            .type = proto.op_type(),
                            .opset = call.opset};
            if (proto.name().empty())
                node.name += fmt::format("{}#{}", node.type, index);
            ++index;
            for (const std::string &name : proto.input())
                node.inputs.push_back(call.valueName(name));
            for (const std::string &name : proto.output())
                node.outputs.push_back(call.valueName(name));
            for (const onnx::AttributeProto &attribute : proto.attribute())
                addAttribute(attribute, call, node);

            if (const Function *function = functions_.find(proto)) {
                writeOut(*function, node, call, graph);
                continue;
            }
            for (const std::string &name : node.inputs) {
                if (!takesWidened(node))
                    refuseIfWidened(name);
            }
            graph.nodes.push_back(std::move(node));
        }
    }

    void writeOut(const Function &function, const SourceNode &node, const Call &caller,
                  SourceGraph &graph)
    {
        const onnx::FunctionProto &proto = *function.proto;
        require(std::ssize(node.inputs) <= proto.input_size() &&
                    std::ssize(node.outputs) <= proto.output_size(),
                "{} has more inputs or outputs than its function; export the model again",
                describe(node));
        require(node.subgraphs().empty(),
                "{} passes a graph to a function, which is not supported; export the model with "
                "its functions inlined",
                describe(node));

        // Every node of the body repeats it.
        constexpr size_t longestPrefix = 200;
        Call call{.number = ++calls_,
                  .opset = opsetOf(proto, caller.opset),
                  .nodePrefix = caller.number > 0 ? caller.nodePrefix
                                                  : node.name.substr(0, longestPrefix) + "/"};
        for (int i = 0; i < proto.input_size(); ++i)
            call.arguments[proto.input(i)] = i < std::ssize(node.inputs) ? node.inputs[i] : "";
        call.attributes = node.attributes;
        for (const onnx::AttributeProto &fallback : function.defaults) {
            if (!call.attributes.contains(fallback.name()))
                call.attributes[fallback.name()] = readAttribute(fallback);
        }

        readNodes(proto.node(), call, graph);
        for (int i = 0; i < std::ssize(node.outputs); ++i) {
            graph.nodes.push_back({.name = node.name,
                                   .type = "Identity",
                                   .inputs = {call.valueName(proto.output(i))},
                                   .outputs = {node.outputs[i]}});
        }
    }

    onnx::ModelProto &proto_;
    Functions functions_;
    fs::path folder_;
    Problems &problems_;
    /// Of the file, and of the external weights that have been read.
    size_t size_;
    size_t calls_ = 0;
    /// The weights that were widened, with ONNX's code for their own type.
    std::unordered_map<std::string, int> widened_;
    SourceModel model_;
};

} // namespace

SourceModel parseModel(std::istream &file, const fs::path &folder, Problems &problems)
{
    const auto size = size_t(std::streamoff(file.seekg(0, std::ios::end).tellg()));
    // In pieces, since a whole copy of a large model costs as much time as its parsing.
    constexpr int pieceSize = 256 * 1024;
    google::protobuf::io::IstreamInputStream pieces(&file.seekg(0),
                                                    int(std::min<size_t>(size + 1, pieceSize)));
    google::protobuf::io::CodedInputStream stream(&pieces);
    // A graph, a node and an attribute for each level, and some more for types and tensors.
    stream.SetRecursionLimit(3 * MemoryQuota::limits().subgraphDepth + 32);
    onnx::ModelProto proto;
    if (!proto.ParseFromCodedStream(&stream) || !stream.ConsumedEntireMessage() ||
        !proto.has_graph()) {
        std::string contents(size, '\0');
        file.clear();
        require(bool(file.seekg(0).read(contents.data(), std::ssize(contents))),
                "the file cannot be read to its end; copy it again");
        if (nestsDeeperThan(contents, MemoryQuota::limits().subgraphDepth))
            refuseNesting();
        fail("{}", explainForeignFile(contents));
    }

    // The list comes after the graph in the file, so a cut can remove just that.
    require(proto.opset_import_size() > 0 || proto.ir_version() < 3,
            "it names no opset, so it may be truncated; download or export it again");
    return ModelReader(proto, size, folder, problems).read();
}

} // namespace onnxinfer::importer
