#include "pipelines/server/mqtt/retained_camera.h"

#include "pipelines/server/mqtt/topics.h"

namespace onnxinfer::server::mqtt {
namespace {

constexpr std::chrono::seconds kShortestSnapshotGap(1);

} // namespace

RetainedCamera::RetainedCamera(const MqttConfig &config, std::string name)
    : config_(config), statusTopic_(topicOf(config, kStatusBranch, name)),
      ownershipTopic_(topicOf(config, kOwnersBranch, name)),
      snapshotTopic_(HomeAssistantDevice::snapshotTopicOf(config, name)),
      ownership_{.camera = std::move(name)}
{
}

void RetainedCamera::takeOwnership(const Ownership &ownership, bool wasRetained)
{
    const bool isEcho = !wasRetained && ownership.server == config_.clientId;
    if (!isEcho) {
        ownership_.topics.insert(ownership.topics.begin(), ownership.topics.end());
        isDescribed_ = false;
    }
    if (ownership.server != config_.clientId)
        exposure_ = Exposure::Full;
    // A retained one is older than a claim on this connection.
    if (ownership.server != ownership_.server && !(wasRetained && isClaimed_)) {
        ownership_.server = ownership.server;
        forgetSent();
    }
}

void RetainedCamera::forgetOwner()
{
    ownership_.server.clear();
    startOver();
}

void RetainedCamera::startOver()
{
    isClaimed_ = false;
    forgetSent();
}

void RetainedCamera::forgetSent()
{
    sent_.clear();
    sentSnapshot_.reset();
    isDescribed_ = false;
}

void RetainedCamera::claim()
{
    if (std::exchange(isClaimed_, true))
        return;
    ownership_.server = config_.clientId;
    ownership_.topics.insert(statusTopic_);
    forgetSent();
}

// The ownership goes first, so that a server which had the camera does not write over what follows.
bool RetainedCamera::showStatus(Connection &connection, bool isUp)
{
    return (sent_.contains(ownershipTopic_) || showOwnership(connection)) &&
           retain(connection, Subject::CameraStatus, statusTopic_, isUp ? kOnline : kOffline);
}

bool RetainedCamera::showOwnership(Connection &connection)
{
    return !connection.allows(Subject::Owners) ||
           retain(connection, Subject::Owners, ownershipTopic_, ownership_.text());
}

bool RetainedCamera::showEntities(Connection &connection, const CameraView &view, int64_t objects)
{
    if (!config_.homeAssistant)
        return showDiscovery(connection);
    const std::vector<vision::RuleCounts> rules = view.rules();
    if (!device_ || !device_->isFor(rules)) {
        device_.emplace(config_, ownership_.camera, rules);
        isDescribed_ = false;
    }
    const HomeAssistantDevice::Messages states = device_->states(objects, rules);
    clearExposedSnapshot(connection, view);
    return showDiscovery(connection) && std::ranges::all_of(states, [&](const auto &state) {
               return retain(connection, Subject::HomeAssistant, state.first, state.second);
           });
}

// A topic is in the ownership from before it is first sent until it has been cleared.
bool RetainedCamera::showDiscovery(Connection &connection)
{
    if (isDescribed_)
        return true;
    std::set<std::string> wanted{statusTopic_};
    if (device_)
        std::ranges::move(device_->topics(), std::inserter(wanted, wanted.end()));
    ownership_.topics.insert(wanted.begin(), wanted.end());
    if (!showOwnership(connection) || !clearAllBut(connection, wanted))
        return false;
    if (device_ && !std::ranges::all_of(device_->discovery(), [&](const auto &entity) {
            return retain(connection, Subject::HomeAssistant, entity.first, entity.second);
        }))
        return false;
    isDescribed_ = connection.allows(Subject::Owners) && connection.allows(Subject::HomeAssistant);
    return true;
}

bool RetainedCamera::clear(Connection &connection)
{
    isClaimed_ = false;
    if (!ownership_.topics.empty())
        return clearAllBut(connection, {});
    return retain(connection, Subject::Owners, ownershipTopic_, "", [this] { forgetOwner(); });
}

bool RetainedCamera::clearAllBut(Connection &connection, const std::set<std::string> &wanted)
{
    std::vector<std::string> unwanted;
    std::ranges::set_difference(ownership_.topics, wanted, std::back_inserter(unwanted));
    return std::ranges::all_of(unwanted, [&](const std::string &topic) {
        const Subject subject =
            topic == statusTopic_ ? Subject::CameraStatus : Subject::HomeAssistant;
        return retain(connection, subject, topic, "", [this, topic] {
            ownership_.topics.erase(topic);
            sent_.erase(topic);
            isDescribed_ = false;
        });
    });
}

void RetainedCamera::clearExposedSnapshot(Connection &connection, const CameraView &view)
{
    // A camera that has started again may hide more than before.
    const bool showsTooMuch =
        exposure_ == Exposure::Full || (exposure_ == Exposure::Redacted && !view.snapshot());
    if (!view.isRedacted || !showsTooMuch || !connection.allows(Subject::HomeAssistant))
        return;
    exposure_ = Exposure::None;
    sentSnapshot_.reset();
    connection.submit({.subject = Subject::HomeAssistant,
                       .topic = snapshotTopic_,
                       .isRetained = true,
                       .settle = [this](Outcome outcome) {
                           if (outcome == Outcome::ConnectionLost)
                               exposure_ = Exposure::Full;
                       }});
}

bool RetainedCamera::hasNewSnapshot(const CameraView &view) const
{
    const std::shared_ptr<const std::string> jpeg = view.snapshot();
    return device_ && jpeg && jpeg != sentSnapshot_ &&
           Clock::now() - lastSnapshotTime_ >= kShortestSnapshotGap;
}

Request RetainedCamera::offerSnapshot(const CameraView &view)
{
    sentSnapshot_ = view.snapshot();
    lastSnapshotTime_ = Clock::now();
    exposure_ = std::max(exposure_, view.isRedacted ? Exposure::Redacted : Exposure::Full);
    return {.subject = Subject::Snapshots,
            .topic = snapshotTopic_,
            .payload = *sentSnapshot_,
            .isRetained = true};
}

bool RetainedCamera::retain(Connection &connection, Subject subject, const std::string &topic,
                            std::string_view payload, const std::function<void()> &answered)
{
    if (const auto sent = sent_.find(topic);
        (sent != sent_.end() && sent->second == payload) || !connection.allows(subject))
        return true;
    if (!connection.hasRoom())
        return false;
    sent_[topic] = payload;
    connection.submit({.subject = subject,
                       .topic = topic,
                       .payload = std::string(payload),
                       .isRetained = true,
                       .settle = [answered](Outcome outcome) {
                           if (answered && outcome != Outcome::ConnectionLost)
                               answered();
                       }});
    return true;
}

} // namespace onnxinfer::server::mqtt
