#include "pipelines/server/mqtt/board_mirror.h"

#include "pipelines/server/mqtt/topics.h"

namespace onnxinfer::server::mqtt {
namespace {

constexpr std::chrono::milliseconds kLookInterval(100);

} // namespace

void BoardMirror::observe(const CameraResults &results)
{
    // A window of sound has no objects to count.
    if (config_.homeAssistant && !results.results.duration)
        headcounts_.observe(results);
}

void BoardMirror::startOver()
{
    isSubscribed_ = false;
    std::erase_if(cameras_, [](const auto &entry) { return !entry.second.isOurs(); });
    for (auto &[name, camera] : cameras_)
        camera.startOver();
}

RetainedCamera &BoardMirror::cameraNamed(const std::string &name)
{
    return cameras_.try_emplace(name, config_, name).first->second;
}

void BoardMirror::receive(std::string_view topic, std::string_view payload, bool wasRetained)
{
    if (const auto ownership = Ownership::parse(config_, payload)) {
        if (topic == topicOf(config_, kOwnersBranch, ownership->camera))
            cameraNamed(ownership->camera).takeOwnership(*ownership, wasRetained);
        return;
    }
    if (wasRetained)
        return;
    for (auto &[name, camera] : cameras_) {
        if (payload.empty() && topic == topicOf(config_, kOwnersBranch, name))
            camera.forgetOwner();
        // Its owner has gone, so we may speak for it again.
        else if (payload == kOffline && topic == topicOf(config_, kServersBranch, camera.owner()))
            camera.startOver();
    }
}

// The retained ownerships come before the answer to the second.
bool BoardMirror::subscribe(Connection &connection)
{
    if (connection.allows(Subject::Subscriptions) && !std::exchange(isSubscribed_, true)) {
        for (const std::string_view branch : {kOwnersBranch, kServersBranch})
            connection.submit(
                {Subject::Subscriptions, fmt::format("{}/{}/+", config_.topic, branch)});
    }
    return connection.countUnanswered(Subject::Subscriptions) == 0;
}

void BoardMirror::update(Connection &connection)
{
    if (Clock::now() < nextLook_ || !subscribe(connection) || !connection.hasRoom())
        return;
    const bool isComplete = isBoardFilled_;
    const Board::Views views = board_.views();
    if (showStatuses(connection, views, false) && showEntities(connection, views) &&
        (!isComplete || clearDeparted(connection, views)) && showSnapshot(connection, views))
        nextLook_ = Clock::now() + kLookInterval;
}

bool BoardMirror::signOff(Connection &connection)
{
    return subscribe(connection) && showStatuses(connection, board_.views(), true);
}

bool BoardMirror::showStatuses(Connection &connection, const Board::Views &views, bool isStopping)
{
    for (const auto &[name, view] : views)
        cameraNamed(name).claim();
    return std::ranges::all_of(views, [&](const auto &entry) {
        RetainedCamera &camera = cameraNamed(entry.first);
        return !camera.isOurs() ||
               camera.showStatus(connection, !isStopping && entry.second->isUp());
    });
}

bool BoardMirror::showEntities(Connection &connection, const Board::Views &views)
{
    return std::ranges::all_of(views, [&](const auto &entry) {
        const auto &[name, view] = entry;
        if (!view->isUp())
            headcounts_.forget(name);
        RetainedCamera &camera = cameraNamed(name);
        return !camera.isOurs() || camera.showEntities(connection, *view, headcounts_.of(name));
    });
}

bool BoardMirror::clearDeparted(Connection &connection, const Board::Views &views)
{
    for (auto &[name, camera] : cameras_) {
        // One that is another shard's may not have been claimed yet.
        if (!camera.isOurs() || views.contains(name) || !config_.shard.owns(name))
            continue;
        headcounts_.forget(name);
        if (!camera.clear(connection))
            return false;
    }
    return true;
}

// One at a time, each camera in its turn, and for at most half of the link's time.
bool BoardMirror::showSnapshot(Connection &connection, const Board::Views &views)
{
    const Clock::time_point now = Clock::now();
    if (now < nextSnapshot_ || !connection.allows(Subject::Snapshots) ||
        connection.countUnanswered(Subject::Snapshots) > 0)
        return true;
    RetainedCamera *chosen = nullptr;
    for (const auto &[name, view] : views) {
        RetainedCamera &camera = cameraNamed(name);
        if (camera.isOurs() && camera.hasNewSnapshot(*view) &&
            (!chosen || camera.lastSnapshotTime() < chosen->lastSnapshotTime()))
            chosen = &camera;
    }
    if (!chosen)
        return true;
    if (!connection.hasRoom())
        return false;
    Request request = chosen->offerSnapshot(*views.at(chosen->name()));
    request.settle = [this, now](Outcome outcome) {
        if (outcome == Outcome::Accepted)
            nextSnapshot_ = Clock::now() + (Clock::now() - now);
    };
    connection.submit(std::move(request));
    return true;
}

} // namespace onnxinfer::server::mqtt
