#include "pipelines/server/mqtt/publisher.h"

#include "pipelines/server/mqtt/topics.h"
#include "pipelines/server/output/metrics.h"

namespace onnxinfer::server::mqtt {
namespace {

constexpr std::chrono::milliseconds kFarewellPatience(500);
/// So few leave room for the cameras' status.
constexpr size_t kMostUnansweredEvents = 32;

} // namespace

Publisher::Publisher(MqttConfig config, const Board &board, EventFeed &events)
    : config_(std::move(config)), broker_(asAuthority(config_.host, config_.port)), events_(events),
      queue_(config_.queueSize), mirror_(config_, board), denials_(broker_),
      thread_([this](const std::stop_token &stop) { guarded([&] { run(stop); }); })
{
}

void Publisher::send(const CameraResults &results)
{
    using enum MqttConfig::Results;
    mirror_.observe(results);
    if (config_.results == Frames || (config_.results == Events && !results.results.events.empty()))
        queue_.push({topicOf(config_, kResultsBranch, results.camera), results.json()});
}

void Publisher::describe(Status &status) const
{
    status.isBrokerUp = isConnected_.load();
}

void Publisher::run(const std::stop_token &stop)
{
    std::string lastReason;
    // The broker is not down if it hangs up at what it denies, and results should not wait.
    bool hasTrialFailed = false;
    for (Backoff backoff; !stop.stop_requested();) {
        try {
            const std::unique_ptr<Connection> connection = connect(stop);
            if (!connection)
                return;
            isConnected_ = true;
            lastReason.clear();
            backoff.connected();
            if (!hasTrialFailed)
                say("broker {} is up", broker_);
            serve(*connection, stop);
        } catch (const std::exception &error) {
            hasTrialFailed = denials_.takeFailedTrial();
            if (!hasTrialFailed && std::exchange(lastReason, error.what()) != error.what() &&
                !stop.stop_requested())
                say("broker {} is down: {}", broker_, lastReason);
        }
        isConnected_ = false;
        events_.rewind();
        if (!hasTrialFailed)
            backoff.pause(stop);
    }
}

// Only MQTT 5 says why a message is not passed on.
std::unique_ptr<Connection> Publisher::connect(const std::stop_token &stop)
{
    const auto open = [&](int version) {
        mirror_.startOver();
        auto connection = std::make_unique<Connection>(
            config_, version, denials_, std::bind_front(&BoardMirror::receive, &mirror_));
        return connection->open(stop) ? std::move(connection) : nullptr;
    };
    try {
        return open(MQTT_PROTOCOL_V5);
    } catch (const VersionRefused &) {
        auto connection = open(MQTT_PROTOCOL_V311);
        if (connection && !std::exchange(hasToldVersion_, true))
            say("broker {} speaks only MQTT 3.1.1, which does not tell of results that it denies",
                broker_);
        return connection;
    }
}

void Publisher::serve(Connection &connection, const std::stop_token &stop)
{
    while (!stop.stop_requested()) {
        const bool hasSentAllEvents = sendEvents(connection);
        mirror_.update(connection);
        if (hasSentAllEvents)
            sendResults(connection);
        connection.turn();
    }
    const Clock::time_point deadline = Clock::now() + kFarewellPatience;
    while (!mirror_.signOff(connection) && Clock::now() < deadline)
        connection.turn();
    connection.close(deadline);
}

bool Publisher::sendEvents(Connection &connection)
{
    while (connection.countUnanswered(Subject::Events) < kMostUnansweredEvents) {
        std::optional<EventFeed::Item> event = events_.tryTake();
        if (!event)
            return true;
        std::string topic = topicOf(config_, kEventsBranch, event->camera);
        if (denials_.isResting(Subject::Events, topic)) {
            events_.settle(event->serial, false);
            continue;
        }
        connection.submit({.subject = Subject::Events,
                           .topic = std::move(topic),
                           .payload = std::move(event->json),
                           .settle = [this, serial = event->serial](Outcome outcome) {
                               if (outcome != Outcome::ConnectionLost)
                                   events_.settle(serial, outcome == Outcome::Accepted);
                           }});
    }
    return false;
}

void Publisher::sendResults(Connection &connection)
{
    // No more than are there now, since those that the broker cannot take use up no room.
    for (uint64_t left = queue_.counts().pending; left > 0 && connection.hasRoom(); --left) {
        std::optional<Outbox::Message> message = queue_.tryTake();
        if (!message)
            return;
        connection.submit(
            {.subject = Subject::Results,
             .topic = std::move(message->topic),
             .payload = std::move(message->text),
             .qos = config_.qos,
             .settle = [this](Outcome outcome) { queue_.settle(outcome == Outcome::Accepted); }});
    }
}

} // namespace onnxinfer::server::mqtt
