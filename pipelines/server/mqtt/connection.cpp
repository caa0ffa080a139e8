#include "pipelines/server/mqtt/connection.h"

#include "pipelines/server/mqtt/topics.h"

namespace onnxinfer::server::mqtt {
namespace {

/// Beyond the time that a request may take to get there.
constexpr std::chrono::seconds kAnswerPatience(6);
/// By then, a ping has gone unanswered, or the broker has set a keepalive of its own.
constexpr std::chrono::seconds kLongestSilence = kKeepAlive + std::chrono::seconds(1);
/// At QoS 0, only a probe now and then tells a slow link from a dead one.
constexpr size_t kMostLooseBytes = 4096;

} // namespace

Connection::Connection(const MqttConfig &config, int version, Denials &denials, Receiver receiver)
    : config_(config), denials_(denials),
      client_(config, version,
              {std::bind_front(&Connection::takeAnswer, this), std::move(receiver)})
{
}

Connection::~Connection()
{
    guarded([this] {
        for (const Window::Entry &entry : window_.entries())
            entry.request.settle(Outcome::ConnectionLost);
        for (const Request &request : held_)
            request.settle(Outcome::ConnectionLost);
    });
}

bool Connection::open(const std::stop_token &stop)
{
    if (!client_.open(stop))
        return false;
    announce(kOnline);
    return true;
}

void Connection::close(Clock::time_point deadline)
{
    announce(kOffline);
    // Closing a socket that has unread answers would discard what it has not sent yet.
    while (countUnanswered(Subject::ServerStatus) > 0) {
        // Then the will says it.
        if (Clock::now() >= deadline)
            return;
        turn();
    }
    client_.disconnect();
}

void Connection::announce(std::string_view status)
{
    submit({.subject = Subject::ServerStatus,
            .topic = topicOf(config_, kServersBranch, config_.clientId),
            .payload = std::string(status),
            .isRetained = true});
}

size_t Connection::countUnanswered(Subject subject) const
{
    return std::ranges::count(held_, subject, &Request::subject) +
           std::ranges::count(window_.entries(), subject,
                              [](const Window::Entry &entry) { return entry.request.subject; });
}

template <typename Action>
void Connection::watchingForHangUp(const Action &action)
{
    try {
        action();
    } catch (const Error &) {
        for (const Window::Entry &entry : window_.entries())
            denials_.noteHangUp(entry.request, entry.isAlone);
        throw;
    }
}

void Connection::submit(Request request)
{
    held_.push_back(std::move(request));
    watchingForHangUp([this] { sendHeld(); });
}

void Connection::turn()
{
    watchingForHangUp([this] {
        client_.exchange();
        sendHeld();
    });
    // No ping then, since it would wait behind a long message and be taken for unanswered.
    if (!window_.entries().empty())
        requireLife();
    else if (Clock::now() - client_.lastHeard() > kLongestSilence)
        sendProbe();
    else
        client_.pingIfDue();
}

void Connection::sendHeld()
{
    while (!held_.empty()) {
        const bool isSuspect = denials_.isSuspect(held_.front());
        if (!window_.entries().empty() && (isSuspect || window_.entries().front().isAlone))
            return;
        sendNext(isSuspect);
    }
}

void Connection::sendNext(bool isAlone)
{
    int id = 0;
    try {
        id = client_.send(held_.front());
    } catch (const Unsendable &error) {
        denials_.noteDenial(held_.front().subject, error.what());
        held_.front().settle(Outcome::Denied);
        held_.pop_front();
        return;
    } catch (const Error &) {
        // The broker may hang up before a long message has been written.
        denials_.noteHangUp(held_.front(), isAlone);
        throw;
    }
    Request request = std::move(held_.front());
    held_.pop_front();
    looseBytes_ += request.topic.size() + std::exchange(request.payload, {}).size();
    if (request.qos > 0) {
        window_.add({id, std::move(request), std::exchange(looseBytes_, 0), isAlone});
        return;
    }
    request.settle(Outcome::Accepted);
    if (looseBytes_ >= kMostLooseBytes)
        sendProbe();
}

void Connection::sendProbe()
{
    window_.add({client_.sendProbe(), {}, std::exchange(looseBytes_, 0)});
}

void Connection::takeAnswer(int id, const char *denial)
{
    const std::optional<Window::Entry> entry = window_.answer(id);
    if (!entry)
        return;
    denials_.noteAnswer(entry->request);
    if (denial)
        denials_.noteDenial(entry->request.subject, denial);
    entry->request.settle(denial ? Outcome::Denied : Outcome::Accepted);
}

void Connection::requireLife() const
{
    const Clock::duration waited =
        Clock::now() - std::max(client_.lastHeard(), window_.entries().front().sent);
    if (waited < kAnswerPatience)
        return;
    require(waited < kAnswerPatience + window_.travelTime() &&
                client_.timeUnreachable() < kAnswerPatience,
            "there is no answer");
}

} // namespace onnxinfer::server::mqtt
