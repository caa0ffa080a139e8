#include "engine/runtime/guard.h"

#include "engine/base/error.h"
#include "engine/base/interruption.h"
#include "engine/ops/binary.h"
#include "engine/ops/movement.h"
#include "engine/ops/unary.h"
#include "engine/runtime/referee.h"
#include "engine/runtime/thread_pool.h"

#include <mutex>
#include <thread>
#include <utility>

namespace onnxinfer {
namespace {

using SharedAccelerator = std::shared_ptr<const Accelerator>;
using SharedPartition = std::shared_ptr<const CompiledPartition>;

/// Rounding may decide a near tie either way, and all that follows from it would then differ. So
/// such a decision either leaves the device as it is, or is taken on the CPU.
std::optional<std::string> refusalForTies(const Accelerator &device, const Graph &graph,
                                          const Node &node)
{
    const auto isComputedFloat = [&](NodeId id) {
        return isFloat(graph[id].type.element) && !graph[id].constant();
    };
    if (const auto *binary = node.as<ops::Binary>();
        binary && binary->compares() && std::ranges::all_of(node.inputs, isComputedFloat))
        return "it ranks results, which are checked before that";

    const auto isDevicesRanking = [&](NodeId id) {
        const std::optional<NodeId> ranking = rankingIn(graph, id);
        return ranking && !device.refusal(graph, graph[*ranking]);
    };
    if (!node.as<ops::Reshape>() && !node.as<ops::Cast>() &&
        std::ranges::any_of(node.inputs, isDevicesRanking))
        return "it follows a ranking, which is checked before that";
    return std::nullopt;
}

/// Takes what the device takes and can be checked on, and leaves compiling to a subclass.
class Delegate : public Accelerator {
public:
    Delegate(SharedAccelerator device, SharedAccelerator cpu)
        : inner(std::move(device)), cpu(std::move(cpu))
    {
    }

    std::string_view device() const override { return inner->device(); }
    std::string description() const override { return inner->description(); }
    Traits traits() const override { return inner->traits(); }
    std::optional<std::string> refusal(const Graph &graph, const Node &node) const override
    {
        const std::optional<std::string> own = inner->refusal(graph, node);
        return own ? own : refusalForTies(*inner, graph, node);
    }
    std::optional<std::string> objection(const Graph &partition) const override
    {
        return inner->objection(partition);
    }
    bool reaches(const DeviceBytes &place) const override { return inner->reaches(place); }

    const SharedAccelerator inner;
    const SharedAccelerator cpu;
};

class GuardedPartition final : public CompiledPartition {
public:
    GuardedPartition(const Delegate &accelerators, const Graph &graph,
                     std::shared_ptr<Fallback> fallback, std::shared_ptr<CheckSchedule> schedule)
        : device_(accelerators.inner), cpu_(accelerators.cpu), graph_(graph),
          fallback_(std::move(fallback)),
          referee_(graph, device_->tolerance(graph), cpu_, std::move(schedule)),
          onDevice_(device_->compile(graph))
    {
        for (NodeId id = 0; id < graph.size(); ++id)
            kernels_.push_back(graph[id].isComputed() ? onDevice_->kernelName(id) : "");
    }

    std::string_view kernelName(NodeId node) const override { return kernels_[node]; }
    std::unique_ptr<Executable> instantiate(int threads) const override;

    /// Null while it is being compiled again. Throws if that has failed.
    SharedPartition onDevice() const
    {
        const std::scoped_lock lock(mutex_);
        if (!lastFailure_.empty())
            throw DeviceFailure(lastFailure_);
        return onDevice_;
    }

    SharedPartition onCpu() const
    {
        const std::scoped_lock lock(mutex_);
        SharedPartition compiled = onCpu_.lock();
        if (!compiled)
            onCpu_ = compiled = cpu_->compile(graph_);
        return compiled;
    }

    void recoverFrom(const SharedPartition &crashed, const DeviceCrash &crash) const
    {
        fallback_->report(crash.what());
        std::jthread earlier; // Joined once the lock is free, since it takes that last.
        const std::scoped_lock lock(mutex_);
        if (onDevice_ != crashed)
            return;
        onDevice_ = nullptr;
        referee_.startOver();
        earlier = std::exchange(
            recovery_, std::jthread([this](const std::stop_token &stop) { recompile(stop); }));
    }

    void requireRight(TensorList inputs, TensorList outputs, const RunContext &context) const
    {
        if (const auto fault = referee_.review(inputs, outputs, context)) {
            // An earlier crash cost no result, and its warning does not cover this.
            fallback_->reportAgain();
            throw DeviceFailure(
                fmt::format("{} gave wrong results ('onnxinfer verify' finds where they begin): {}",
                            device_->description(), *fault));
        }
    }

private:
    /// A first run may compile, or hang for as long. The second shows how long a run takes.
    SharedPartition warmedUp(SharedPartition compiled) const
    {
        const auto zerosFor = [&](const std::vector<NodeId> &ids) {
            const std::vector<TensorType> types = graph_.typesOf(ids);
            return std::vector<Tensor>(types.begin(), types.end());
        };
        ThreadPool alone(1);
        Team team(alone, 1);
        const auto executable = compiled->instantiate(1);
        for (int run = 0; run < 2; ++run)
            executable->run(zerosFor(graph_.inputs), zerosFor(graph_.outputs),
                            {team, Interruptible::token(), {}});
        return compiled;
    }

    void recompile(const std::stop_token &stop) const
    {
        SharedPartition compiled;
        std::string failure;
        const Interruptible interruptible(stop);
        // The device limits its restarts.
        while (!compiled && failure.empty()) {
            try {
                compiled = warmedUp(device_->compile(graph_));
            } catch (const DeviceCrash &) {
                continue;
            } catch (const std::exception &error) {
                failure = error.what();
            } catch (const Interrupted &) {
                return;
            }
        }
        const std::scoped_lock lock(mutex_);
        onDevice_ = std::move(compiled);
        lastFailure_ = std::move(failure);
    }

    SharedAccelerator device_;
    SharedAccelerator cpu_;
    const Graph &graph_;
    std::shared_ptr<Fallback> fallback_;
    std::vector<std::string_view> kernels_;
    mutable Referee referee_;

    mutable std::mutex mutex_; // Guards what follows.
    mutable SharedPartition onDevice_;
    mutable SharedPartition::weak_type onCpu_;
    mutable std::string lastFailure_;
    mutable std::jthread recovery_;
};

class GuardedRun final : public Executable {
public:
    GuardedRun(const GuardedPartition &partition, int threads)
        : partition_(partition), threads_(threads)
    {
    }

    void run(TensorList inputs, TensorList outputs, const RunContext &context) override
    {
        const SharedPartition compiled = partition_.onDevice();
        if (!compiled)
            return runOnCpu(inputs, outputs, context);
        try {
            device_.on(compiled, threads_).run(inputs, outputs, context);
        } catch (const DeviceCrash &crash) {
            device_.clear();
            partition_.recoverFrom(compiled, crash);
            return runOnCpu(inputs, outputs, context);
        }
        // It would double the memory of the weights.
        cpu_.clear();
        if (!context.stop.stop_requested())
            partition_.requireRight(inputs, outputs, context);
    }

private:
    /// An executable with the partition that must outlive it.
    class Held {
    public:
        Executable &on(const SharedPartition &compiled, int threads)
        {
            if (compiled != compiled_) {
                executable_ = compiled->instantiate(threads);
                compiled_ = compiled;
            }
            return *executable_;
        }
        void clear()
        {
            executable_ = nullptr;
            compiled_ = nullptr;
        }

    private:
        SharedPartition compiled_;
        std::unique_ptr<Executable> executable_;
    };

    void runOnCpu(TensorList inputs, TensorList outputs, const RunContext &context)
    {
        std::vector<Tensor> onHost(inputs.size());
        std::ranges::transform(inputs, onHost.begin(), &Tensor::onHost);
        cpu_.on(partition_.onCpu(), threads_).run(onHost, outputs, context);
    }

    const GuardedPartition &partition_;
    int threads_;
    Held device_;
    Held cpu_;
};

std::unique_ptr<Executable> GuardedPartition::instantiate(int threads) const
{
    return std::make_unique<GuardedRun>(*this, threads);
}

class Guard final : public Delegate {
public:
    Guard(SharedAccelerator device, SharedAccelerator cpu, std::shared_ptr<Fallback> fallback)
        : Delegate(std::move(device), std::move(cpu)), fallback_(std::move(fallback))
    {
    }

    std::unique_ptr<CompiledPartition> compile(const Graph &partition) const override
    {
        return std::make_unique<GuardedPartition>(*this, partition, fallback_, schedule_);
    }

    Domain domain() const override { return inner->domain(); }
    SharedAccelerator movedTo(const Domain &domain) const override
    {
        return std::make_shared<Guard>(inner->movedTo(domain), cpu, fallback_);
    }

private:
    std::shared_ptr<Fallback> fallback_;
    std::shared_ptr<CheckSchedule> schedule_ = std::make_shared<CheckSchedule>();
};

struct RehearsedPartition final : CompiledPartition {
    explicit RehearsedPartition(std::unique_ptr<CompiledPartition> onCpu) : onCpu(std::move(onCpu))
    {
    }

    std::string_view kernelName(NodeId /*node*/) const override { return "planned"; }
    std::unique_ptr<Executable> instantiate(int threads) const override
    {
        return onCpu->instantiate(threads);
    }

    std::unique_ptr<CompiledPartition> onCpu;
};

class Rehearsal final : public Delegate {
public:
    using Delegate::Delegate;

    bool reaches(const DeviceBytes & /*place*/) const override { return false; }
    std::unique_ptr<CompiledPartition> compile(const Graph &partition) const override
    {
        return std::make_unique<RehearsedPartition>(cpu->compile(partition));
    }
};

} // namespace

SharedAccelerator guarded(SharedAccelerator device, SharedAccelerator cpu,
                          std::shared_ptr<Fallback> fallback)
{
    return std::make_shared<Guard>(std::move(device), std::move(cpu), std::move(fallback));
}

SharedAccelerator rehearsed(SharedAccelerator device, SharedAccelerator cpu)
{
    return std::make_shared<Rehearsal>(std::move(device), std::move(cpu));
}

} // namespace onnxinfer
