// From the files and folders that a user names to the pictures in them.
#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <vector>

namespace onnxinfer::tools {

/// With its folder's links resolved, but not its own, which would change its name.
std::filesystem::path placeOf(const std::filesystem::path &path);

/// Each place once. A folder gives, in the order of their names, the files at any depth that are
/// not hidden and have a picture's suffix. `warn` hears of a folder that cannot be read.
std::vector<std::filesystem::path>
listPictures(std::span<const std::filesystem::path> named,
             const std::function<void(const std::string &)> &warn);

} // namespace onnxinfer::tools
