// Finds the whole fragments of a clip's file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

namespace onnxinfer::server {

/// Where each begins within the first `length` bytes, and then where the last one ends.
std::vector<int64_t> fragmentBoundsIn(const std::filesystem::path &clip, uint64_t length);

/// Cuts off one that a kill has left unfinished. Returns the size that remains, which is 0 if there
/// is no whole one, or no file. Throws if it cannot be read and written.
uint64_t trimClip(const std::filesystem::path &clip);

} // namespace onnxinfer::server
