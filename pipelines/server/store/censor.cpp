#include "pipelines/server/store/censor.h"

#include "engine/settings/statement.h"

#include <nlohmann/json.hpp>

#include <set>

namespace onnxinfer::server {
namespace {

bool isTrue(const std::string &text)
{
    GValue value = G_VALUE_INIT;
    g_value_init(&value, G_TYPE_BOOLEAN);
    return gst_value_deserialize(&value, text.c_str()) && g_value_get_boolean(&value);
}

bool hidesAllThat(const nlohmann::json &earlier, const nlohmann::json &now)
{
    if (earlier.at("invert") != now.at("invert") || earlier.at("keep-text") > now.at("keep-text"))
        return false;
    std::set<std::string> more = earlier.at("labels");
    std::set<std::string> fewer = now.at("labels");
    // Inverted, the labels are of what is shown.
    if (now.at("invert"))
        more.swap(fewer);
    // Having none is having all.
    return more.empty() || (!fewer.empty() && std::ranges::includes(more, fewer));
}

} // namespace

std::string redactionOf(const AnalysisConfig &config)
{
    if (!config.isRedacted())
        return {};
    nlohmann::ordered_json json{
        {"labels", nlohmann::json::array()}, {"invert", false}, {"keep-text", false}};
    for (const ElementSetting &setting : config.redaction) {
        if (setting.property == "labels") {
            const std::vector<std::string> labels = splitList(setting.value);
            json["labels"] = std::set(labels.begin(), labels.end());
        } else if (json.contains(setting.property)) {
            json[setting.property] = isTrue(setting.value);
        }
    }
    return toText(json);
}

void Censor::configure(const std::vector<CameraConfig> &cameras)
{
    const std::scoped_lock lock(mutex_);
    for (const CameraConfig &camera : cameras)
        redactions_[camera.name] = redactionOf(camera.analysis);
}

void Censor::inherit(Redactions earlier)
{
    const std::scoped_lock lock(mutex_);
    redactions_.merge(earlier);
}

Censor::Redactions Censor::redactions() const
{
    const std::scoped_lock lock(mutex_);
    return redactions_;
}

bool Censor::withholds(const std::string &camera, const std::string &recordedUnder) const
{
    const std::scoped_lock lock(mutex_);
    const auto now = redactions_.find(camera);
    if (now == redactions_.end() || now->second.empty() || now->second == recordedUnder)
        return false;
    return recordedUnder.empty() ||
           !hidesAllThat(nlohmann::json::parse(recordedUnder), nlohmann::json::parse(now->second));
}

void Censor::applyTo(EventRecord &event) const
{
    if (!withholds(event.kind.camera, event.redaction))
        return;
    event.clip = event.appearance.snapshot = std::nullopt;
    event.appearance.text.clear();
}

} // namespace onnxinfer::server
