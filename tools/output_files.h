// Writing what the user asked for, or saying why not.
#pragma once

#include "engine/base/error.h"

#include <cerrno>
#include <filesystem>
#include <fstream>

namespace onnxinfer::tools {

inline void createFolder(const std::filesystem::path &folder)
{
    std::error_code error;
    create_directories(folder, error);
    require(!error, "cannot create the folder '{}': {}", folder.string(), error.message());
}

inline void writeFile(const std::filesystem::path &file, std::string_view contents)
{
    if (!(std::ofstream(file, std::ios::binary) << contents << std::flush))
        fail("cannot write '{}': {}", file.string(), std::generic_category().message(errno));
}

} // namespace onnxinfer::tools
