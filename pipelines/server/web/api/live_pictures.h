// Each camera's newest picture.
#pragma once

#include "pipelines/server/camera/board.h"
#include "pipelines/server/web/http/messages.h"

namespace onnxinfer::server {

/// Nothing is encoded until it is asked for, and then once for all who ask for that size.
class LivePictures {
public:
    explicit LivePictures(const Board &board) : board_(board) {}

    static std::string snapshotPathOf(const std::string &camera);
    static bool isSnapshotPath(const std::string &path);

    /// A JPEG.
    Work snapshot(const Request &request);
    /// JSON with a JPEG and its objects.
    Work frame(const Request &request);

private:
    /// It keeps no frame alive.
    struct Encoding {
        std::weak_ptr<CameraView> view;
        std::weak_ptr<const Scene> scene;
        Clock::time_point made;
        std::string id;
        std::string jpeg;
        /// A JSON object, which lacks the JPEG.
        std::string facts;
    };

    Encoding encodingOf(const std::string &camera, int longestSide);

    const Board &board_;
    std::mutex mutex_; // Guards encodings_.
    /// By camera and size.
    std::map<std::pair<std::string, int>, Encoding> encodings_;
};

} // namespace onnxinfer::server
