// What each camera shows now, for the page and for MQTT to look up when they need it.
#pragma once

#include "pipelines/server/camera/camera_results.h"
#include "pipelines/server/camera/tally.h"
#include "pipelines/server/support/picture.h"
#include "pipelines/server/support/waiting.h"

namespace onnxinfer::server {

/// A frame, redacted if its camera is, and what was found in it.
struct Scene {
    Picture picture;
    /// Only the camera's thread may call its json().
    std::shared_ptr<const CameraResults> results;
};

/// For any thread. A camera that starts again gets a new one.
class CameraView {
public:
    CameraView(std::string name, bool isRedacted, std::shared_ptr<Tally> tally)
        : name(std::move(name)), isRedacted(isRedacted), tally_(std::move(tally))
    {
    }

    void setRules(const std::vector<vision::Rule> &rules);
    void setUp(bool isUp);
    /// It costs next to nothing while nobody asks for scene().
    void show(const Frame &frame, std::shared_ptr<const CameraResults> results);
    void setSnapshot(std::shared_ptr<const std::string> jpeg);

    bool isUp() const;
    /// Each rule, masks too, with its totals. Nobody is inside while the camera is down.
    std::vector<vision::RuleCounts> rules() const;
    /// The newest. These two are null while the camera is down.
    std::shared_ptr<const CameraResults> results() const;
    std::shared_ptr<const Scene> scene();
    /// The last that an event was given. Null without either recordings or home-assistant.
    std::shared_ptr<const std::string> snapshot() const;

    const std::string name;
    const bool isRedacted;

private:
    const std::shared_ptr<Tally> tally_;
    mutable std::mutex mutex_; // Guards all below.
    bool isUp_ = false;
    std::vector<vision::RuleCounts> rules_;
    std::shared_ptr<const CameraResults> results_;
    std::shared_ptr<const Scene> scene_;
    Clock::time_point lastKept_;
    Clock::time_point lastAsked_;
    std::shared_ptr<const std::string> snapshot_;
};

/// For any thread.
class Board {
public:
    using Views = std::map<std::string, std::shared_ptr<CameraView>>;

    void put(const std::shared_ptr<CameraView> &view);
    void remove(const std::string &name);
    /// Those of the configuration. When the server stops they stay, and are down.
    Views views() const;
    /// Null if there is none.
    std::shared_ptr<CameraView> find(const std::string &name) const;

private:
    mutable std::mutex mutex_; // Guards views_.
    Views views_;
};

} // namespace onnxinfer::server
