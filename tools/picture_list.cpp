#include "tools/picture_list.h"

#include "engine/settings/statement.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace onnxinfer::tools {
namespace {

bool hasPicturesSuffix(const std::filesystem::path &file)
{
    constexpr std::string_view suffixes[] = {".avif", ".bmp",  ".gif",  ".heic", ".heif", ".jfif",
                                             ".jpe",  ".jpeg", ".jpg",  ".jxl",  ".pgm",  ".png",
                                             ".ppm",  ".tif",  ".tiff", ".webp"};
    return std::ranges::count(suffixes, inLowerCase(file.extension().string())) > 0;
}

void addPicturesIn(const std::filesystem::path &folder, std::vector<std::filesystem::path> &files,
                   const std::function<void(const std::string &)> &warn)
{
    std::error_code error;
    std::set<std::filesystem::directory_entry> entries;
    for (std::filesystem::directory_iterator entry(folder, error); entry != end(entry);
         entry.increment(error))
        entries.insert(*entry);
    if (error)
        warn(fmt::format("cannot read the folder '{}': {}", folder.string(), error.message()));

    for (const std::filesystem::directory_entry &entry : entries) {
        if (entry.path().filename().string().starts_with('.'))
            continue;
        // A link to a folder could lead in a circle.
        if (entry.is_directory(error) && !entry.is_symlink(error))
            addPicturesIn(entry, files, warn);
        else if (hasPicturesSuffix(entry) && !entry.is_other(error))
            files.push_back(entry);
    }
}

} // namespace

std::filesystem::path placeOf(const std::filesystem::path &path)
{
    std::error_code unknown;
    const std::filesystem::path whole = absolute(path, unknown);
    return is_directory(whole, unknown)
               ? canonical(whole, unknown)
               : weakly_canonical(whole.parent_path(), unknown) / whole.filename();
}

std::vector<std::filesystem::path>
listPictures(std::span<const std::filesystem::path> named,
             const std::function<void(const std::string &)> &warn)
{
    std::vector<std::filesystem::path> files;
    std::error_code missing;
    for (const std::filesystem::path &path : named) {
        if (is_directory(path, missing))
            addPicturesIn(path, files, warn);
        else
            files.push_back(path);
    }
    std::set<std::filesystem::path> seen;
    std::erase_if(files, [&](const auto &file) { return !seen.insert(placeOf(file)).second; });
    return files;
}

} // namespace onnxinfer::tools
