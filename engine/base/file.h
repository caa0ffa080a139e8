// Reading the files that users name.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

namespace onnxinfer {

/// A regular file of at most `limit` bytes, or a FileError that calls it `role`, such as "model".
std::ifstream openFile(const std::filesystem::path &path, std::string_view role, size_t limit);

/// The contents of such a file.
std::string readFile(const std::filesystem::path &path, std::string_view role, size_t limit);

/// Whether `path`, which need not exist, lies in `folder` or below it once links are resolved.
bool liesInside(const std::filesystem::path &folder, const std::filesystem::path &path);

/// Tells whether a path still leads to the same unchanged file, or still to none.
class FileStamp {
public:
    explicit FileStamp(std::filesystem::path path);

    bool operator==(const FileStamp &) const = default;

    const std::filesystem::path &path() const { return path_; }
    bool isCurrent() const { return *this == FileStamp(path_); }

private:
    std::filesystem::path path_;
    std::array<int64_t, 5> identity_{};
};

} // namespace onnxinfer
