#include "engine/onnx/wire.h"

#include <google/protobuf/wire_format_lite.h>
#include <onnx/onnx_pb.h>

namespace onnxinfer::importer {
namespace {

using Messages = std::vector<std::string_view>;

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
    using Format = google::protobuf::internal::WireFormatLite;
    google::protobuf::io::CodedInputStream stream(reinterpret_cast<const uint8_t *>(message.data()),
                                                  static_cast<int>(message.size()));
    Messages fields;
    while (const uint32_t tag = stream.ReadTag()) {
        int size = 0;
        if (tag != Format::MakeTag(number, Format::WIRETYPE_LENGTH_DELIMITED)) {
            if (!Format::SkipField(&stream, tag))
                break;
        } else if (stream.ReadVarintSizeAsInt(&size) && stream.Skip(size)) {
            fields.push_back(message.substr(stream.CurrentPosition() - size, size));
        } else {
            break;
        }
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
