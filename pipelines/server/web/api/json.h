// JSON as the API writes it.
#pragma once

#include "pipelines/server/store/event_record.h"
#include "pipelines/server/web/http/messages.h"

#include <nlohmann/json.hpp>

#include <cmath>

namespace onnxinfer::server {

using ApiJson = nlohmann::ordered_json;

inline Response responseWith(const ApiJson &json)
{
    return {.body = toText(json) + '\n'};
}

/// To four decimals.
inline double briefly(double value)
{
    return std::round(value * 10'000) / 10'000;
}

inline ApiJson toJson(vision::Point point)
{
    return {briefly(point.x), briefly(point.y)};
}

} // namespace onnxinfer::server
