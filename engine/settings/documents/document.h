// JSON and YAML as one kind of tree, within limits, since both may have come with a download.
#pragma once

#include "engine/base/error.h"

#include <nlohmann/json.hpp>

namespace onnxinfer {

using Document = nlohmann::json;

/// These throw if the text is damaged, or past a limit.
Document parseJson(const std::string &text);
Document parseYaml(const std::string &text);

/// Null if `parent` lacks it, or is no dictionary.
const Document &memberOf(const Document &parent, const char *key);

/// Throws, naming the key, if it is missing or of another type.
template <typename Value>
Value valueOf(const Document &parent, const char *key)
{
    const Document &member = memberOf(parent, key);
    require(!member.is_null(), "it has no '{}'", key);
    try {
        return member.get<Value>();
    } catch (const Document::exception &) {
        fail("'{}' cannot be {:.60}", key, member.dump());
    }
}

template <typename Value>
Value valueOr(const Document &parent, const char *key, const Value &otherwise)
{
    return memberOf(parent, key).is_null() ? otherwise : valueOf<Value>(parent, key);
}

/// One number, or a list of them. Never empty.
std::vector<double> numbersOf(const Document &parent, const char *key);

} // namespace onnxinfer
