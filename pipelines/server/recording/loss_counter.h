// Failures that lose something, and stop nothing.
#pragma once

#include "pipelines/server/support/loss_report.h"
#include "pipelines/server/support/secrets.h"

#include <atomic>

namespace onnxinfer::server {

/// Counts and tells them. For one thread, but for count().
class LossCounter {
public:
    /// `things` are what the store loses, such as "clips".
    explicit LossCounter(const char *things) : report_("the store", things, "") {}

    /// Returns whether `action` went well. If it throws, so many are lost.
    template <typename Action>
    bool attempt(const Action &action, uint64_t things = 1)
    {
        try {
            action();
            return true;
        } catch (const std::exception &error) {
            add(things, redact(error.what()));
            return false;
        }
    }

    void add(uint64_t things, std::string cause)
    {
        report_.setCause(std::move(cause));
        report_.update(count_ += things);
    }

    /// Call it often, to tell of a loss's end.
    void tend() { report_.update(count_); }
    uint64_t count() const { return count_; }

private:
    LossReport report_;
    std::atomic<uint64_t> count_ = 0;
};

} // namespace onnxinfer::server
