// What the server is to do. docs/server.md has the meaning of each key.
#pragma once

#include "engine/vision/results/events.h"
#include "pipelines/server/config/address.h"
#include "pipelines/server/config/element_settings.h"
#include "pipelines/server/config/shard.h"

#include <array>
#include <set>

namespace onnxinfer::server {

enum class Decode { All, KeyFrames };

struct SourceConfig {
    bool operator==(const SourceConfig &) const = default;

    Address address;
    int timeoutMs = 5000;
    Decode decode = Decode::All;
    std::string transport = "tcp";
    int jitterMs = 200;
    std::string caFile;
    bool verifyCertificate = true;
    std::string caps;
    bool loop = true;
    bool recordSound = true;
};

/// What runs a model. Their properties are the keys of its group.
inline constexpr std::array kModelElements{"tensorconvert", "onnxinfer", "tensordecode"};

struct ModelConfig {
    bool operator==(const ModelConfig &) const = default;

    std::string name;
    ElementSettings settings;
    /// Whether max-latency-ms is only the server's default, which is meant for video.
    bool hasUsualLatency = false;
};

struct AnalysisConfig {
    bool operator==(const AnalysisConfig &) const = default;

    bool isRedacted() const { return !redaction.empty(); }
    bool sees() const { return modelsOfSound.size() < models.size(); }
    bool hears() const { return !modelsOfSound.empty(); }

    std::vector<ModelConfig> models;
    bool track = true;
    ElementSettings tracker;
    std::vector<vision::Rule> rules;
    ElementSettings redaction;
    /// Only tryModels() can tell what the models are made of, and the names of those of sound.
    std::vector<FileStamp> files;
    std::set<std::string> modelsOfSound;
};

struct CameraConfig {
    bool operator==(const CameraConfig &) const = default;

    std::string name;
    SourceConfig source;
    AnalysisConfig analysis;
};

/// A port of 0 is any that is free, and none turns the service off.
struct Endpoint {
    bool operator==(const Endpoint &) const = default;

    std::string address = "127.0.0.1";
    std::optional<int> port;
};

struct VideoConfig {
    bool operator==(const VideoConfig &) const = default;

    Endpoint endpoint{.port = 8554};
    /// Needed only if it has a password.
    Login login{.user = "viewer"};
    int bitrateKbps = 2000;
};

struct RecordingConfig {
    bool operator==(const RecordingConfig &) const = default;

    uint64_t mostBytes() const { return uint64_t(retainMb) << 20; }

    std::filesystem::path folder;
    double retainDays = 14;
    int retainMb = 10240;
};

inline constexpr std::string_view kStandardOutput = "-";
inline constexpr std::string_view kOff = "off";

struct ServerConfig {
    bool operator==(const ServerConfig &) const = default;

    Endpoint http{.port = 9464};
    /// For the page and the API. Needed only if it has a password.
    Login httpLogin{.user = "viewer"};
    VideoConfig video;
    /// A file, kStandardOutput or kOff.
    std::string results{kStandardOutput};
    int queueSize = 1000;
    std::optional<RecordingConfig> recording;
    /// An http:// or https:// address, which may hold secrets; or empty.
    std::string webhook;
};

struct MqttConfig {
    /// Which frames' lines are published.
    enum class Results { Frames, Events, Off };

    bool operator==(const MqttConfig &) const = default;

    std::string host = "localhost";
    int port = 1883;
    Login login;
    std::string caFile;
    /// Both or neither.
    std::string certFile;
    std::string keyFile;
    std::string clientId;
    std::string topic = "onnxinfer";
    /// With 0, a broker does not tell of a result that it denies.
    int qos = 1;
    int queueSize = 1000;
    Results results = Results::Frames;
    bool homeAssistant = false;
    std::string discoveryPrefix = "homeassistant";
    /// From the command line.
    Shard shard;
};

struct Config {
    /// Throws an Error that lists every problem with its line. Loads no model.
    static Config load(const std::filesystem::path &file);

    ServerConfig server;
    std::optional<MqttConfig> mqtt;
    std::vector<CameraConfig> cameras;
    /// What the limit on open files leaves, once it is known which cameras are to be served.
    int roomForViewers = 0;
    /// By name, to give a line to what is found wrong once a model runs.
    std::map<std::string, Group> modelGroups;
    std::map<std::string, Group> cameraGroups;
    std::vector<Group> ruleGroups;
};

/// A number, or kOff for none.
std::optional<int> parsePort(std::string_view text);

} // namespace onnxinfer::server
