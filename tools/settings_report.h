// Showing which settings are in force, and why.
#pragma once

#include "engine/settings/settings.h"

#include <fmt/core.h>

namespace onnxinfer::tools {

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
