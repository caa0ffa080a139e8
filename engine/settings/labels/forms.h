// The forms that a list of classes comes in. Each reader puts a name at its class's number, leaves
// the gaps empty, and throws if the text is damaged or ambiguous.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <optional>
#include <string>
#include <vector>

namespace onnxinfer::label_files {

using Names = std::vector<std::string>;

/// A name a line, perhaps after its number or its synset.
Names readLines(const std::string &text);
/// CSV, with commas, semicolons or tabs. A single row is a list of names.
Names readTable(const std::string &text);
/// TensorFlow's pbtxt.
Names readLabelMap(const std::string &text);
/// A list or a dictionary from JSON or YAML, or a document that has one under a usual key.
Names readTree(const nlohmann::json &tree);

/// Nothing unless `text` is all digits.
std::optional<size_t> classNumberIn(std::string_view text);
/// Throws if the class has a name already, or its number is past the limit.
void nameClass(Names &names, size_t number, std::string name);

} // namespace onnxinfer::label_files
