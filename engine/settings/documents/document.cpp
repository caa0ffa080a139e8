#include "engine/settings/documents/document.h"

#include "engine/settings/documents/text.h"
#include "engine/settings/statement.h"

#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/yaml.h>

namespace onnxinfer {
namespace {

constexpr int kDeepestDocument = 32;
/// Its parser takes some hundred times the text's size in memory.
constexpr size_t kMaxYamlBytes = size_t{1} << 20;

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

Document scalarOf(const YAML::Node &node)
{
    const std::string &text = node.Scalar();
    const bool isBare = node.Tag() == "?";
    if (Document value = Document::parse(isBare ? inLowerCase(text) : "", nullptr, false);
        value.is_number() || value.is_boolean())
        return value;
    return text;
}

/// Aliases are written out, so a small file could take any `room`.
Document treeOf(const YAML::Node &node, int depth, ptrdiff_t &room)
{
    constexpr ptrdiff_t perValue = 16;
    room -= perValue + std::ssize(node.Scalar());
    require(room >= 0, "with its aliases written out it has more than {} bytes, which is the limit",
            kMaxTextBytes);
    if (!node.IsMap() && !node.IsSequence())
        return node.IsScalar() ? scalarOf(node) : Document();
    if (depth == kDeepestDocument)
        refuseNesting();

    Document tree = node.IsMap() ? Document::object() : Document::array();
    for (const auto &child : node) {
        if (node.IsMap()) {
            room -= std::ssize(child.first.Scalar());
            tree[child.first.Scalar()] = treeOf(child.second, depth + 1, room);
        } else {
            tree.push_back(treeOf(child, depth + 1, room));
        }
    }
    return tree;
}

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
    require(text.size() <= kMaxYamlBytes, "it has {} bytes, and the limit for YAML is {}",
            text.size(), kMaxYamlBytes);
    try {
        ptrdiff_t room = kMaxTextBytes;
        return treeOf(YAML::Load(text), 0, room);
    } catch (const YAML::DeepRecursion &) {
        refuseNesting();
    } catch (const YAML::Exception &error) {
        fail("it is not valid YAML: line {}: {}", error.mark.line + 1, error.msg);
    }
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
