// What the broker does not allow, as far as its answers and its hanging up tell.
#pragma once

#include "pipelines/server/mqtt/request.h"
#include "pipelines/server/support/waiting.h"

#include <map>
#include <set>

namespace onnxinfer::server::mqtt {

/// MQTT lets a broker deny a request by hanging up, and sending that again and again would keep
/// all else from getting through. So a topic that was unanswered at a hang-up is next tried alone,
/// and if the broker keeps hanging up at it, its subject gets a rest. It outlasts connections.
class Denials {
public:
    /// `broker` is its name in the log.
    explicit Denials(std::string broker) : broker_(std::move(broker)) {}

    /// Logs each reason once.
    void noteDenial(Subject subject, const std::string &reason);
    void noteAnswer(const Request &request) { hangUpsAlone_.erase(request.topic); }
    void noteHangUp(const Request &unanswered, bool wasAlone);

    bool isSuspect(const Request &request) const { return hangUpsAlone_.contains(request.topic); }
    /// `topic` counts only for events.
    bool isResting(Subject subject, const std::string &topic = {}) const;
    /// Whether a suspect has ended a connection since this was last asked.
    bool takeFailedTrial() { return std::exchange(hasTrialFailed_, false); }

private:
    struct Rest {
        Clock::time_point end;
        std::chrono::minutes length{0};
    };

    const std::string broker_;
    std::set<std::pair<Subject, std::string>> told_;
    /// By topic.
    std::map<std::string, int> hangUpsAlone_;
    std::map<std::pair<Subject, std::string>, Rest> rests_;
    bool hasTrialFailed_ = false;
};

} // namespace onnxinfer::server::mqtt
