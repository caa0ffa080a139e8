// When a device's results are checked, where, and what follows.
#include "engine/runtime/check_schedule.h"
#include "engine/runtime/guard.h"
#include "tests/engine/detector_stream.h"
#include "tests/support/refusal.h"

#include <gmock/gmock.h>

#include <set>
#include <thread>

namespace onnxinfer::test {
namespace {

using namespace std::chrono_literals;
using namespace testing;

/// Computes as the CPU does, and then shows its outputs to a hook.
class Hooked final : public Accelerator {
public:
    using Hook = std::function<void(TensorList outputs)>;

    Hooked(std::string_view name, Hook hook) : name_(name), hook_(std::move(hook)) {}

    std::string_view device() const override { return name_; }
    double tolerance(const Graph & /*partition*/) const override { return 0.1; }
    std::optional<std::string> refusal(const Graph & /*graph*/,
                                       const Node & /*node*/) const override
    {
        return std::nullopt;
    }
    std::unique_ptr<CompiledPartition> compile(const Graph &partition) const override
    {
        return std::make_unique<Compiled>(cpuOnly()[0]->compile(partition), hook_);
    }

private:
    struct Run final : Executable {
        Run(std::unique_ptr<Executable> real, const Hook &hook) : real(std::move(real)), hook(hook)
        {
        }
        void run(TensorList inputs, TensorList outputs, const RunContext &context) override
        {
            real->run(inputs, outputs, context);
            hook(outputs);
        }

        std::unique_ptr<Executable> real;
        const Hook &hook;
    };

    struct Compiled final : CompiledPartition {
        Compiled(std::unique_ptr<CompiledPartition> real, Hook hook)
            : real(std::move(real)), hook(std::move(hook))
        {
        }
        std::string_view kernelName(NodeId node) const override { return real->kernelName(node); }
        std::unique_ptr<Executable> instantiate(int threads) const override
        {
            return std::make_unique<Run>(real->instantiate(threads), hook);
        }

        std::unique_ptr<CompiledPartition> real;
        Hook hook;
    };

    std::string_view name_;
    Hook hook_;
};

class GuardedDevice : public Test {
protected:
    Runner runnerFor(const ModelBuilder &model, bool allowsFallback = true)
    {
        const auto fallback =
            std::make_shared<Fallback>("npu", allowsFallback, [this](const Fallback::Event &event) {
                if (event.isFirst)
                    warnings.push_back(event.reason);
            });
        const auto cpu = std::make_shared<Hooked>("cpu", [this](TensorList) {
            if (std::this_thread::get_id() == stream_)
                ++runsOnPath;
            else if (++checksAside == 1)
                holdsCheck.wait(true);
        });
        const auto device =
            std::make_shared<Hooked>("npu", [this](TensorList outputs) { fault(outputs); });
        return {load(model), {guarded(device, cpu, fallback), cpu}, 1, fallback};
    }

    static void mixUpScores(TensorList outputs)
    {
        std::ranges::sort(outputs[0].values<float>().last(DetectorStream::kScores));
    }

    Hooked::Hook fault = [](TensorList) {};
    std::vector<std::string> warnings;
    /// Of the CPU.
    int runsOnPath = 0;
    std::atomic<int> checksAside = 0;
    std::atomic<bool> holdsCheck = false;

private:
    std::thread::id stream_ = std::this_thread::get_id();
};

TEST_F(GuardedDevice, OnlyTheFirstRunWaitsForTheCpu)
{
    holdsCheck = true;
    DetectorStream stream(runnerFor(DetectorStream::model()));
    stream.expectRightOnDevice(5 * CheckSchedule::kStride);
    while (checksAside == 0)
        std::this_thread::yield();
    EXPECT_EQ(checksAside, 1);
    holdsCheck = false;
    holdsCheck.notify_all();
    while (checksAside < 2 && !HasFailure())
        stream.expectRightOnDevice(1);
    EXPECT_EQ(runsOnPath, 1);
    EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(GuardedDevice, OneOddResultDoesNotCostTheDevice)
{
    DetectorStream stream(runnerFor(DetectorStream::model()));
    // The first run is checked where it is, and the schedule counts from the second.
    stream.expectRightOnDevice(CheckSchedule::kStride);
    const Hooked::Hook sound = std::exchange(fault, mixUpScores);
    EXPECT_FALSE(stream.next());
    fault = sound;
    while (runsOnPath == 1 && checksAside < 2 && !HasFailure())
        stream.expectRightOnDevice(1);
    stream.expectRightOnDevice(10);
    EXPECT_EQ(runsOnPath, 5);
    EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(GuardedDevice, ALateFaultIsAnErrorWithoutFallbackAndCountsTheRunsInDoubt)
{
    DetectorStream stream(runnerFor(DetectorStream::model(), false));
    stream.expectRightOnDevice(1);
    fault = mixUpScores;
    int wrong = 0;
    const std::string error = refusal([&] {
        while (runsOnPath == 1 && checksAside < 2)
            wrong += int(!stream.next());
    });
    EXPECT_THAT(error, mentions("gave wrong results", "scores", "allow fallback"));
    EXPECT_THAT(error, HasSubstr(fmt::format("the {} runs since its last good check", wrong)));
}

TEST_F(GuardedDevice, WrongResultsAreWarnedOfAlthoughACrashWasBefore)
{
    std::atomic<int> runs = 0;
    fault = [&](TensorList outputs) {
        if (++runs == 1)
            throw DeviceCrash("it crashed");
        mixUpScores(outputs);
    };
    EXPECT_EQ(DetectorStream(runnerFor(DetectorStream::model())).wrongUntilCaught(), 0);
    EXPECT_THAT(warnings, ElementsAre("it crashed", HasSubstr("gave wrong results")));
}

TEST_F(GuardedDevice, MayBreakATieItsOwnWayButNotChooseALoser)
{
    ModelBuilder model;
    model.input("x", floats({3})).node("ArgMax", {"x"}, {"y"}).output("y", DataType::Int64);
    const Tensors inputs{Tensor::of<float>({3}, {5, 4.999f, 1})};
    for (const auto [chosen, result] : {std::array<int64_t, 2>{1, 1}, {2, 0}}) {
        fault = [chosen = chosen](TensorList outputs) { outputs[0].values<int64_t>()[0] = chosen; };
        Runner runner = runnerFor(model);
        EXPECT_EQ(difference(runner.jobFor(typesOf(inputs)).run(inputs).value_or(Tensors()),
                             Tensors{list({result})}),
                  "");
    }
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("gave wrong results")));
}

TEST_F(GuardedDevice, WhatDependsOnATieIsLeftToTheCpu)
{
    ModelBuilder model;
    model.input("x", floats({4, 3}))
        .constant("table", Random(0).tensor({3}))
        .node("Sigmoid", {"x"}, {"scores"})
        .node("ArgMax", {"scores"}, {"best"}, {{"axis", int64_t{1}}})
        .node("Gather", {"table", "best"}, {"picked"})
        .node("ReduceMax", {"scores"}, {"highest"})
        .node("Equal", {"scores", "highest"}, {"isPeak"})
        .output("picked")
        .output("isPeak", DataType::Bool);
    Runner runner = runnerFor(model);
    const std::vector types{floats({4, 3})};
    std::set<std::string> onCpu;
    for (const Partition &partition : runner.jobFor(types).firstPlan().partitions()) {
        for (const Node &node : partition.graph.nodes) {
            if (partition.accelerator->device() == "cpu" && node.isComputed())
                onCpu.insert(node.origins.begin(), node.origins.end());
        }
    }
    EXPECT_THAT(onCpu, UnorderedElementsAre("Gather_picked", "Equal_isPeak"));
}

TEST(CheckSchedule, GivesOneTurnAtATimeAndRestsForWhatItCost)
{
    CheckSchedule schedule;
    const auto turnInStride = [&] {
        for (uint64_t run = 1; run < CheckSchedule::kStride; ++run)
            EXPECT_FALSE(schedule.turnForRun());
        return schedule.turnForRun();
    };
    auto turn = turnInStride();
    ASSERT_TRUE(turn);
    EXPECT_FALSE(turnInStride());
    turn = nullptr;
    turn = turnInStride();
    ASSERT_TRUE(turn);
    turn->charge(1min);
    turn = nullptr;
    EXPECT_FALSE(turnInStride());
}

} // namespace
} // namespace onnxinfer::test
