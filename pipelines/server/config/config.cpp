#include "pipelines/server/config/config.h"

#include "engine/base/file.h"
#include "engine/settings/documents/text.h"
#include "engine/vision/events/rules_file.h"
#include "pipelines/server/config/camera_rules.h"
#include "pipelines/server/config/services.h"
#include "pipelines/server/support/glib.h"
#include "pipelines/server/support/names.h"

#include <algorithm>

namespace onnxinfer::server {
namespace {

constexpr size_t kLongestConfig = 16 << 20;
constexpr const char *kDefaultMaxLatencyMs = "500";

void checkHeading(const Group &group)
{
    if (group.kind == "server" || group.kind == "mqtt") {
        require(group.name.empty(), "[{}] takes no name", group.kind);
        return;
    }
    require(group.kind == "camera" || group.kind == "model" || vision::isRuleHeading(group.kind),
            "expected [server], [mqtt], [camera NAME], [model NAME], [line NAME], [zone NAME] or "
            "[mask NAME]{}",
            suggestion(group.kind, {"server", "mqtt", "camera", "model", "line", "zone", "mask"}));
    require(!group.name.empty(), "expected [{} NAME]", group.kind);
    require(isPlainText(group.name), "a name has at most {} bytes, and no control characters",
            kLongestName);
    require(group.name.find("://") == std::string::npos,
            "names are published, so keep addresses out of them");
    require(group.kind != "model" || group.name.find_first_of(",;") == std::string::npos,
            "a model's name has no comma or semicolon");
}

ModelConfig readModel(GroupReader &reader)
{
    reader.demand("model", "FILE.onnx");
    ModelConfig model{reader.group().name,
                      readElementSettings(reader, {kModelElements.begin(), kModelElements.end()})};
    model.hasUsualLatency = !reader.group().find("max-latency-ms");
    if (model.hasUsualLatency)
        model.settings.push_back({"onnxinfer", "max-latency-ms", kDefaultMaxLatencyMs});
    return model;
}

SourceConfig readSource(GroupReader &reader)
{
    SourceConfig source;
    reader.demand("uri", "rtsp://HOST/PATH");
    reader.read("uri",
                [&](const std::string &value) { source.address = Address::parse(value, reader); });
    reader.integer("timeout-ms", source.timeoutMs, 100, 3'600'000);
    reader.read("decode", [&](const std::string &value) {
        require(value == "all" || value == "key-frames", "expected all or key-frames");
        source.decode = value == "all" ? Decode::All : Decode::KeyFrames;
    });
    reader.text("user", source.address.login.user);
    reader.password("password", source.address.login.password);
    reader.read("transport", [&](const std::string &value) {
        require(value == "tcp" || value == "udp", "expected tcp or udp");
        source.transport = value;
    });
    reader.integer("jitter-ms", source.jitterMs, 0, 10'000);
    reader.file("ca-file", source.caFile);
    reader.flag("verify-certificate", source.verifyCertificate);
    reader.read("caps", [&](const std::string &value) {
        require(CapsPtr(gst_caps_from_string(value.c_str())) != nullptr,
                "expected caps such as image/jpeg,width=1280,height=720");
        source.caps = value;
    });
    reader.flag("loop", source.loop);
    reader.flag("record-sound", source.recordSound);

    if (source.address.location.empty())
        return source;
    if (source.address.kind != Address::Kind::Rtsp) {
        reader.forbid({"user", "password", "password-file", "transport", "jitter-ms", "ca-file",
                       "verify-certificate"},
                      "it is only for RTSP cameras");
    } else if (source.address.login.user.empty()) {
        reader.forbid({"password", "password-file"}, "the camera needs a user with it");
    }
    if (source.address.kind != Address::Kind::V4l2)
        reader.forbid({"caps"}, "it is only for V4L2 cameras");
    if (source.address.kind != Address::Kind::File)
        reader.forbid({"loop"}, "it is only for files");
    return source;
}

std::vector<ModelConfig> parseChain(const std::string &list, const std::vector<ModelConfig> &models)
{
    std::vector<ModelConfig> chain;
    const StringsPtr words(g_strsplit_set(list.c_str(), ";,", -1));
    for (const char *word : std::span(words.get(), g_strv_length(words.get()))) {
        const std::string_view name = stripSpace(word);
        if (name.empty())
            continue;
        const auto model = std::ranges::find(models, name, &ModelConfig::name);
        if (model == models.end()) {
            std::vector<std::string> names(models.size());
            std::ranges::transform(models, names.begin(), &ModelConfig::name);
            fail("there is no [model {}]{}", redact(name), suggestion(name, names));
        }
        require(std::ranges::find(chain, *model) == chain.end(), "'{}' is named twice", name);
        chain.push_back(*model);
    }
    require(!chain.empty(), "expected the names of [model] groups, such as cars;plates");
    require(std::ranges::none_of(chain.front().settings,
                                 [](const ElementSetting &setting) {
                                     return setting.property == "region" &&
                                            setting.value == "objects";
                                 }),
            "'{}' has region=objects, so a model that finds objects must come before it",
            chain.front().name);
    return chain;
}

AnalysisConfig readAnalysis(GroupReader &reader, const std::vector<ModelConfig> &models)
{
    AnalysisConfig analysis;
    reader.demand("models", "NAME");
    reader.read("models",
                [&](const std::string &value) { analysis.models = parseChain(value, models); });
    reader.flag("track", analysis.track);
    analysis.tracker = readElementSettings(reader, {"tensortrack"});
    analysis.redaction = readElementSettings(reader, {"tensorredact"});
    return analysis;
}

} // namespace

Config Config::load(const std::filesystem::path &file)
{
    Problems problems(file);
    std::vector<Group> groups =
        readGroups(readFile(file, "configuration", kLongestConfig), problems);
    std::erase_if(groups, [&](const Group &group) {
        try {
            checkHeading(group);
            return false;
        } catch (const Error &error) {
            problems.add(group.line, error.what());
            return true;
        }
    });
    // A camera may name a model that comes after it.
    std::ranges::sort(groups, {}, [](const Group &group) {
        return std::pair(group.kind != "model", group.line);
    });

    Config config;
    std::vector<ModelConfig> models;
    for (const Group &group : groups) {
        if (vision::isRuleHeading(group.kind)) {
            config.ruleGroups.push_back(group);
            continue;
        }
        GroupReader reader(group, std::filesystem::absolute(file).parent_path(), problems);
        if (group.kind == "server") {
            config.server = readServer(reader);
        } else if (group.kind == "mqtt") {
            config.mqtt = readMqtt(reader);
        } else if (group.kind == "model") {
            models.push_back(readModel(reader));
            config.modelGroups.emplace(group.name, group);
        } else {
            config.cameras.push_back(
                {group.name, readSource(reader), readAnalysis(reader, models)});
            config.cameraGroups.emplace(group.name, group);
        }
        reader.finish();
    }
    addRules(config.ruleGroups, config.cameras, problems);
    problems.raise();
    // Also what a reload sees if an editor has emptied the file and not yet written it.
    if (groups.empty())
        problems.add(1, "the file is empty; it needs a [camera NAME] and a [model NAME]");
    problems.raise();
    return config;
}

} // namespace onnxinfer::server
