// What a driver has compiled, kept on disk between processes.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace onnxinfer {

/// SHA-256, in hexadecimal.
std::string checksumOf(std::string_view contents);
/// For a driver that keeps its own files.
std::filesystem::path cachePath(const std::filesystem::path &name);

/// `name` is relative to the user's cache folder, and says which versions the contents are for.
/// Nothing if the file is missing or damaged: a driver may crash on what it did not write.
std::optional<std::string> readCached(const std::filesystem::path &name);

/// Replaces the file in one step. A failure is ignored, and contents past 256 MiB remove the file
/// instead, so that what has piled up in it goes.
void writeCached(const std::filesystem::path &name, std::string_view contents);
void removeCached(const std::filesystem::path &name);

} // namespace onnxinfer
