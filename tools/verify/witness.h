// Keeping what a device was given, and what it made of that.
#pragma once

#include "engine/runtime/accelerator.h"

#include <deque>

namespace onnxinfer::tools {

/// A partition that has run on the device.
struct WitnessedPart {
    struct Run {
        std::vector<Tensor> inputs;
        std::vector<Tensor> outputs;
    };

    Graph graph;
    std::vector<Run> runs;
};

/// Runs on a device with no guard and no fallback, so its results are the device's own. One thread
/// at a time.
class Witness final : public Accelerator {
public:
    /// It takes the nodes that `placer` takes.
    Witness(std::shared_ptr<const Accelerator> device, std::shared_ptr<const Accelerator> placer)
        : device_(std::move(device)), placer_(std::move(placer))
    {
    }

    /// Keeps the runs of partitions that `action` brings about. Of a loop's, only the first few.
    void watch(const std::function<void()> &action);
    /// In the order in which they first ran.
    const std::deque<WitnessedPart> &parts() const { return parts_; }

    std::string_view device() const override { return device_->device(); }
    std::string description() const override { return device_->description(); }
    Traits traits() const override { return device_->traits(); }
    std::optional<std::string> refusal(const Graph &graph, const Node &node) const override
    {
        return placer_->refusal(graph, node);
    }
    std::optional<std::string> objection(const Graph &partition) const override
    {
        return placer_->objection(partition);
    }
    std::unique_ptr<CompiledPartition> compile(const Graph &partition) const override;

private:
    class Watched;

    std::shared_ptr<const Accelerator> device_;
    std::shared_ptr<const Accelerator> placer_;
    mutable std::deque<WitnessedPart> parts_;
    /// Counts the calls of watch().
    int watches_ = 0;
    bool isWatching_ = false;
};

} // namespace onnxinfer::tools
