// The command's JSON output.
#pragma once

#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace onnxinfer::tools {

using Json = nlohmann::ordered_json;

inline void printJson(const Json &json)
{
    // Names in a model need not be UTF-8.
    fmt::print("{}\n", json.dump(2, ' ', false, Json::error_handler_t::replace));
}

} // namespace onnxinfer::tools
