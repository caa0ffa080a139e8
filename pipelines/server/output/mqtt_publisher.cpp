#include "pipelines/server/output/mqtt_publisher.h"

#include "pipelines/server/output/metrics.h"
#include "pipelines/server/output/route.h"
#include "pipelines/server/support/glib.h"
#include "pipelines/server/support/names.h"

#include <mosquitto.h>
#include <mqtt_protocol.h>

#include <cerrno>
#include <poll.h>
#include <set>
#include <utility>

namespace onnxinfer::server {
namespace {

constexpr int kKeepAliveSeconds = 5;
constexpr std::chrono::seconds kConnectPatience(4);
constexpr std::chrono::milliseconds kFarewellPatience(500);
/// The longest that a result waits for the thread to look at the queue.
constexpr int kTurnMs = 20;
/// libmosquitto's own queue has no bound, so it is given only this many at a time.
constexpr size_t kMostInFlight = 100;
constexpr std::string_view kOnline = "online";
constexpr std::string_view kOffline = "offline";

/// The broker may know only MQTT 3.1.1.
class VersionRefused : public Error {
public:
    using Error::Error;
};

void checkMqtt(int status)
{
    // The library has no words for these, or none that help.
    require(status != MOSQ_ERR_KEEPALIVE, "there is no answer");
    require(status != MOSQ_ERR_TLS, "TLS failed; its port must speak TLS, and its certificate must "
                                    "be current, for this host, and from an issuer in ca-file");
    if (status != MOSQ_ERR_SUCCESS)
        fail("{}", status == MOSQ_ERR_ERRNO ? g_strerror(errno) : mosquitto_strerror(status));
}

} // namespace

/// One connection. Its methods throw once that is lost.
class MqttPublisher::Session {
public:
    Session(const MqttConfig &config, Outbox &queue, int version)
        : config_(config), queue_(queue), version_(version),
          statusTopic_(fmt::format("{}/servers/{}", config.topic, asTopicLevel(config.clientId))),
          client_(mosquitto_new(config.clientId.c_str(), true, this))
    {
        require(client_ != nullptr, "cannot make a client");
        mosquitto_connect_callback_set(client_.get(), [](mosquitto *, void *self, int answer) {
            static_cast<Session *>(self)->answer_ = answer;
        });
        mosquitto_publish_v5_callback_set(
            client_.get(),
            [](mosquitto *, void *self, int id, int reason, const mosquitto_property *) {
                guarded([&] { static_cast<Session *>(self)->confirm(id, reason); });
            });
    }

    ~Session()
    {
        for (size_t i = 0; i < inFlight_.size(); ++i)
            queue_.settle(false);
    }

    Session(const Session &) = delete;
    Session &operator=(const Session &) = delete;

    /// Returns false if told to stop first.
    bool open(const std::stop_token &stop)
    {
        mosquitto *client = client_.get();
        const auto &[user, password] = config_.login;
        if (!user.empty()) {
            checkMqtt(mosquitto_username_pw_set(client, user.c_str(),
                                                password.empty() ? nullptr : password.c_str()));
        }
        if (!config_.caFile.empty()) {
            checkMqtt(mosquitto_tls_set(client, config_.caFile.c_str(), nullptr, nullptr, nullptr,
                                        nullptr));
        }
        checkMqtt(mosquitto_int_option(client, MOSQ_OPT_PROTOCOL_VERSION, version_));
        checkMqtt(mosquitto_int_option(client, MOSQ_OPT_SEND_MAXIMUM, kMostInFlight));
        checkMqtt(mosquitto_will_set(client, statusTopic_.c_str(), kOffline.size(), kOffline.data(),
                                     1, true));
        checkMqtt(connect(stop));
        for (const auto deadline = Clock::now() + kConnectPatience; !answer_;) {
            if (stop.stop_requested())
                return false;
            require(Clock::now() < deadline, "there is no answer");
            checkGreeting(exchange(kTurnMs));
        }
        announce(kOnline);
        return true;
    }

    void turn()
    {
        for (size_t room = kMostInFlight - inFlight_.size(); room > 0; --room) {
            const auto message = queue_.tryTake();
            if (!message)
                break;
            send(*message);
        }
        const bool isBehind = inFlight_.empty() && queue_.counts().pending > 0;
        checkMqtt(exchange(isBehind ? 0 : kTurnMs));
    }

    void close()
    {
        announce(kOffline);
        // Closing a socket that has unread answers would discard what it has not sent yet.
        const auto deadline = Clock::now() + kFarewellPatience;
        while (lastConfirmed_ != statusId_ && Clock::now() < deadline)
            checkMqtt(exchange(kTurnMs));
        mosquitto_disconnect(client_.get());
    }

private:
    /// Blocks only where it must, since a host that does not answer would take minutes.
    int connect(const std::stop_token &stop)
    {
        const char *host = config_.host.c_str();
        if (g_hostname_is_ip_address(host))
            return mosquitto_connect_async(client_.get(), host, config_.port, kKeepAliveSeconds);
        const Route route = findRoute(config_.host, config_.port, kConnectPatience, stop);
        if (config_.caFile.empty())
            return mosquitto_connect_async(client_.get(), route.remote.c_str(), config_.port,
                                           kKeepAliveSeconds);
        // TLS needs the name. Binding passes over the addresses of a family that does not work.
        return mosquitto_connect_bind(client_.get(), host, config_.port, kKeepAliveSeconds,
                                      route.local.empty() ? nullptr : route.local.c_str());
    }

    /// As mosquitto_loop(), whose select() fails once the cameras have taken 1024 descriptors.
    int exchange(int patienceMs)
    {
        mosquitto *client = client_.get();
        pollfd watched{mosquitto_socket(client), POLLIN};
        if (mosquitto_want_write(client))
            watched.events |= POLLOUT;
        if (poll(&watched, 1, patienceMs) > 0) {
            // Reading also moves a TLS handshake on, whichever way that is waiting.
            if (const int status = mosquitto_loop_read(client, 1))
                return status;
            if (watched.revents & POLLHUP)
                return MOSQ_ERR_CONN_LOST;
            if (const int status =
                    mosquitto_want_write(client) ? mosquitto_loop_write(client, 1) : 0)
                return status;
        }
        return mosquitto_loop_misc(client);
    }

    void checkGreeting(int status) const
    {
        const int refusal = answer_.value_or(0);
        // Older brokers say so in a form that cannot be read, or just hang up.
        const bool isCutShort = !answer_ && status != MOSQ_ERR_SUCCESS && status != MOSQ_ERR_TLS;
        if (version_ == MQTT_PROTOCOL_V5 &&
            (isCutShort || refusal == MQTT_RC_UNSUPPORTED_PROTOCOL_VERSION))
            throw VersionRefused("it does not speak MQTT 5");
        if (refusal)
            fail("{}", version_ == MQTT_PROTOCOL_V5 ? mosquitto_reason_string(refusal)
                                                    : mosquitto_connack_string(refusal));
        checkMqtt(status);
    }

    void announce(std::string_view status)
    {
        checkMqtt(mosquitto_publish(client_.get(), &statusId_, statusTopic_.c_str(),
                                    int(status.size()), status.data(), 1, true));
    }

    void send(const Outbox::Message &message)
    {
        int id = 0;
        lastConfirmed_ = 0;
        const int status =
            mosquitto_publish(client_.get(), &id, message.topic.c_str(), int(message.text.size()),
                              message.text.data(), config_.qos, false);
        // At QoS 0 it is usually confirmed before the call returns.
        if (status == MOSQ_ERR_SUCCESS && lastConfirmed_ != id)
            inFlight_.insert(id);
        else
            queue_.settle(status == MOSQ_ERR_SUCCESS);
        if (status == MOSQ_ERR_OVERSIZE_PACKET)
            reportDenial("results", MQTT_RC_PACKET_TOO_LARGE);
        else
            checkMqtt(status);
    }

    void confirm(int id, int reason)
    {
        lastConfirmed_ = id;
        const bool isAccepted = reason < MQTT_RC_UNSPECIFIED;
        const bool isResult = inFlight_.erase(id) > 0;
        if (isResult)
            queue_.settle(isAccepted);
        if (!isAccepted)
            reportDenial(isResult ? "results" : "the server's status", reason);
    }

    void reportDenial(std::string_view what, int reason)
    {
        if (denials_.emplace(what, reason).second)
            say("broker {} denies {}: {}", asAuthority(config_.host, config_.port), what,
                mosquitto_reason_string(reason));
    }

    const MqttConfig &config_;
    Outbox &queue_;
    const int version_;
    const std::string statusTopic_;
    std::optional<int> answer_;
    std::set<int> inFlight_;
    /// Those that have been told.
    std::set<std::pair<std::string_view, int>> denials_;
    int lastConfirmed_ = 0;
    int statusId_ = 0;
    Handle<mosquitto, mosquitto_destroy> client_;
};

MqttPublisher::MqttPublisher(MqttConfig config)
    : config_(std::move(config)), queue_(config_.queueSize),
      thread_([this](const std::stop_token &stop) { guarded([&] { run(stop); }); })
{
}

void MqttPublisher::send(const CameraResults &results)
{
    queue_.push({fmt::format("{}/cameras/{}", config_.topic, asTopicLevel(results.camera)),
                 results.json()});
}

void MqttPublisher::describe(Status &status) const
{
    status.isBrokerUp = isConnected_.load();
}

// Only MQTT 5 says why a message is not passed on.
std::unique_ptr<MqttPublisher::Session> MqttPublisher::openSession(const std::stop_token &stop)
{
    const auto open = [&](int version) {
        auto session = std::make_unique<Session>(config_, queue_, version);
        return session->open(stop) ? std::move(session) : nullptr;
    };
    try {
        return open(MQTT_PROTOCOL_V5);
    } catch (const VersionRefused &) {
        auto session = open(MQTT_PROTOCOL_V311);
        if (session)
            say("broker {} speaks only MQTT 3.1.1, which does not tell of results that it denies",
                asAuthority(config_.host, config_.port));
        return session;
    }
}

void MqttPublisher::run(const std::stop_token &stop)
{
    [[maybe_unused]] static const int kInitialised = mosquitto_lib_init();
    const std::string broker = asAuthority(config_.host, config_.port);
    std::string lastReason;
    for (Backoff backoff; !stop.stop_requested(); backoff.pause(stop)) {
        try {
            const std::unique_ptr<Session> session = openSession(stop);
            if (!session)
                return;
            isConnected_ = true;
            lastReason.clear();
            backoff.connected();
            say("broker {} is up", broker);
            while (!stop.stop_requested())
                session->turn();
            session->close();
        } catch (const std::exception &error) {
            if (std::exchange(lastReason, error.what()) != error.what() && !stop.stop_requested())
                say("broker {} is down: {}", broker, lastReason);
        }
        isConnected_ = false;
    }
}

} // namespace onnxinfer::server
