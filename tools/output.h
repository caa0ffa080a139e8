// What the verbs print and write.
#pragma once

#include "engine/base/error.h"
#include "engine/settings/settings.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <cerrno>
#include <filesystem>
#include <fstream>

namespace onnxinfer::tools {

using Json = nlohmann::ordered_json;

inline void printJson(const Json &json)
{
    // Names in a model need not be UTF-8.
    fmt::print("{}\n", json.dump(2, ' ', false, Json::error_handler_t::replace));
}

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

inline void printSettings(const Settings &settings)
{
    fmt::print("settings:\n");
    for (const auto &[name, entry] : settings.entries())
        fmt::print("  {:<34}  from {}\n", entry.name + "=" + entry.text,
                   entry.source == kUserSource ? "a flag" : entry.source);
}

inline std::string onlyInApplication(const std::string &customDecoder)
{
    return fmt::format("custom-decoder={} runs only in the application that registers it",
                       customDecoder);
}

} // namespace onnxinfer::tools
