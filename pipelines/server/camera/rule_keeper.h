// A camera's rules at work.
#pragma once

#include "engine/vision/events/monitor.h"
#include "engine/vision/results/label_filter.h"
#include "pipelines/server/camera/tally.h"

namespace onnxinfer::server {

/// It does what tensorevents does, but lives outside the pipeline. So its counts can begin where
/// they were, and it can still end the tracks of a pipeline that has failed. For any thread.
class RuleKeeper {
public:
    RuleKeeper(const std::vector<vision::Rule> &rules, std::shared_ptr<Tally> tally);

    void setRules(const std::vector<vision::Rule> &rules);
    /// As vision::Monitor's. Returns the warnings that it has not given before.
    std::vector<std::string> update(vision::Results &results, const vision::Affine &toFrame,
                                    double seconds);
    /// These two return the last events of those that they end, and the counts.
    vision::Results endAllTracks() { return endTracks(false); }
    vision::Results endMovingTracks() { return endTracks(true); }

private:
    vision::Results endTracks(bool keepsStationary);
    void count(vision::Results &results);

    const std::shared_ptr<Tally> tally_;
    std::mutex mutex_; // Guards all below.
    vision::Monitor monitor_;
    std::vector<vision::LabelFilter> labels_;
    std::set<std::string> warnings_;
    /// The tracks that were so in the last frame.
    std::vector<int64_t> stationary_;
};

} // namespace onnxinfer::server
