// The running cameras, kept in line with a configuration.
#pragma once

#include "pipelines/server/output/result_outputs.h"
#include "pipelines/server/output/video_server.h"

namespace onnxinfer::server {

/// For the main thread. Only the destructor waits for a camera.
class Fleet {
public:
    struct Changes {
        int added = 0;
        int changed = 0;
        int removed = 0;
    };

    /// `video` may be null.
    Fleet(ResultOutputs &results, VideoServer *video) : results_(results), video_(video) {}

    /// Leaves alone the cameras whose configuration is the same, unless they are locked out.
    Changes apply(const std::vector<CameraConfig> &wanted);
    /// Call it often: it clears away cameras that have stopped, and starts their successors.
    void tend();
    bool isEmpty() const { return members_.empty() && stopping_.empty(); }

    std::vector<AnalysisConfig> analyses() const;
    void describe(Status &status) const;

private:
    struct Member {
        explicit Member(const CameraConfig &config);

        CameraConfig config;
        std::shared_ptr<VideoFeed> feed = std::make_shared<VideoFeed>();
        LossReport lostVideo;
        /// Null while a predecessor is stopping.
        std::unique_ptr<Camera> camera;
    };
    struct StoppingCamera {
        std::unique_ptr<Camera> camera;
        Clock::time_point since;
    };

    void stopCamera(Member &member);
    bool mustWait(const std::string &name) const;

    ResultOutputs &results_;
    VideoServer *video_;
    std::map<std::string, Member> members_;
    std::vector<StoppingCamera> stopping_;
};

} // namespace onnxinfer::server
