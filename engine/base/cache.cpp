#include "engine/base/cache.h"

#include "engine/base/error.h"
#include "engine/base/file.h"
#include "engine/base/handle.h"

#include <glib.h>

#include <algorithm>
#include <array>
#include <fcntl.h>
#include <sys/stat.h>
#include <vector>

namespace onnxinfer {
namespace {

/// A file begins with the SHA-256 of the rest, in hexadecimal.
constexpr size_t kChecksumLength = 64;
/// What a file takes of a usual disk, at the least.
constexpr size_t kDiskBlock = 4096;

struct CacheFolder {
    std::string_view name;
    size_t size;
    /// The levels of folders between it and its entries.
    int depth = 0;
};

/// Nothing else is evicted, since the build keeps its downloads beside these.
constexpr CacheFolder kCacheFolders[] = {
    {"precision", mebibytes(16)}, {"providers", mebibytes(2048), 1}, {"races", mebibytes(4)},
    {"vulkan", mebibytes(512)},   {"vulkan-methods", mebibytes(16)},
};

struct CacheEntry {
    std::filesystem::path path;
    std::pair<time_t, long> lastUse;
    size_t size;
};

/// As much of it as can be read, since another process may be removing it.
std::vector<std::filesystem::path> contentsOf(const std::filesystem::path &folder)
{
    std::vector<std::filesystem::path> paths;
    std::error_code error;
    for (std::filesystem::directory_iterator next(folder, error); !error && next != end(next);
         next.increment(error))
        paths.push_back(next->path());
    return paths;
}

/// Adds the entries that lie `depth` folders below `folder`. Links are not followed.
void listEntries(const std::filesystem::path &folder, int depth, std::vector<CacheEntry> &entries)
{
    for (const std::filesystem::path &path : contentsOf(folder)) {
        struct stat status = {};
        if (lstat(path.c_str(), &status) != 0)
            continue;
        const std::pair written(status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
        if (!S_ISDIR(status.st_mode)) {
            const std::pair read(status.st_atim.tv_sec, status.st_atim.tv_nsec);
            entries.push_back(
                {path, std::max(written, read), std::max<size_t>(status.st_size, kDiskBlock)});
        } else if (depth > 0) {
            listEntries(path, depth - 1, entries);
        } else {
            // Listing a folder counts as reading it, so only its other time tells.
            CacheEntry whole{path, written, kDiskBlock};
            std::vector<CacheEntry> parts;
            listEntries(path, 0, parts);
            for (const CacheEntry &part : parts)
                whole.size += part.size;
            entries.push_back(std::move(whole));
        }
    }
}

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
        if (checksum != checksumOf(contents))
            return std::nullopt;
        markUsed(cachePath(name));
        return contents;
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
    trimCache(name);
}

void removeCached(const std::filesystem::path &name)
{
    std::error_code ignored;
    remove(cachePath(name), ignored);
}

void markUsed(const std::filesystem::path &entry)
{
    std::error_code ignored;
    const std::array<timespec, 2> readAndWritten{
        {{.tv_nsec = UTIME_NOW},
         {.tv_nsec = is_directory(entry, ignored) ? UTIME_NOW : UTIME_OMIT}}};
    utimensat(AT_FDCWD, entry.c_str(), readAndWritten.data(), 0);
}

void trimCache(const std::filesystem::path &name)
{
    const std::string first = *name.begin();
    const CacheFolder *folder = std::ranges::find(kCacheFolders, first, &CacheFolder::name);
    require(folder != std::end(kCacheFolders), "the cache has no size for its folder '{}'", first);
    std::vector<CacheEntry> entries;
    listEntries(cachePath(first), folder->depth, entries);
    std::ranges::sort(entries, std::greater(), &CacheEntry::lastUse);
    size_t room = folder->size;
    for (const CacheEntry &entry : entries) {
        if (std::error_code ignored; entry.size > room)
            remove_all(entry.path, ignored);
        else
            room -= entry.size;
    }
}

} // namespace onnxinfer
