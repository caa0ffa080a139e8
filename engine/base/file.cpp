#include "engine/base/file.h"

#include "engine/base/error.h"

#include <algorithm>
#include <cerrno>
#include <sys/stat.h>

namespace onnxinfer {
namespace {

FileError unreadable(const std::filesystem::path &path, std::string_view role,
                     std::string_view reason)
{
    return FileError(fmt::format("cannot read the {} '{}': {}", role, path.string(), reason));
}

} // namespace

std::ifstream openFile(const std::filesystem::path &path, std::string_view role, size_t limit)
{
    const auto refusal = [&](std::string_view reason) { return unreadable(path, role, reason); };

    std::error_code error;
    const auto status = std::filesystem::status(path, error);
    if (status.type() == std::filesystem::file_type::not_found) {
        throw refusal(
            path.is_absolute()
                ? "there is no such file; check the path"
                : fmt::format("there is no such file; check the path, which counts from {}",
                              std::filesystem::current_path(error).string()));
    }
    if (error)
        throw refusal(error.message());
    // A pipe or a device could block for ever.
    if (!is_regular_file(status))
        throw refusal("it is a folder or a device; name the file itself");
    const uintmax_t size = file_size(path, error);
    if (size > limit)
        throw refusal(fmt::format("it has {} bytes, and the limit is {}", size, limit));

    std::ifstream stream(path, std::ios::binary);
    if (!stream)
        throw refusal(std::generic_category().message(errno));
    return stream;
}

std::string readFile(const std::filesystem::path &path, std::string_view role, size_t limit)
{
    std::ifstream stream = openFile(path, role, limit);
    std::error_code error;
    std::string contents(std::min<uintmax_t>(file_size(path, error), limit), '\0');
    if (!stream.read(contents.data(), std::ssize(contents)))
        throw unreadable(path, role, std::generic_category().message(errno));
    return contents;
}

bool liesInside(const std::filesystem::path &folder, const std::filesystem::path &path)
{
    std::error_code ofFolder, ofPath;
    const auto base = canonical(folder / ".", ofFolder);
    // The first may cancel a missing folder against "..", and leave a link behind that.
    const auto file = weakly_canonical(weakly_canonical(absolute(path, ofPath), ofPath), ofPath);
    return !ofFolder && !ofPath && std::ranges::mismatch(base, file).in1 == base.end();
}

FileStamp::FileStamp(std::filesystem::path path) : path_(std::move(path))
{
    // Not the time of modification, which copying and unpacking can preserve.
    if (struct stat status = {}; stat(path_.c_str(), &status) == 0) {
        identity_ = {int64_t(status.st_dev), int64_t(status.st_ino), status.st_size,
                     status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
    }
}

} // namespace onnxinfer
