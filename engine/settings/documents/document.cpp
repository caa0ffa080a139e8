#include "engine/settings/documents/document.h"

#include "engine/settings/documents/text.h"
#include "engine/settings/statement.h"

#include <map>
#include <yaml.h>

namespace onnxinfer {
namespace {

constexpr int kDeepestDocument = 32;

[[noreturn]] void refuseNesting()
{
    fail("it is nested more than {} deep, which is the limit", kDeepestDocument);
}

void checkNesting(const Document &document, int depth)
{
    if (!document.is_structured())
        return;
    if (depth == kDeepestDocument)
        refuseNesting();
    for (const Document &child : document)
        checkNesting(child, depth + 1);
}

/// Makes a tree of the first document in a text, from libyaml's events.
class YamlReader {
public:
    explicit YamlReader(const std::string &text)
    {
        if (!yaml_parser_initialize(&parser_))
            throw std::bad_alloc();
        yaml_parser_set_input_string(&parser_, reinterpret_cast<const yaml_char_t *>(text.data()),
                                     text.size());
    }
    ~YamlReader()
    {
        yaml_event_delete(&event_);
        yaml_parser_delete(&parser_);
    }
    YamlReader(const YamlReader &) = delete;
    YamlReader &operator=(const YamlReader &) = delete;

    Document read()
    {
        advance(); // To the start of the stream.
        if (advance() != YAML_DOCUMENT_START_EVENT)
            return {};
        advance();
        return node(0);
    }

private:
    struct Anchored {
        Document tree;
        size_t bytes = 0;
    };

    static std::string textOf(const yaml_char_t *text)
    {
        return text ? reinterpret_cast<const char *>(text) : "";
    }

    yaml_event_type_t advance()
    {
        yaml_event_delete(&event_);
        if (!yaml_parser_parse(&parser_, &event_)) {
            const bool hasLine = parser_.error != YAML_READER_ERROR;
            fail("it is not valid YAML: {} {}: {}", hasLine ? "line" : "byte",
                 1 + (hasLine ? parser_.problem_mark.line : parser_.problem_offset),
                 parser_.problem ? parser_.problem : "out of memory");
        }
        return event_.type;
    }

    /// Aliases are written out, so a small file could take any room.
    void count(size_t bytes)
    {
        bytes_ += bytes;
        require(bytes_ <= kMaxTextBytes,
                "with any aliases written out it takes more than {} bytes, which is the limit",
                kMaxTextBytes);
    }

    /// The one that the current event begins.
    Document node(int depth)
    {
        if (event_.type == YAML_ALIAS_EVENT)
            return alias(depth);
        const bool isScalar = event_.type == YAML_SCALAR_EVENT;
        const bool isList = event_.type == YAML_SEQUENCE_START_EVENT;
        if (!isScalar && depth == kDeepestDocument)
            refuseNesting();
        const std::string anchor = textOf(isScalar ? event_.data.scalar.anchor
                                          : isList ? event_.data.sequence_start.anchor
                                                   : event_.data.mapping_start.anchor);
        const size_t before = bytes_;
        count(sizeof(Document));
        Document tree = isScalar ? scalar() : isList ? list(depth) : mapping(depth);
        if (!anchor.empty())
            anchors_[anchor] = {tree, bytes_ - before};
        return tree;
    }

    Document alias(int depth)
    {
        const std::string name = textOf(event_.data.alias.anchor);
        const auto anchored = anchors_.find(name);
        require(anchored != anchors_.end(), "it is not valid YAML: line {}: *{:.40} is not defined",
                event_.start_mark.line + 1, name);
        count(anchored->second.bytes);
        checkNesting(anchored->second.tree, depth);
        return anchored->second.tree;
    }

    Document scalar()
    {
        std::string text = textOf(event_.data.scalar.value);
        count(text.size());
        if (!event_.data.scalar.plain_implicit)
            return text;
        if (text.empty() || text == "~")
            return {};
        Document value = Document::parse(inLowerCase(text), nullptr, false);
        return value.is_number() || value.is_boolean() || value.is_null() ? value : Document(text);
    }

    Document list(int depth)
    {
        Document items = Document::array();
        while (advance() != YAML_SEQUENCE_END_EVENT)
            items.push_back(node(depth + 1));
        return items;
    }

    Document mapping(int depth)
    {
        Document members = Document::object();
        while (advance() != YAML_MAPPING_END_EVENT) {
            // A key keeps its spelling, whatever it would be as a value.
            const bool isSpelt = event_.type == YAML_SCALAR_EVENT;
            std::string key = isSpelt ? textOf(event_.data.scalar.value) : "";
            if (const Document value = node(depth + 1); !isSpelt)
                key = value.is_string() ? value.get<std::string>() : value.dump();
            advance();
            members[key] = node(depth + 1);
        }
        return members;
    }

    yaml_parser_t parser_ = {};
    yaml_event_t event_ = {};
    std::map<std::string, Anchored> anchors_;
    size_t bytes_ = 0;
};

} // namespace

Document parseJson(const std::string &text)
{
    try {
        Document document = Document::parse(text);
        checkNesting(document, 0);
        return document;
    } catch (const Document::exception &error) {
        // Between the library's code for it and its quote, which may be of any length.
        std::string_view reason = error.what();
        reason.remove_prefix(reason.find(' ') + 1);
        fail("it is not valid JSON: {:.200}", reason.substr(0, reason.find("; last read")));
    }
}

Document parseYaml(const std::string &text)
{
    return YamlReader(text).read();
}

const Document &memberOf(const Document &parent, const char *key)
{
    static const Document absent;
    const auto member = parent.find(key);
    return member != parent.end() ? *member : absent;
}

std::vector<double> numbersOf(const Document &parent, const char *key)
{
    if (!memberOf(parent, key).is_array())
        return {valueOf<double>(parent, key)};
    auto numbers = valueOf<std::vector<double>>(parent, key);
    require(!numbers.empty(), "'{}' is empty", key);
    return numbers;
}

} // namespace onnxinfer
