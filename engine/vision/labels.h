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

/// Whether an item of keep-labels or region-labels means this label.
bool selects(const std::string &wanted, const std::string &label);
bool anySelects(const std::vector<std::string> &wanted, const std::string &label);

/// The few that are spelt most like `wanted`, in quotes. Empty if none has a name.
std::string nearestLabels(const std::string &wanted, const std::vector<std::string> &labels);

} // namespace onnxinfer::vision
