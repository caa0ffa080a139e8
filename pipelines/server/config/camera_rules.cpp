#include "pipelines/server/config/camera_rules.h"

#include "engine/settings/statement.h"
#include "engine/vision/events/rules_file.h"
#include "pipelines/server/support/glib.h"

#include <fmt/format.h>

#include <algorithm>

namespace onnxinfer::server {
namespace {

std::string composed(const std::string &text)
{
    return StringPtr(g_utf8_normalize(text.c_str(), -1, G_NORMALIZE_NFC)).get();
}

/// Null if there is a problem.
CameraConfig *cameraOf(const Group &rule, std::vector<CameraConfig> &cameras, Problems &problems)
{
    const Entry *entry = rule.find("camera");
    if (!entry) {
        problems.add(rule.line, fmt::format("this group needs a line camera={}",
                                            cameras.size() == 1 ? cameras[0].name : "NAME"));
        return nullptr;
    }
    auto camera = std::ranges::find(cameras, entry->value, &CameraConfig::name);
    // Some editors write an accent as a letter of its own.
    if (camera == cameras.end())
        camera = std::ranges::find(cameras, composed(entry->value),
                                   [](const CameraConfig &each) { return composed(each.name); });
    if (camera == cameras.end()) {
        std::vector<std::string> names(cameras.size());
        std::ranges::transform(cameras, names.begin(), &CameraConfig::name);
        problems.add(entry->line,
                     fmt::format("camera: there is no [camera {}]{}", redact(entry->value),
                                 suggestion(entry->value, names)));
        return nullptr;
    }
    if (!camera->analysis.track && inLowerCase(rule.kind) != "mask") {
        problems.add(entry->line, "camera: it has track=false, and only tracks can be counted");
        return nullptr;
    }
    return &*camera;
}

} // namespace

void addRules(std::vector<Group> rules, std::vector<CameraConfig> &cameras, Problems &problems)
{
    std::map<CameraConfig *, std::vector<KeyFile::Group>> byCamera;
    for (Group &rule : rules) {
        CameraConfig *camera = cameraOf(rule, cameras, problems);
        std::erase_if(rule.entries, [](const Entry &entry) { return entry.key == "camera"; });
        if (camera)
            byCamera[camera].push_back(rule);
    }
    std::vector<KeyFile::Mistake> mistakes;
    for (const auto &[camera, groups] : byCamera)
        camera->analysis.rules = vision::rulesIn(groups, mistakes);
    for (const auto &[line, text] : mistakes)
        problems.add(line, redact(text));
}

} // namespace onnxinfer::server
