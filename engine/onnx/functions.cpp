#include "engine/onnx/functions.h"

#include "engine/base/error.h"
#include "engine/base/memory_quota.h"
#include "engine/onnx/wire.h"

namespace onnxinfer::importer {
namespace {

// Fields that Debian 12's libonnx does not know yet.
constexpr int kFunctionDefaultsField = 11;
constexpr int kFunctionOverloadField = 13;
constexpr int kNodeOverloadField = 8;

std::string lastText(const std::string &message, int field)
{
    const std::vector<std::string_view> values = fieldsOf(message, field);
    return std::string(values.empty() ? "" : values.back());
}

} // namespace

void refuseNesting()
{
    fail("its subgraphs or functions are nested past the depth limit of {}; flatten the model, or "
         "raise max-subgraph-depth",
         MemoryQuota::limits().subgraphDepth);
}

Functions::Functions(const onnx::ModelProto &model)
{
    for (const onnx::FunctionProto &proto : model.functions()) {
        const std::string bytes = proto.SerializeAsString();
        Function function{&proto};
        for (const std::string_view field : fieldsOf(bytes, kFunctionDefaultsField)) {
            require(
                function.defaults.emplace_back().ParseFromArray(field.data(), int(field.size())),
                "the function '{}' is damaged; export the model again", proto.name());
        }
        const std::array key{proto.domain(), proto.name(), lastText(bytes, kFunctionOverloadField)};
        require(functions_.emplace(key, std::move(function)).second,
                "the function '{}' is defined twice; export the model again", proto.name());
    }

    const Limits &limits = MemoryQuota::limits();
    const Size size = measure(model.graph().node(), 0);
    if (size.depth > limits.subgraphDepth)
        refuseNesting();
    require(size.nodes <= limits.nodes,
            "it has {:.0f} nodes{}, and the limit is {}; simplify the model, or raise max-nodes",
            size.nodes, functions_.empty() ? "" : " with its functions written out", limits.nodes);
    require(size.bytes <= double(mebibytes(limits.modelMb)),
            "its functions, written out, are past the limit of {} MiB; raise max-model-mb",
            limits.modelMb);
}

const Function *Functions::find(const onnx::NodeProto &node) const
{
    const auto first = functions_.lower_bound({node.domain(), node.op_type(), ""});
    if (first == functions_.end() || first->first[1] != node.op_type())
        return nullptr;
    const auto found = functions_.find(
        {node.domain(), node.op_type(), lastText(node.SerializeAsString(), kNodeOverloadField)});
    return found != functions_.end() ? &found->second : nullptr;
}

Functions::Size Functions::measure(const NodeProtos &nodes, int level)
{
    if (level > MemoryQuota::limits().subgraphDepth)
        refuseNesting();
    Size total{.nodes = double(nodes.size())};
    const auto addNested = [&](const Size &size) {
        total = {total.nodes + size.nodes, total.bytes + size.bytes,
                 std::max(total.depth, size.depth + 1)};
    };
    for (const onnx::NodeProto &node : nodes) {
        if (const Function *function = find(node))
            addNested(measure(*function, level + 1));
        for (const onnx::AttributeProto &attribute : node.attribute()) {
            if (attribute.has_g())
                addNested(measure(attribute.g().node(), level + 1));
        }
    }
    return total;
}

Functions::Size Functions::measure(const Function &function, int level)
{
    const auto [entry, isNew] = sizes_.try_emplace(&function);
    std::optional<Size> &known = entry->second;
    if (isNew) {
        Size size = measure(function.proto->node(), level);
        size.bytes += double(function.proto->ByteSizeLong());
        known = size;
    }
    if (!known)
        fail("the function '{}' is recursive: its calls form a cycle, which ONNX forbids; export "
             "the model again",
             function.proto->name());
    return *known;
}

} // namespace onnxinfer::importer
