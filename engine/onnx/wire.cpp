#include "engine/onnx/wire.h"

#include <google/protobuf/io/coded_stream.h>
#include <onnx/onnx_pb.h>

namespace onnxinfer::importer {
namespace {

using Messages = std::vector<std::string_view>;

/// As protobuf's guide to its encoding numbers them. ONNX has no groups.
enum class WireType : uint8_t { Varint = 0, Fixed64 = 1, Bytes = 2, Fixed32 = 5 };
constexpr int kWireTypeBits = 3;

Messages fieldsOfAll(const Messages &messages, int number)
{
    Messages all;
    for (const std::string_view message : messages)
        std::ranges::copy(fieldsOf(message, number), std::back_inserter(all));
    return all;
}

} // namespace

Messages fieldsOf(std::string_view message, int number)
{
    google::protobuf::io::CodedInputStream stream(reinterpret_cast<const uint8_t *>(message.data()),
                                                  static_cast<int>(message.size()));
    Messages fields;
    while (const uint32_t tag = stream.ReadTag()) {
        const auto type = WireType(tag % (1 << kWireTypeBits));
        int size = type == WireType::Fixed64 ? 8 : type == WireType::Fixed32 ? 4 : 0;
        uint64_t value = 0;
        const bool isRead = type == WireType::Varint  ? stream.ReadVarint64(&value)
                            : type == WireType::Bytes ? stream.ReadVarintSizeAsInt(&size)
                                                      : size > 0;
        if (!isRead || !stream.Skip(size))
            break;
        if (type == WireType::Bytes && tag >> kWireTypeBits == uint32_t(number))
            fields.push_back(message.substr(stream.CurrentPosition() - size, size));
    }
    return fields;
}

bool nestsDeeperThan(std::string_view model, int depth)
{
    Messages graphs = fieldsOf(model, onnx::ModelProto::kGraphFieldNumber);
    for (int level = 0; level <= depth && !graphs.empty(); ++level) {
        const Messages nodes = fieldsOfAll(graphs, onnx::GraphProto::kNodeFieldNumber);
        const Messages attributes = fieldsOfAll(nodes, onnx::NodeProto::kAttributeFieldNumber);
        graphs = fieldsOfAll(attributes, onnx::AttributeProto::kGFieldNumber);
    }
    return !graphs.empty();
}

} // namespace onnxinfer::importer
