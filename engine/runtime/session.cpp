#include "engine/runtime/session.h"

#include "engine/base/interruption.h"
#include "engine/runtime/thread_pool.h"

namespace onnxinfer {

Session::Session(std::shared_ptr<const Plan> plan, std::shared_ptr<ThreadPool> pool, int threads,
                 std::shared_ptr<Fallback> fallback)
    : plan_(std::move(plan)), pool_(std::move(pool)), threads_(pool_->resolve(threads)),
      fallback_(std::move(fallback)), outputTypes_(plan_->graph().typesOf(plan_->graph().outputs))
{
    withFallback([this] { instantiate(); });
}

Session::Session(const Session &other, const PictureInput &picture, bool holdsOutputs)
    : plan_(other.plan_), pool_(other.pool_), threads_(other.threads_),
      outputTypes_(other.outputTypes_)
{
    executables_.push_back(plan_->instantiateKeeping(picture, threads_));
    for (const NodeId id : plan_->partitions()[0].outputs) {
        if (holdsOutputs)
            held_[id] = Tensor(plan_->graph()[id].type);
    }
    holdConstantOutputs();
}

Session::~Session() = default;

std::unique_ptr<Session> Session::keeping(const PictureInput &picture, bool holdsOutputs) const
{
    if (plan_->foreseeKeeping(picture).share == 0)
        return nullptr;
    return std::unique_ptr<Session>(new Session(*this, picture, holdsOutputs));
}

void Session::instantiate()
{
    executables_.clear();
    held_.clear();
    const Graph &graph = plan_->graph();
    std::unordered_map<NodeId, const Accelerator *> producers;
    for (const Partition &partition : plan_->partitions()) {
        executables_.push_back(plan_->compiled(executables_.size()).instantiate(threads_));
        for (const NodeId id : partition.inputs) {
            if (const auto producer = producers.extract(id))
                held_[id] = producer.mapped()->allocate(graph[id].type);
        }
        for (const NodeId id : partition.outputs)
            producers[id] = partition.accelerator.get();
    }
    holdConstantOutputs();
}

void Session::holdConstantOutputs()
{
    for (const NodeId id : plan_->graph().outputs) {
        if (const Tensor *value = plan_->graph()[id].constant())
            held_[id] = *value;
    }
}

void Session::withFallback(const std::function<void()> &action)
{
    if (!fallback_ || !plan_->usesDevice())
        return action();
    try {
        if (!fallback_->hasHappened())
            return action();
    } catch (const DeviceFailure &failure) {
        fallback_->happen(failure.what());
    }
    auto plan = plan_->withoutDevice();
    executables_.clear();
    plan_ = std::move(plan);
    action();
}

bool Session::run(TensorList inputs, TensorList outputs, const std::stop_token &stop,
                  const Profiler &profiler)
{
    try {
        const Interruptible interruptible(stop);
        withFallback([&] {
            if (executables_.size() != plan_->partitions().size())
                instantiate();
            runPartitions(inputs, outputs, stop, profiler);
        });
        return true;
    } catch (const Interrupted &) {
        return false;
    }
}

void Session::runPartitions(TensorList inputs, TensorList outputs, const std::stop_token &stop,
                            const Profiler &profiler)
{
    const Graph &graph = plan_->graph();
    assert(inputs.size() == graph.inputs.size() && outputs.size() == graph.outputs.size());
    std::unordered_map<NodeId, Tensor> values = held_;
    for (size_t i = 0; i < inputs.size(); ++i)
        values[graph.inputs[i]] = inputs[i].reshaped(graph[graph.inputs[i]].type.shape);
    // An output that has no place yet is computed straight into the caller's memory.
    for (size_t i = 0; i < outputs.size(); ++i)
        values.try_emplace(graph.outputs[i], outputs[i]);
    const auto tensorsFor = [&](const Accelerator &accelerator, const std::vector<NodeId> &ids) {
        std::vector<Tensor> tensors;
        tensors.reserve(ids.size());
        for (const NodeId id : ids) {
            Tensor &value = values.at(id);
            if (value.deviceBytes() && !accelerator.reaches(*value.deviceBytes()))
                value = value.onHost();
            tensors.push_back(value);
        }
        return tensors;
    };

    Team team(*pool_, threads_);
    for (size_t i = 0; i < executables_.size(); ++i) {
        const Partition &partition = plan_->partitions()[i];
        executables_[i]->run(tensorsFor(*partition.accelerator, partition.inputs),
                             tensorsFor(*partition.accelerator, partition.outputs),
                             {team, stop, profiler});
        throwIfInterrupted();
    }

    for (size_t i = 0; i < outputs.size(); ++i) {
        const Tensor value = values.at(graph.outputs[i]).onHost();
        if (value.bytes() != outputs[i].bytes())
            std::copy_n(value.bytes(), value.byteSize(), outputs[i].bytes());
    }
}

} // namespace onnxinfer
