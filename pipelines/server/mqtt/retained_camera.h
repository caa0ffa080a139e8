// What the broker retains about one camera.
#pragma once

#include "pipelines/server/camera/board.h"
#include "pipelines/server/mqtt/connection.h"
#include "pipelines/server/mqtt/home_assistant.h"
#include "pipelines/server/mqtt/ownership.h"

namespace onnxinfer::server::mqtt {

/// The server that claimed the camera last speaks for it, and any other keeps quiet. The methods
/// that take a connection send only what differs from what they last sent on it, and return false
/// if it has no room for all of that. This must outlive it.
class RetainedCamera {
public:
    RetainedCamera(const MqttConfig &config, std::string name);

    const std::string &name() const { return ownership_.camera; }
    const std::string &owner() const { return ownership_.server; }
    bool isOurs() const { return owner() == config_.clientId; }
    void takeOwnership(const Ownership &ownership, bool wasRetained);
    /// Nobody speaks for it any more.
    void forgetOwner();
    /// The next claim() counts, and all is then sent again.
    void startOver();
    /// Once, so that two servers do not fight.
    void claim();

    bool showStatus(Connection &connection, bool isUp);
    /// Also clears what is no longer wanted.
    bool showEntities(Connection &connection, const CameraView &view, int64_t objects);
    bool hasNewSnapshot(const CameraView &view) const;
    Clock::time_point lastSnapshotTime() const { return lastSnapshotTime_; }
    /// After hasNewSnapshot(). It then counts as sent.
    Request offerSnapshot(const CameraView &view);
    bool clear(Connection &connection);

private:
    /// The most that the retained snapshot may show.
    enum class Exposure : uint8_t { None, Redacted, Full };

    void forgetSent();
    bool showOwnership(Connection &connection);
    bool showDiscovery(Connection &connection);
    bool clearAllBut(Connection &connection, const std::set<std::string> &wanted);
    void clearExposedSnapshot(Connection &connection, const CameraView &view);
    bool retain(Connection &connection, Subject subject, const std::string &topic,
                std::string_view payload, const std::function<void()> &answered = {});

    const MqttConfig &config_;
    const std::string statusTopic_;
    const std::string ownershipTopic_;
    const std::string snapshotTopic_;
    Ownership ownership_;
    bool isClaimed_ = false;
    std::optional<HomeAssistantDevice> device_;
    /// By topic.
    std::map<std::string, std::string> sent_;
    /// Whether the ownership and the discovery need no further look.
    bool isDescribed_ = false;
    std::shared_ptr<const std::string> sentSnapshot_;
    Clock::time_point lastSnapshotTime_;
    Exposure exposure_ = Exposure::Full;
};

} // namespace onnxinfer::server::mqtt
