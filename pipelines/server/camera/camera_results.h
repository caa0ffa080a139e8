// What the server has found in one frame.
#pragma once

#include "engine/vision/results/json.h"

namespace onnxinfer::server {

/// For one thread at a time.
class CameraResults {
public:
    CameraResults(std::string camera, std::string run, vision::FrameRecord frame,
                  vision::Results results)
        : camera(std::move(camera)), run(std::move(run)), frame(std::move(frame)),
          results(std::move(results))
    {
    }

    /// Made when it is first wanted, and only once: with masks it is long.
    const std::string &json() const
    {
        if (json_.empty())
            json_ = toJson(frame, results, {.source = camera, .run = run});
        return json_;
    }

    const std::string camera;
    /// Within which the numbers of frames and tracks count.
    const std::string run;
    const vision::FrameRecord frame;
    const vision::Results results;

private:
    mutable std::string json_;
};

} // namespace onnxinfer::server
