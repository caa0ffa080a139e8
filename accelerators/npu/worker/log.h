// What ONNX Runtime says only in its log.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

namespace onnxinfer::npu {

class Log {
public:
    struct Findings {
        /// The first. VSINPU logs a failure, and then returns success.
        std::string error;
        /// The names of nodes by their provider's, such as "CPU", where several have some.
        std::map<std::string, std::vector<std::string>> placed;
        /// Or else the one that has all.
        std::string soleProvider;
    };

    /// An ort::Logger, whose context is a Log. Any thread may call it.
    static void receive(void *context, int severity, const char *category, const char *id,
                        const char *place, const char *message);

    /// Since the last call.
    Findings take();

private:
    void add(int severity, std::string_view message);

    std::mutex mutex_; // Guards what follows.
    Findings findings_;
    /// Whose nodes are being listed, if anyone's.
    std::string listing_;
};

} // namespace onnxinfer::npu
