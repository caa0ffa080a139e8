// The worker as a child process.
#pragma once

#include "accelerators/npu/descriptor.h"

#include <vector>

namespace onnxinfer::npu {

class Process {
public:
    /// `environment` has KEY=VALUE for what the host's does not set. Throws DeviceFailure.
    explicit Process(const std::vector<std::string> &environment);
    ~Process() { end(); }
    Process(const Process &) = delete;
    Process &operator=(const Process &) = delete;

    int socket() const { return socket_.get(); }
    /// Whether the socket has something to read within this time. Meanwhile it takes in what the
    /// process prints.
    bool awaitReply(int milliseconds);
    /// The last line that it printed, which is often an assertion's.
    std::string lastWords() const;
    /// Kills it, unless it ends within `patience`. Returns how it ended: "crashed (...)".
    std::string end(int patienceMilliseconds = 0);

private:
    void readOutput();

    pid_t id_ = 0;
    Descriptor socket_;
    Descriptor output_;
    std::string printed_;
};

} // namespace onnxinfer::npu
