// A site where a white figure walks through the picture, and a model that follows it.
#pragma once

#include "pipelines/server/store/archive.h"
#include "tests/server/site.h"

namespace onnxinfer::test {

/// It calls the figure a person.
inline const std::string kFollower = "[model follower]\nmodel=follower.onnx\nmax-latency-ms=0\n";
inline const std::string kRecording = "[server]\nrecordings=store\n";

/// A [camera] group that uses kFollower, and its line "door" down the middle.
std::string walkwayCamera(const std::string &name, const std::string &uri,
                          const std::string &keys = "");

class Walkway : public Site {
protected:
    static constexpr int kWidth = 160;
    static constexpr int kHeight = 120;

    Walkway();

    /// Ten frames a second. The figure sets out at `start` seconds, crosses the middle to the right
    /// one second later, and is gone after two. `options` are ffmpeg's, for the output.
    std::filesystem::path film(const std::string &name, double start, double length,
                               const Strings &options) const;

    /// What it writes to standard output. The test fails if it complains.
    std::string output(const Strings &command) const;
    /// The codec of each, such as "h264".
    Strings streamsOf(const std::filesystem::path &file) const;
    /// For each frame, where the figure's middle is across it, if it is to be seen.
    std::vector<std::optional<double>> figureIn(const std::filesystem::path &file) const;

    /// The oldest first.
    std::vector<server::EventRecord> stored(const std::string &camera,
                                            const std::string &type = "");
    server::EventRecord awaitEvent(const std::string &camera, const std::string &type,
                                   size_t count = 1);
    /// The test ends unless it is listed.
    std::filesystem::path fileOf(const std::optional<server::MediaName> &name);

    server::Censor censor;
    server::Archive archive{folder.path() / "store", censor};
};

} // namespace onnxinfer::test
