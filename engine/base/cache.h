// What a driver has compiled, kept on disk between processes.
//
// Each folder of the cache has a size, past which what was used longest ago goes. Entries appear in
// one step and are never changed in place, so processes share the cache without locks.
#pragma once

#include "engine/base/memory_quota.h"

#include <filesystem>
#include <optional>
#include <string>

namespace onnxinfer {

constexpr size_t kLargestCachedFile = mebibytes(256);

/// SHA-256, in hexadecimal.
std::string checksumOf(std::string_view contents);
/// For a driver that keeps its own files.
std::filesystem::path cachePath(const std::filesystem::path &name);

/// `name` begins with one of the folders that cache.cpp lists, and says which versions the contents
/// are for. Nothing if the file is missing or damaged: a driver may crash on what it did not write.
std::optional<std::string> readCached(const std::filesystem::path &name);

/// Replaces the file, and trims its folder. A failure is ignored, and contents past
/// kLargestCachedFile remove the file instead, so that what has piled up in it goes.
void writeCached(const std::filesystem::path &name, std::string_view contents);
void removeCached(const std::filesystem::path &name);

/// Makes a file or a folder the last to be evicted.
void markUsed(const std::filesystem::path &entry);
/// Evicts until the folder that `name` begins with is within its size.
void trimCache(const std::filesystem::path &name);

} // namespace onnxinfer
