// What onnxinfer's property `stats` tells.
#pragma once

#include "engine/stream/stream.h"
#include "gst/elements/onnxinfer/backlog.h"

#include <mutex>
#include <set>

namespace onnxinfer::gst {

/// Safe to use from any thread.
class InferStats {
public:
    void reset();
    /// Reports on this stream's device from now on. After null, the figures stay as they are.
    void watch(const Stream *stream);
    /// False if the device takes no part of the model.
    void setDeviceUsed(bool used);
    void setModel(const std::filesystem::path &file, std::set<std::filesystem::path> allFiles);
    void countFallback();
    /// As it leaves.
    void count(const Backlog::Entry &frame);
    void countBatched(int items);

    /// Of the work that the inferred frames would have taken in full.
    double computedShare() const;
    /// The caller owns it.
    GstStructure *toStructure() const;

private:
    struct Figures {
        std::string device;
        std::string hardware;
        uint64_t fallbacks = 0;
        MemoryDomain::Transfers transfers;
    };

    struct Counts {
        double share() const { return inferred > 0 ? computed / double(inferred) : 1; }

        std::string model;
        std::set<std::filesystem::path> files;
        uint64_t inferred = 0;
        uint64_t skipped = 0;
        uint64_t late = 0;
        uint64_t lateCrops = 0;
        uint64_t batched = 0;
        uint64_t repeated = 0;
        double computed = 0;
        /// In milliseconds, of the latest frames that were inferred.
        std::deque<double> latencies;
    };

    Figures current() const;

    mutable std::mutex mutex_; // Guards what follows.
    /// As they were when `backend_` came, apart from the fallbacks.
    Figures earlier_;
    std::optional<Backend> backend_;
    bool isDeviceUsed_ = true;
    /// The stream's until it falls back, and its counts at first.
    Domain domain_;
    MemoryDomain::Transfers baseline_;
    Counts counts_;
};

} // namespace onnxinfer::gst
