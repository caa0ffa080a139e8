#include "engine/base/cache.h"

#include "engine/base/budget.h"
#include "engine/base/error.h"
#include "engine/base/file.h"
#include "engine/base/handle.h"

#include <glib.h>

namespace onnxinfer {
namespace {

constexpr size_t kLargestCachedFile = mebibytes(256);
/// A file begins with the SHA-256 of the rest, in hexadecimal.
constexpr size_t kChecksumLength = 64;

} // namespace

std::filesystem::path cachePath(const std::filesystem::path &name)
{
    return std::filesystem::path(g_get_user_cache_dir()) / "gst-onnxinfer" / name;
}

std::string checksumOf(std::string_view contents)
{
    return Handle<char, g_free>(
               g_compute_checksum_for_data(G_CHECKSUM_SHA256,
                                           reinterpret_cast<const guchar *>(contents.data()),
                                           contents.size()))
        .get();
}

std::optional<std::string> readCached(const std::filesystem::path &name)
{
    try {
        std::string contents = readFile(cachePath(name), "cache", kLargestCachedFile);
        const std::string checksum = contents.substr(0, kChecksumLength);
        contents.erase(0, kChecksumLength);
        return checksum == checksumOf(contents) ? std::optional(std::move(contents)) : std::nullopt;
    } catch (const FileError &) {
        return std::nullopt;
    }
}

void writeCached(const std::filesystem::path &name, std::string_view contents)
{
    if (kChecksumLength + contents.size() > kLargestCachedFile)
        return removeCached(name);
    const std::filesystem::path file = cachePath(name);
    std::error_code ignored;
    create_directories(file.parent_path(), ignored);
    const std::string whole = checksumOf(contents).append(contents);
    g_file_set_contents(file.c_str(), whole.data(), std::ssize(whole), nullptr);
}

void removeCached(const std::filesystem::path &name)
{
    std::error_code ignored;
    remove(cachePath(name), ignored);
}

} // namespace onnxinfer
