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
        /// Those of the changed that went on running.
        int adjusted = 0;
        int removed = 0;
    };

    /// `video` may be null.
    Fleet(Board &board, Journal &journal, ResultOutputs &results, VideoServer *video,
          int bitrateKbps)
        : board_(board), journal_(journal), results_(results), video_(video),
          bitrateKbps_(bitrateKbps)
    {
    }

    /// Leaves alone the cameras whose configuration is the same, unless they are locked out, and
    /// restarts none that can be adjusted.
    Changes apply(const std::vector<CameraConfig> &wanted);
    /// For the end. They stay on the board.
    void stopAll();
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
        std::shared_ptr<CameraView> view;
        /// Null while a predecessor is stopping.
        std::unique_ptr<Camera> camera;
    };
    struct StoppingCamera {
        std::unique_ptr<Camera> camera;
        Clock::time_point since;
    };

    /// Returns false if it must start again instead.
    static bool adjust(Member &member, const CameraConfig &config);
    void renewView(Member &member);
    void startCamera(Member &member);
    void stopCamera(Member &member);
    void dismiss(Member &member);
    bool mustWait(const std::string &name) const;

    Board &board_;
    Journal &journal_;
    ResultOutputs &results_;
    VideoServer *video_;
    const int bitrateKbps_;
    std::map<std::string, Member> members_;
    std::vector<StoppingCamera> stopping_;
};

} // namespace onnxinfer::server
