// The functions that a model defines for itself.
#pragma once

#include <onnx/onnx_pb.h>

#include <map>
#include <optional>

namespace onnxinfer::importer {

using NodeProtos = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

struct Function {
    const onnx::FunctionProto *proto;
    /// For the attributes that a call leaves out.
    std::vector<onnx::AttributeProto> defaults;
};

class Functions {
public:
    /// Throws if the model would be past a limit with its calls written out, or if they never end.
    explicit Functions(const onnx::ModelProto &model);

    /// Null if the node is no call.
    const Function *find(const onnx::NodeProto &node) const;

private:
    /// In floating point, since each level of calls can multiply it.
    struct Size {
        double nodes = 0;
        double bytes = 0;
        int depth = 0;
    };

    Size measure(const NodeProtos &nodes, int level);
    Size measure(const Function &function, int level);

    /// By domain, name and overload.
    std::map<std::array<std::string, 3>, Function> functions_;
    /// Empty while the function is being measured.
    std::map<const Function *, std::optional<Size>> sizes_;
};

/// The error for subgraphs or calls past the limit.
[[noreturn]] void refuseNesting();

} // namespace onnxinfer::importer
