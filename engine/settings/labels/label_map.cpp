#include "engine/base/error.h"
#include "engine/settings/labels/forms.h"

#include <glib.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/dynamic_message.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>

namespace onnxinfer::label_files {
namespace {

namespace protobuf = google::protobuf;

/// What we read of TensorFlow's StringIntLabelMap.
constexpr const char *kLabelMapSchema = R"(
    name: "label_map"
    message_type {
        name: "Map"
        field { name: "item" number: 1 label: LABEL_REPEATED type_name: "Item" }
    }
    message_type {
        name: "Item"
        field { name: "id" number: 1 label: LABEL_REQUIRED type: TYPE_UINT32 }
        field { name: "name" number: 2 type: TYPE_BYTES }
        field { name: "display_name" number: 3 type: TYPE_BYTES }
    })";

struct FirstError : protobuf::io::ErrorCollector {
#if GOOGLE_PROTOBUF_VERSION >= 4022000
    void RecordError(int line, int /*column*/, absl::string_view message) override
#else
    void AddError(int line, int /*column*/, const std::string &message) override
#endif
    {
        if (text.empty())
            text = (line >= 0 ? fmt::format("line {}: ", line + 1) : "") + std::string(message);
    }

    std::string text;
};

void parseLabelMap(const std::string &text, protobuf::Message &map)
{
    constexpr int deepest = 32;
    FirstError error;
    protobuf::TextFormat::Parser parser;
    parser.RecordErrorsTo(&error);
    parser.AllowUnknownField(true);
    parser.SetRecursionLimit(deepest);
    if (!parser.ParseFromString(text, &map))
        fail("it is not a valid label map: {:.200}", error.text);
}

} // namespace

Names readLabelMap(const std::string &text)
{
    // A pool of our own, since the host may have registered TensorFlow's messages.
    protobuf::FileDescriptorProto schema;
    protobuf::TextFormat::ParseFromString(kLabelMapSchema, &schema);
    protobuf::DescriptorPool pool;
    const protobuf::Descriptor *type = pool.BuildFile(schema)->message_type(0);
    protobuf::DynamicMessageFactory factory;
    const std::unique_ptr<protobuf::Message> map(factory.GetPrototype(type)->New());
    parseLabelMap(text, *map);

    Names names;
    for (int i = 0; i < map->GetReflection()->FieldSize(*map, type->field(0)); ++i) {
        const auto &item = map->GetReflection()->GetRepeatedMessage(*map, type->field(0), i);
        const auto field = [&](const char *name) {
            return item.GetDescriptor()->FindFieldByName(name);
        };
        const protobuf::Reflection &fields = *item.GetReflection();
        const uint32_t id = fields.GetUInt32(item, field("id"));
        const bool hasDisplayName = fields.HasField(item, field("display_name"));
        std::string name = fields.GetString(item, field(hasDisplayName ? "display_name" : "name"));
        require(g_utf8_validate_len(name.data(), name.size(), nullptr),
                "the name of class {} is not UTF-8 text", id);
        nameClass(names, id, std::move(name));
    }
    return names;
}

} // namespace onnxinfer::label_files
