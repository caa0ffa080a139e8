#include "tools/drawings.h"

#include "engine/base/file.h"
#include "engine/settings/statement.h"
#include "tools/output.h"
#include "tools/picture_list.h"

#include <set>

namespace onnxinfer::tools {
namespace {

using Path = std::filesystem::path;

constexpr const char *kMark = "Drawn by onnxinfer predict";

/// The innermost folder that holds all that the user named.
Path commonFolder(std::span<const Path> named)
{
    std::optional<Path> common;
    for (const Path &path : named) {
        std::error_code missing;
        if (!exists(path, missing))
            continue;
        const Path folder =
            is_directory(path, missing) ? placeOf(path) : placeOf(path).parent_path();
        common = common.value_or(folder);
        while (std::ranges::mismatch(*common, folder).in1 != common->end())
            common = common->parent_path();
    }
    return common.value_or(Path());
}

} // namespace

Drawings::Drawings(Path folder, std::span<const Path> named, bool isLossless)
    : from_(commonFolder(named)), to_(std::move(folder)), isLossless_(isLossless)
{
}

Path Drawings::fileFor(const Path &picture) const
{
    Path file = to_ / placeOf(picture).lexically_relative(from_);
    if (inLowerCase(file.extension().string()) != ".png" && (isLossless_ || !namesJpeg(file)))
        file += ".png";
    return file;
}

void Drawings::prepareFor(std::vector<Path> &pictures) const
{
    createFolder(to_);
    std::erase_if(pictures, [&](const Path &picture) {
        return liesInside(to_, picture) && hasComment(picture, kMark);
    });
    require(!pictures.empty(), "the only pictures are earlier drawings in '{}'", to_.string());

    std::set<Path> taken;
    for (const Path &picture : pictures) {
        std::error_code missing;
        if (!exists(picture, missing))
            continue;
        const Path file = fileFor(picture);
        require(!exists(file, missing) || hasComment(file, kMark),
                "a drawing would replace '{}', which is not one; name another folder with --out",
                file.string());
        require(taken.insert(file).second, "two pictures would be drawn as '{}'; rename '{}'",
                file.string(), picture.string());
    }
}

void Drawings::write(const Path &original, const Picture &drawing) const
{
    const Path file = fileFor(original);
    createFolder(file.parent_path());
    writePicture(file, drawing, kMark);
}

} // namespace onnxinfer::tools
