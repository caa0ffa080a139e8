// A folder with a configuration and a model, and the server that runs them.
#pragma once

#include "tests/server/peers.h"
#include "tests/support/refusal.h"

#include <nlohmann/json.hpp>

namespace onnxinfer::test {

/// It finds the same thing in every picture: in one of 160x120, at (40, 30) and of half that size.
inline const std::string kFinder = "[model finder]\nmodel=finder.onnx\n";

/// A [camera] group that uses kFinder.
std::string cameraGroup(const std::string &name, const std::string &uri);
/// The same for a camera that is to stay up, however busy the machine is.
std::string steadyCamera(const std::string &name, const RtspCamera &camera);

struct Reply {
    int status = 0;
    std::string body;
};

/// onnxinfer-server on ports of its own choice. The test fails unless it stops cleanly.
class RunningServer {
public:
    /// `variables` are NAME=VALUE, and then any command that is to run it. Returns once it listens.
    explicit RunningServer(const std::filesystem::path &config, const Strings &options = {},
                           const Strings &variables = {});
    ~RunningServer();
    RunningServer(const RunningServer &) = delete;
    RunningServer &operator=(const RunningServer &) = delete;

    Process &process() { return *process_; }
    std::string log() const { return process_->errors(); }
    /// With SIGTERM.
    void stop();

    Reply request(const std::string &path, const char *method = "GET") const;
    /// `series` is without "onnxinfer_". -1 if there is none.
    double metric(const std::string &series) const;
    double metric(const std::string &name, const std::string &camera) const;
    Seconds awaitUp(const std::string &camera, bool isUp = true) const;

    /// The lines of `camera` on standard output so far.
    std::vector<nlohmann::json> results(const std::string &camera) const;
    Seconds awaitMoreResults(const std::string &camera, size_t count = 5) const;
    /// Waits for a new line that `matches`.
    nlohmann::json awaitResult(const std::string &camera,
                               const std::function<bool(const nlohmann::json &)> &matches) const;
    /// That results still come, and that it was never reconnected, restarted or left out.
    void expectUntouched(const std::string &camera) const;

    int httpPort() const { return portAfter("metrics are at"); }
    int rtspPort() const { return portAfter("video is at"); }
    std::string videoUri(const std::string &path, const std::string &login = "") const;

private:
    int portAfter(const std::string &words) const;

    ScratchFolder folder_;
    std::unique_ptr<Process> process_;
};

bool wasInferred(const nlohmann::json &result);

class Site : public testing::Test {
protected:
    Site() { saveDetector("finder.onnx", "thing"); }

    void saveDetector(const std::string &name, const std::string &label) const;
    /// Writes site.conf.
    std::filesystem::path configure(const std::string &text) const
    {
        return folder.write("site.conf", text);
    }

    ScratchFolder folder;
};

} // namespace onnxinfer::test
