#include "pipelines/server/mqtt/client.h"

#include "pipelines/server/mqtt/route.h"
#include "pipelines/server/mqtt/tls_failure.h"
#include "pipelines/server/mqtt/topics.h"

#include <mqtt_protocol.h>

#include <cerrno>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>

namespace onnxinfer::server::mqtt {
namespace {

constexpr std::chrono::seconds kConnectPatience(4);
/// The longest that a message waits for the thread to look at the queues.
constexpr int kTurnMs = 20;
/// Under MQTT 5 the broker says how many it takes.
constexpr int kMostSentAtOnce = 100;
constexpr size_t kLongestComplaints = 4096;

mosquitto *newHandle(const std::string &clientId, Client *client)
{
    [[maybe_unused]] static const int kInitialised = mosquitto_lib_init();
    mosquitto *handle = mosquitto_new(clientId.c_str(), true, client);
    require(handle != nullptr, "cannot make a client");
    return handle;
}

const char *denialOf(int reason)
{
    return reason < MQTT_RC_UNSPECIFIED ? nullptr : mosquitto_reason_string(reason);
}

} // namespace

Client::Client(const MqttConfig &config, int version, Listener listener)
    : config_(config), version_(version), listener_(std::move(listener)),
      handle_(newHandle(config.clientId, this))
{
    listen();
}

void Client::listen()
{
    static constexpr auto kAnswer = [](void *self, int id, int reason) {
        guarded([&] { static_cast<Client *>(self)->listener_.answer(id, denialOf(reason)); });
    };
    mosquitto *handle = handle_.get();
    mosquitto_connect_callback_set(handle, [](mosquitto *, void *self, int greeting) {
        static_cast<Client *>(self)->greeting_ = greeting;
    });
    mosquitto_publish_v5_callback_set(
        handle, [](mosquitto *, void *self, int id, int reason, const mosquitto_property *) {
            kAnswer(self, id, reason);
        });
    mosquitto_subscribe_callback_set(
        handle, [](mosquitto *, void *self, int id, int count, const int *granted) {
            kAnswer(self, id, count > 0 ? *granted : MQTT_RC_UNSPECIFIED);
        });
    mosquitto_unsubscribe_callback_set(
        handle, [](mosquitto *, void *self, int id) { kAnswer(self, id, MQTT_RC_SUCCESS); });
    mosquitto_message_callback_set(
        handle, [](mosquitto *, void *self, const mosquitto_message *message) {
            const std::string_view payload(static_cast<const char *>(message->payload),
                                           message->payloadlen);
            guarded([&] {
                static_cast<Client *>(self)->listener_.message(message->topic, payload,
                                                               message->retain);
            });
        });
    mosquitto_log_callback_set(handle, [](mosquitto *, void *self, int level, const char *text) {
        std::string &complaints = static_cast<Client *>(self)->complaints_;
        if (level == MOSQ_LOG_ERR && complaints.size() < kLongestComplaints)
            guarded([&] { complaints += text; });
    });
}

bool Client::open(const std::stop_token &stop)
{
    const auto orNull = [](const std::string &text) {
        return text.empty() ? nullptr : text.c_str();
    };
    // Without one, OpenSSL would ask on the terminal.
    const auto refusePassphrase = [](char *, int, int, void *handle) {
        void *self = mosquitto_userdata(static_cast<mosquitto *>(handle));
        static_cast<Client *>(self)->wasPassphraseWanted_ = true;
        return -1;
    };
    mosquitto *handle = handle_.get();
    if (const auto &[user, password] = config_.login; !user.empty())
        check(mosquitto_username_pw_set(handle, user.c_str(), orNull(password)));
    if (!config_.caFile.empty()) {
        require(mosquitto_tls_set(handle, config_.caFile.c_str(), nullptr, orNull(config_.certFile),
                                  orNull(config_.keyFile), refusePassphrase) == MOSQ_ERR_SUCCESS,
                "ca-file, cert-file or key-file can no longer be read");
    }
    check(mosquitto_int_option(handle, MOSQ_OPT_PROTOCOL_VERSION, version_));
    check(mosquitto_int_option(handle, MOSQ_OPT_SEND_MAXIMUM, kMostSentAtOnce));
    check(mosquitto_will_set(handle, topicOf(config_, kServersBranch, config_.clientId).c_str(),
                             kOffline.size(), kOffline.data(), 1, true));
    check(connect(stop));
    for (const auto deadline = Clock::now() + kConnectPatience; !greeting_;) {
        if (stop.stop_requested())
            return false;
        require(Clock::now() < deadline, "there is no answer");
        checkGreeting(transfer());
    }
    return true;
}

// Blocks only where it must, since a host that does not answer would take minutes.
int Client::connect(const std::stop_token &stop)
{
    const char *host = config_.host.c_str();
    if (g_hostname_is_ip_address(host))
        return mosquitto_connect_async(handle_.get(), host, config_.port, kKeepAlive.count());
    const Route route = findRoute(config_.host, config_.port, kConnectPatience, stop);
    if (config_.caFile.empty())
        return mosquitto_connect_async(handle_.get(), route.remote.c_str(), config_.port,
                                       kKeepAlive.count());
    // TLS needs the name. Binding passes over the addresses of a family that does not work.
    return mosquitto_connect_bind(handle_.get(), host, config_.port, kKeepAlive.count(),
                                  route.local.empty() ? nullptr : route.local.c_str());
}

void Client::disconnect()
{
    mosquitto_disconnect(handle_.get());
}

int Client::send(const Request &request)
{
    int id = 0;
    const char *topic = request.topic.c_str();
    const int status =
        request.subject == Subject::Subscriptions
            ? mosquitto_subscribe(handle_.get(), &id, topic, 0)
            : mosquitto_publish(handle_.get(), &id, topic, int(request.payload.size()),
                                request.payload.data(), request.qos, request.isRetained);
    if (status == MOSQ_ERR_OVERSIZE_PACKET || status == MOSQ_ERR_PAYLOAD_SIZE)
        throw Unsendable(mosquitto_reason_string(MQTT_RC_PACKET_TOO_LARGE));
    check(status);
    return id;
}

int Client::sendProbe()
{
    int id = 0;
    // There is no such subscription.
    check(mosquitto_unsubscribe(handle_.get(), &id, config_.topic.c_str()));
    return id;
}

void Client::exchange()
{
    check(transfer());
}

void Client::pingIfDue()
{
    check(mosquitto_loop_misc(handle_.get()));
}

// As mosquitto_loop(), whose select() fails once the cameras have taken 1024 descriptors.
int Client::transfer()
{
    mosquitto *handle = handle_.get();
    pollfd watched{mosquitto_socket(handle), POLLIN};
    if (mosquitto_want_write(handle))
        watched.events |= POLLOUT;
    if (poll(&watched, 1, kTurnMs) > 0) {
        if (watched.revents & POLLIN)
            lastHeard_ = Clock::now();
        // Reading also moves a TLS handshake on, whichever way that is waiting.
        if (const int status = mosquitto_loop_read(handle, 1))
            return status;
        if (watched.revents & POLLHUP)
            return MOSQ_ERR_CONN_LOST;
        if (const int status = mosquitto_want_write(handle) ? mosquitto_loop_write(handle, 1) : 0)
            return status;
    }
    return mosquitto_socket(handle) < 0 ? MOSQ_ERR_CONN_LOST : MOSQ_ERR_SUCCESS;
}

Clock::duration Client::timeUnreachable() const
{
    tcp_info tcp{};
    socklen_t size = sizeof tcp;
    getsockopt(mosquitto_socket(handle_.get()), IPPROTO_TCP, TCP_INFO, &tcp, &size);
    return std::chrono::milliseconds(tcp.tcpi_retransmits > 0 ? tcp.tcpi_last_ack_recv : 0);
}

void Client::check(int status) const
{
    if (status == MOSQ_ERR_SUCCESS)
        return;
    const int error = status == MOSQ_ERR_ERRNO ? errno : 0;
    if (const auto failure = explainCertificateFailure(config_, complaints_, wasPassphraseWanted_))
        fail("{}", *failure);
    // The library has no words for these, or none that help.
    require(status != MOSQ_ERR_KEEPALIVE, "there is no answer");
    require(status != MOSQ_ERR_TLS, "TLS failed; its port must speak TLS, and its certificate must "
                                    "be current, for this host, and from an issuer in ca-file");
    // Its alert goes unread if our next write fails first.
    if (error == EPROTO && !greeting_)
        fail("it refuses TLS; {}", adviceOnCertificate(config_));
    fail("{}", error ? g_strerror(error) : mosquitto_strerror(status));
}

void Client::checkGreeting(int status) const
{
    const int refusal = greeting_.value_or(0);
    // Older brokers say so in a form that cannot be read, or just hang up.
    const bool isCutShort = !greeting_ && status != MOSQ_ERR_SUCCESS && status != MOSQ_ERR_TLS;
    if (version_ == MQTT_PROTOCOL_V5 &&
        (isCutShort || refusal == MQTT_RC_UNSUPPORTED_PROTOCOL_VERSION))
        throw VersionRefused("it does not speak MQTT 5");
    if (refusal)
        fail("{}", version_ == MQTT_PROTOCOL_V5 ? mosquitto_reason_string(refusal)
                                                : mosquitto_connack_string(refusal));
    check(status);
}

} // namespace onnxinfer::server::mqtt
