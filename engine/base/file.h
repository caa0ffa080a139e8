// Reading the files that users name.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace onnxinfer {

/// The contents of a regular file of at most `limit` bytes, or a FileError that calls it `role`,
/// such as "model".
std::string readFile(const std::filesystem::path &path, std::string_view role, size_t limit);

} // namespace onnxinfer
