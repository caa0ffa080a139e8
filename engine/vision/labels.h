// Class names, from a file or a property.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace onnxinfer::vision {

/// Reads one UTF-8 name a line; the first line is class 0. Throws if there is none.
std::vector<std::string> readLabels(const std::filesystem::path &file);

/// A line ends with LF, CRLF, CR or the text.
std::vector<std::string_view> splitLines(std::string_view text);

/// "person, car" -> {"person", "car"}.
std::vector<std::string> splitList(std::string_view list);

} // namespace onnxinfer::vision
