// Text files, however they were saved.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace onnxinfer {

/// For labels, and the files that come with a model. ImageNet-21k's config.json takes half of it.
constexpr size_t kMaxTextBytes = size_t{4} << 20;

/// UTF-8 with LF after each line, from UTF-8 or from UTF-16 with a byte order mark. Throws for
/// anything else.
std::string decodeText(std::string_view bytes);

/// A line ends with LF, CRLF, CR or the text.
std::vector<std::string_view> splitLines(std::string_view text);

/// Without the ASCII white space, of any kind, at its ends.
std::string_view stripSpace(std::string_view text);

} // namespace onnxinfer
