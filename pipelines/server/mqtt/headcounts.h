// How many objects each camera has in view.
#pragma once

#include "pipelines/server/camera/camera_results.h"
#include "pipelines/server/support/waiting.h"

#include <map>

namespace onnxinfer::server::mqtt {

/// A count rises at once, but falls only after a few seconds, so that an object which is missed now
/// and then does not make it flap. For any thread.
class Headcounts {
public:
    void observe(const CameraResults &line, Clock::time_point now = Clock::now());
    void forget(const std::string &camera);
    int64_t of(const std::string &camera) const;

private:
    struct Count {
        int64_t shown = 0;
        Clock::time_point lastReached;
        int64_t highestSince = 0;
    };

    mutable std::mutex mutex_; // Guards counts_.
    std::map<std::string, Count> counts_;
};

} // namespace onnxinfer::server::mqtt
