#include "pipelines/server/config/services.h"

#include "engine/settings/statement.h"
#include "pipelines/server/support/glib.h"
#include "pipelines/server/support/names.h"

#include <gio/gio.h>

namespace onnxinfer::server {
namespace {

constexpr int kHighestPort = 65535;
constexpr int kLongestQueue = 1'000'000;
constexpr int kMostRetainedDays = 36'500;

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

void readLogin(GroupReader &reader, const std::string &service, Login &login)
{
    const std::string user = service + "-user";
    const std::string password = service + "-password";
    reader.text(user, login.user);
    reader.password(password, login.password);
    if (!reader.group().find(password) && !reader.group().find(password + "-file"))
        reader.forbid({user}, "it protects nothing without " + password);
}

/// As a path, it would make a file or a folder that nobody meant.
bool looksLikeSwitch(const std::string &value)
{
    return g_regex_match_simple("^(off|false|no|none|0|on|true|yes|1|stdout)$", value.c_str(),
                                G_REGEX_CASELESS, {});
}

void requireParentOf(const std::filesystem::path &path)
{
    std::error_code ignored;
    require(is_directory(path.parent_path(), ignored), "there is no folder '{}'",
            path.parent_path().string());
}

std::optional<RecordingConfig> readRecording(GroupReader &reader)
{
    RecordingConfig recording;
    reader.readVerbatim("recordings", [&](const std::string &value) {
        if (value == kOff)
            return;
        require(!looksLikeSwitch(value), "expected off, or a folder such as ./{}", value);
        std::filesystem::path folder = reader.resolve(value);
        if (!folder.has_filename())
            folder = folder.parent_path();
        requireParentOf(folder);
        std::error_code ignored;
        require(!exists(folder, ignored) || is_directory(folder, ignored), "'{}' is not a folder",
                folder.string());
        recording.folder = folder;
    });
    reader.read("retain-days", [&](const std::string &value) {
        // A comma may be a decimal one or may group digits.
        const double days =
            value.find(',') == std::string::npos ? parseQuotient(value).value_or(0) : 0;
        require(days > 0 && days <= kMostRetainedDays,
                "expected a number above 0 and up to {}, such as 14 or 0.5", kMostRetainedDays);
        recording.retainDays = days;
    });
    reader.integer("retain-mb", recording.retainMb, 1, INT32_MAX);
    if (!reader.group().find("recordings"))
        reader.forbid({"retain-days", "retain-mb"}, "nothing is stored without recordings=FOLDER");
    return recording.folder.empty() ? std::nullopt : std::optional(recording);
}

void readWebhook(GroupReader &reader, std::string &webhook)
{
    reader.password("webhook", webhook);
    if (webhook.empty())
        return;
    const Handle<GUri, g_uri_unref> uri(g_uri_parse(
        webhook.c_str(), GUriFlags(G_URI_FLAGS_HAS_PASSWORD | G_URI_FLAGS_ENCODED), nullptr));
    const char *host = uri ? g_uri_get_host(uri.get()) : nullptr;
    const std::string_view scheme = uri ? g_uri_get_scheme(uri.get()) : "";
    if ((scheme != "http" && scheme != "https") || !host || !*host ||
        webhook.find(' ') != std::string::npos) {
        reader.forbid({"webhook", "webhook-file"}, "expected an address such as https://HOST/PATH");
        return;
    }
    if (const char *password = g_uri_get_password(uri.get()))
        rememberSecret(password);
    rememberSecretsIn(webhook.substr(webhook.find("://") + 3));
}

void readTopic(GroupReader &reader, const std::string &key, std::string &topic)
{
    reader.readVerbatim(key, [&](const std::string &value) {
        require(isPlainText(value) && value.find_first_of("+#") == std::string::npos &&
                    !value.starts_with('$') && !value.ends_with('/'),
                "expected a topic such as site/video, without wildcards or a last slash");
        topic = value;
    });
}

void readCertificates(GroupReader &reader, MqttConfig &mqtt)
{
    reader.file("ca-file", mqtt.caFile);
    reader.file("cert-file", mqtt.certFile);
    reader.file("key-file", mqtt.keyFile);
    const Group &group = reader.group();
    if (!group.find("key-file"))
        reader.forbid({"cert-file"}, "it needs key-file, which may name the same file");
    if (!group.find("cert-file"))
        reader.forbid({"key-file"}, "it needs cert-file, which may name the same file");
    if (!group.find("ca-file"))
        reader.forbid({"cert-file"}, "it needs TLS, so name the broker's authority in ca-file");
}

} // namespace

std::optional<int> parsePort(std::string_view text)
{
    const auto port = parseInteger(text, 0, kHighestPort);
    require(port || text == kOff, "expected a port up to {}, 0 for any, or off", kHighestPort);
    return port;
}

ServerConfig readServer(GroupReader &reader)
{
    ServerConfig server;
    readEndpoint(reader, "http", server.http);
    readEndpoint(reader, "rtsp", server.video.endpoint);
    if (server.http == server.video.endpoint && server.http.port > 0)
        reader.forbid({"http-port", "rtsp-port"}, "HTTP and RTSP need different ports");
    readLogin(reader, "http", server.httpLogin);
    if (server.httpLogin.user.find(':') != std::string::npos)
        reader.forbid({"http-user"}, "HTTP allows no colon in a user's name");
    readLogin(reader, "rtsp", server.video.login);
    reader.integer("rtsp-bitrate-kbps", server.video.bitrateKbps, 16, 100'000);
    reader.readVerbatim("results", [&](const std::string &value) {
        if (value == kStandardOutput || value == kOff) {
            server.results = value;
            return;
        }
        require(!looksLikeSwitch(value),
                "expected off, - for standard output, or a file such as ./{}", value);
        const std::filesystem::path file = reader.resolve(value);
        requireParentOf(file);
        std::error_code ignored;
        require(!is_directory(file, ignored), "'{}' is a folder", file.string());
        server.results = file;
    });
    reader.integer("queue-size", server.queueSize, 1, kLongestQueue);
    server.recording = readRecording(reader);
    readWebhook(reader, server.webhook);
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
    readCertificates(reader, mqtt);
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
    readTopic(reader, "topic", mqtt.topic);
    reader.integer("qos", mqtt.qos, 0, 1);
    reader.integer("queue-size", mqtt.queueSize, 1, kLongestQueue);
    reader.read("results", [&](const std::string &value) {
        using enum MqttConfig::Results;
        require(value == "frames" || value == "events" || value == kOff,
                "expected frames, events or off");
        mqtt.results = value == "frames" ? Frames : value == "events" ? Events : Off;
    });
    reader.flag("home-assistant", mqtt.homeAssistant);
    readTopic(reader, "discovery-prefix", mqtt.discoveryPrefix);
    return mqtt;
}

} // namespace onnxinfer::server
