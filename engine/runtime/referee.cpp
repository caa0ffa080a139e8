#include "engine/runtime/referee.h"

#include "engine/base/interruption.h"
#include "engine/base/memory_quota.h"
#include "engine/runtime/thread_pool.h"

#include <fmt/core.h>

#include <ctime>
#include <pthread.h>

namespace onnxinfer {
namespace {

constexpr int kRunsInDoubt = 4;

/// In system memory that is theirs alone.
std::vector<Tensor> copiesOf(TensorList tensors)
{
    std::vector<Tensor> copies;
    for (const Tensor &tensor : tensors) {
        const Tensor &copy = copies.emplace_back(Tensor::toFill(tensor.type()));
        if (tensor.deviceBytes())
            tensor.deviceBytes()->read({copy.bytes(), copy.byteSize()});
        else
            std::copy_n(tensor.bytes(), tensor.byteSize(), copy.bytes());
    }
    return copies;
}

std::chrono::nanoseconds processorTimeOfThread()
{
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

} // namespace

Referee::Referee(const Graph &graph, double tolerance, std::shared_ptr<const Accelerator> cpu,
                 std::shared_ptr<CheckSchedule> schedule)
    : tolerance_(tolerance), graph_(graph), cpu_(std::move(cpu)), schedule_(std::move(schedule)),
      comparison_(graph)
{
}

std::optional<std::string> Referee::review(TensorList inputs, TensorList outputs,
                                           const RunContext &context)
{
    const uint64_t run = ++runs_;
    const auto looks = Plausibility::looksOf(outputs);
    if (isTrusted(looks)) {
        if (auto turn = schedule_->turnForRun())
            checkAside(run, inputs, outputs, std::move(turn));
        return std::nullopt;
    }

    const std::scoped_lock waiting(waiting_);
    if (isTrusted(looks))
        return std::nullopt;
    const auto [error, piece] = compare(copiesOf(inputs), outputs, context.team);
    const std::scoped_lock lock(mutex_);
    if (error <= tolerance_) {
        plausibility_.learn(looks);
        runsInDoubt_ = std::max(runsInDoubt_ - 1, 0);
        lastRightRun_ = std::max(lastRightRun_, run);
        return std::nullopt;
    }
    std::string fault = fmt::format("those of {} are off by {:.3g} times their size, and the "
                                    "tolerance is {}",
                                    describe(graph_[piece]), error, tolerance_);
    if (run > lastRightRun_ + 1)
        fault += fmt::format("; the {} runs since its last good check may have been wrong too",
                             run - lastRightRun_ - 1);
    return fault;
}

void Referee::startOver()
{
    const std::scoped_lock lock(mutex_);
    plausibility_ = {};
}

bool Referee::isTrusted(std::span<const Plausibility::Look> looks)
{
    const std::scoped_lock lock(mutex_);
    return runsInDoubt_ == 0 && plausibility_.admits(looks);
}

Comparison::Mismatch Referee::compare(TensorList inputs, TensorList outputs, Team &team) const
{
    // Compiled each time, since keeping it would double the memory of the weights.
    const Graph graph = comparison_.withScores();
    const std::vector<TensorType> types = graph.typesOf(graph.outputs);
    const std::vector<Tensor> expected(types.begin(), types.end());
    cpu_->compile(graph)
        ->instantiate(team.size())
        ->run(inputs, expected, {team, Interruptible::token(), {}});
    throwIfInterrupted();
    return comparison_.worst(outputs, expected);
}

void Referee::checkAside(uint64_t run, TensorList inputs, TensorList outputs,
                         std::unique_ptr<CheckSchedule::Turn> turn)
{
    const auto start = CheckSchedule::Clock::now();
    // Its own, so that a check never takes the memory that the stream is about to need.
    const auto quota = std::make_shared<MemoryQuota>(MemoryQuota::limits());
    const MemoryQuota::InForce forCopies(*quota);
    std::vector<Tensor> given = copiesOf(inputs);
    std::vector<Tensor> got = copiesOf(outputs);
    turn->charge(CheckSchedule::Clock::now() - start);

    auto check = [this, run, quota, given = std::move(given), got = std::move(got),
                  turn = std::move(turn)](const std::stop_token &stop) {
        pthread_setname_np(pthread_self(), "onnxinfer-check");
        const MemoryQuota::InForce inForce(*quota);
        const Interruptible interruptible(stop);
        const bool isRight = provesRight(given, got);
        turn->charge(processorTimeOfThread());
        const std::scoped_lock lock(mutex_);
        if (isRight)
            lastRightRun_ = std::max(lastRightRun_, run);
        else
            runsInDoubt_ = kRunsInDoubt;
    };
    const std::scoped_lock lock(starting_);
    aside_ = std::jthread(std::move(check));
}

bool Referee::provesRight(TensorList inputs, TensorList outputs) const noexcept
{
    try {
        ThreadPool alone(1);
        Team team(alone, 1);
        return compare(inputs, outputs, team).error <= tolerance_;
    } catch (...) {
        // The next run meets the same obstacle where it can be reported, unless this is the end.
        return false;
    }
}

} // namespace onnxinfer
