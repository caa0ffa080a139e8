// Whether a model has given up its device for the CPU.
#pragma once

#include <atomic>
#include <functional>
#include <string>

namespace onnxinfer {

/// Shared by all that run one model, so that they turn together and it is reported once. Safe to
/// use from any thread.
class Fallback {
public:
    struct Event {
        const std::string &device;
        const std::string &reason;
        /// False until the device is back, after which a final one may follow.
        bool isFinal;
        bool isFirst;

        std::string warning() const
        {
            return (isFinal ? "running on the CPU: " : "running on the CPU until a restart: ") +
                   reason;
        }
    };

    /// Called on the thread that met the failure, for the first and for the final one.
    using Listener = std::function<void(const Event &event)>;

    /// `device` is the one that would be given up: "gpu", ...
    Fallback(std::string device, bool allowed, Listener listener = {})
        : device_(std::move(device)), allowed_(allowed), listener_(std::move(listener))
    {
    }

    bool hasHappened() const { return happened_; }
    /// For good. Throws an Error instead, unless it is allowed.
    void happen(const std::string &reason);
    /// The same, but only until the device is back.
    void report(const std::string &reason);
    /// The next event counts as a first, whatever came before.
    void reportAgain() { reported_ = false; }

private:
    void requireAllowed(const std::string &reason) const;

    std::string device_;
    bool allowed_;
    Listener listener_;
    std::atomic<bool> happened_ = false;
    std::atomic<bool> reported_ = false;
};

} // namespace onnxinfer
