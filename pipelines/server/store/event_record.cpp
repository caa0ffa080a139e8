#include "pipelines/server/store/event_record.h"

#include <nlohmann/json.hpp>

#include <cmath>

namespace onnxinfer::server {
namespace {

double inFourDecimals(float value)
{
    return std::round(double(value) * 10'000) / 10'000;
}

} // namespace

nlohmann::ordered_json toJson(const EventRecord &event)
{
    nlohmann::ordered_json json;
    const auto addText = [&](const char *key, const std::string &text) {
        if (!text.empty())
            json[key] = text;
    };
    if (event.id)
        json["id"] = *event.id;
    json["time"] = toText(event.time);
    json["source"] = event.kind.camera;
    json["run"] = event.run;
    json["type"] = event.kind.type;
    json["track_id"] = event.trackId;
    addText("label", event.kind.label);
    addText("rule", event.kind.rule);
    addText("direction", event.kind.direction);
    if (event.dwellMs)
        json["dwell_ms"] = *event.dwellMs;

    const auto &[snapshot, box, score, text] = event.appearance;
    addText("text", text);
    if (box) {
        json["score"] = inFourDecimals(score);
        json["box"] = {inFourDecimals(box->x), inFourDecimals(box->y), inFourDecimals(box->w),
                       inFourDecimals(box->h)};
    }
    if (snapshot)
        json["snapshot"] = std::string(kMediaRoute) + snapshot->text();
    if (event.clip) {
        json["clip"] = std::string(kMediaRoute) + event.clip->text();
        json["clip_offset_ms"] = event.clipOffsetMs;
    }
    return json;
}

std::string toText(const nlohmann::ordered_json &json)
{
    return json.dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace);
}

} // namespace onnxinfer::server
