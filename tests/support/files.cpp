#include "tests/support/files.h"

#include "engine/base/error.h"

#include <cstdlib>
#include <fstream>

namespace onnxinfer::test {

ScratchFolder::ScratchFolder()
{
    std::string pattern = std::filesystem::temp_directory_path() / "onnxinfer-test-XXXXXX";
    require(mkdtemp(pattern.data()) != nullptr, "cannot create {}", pattern);
    path_ = pattern;
}

ScratchFolder::~ScratchFolder()
{
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path ScratchFolder::write(std::string_view name, std::string_view contents) const
{
    auto file = path_ / name;
    std::ofstream(file, std::ios::binary) << contents;
    return file;
}

std::optional<std::filesystem::path> testData(std::string_view relative)
{
    const char *folder = std::getenv("ONNXINFER_TEST_DATA");
    if (!folder || !*folder)
        return std::nullopt;
    return std::filesystem::path(folder) / relative;
}

std::string lackOfTestData(std::string_view relative, std::initializer_list<std::string_view> files)
{
    const auto path = testData(relative);
    if (!path)
        return "ONNXINFER_TEST_DATA is not set";
    if (!exists(*path))
        return "there is no " + path->string();
    for (const std::string_view file : files) {
        if (!exists(*path / file))
            return "there is no " + (*path / file).string();
    }
    return "";
}

} // namespace onnxinfer::test
