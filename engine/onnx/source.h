// An ONNX file as plain data, so that protobuf stays inside the reader.
#pragma once

#include "engine/base/file.h"
#include "engine/base/tensor.h"

#include <map>
#include <unordered_map>
#include <unordered_set>
#include <variant>

namespace onnxinfer::importer {

/// The newest opset whose changes to our operators we have read.
constexpr int kNewestOpset = 29;

struct SourceGraph;
using Subgraph = std::shared_ptr<SourceGraph>;

/// std::monostate stands for a kind of attribute that no supported operator takes.
using Attribute =
    std::variant<std::monostate, int64_t, float, std::string, Tensor, std::vector<int64_t>,
                 std::vector<float>, std::vector<std::string>, Subgraph>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

struct SourceNode {
    /// Never empty: a node without a name is called after its operator and its place in the file.
    std::string name;
    std::string domain; ///< Empty for ONNX's own.
    std::string type;
    /// Of ONNX's own domain. A function may have another than the model.
    int opset = kNewestOpset;
    /// An empty name skips an optional input or output.
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;
    Attributes attributes;
    /// What its subgraphs read from outside themselves.
    std::vector<std::string> captures;

    /// "Conv", or "com.microsoft.QLinearAdd".
    std::string qualifiedType() const { return domain.empty() ? type : domain + "." + type; }

    std::vector<SourceGraph *> subgraphs() const
    {
        std::vector<SourceGraph *> graphs;
        for (const auto &[key, value] : attributes) {
            if (const auto *graph = std::get_if<Subgraph>(&value))
                graphs.push_back(graph->get());
        }
        return graphs;
    }
};

struct SourceGraph {
    /// Without those that have an initializer. In a subgraph, only the names count.
    std::vector<TensorInfo> inputs;
    /// As declared: the shape is empty where the file gives none.
    std::vector<TensorInfo> outputs;
    std::unordered_map<std::string, Tensor> initializers;
    std::vector<SourceNode> nodes;
    /// For each input and each value that nodes make, the place of the last node that reads it. For
    /// an output, that is the number of nodes.
    std::unordered_map<std::string_view, size_t> lastReaders;

    bool isReadFrom(std::string_view name, size_t position) const
    {
        const auto reader = lastReaders.find(name);
        return reader != lastReaders.end() && reader->second >= position;
    }
};

struct SourceModel {
    struct Input {
        /// The file leaves even the number of axes open.
        bool anyRank = false;
        /// Empty for an axis that has none.
        std::vector<std::string> axisNames;
    };

    /// Of ONNX's own domain.
    int opset = 1;
    std::map<std::string, std::string, std::less<>> metadata;
    std::string producer;
    SourceGraph graph;
    /// For each of the graph's.
    std::vector<Input> inputs;
    /// The files of external weights, by their location, as they were before they were read.
    std::map<std::string, FileStamp> weightFiles;

    // For the diagnosis of a model that is refused.
    std::unordered_map<std::string, TensorType> statedTypes;
    std::unordered_set<std::string> unreadable;
};

/// "node 'conv1' (Conv)", for messages.
inline std::string describe(const SourceNode &node)
{
    return "node '" + node.name + "' (" + node.type + ")";
}

} // namespace onnxinfer::importer
