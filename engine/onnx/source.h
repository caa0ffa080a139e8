// An ONNX file as plain data, so that protobuf stays inside the reader.
#pragma once

#include "engine/base/tensor.h"

#include <map>
#include <variant>

namespace onnxinfer::importer {

/// std::monostate stands for a kind of attribute that no supported operator takes.
using Attribute = std::variant<std::monostate, int64_t, float, std::string, Tensor,
                               std::vector<int64_t>, std::vector<float>>;

struct SourceNode {
    /// Never empty: a node without a name is called after its operator and its place in the file.
    std::string name;
    std::string domain; ///< Empty for ONNX's own.
    std::string type;
    /// An empty name skips an optional input or output.
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;
    std::map<std::string, Attribute, std::less<>> attributes;

    /// "Conv", or "com.microsoft.QLinearAdd".
    std::string qualifiedType() const { return domain.empty() ? type : domain + "." + type; }
};

struct SourceGraph {
    /// Without those that have an initializer.
    std::vector<TensorInfo> inputs;
    /// As declared: the shape is empty where the file gives none.
    std::vector<TensorInfo> outputs;
    std::map<std::string, Tensor> initializers;
    std::vector<SourceNode> nodes;
};

struct SourceModel {
    /// Of ONNX's own domain.
    int opset = 1;
    SourceGraph graph;
};

/// "node 'conv1' (Conv)", for messages.
inline std::string describe(const SourceNode &node)
{
    return "node '" + node.name + "' (" + node.type + ")";
}

} // namespace onnxinfer::importer
