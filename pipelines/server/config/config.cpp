#include "pipelines/server/config/config.h"

#include "engine/base/file.h"
#include "engine/settings/documents/text.h"
#include "pipelines/server/support/glib.h"

#include <gio/gio.h>
#include <mosquitto.h>

#include <algorithm>

namespace onnxinfer::server {
namespace {

constexpr size_t kLongestConfig = 16 << 20;
constexpr size_t kLongestName = 200;
constexpr int kHighestPort = 65535;
constexpr int kLongestQueue = 1'000'000;
constexpr const char *kDefaultMaxLatencyMs = "500";

/// MQTT is the strictest of the places where names go.
bool isPlainText(const std::string &text)
{
    return text.size() <= kLongestName &&
           mosquitto_validate_utf8(text.c_str(), int(text.size())) == MOSQ_ERR_SUCCESS;
}

void checkHeading(const Group &group)
{
    if (group.kind == "server" || group.kind == "mqtt") {
        require(group.name.empty(), "[{}] takes no name", group.kind);
        return;
    }
    require(group.kind == "camera" || group.kind == "model",
            "expected [server], [mqtt], [camera NAME] or [model NAME]{}",
            suggestion(group.kind, {"server", "mqtt", "camera", "model"}));
    require(!group.name.empty(), "expected [{} NAME]", group.kind);
    require(isPlainText(group.name), "a name has at most {} bytes, and no control characters",
            kLongestName);
    require(group.name.find("://") == std::string::npos,
            "names are published, so keep addresses out of them");
    require(group.kind != "model" || group.name.find_first_of(",;") == std::string::npos,
            "a model's name has no comma or semicolon");
}

void readEndpoint(GroupReader &reader, const std::string &service, Endpoint &endpoint)
{
    reader.read(service + "-address", [&](const std::string &value) {
        require(g_hostname_is_ip_address(value.c_str()),
                "expected an IP address, such as 127.0.0.1, or 0.0.0.0 for all");
        endpoint.address = value;
    });
    reader.read(service + "-port",
                [&](const std::string &value) { endpoint.port = parsePort(value); });
}

ServerConfig readServer(GroupReader &reader)
{
    ServerConfig server;
    readEndpoint(reader, "http", server.http);
    readEndpoint(reader, "rtsp", server.video.endpoint);
    if (server.http == server.video.endpoint && server.http.port > 0)
        reader.forbid({"http-port", "rtsp-port"}, "HTTP and RTSP need different ports");
    reader.text("rtsp-user", server.video.login.user);
    reader.password("rtsp-password", server.video.login.password);
    if (!reader.group().find("rtsp-password") && !reader.group().find("rtsp-password-file"))
        reader.forbid({"rtsp-user"}, "it protects nothing without rtsp-password");
    reader.integer("rtsp-bitrate-kbps", server.video.bitrateKbps, 16, 100'000);
    reader.readVerbatim("results", [&](const std::string &value) {
        if (value == kStandardOutput || value == kOff) {
            server.results = value;
            return;
        }
        require(!g_regex_match_simple("^(off|false|no|none|0|on|true|yes|1|stdout)$", value.c_str(),
                                      G_REGEX_CASELESS, {}),
                "expected off, - for standard output, or a file such as ./{}", value);
        const std::filesystem::path file = reader.resolve(value);
        std::error_code ignored;
        require(is_directory(file.parent_path(), ignored), "there is no folder '{}'",
                file.parent_path().string());
        require(!is_directory(file, ignored), "'{}' is a folder", file.string());
        server.results = file;
    });
    reader.integer("queue-size", server.queueSize, 1, kLongestQueue);
    return server;
}

MqttConfig readMqtt(GroupReader &reader)
{
    MqttConfig mqtt;
    reader.read("host", [&](const std::string &value) {
        require(g_hostname_is_ip_address(value.c_str()) ||
                    value.find_first_of(":/@ ") == std::string::npos,
                "expected only a name or an IP address; port and user have keys of their own");
        mqtt.host = value;
    });
    reader.file("ca-file", mqtt.caFile);
    if (constexpr int kTlsPort = 8883; !mqtt.caFile.empty())
        mqtt.port = kTlsPort;
    reader.integer("port", mqtt.port, 1, kHighestPort);
    reader.text("user", mqtt.login.user);
    reader.password("password", mqtt.login.password);
    if (mqtt.login.user.empty())
        reader.forbid({"password", "password-file"}, "MQTT needs a user with it");
    reader.readVerbatim("client-id", [&](const std::string &value) {
        require(isPlainText(value), "expected at most {} bytes of text", kLongestName);
        mqtt.clientId = value;
    });
    reader.readVerbatim("topic", [&](const std::string &value) {
        require(isPlainText(value) && value.find_first_of("+#") == std::string::npos &&
                    !value.starts_with('$') && !value.ends_with('/'),
                "expected a topic such as site/video, without wildcards or a last slash");
        mqtt.topic = value;
    });
    reader.integer("qos", mqtt.qos, 0, 1);
    reader.integer("queue-size", mqtt.queueSize, 1, kLongestQueue);
    return mqtt;
}

ModelConfig readModel(GroupReader &reader)
{
    reader.demand("model", "FILE.onnx");
    ModelConfig model{reader.group().name,
                      readElementSettings(reader, {kModelElements.begin(), kModelElements.end()})};
    if (!reader.group().find("max-latency-ms"))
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
    return analysis;
}

} // namespace

std::optional<int> parsePort(std::string_view text)
{
    const auto port = parseInteger(text, 0, kHighestPort);
    require(port || text == kOff, "expected a port up to {}, 0 for any, or off", kHighestPort);
    return port;
}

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
        }
        reader.finish();
    }
    problems.raise();
    // Also what a reload sees if an editor has emptied the file and not yet written it.
    if (groups.empty())
        problems.add(1, "the file is empty; it needs a [camera NAME] and a [model NAME]");
    problems.raise();
    return config;
}

} // namespace onnxinfer::server
