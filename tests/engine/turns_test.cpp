// How streams that share a model take turns, and run in batches.
#include "accelerators/npu/profile.h"
#include "accelerators/providers.h"
#include "engine/stream/run_times.h"
#include "engine/stream/stream.h"
#include "engine/stream/turns.h"
#include "tests/support/files.h"
#include "tests/support/model_builder.h"
#include "tests/support/refusal.h"

#include <gmock/gmock.h>

#include <future>

namespace onnxinfer::test {
namespace {

using namespace std::chrono_literals;
using Ticket = Turns::Ticket;

constexpr Turns::Request kOneFrame{.items = 1};

TEST(Turns, GoToTheStreamThatHasHadLeast)
{
    Turns turns(1);
    std::array<Turns::Account, 2> accounts;
    // The first has four crops in each frame.
    const std::array<Turns::Request, 2> requests{{{.items = 4}, kOneFrame}};
    std::array<std::unique_ptr<Ticket>, 2> tickets;
    for (const size_t stream : {0, 1})
        tickets[stream] = std::make_unique<Ticket>(turns, accounts[stream], requests[stream]);
    for (const size_t stream : {0, 1, 1, 1, 1, 0, 1, 1, 1, 1, 0}) {
        const int64_t ofOther = accounts[1 - stream].served;
        ASSERT_TRUE(tickets[stream]->await());
        ASSERT_EQ(accounts[1 - stream].served, ofOther) << "the other came first";
        tickets[stream].reset();
        tickets[stream] = std::make_unique<Ticket>(turns, accounts[stream], requests[stream]);
    }
}

TEST(Turns, AreNotSavedUpByAStreamThatIsAway)
{
    Turns turns(1);
    Turns::Account steady;
    for (int frame = 0; frame < 100; ++frame)
        ASSERT_TRUE(Ticket(turns, steady, kOneFrame).await());
    Turns::Account returning;
    ASSERT_TRUE(Ticket(turns, returning, kOneFrame).await());
    EXPECT_EQ(returning.served, steady.served);
}

TEST(Turns, DivideTheThreadsBetweenThoseWhoWait)
{
    Turns turns(6);
    std::array<Turns::Account, 3> accounts;
    const Turns::Request all{.items = 1, .mostThreads = 6};
    {
        Ticket alone(turns, accounts[0], all);
        ASSERT_TRUE(alone.await());
        EXPECT_EQ(alone.threads(), 6);
    }
    std::array<Ticket, 3> tickets{
        {{turns, accounts[0], all}, {turns, accounts[1], all}, {turns, accounts[2], all}}};
    for (Ticket &ticket : tickets) {
        ASSERT_TRUE(ticket.await());
        EXPECT_EQ(ticket.threads(), 2);
    }
}

TEST(Turns, GoOnPastARunThatNeverEnds)
{
    Turns turns(1);
    std::array<Turns::Account, 2> accounts;
    Ticket stuck(turns, accounts[0], kOneFrame);
    ASSERT_TRUE(stuck.await());
    EXPECT_TRUE(Ticket(turns, accounts[1], kOneFrame).await());
}

TEST(Turns, StopBeingAwaitedWhenTheWishIsWithdrawn)
{
    Turns turns(1);
    Turns::Account account;
    Ticket lonely(turns, account, {.items = 1, .batchSize = 2, .due = Turns::Clock::now() + 1h});
    auto granted = std::async(std::launch::async, [&] { return lonely.await(); });
    EXPECT_EQ(granted.wait_for(20ms), std::future_status::timeout);
    lonely.revise({});
    EXPECT_FALSE(granted.get());
}

TEST(RunTimes, SayWhatIsWorthTrying)
{
    RunTimes times;
    const RunTimes::Clock::time_point start;
    EXPECT_EQ(times.threadsFor(500ms, 8), 8) << "nothing is known yet";
    for (const auto began : {0ms, 200ms, 400ms}) {
        EXPECT_TRUE(times.isWorthTrying(start + began, start + began + 1ms, 2));
        times.record(start + began, start + began + 200ms, 2);
    }
    const auto now = start + 600ms;
    EXPECT_TRUE(times.isWorthTrying(now, now + 200ms, 2));
    EXPECT_FALSE(times.isWorthTrying(now, now + 199ms, 2));
    EXPECT_FALSE(times.isWorthTrying(now, now + 399ms, 1));
    EXPECT_TRUE(times.isWorthTrying(now + 1s, now + 1s + 1ms, 2)) << "it may be quicker by now";
    EXPECT_EQ(times.threadsFor(800ms, 8), 1);
    EXPECT_EQ(times.threadsFor(200ms, 8), 4);
}

class Sharing : public testing::Test {
protected:
    /// y = `type`(x), of two numbers for each item.
    std::filesystem::path save(const std::string &type, int64_t batch = kFreeAxis,
                               const std::vector<ModelBuilder::Attribute> &attributes = {}) const
    {
        return ModelBuilder()
            .input("x", {DataType::Float32, {batch, 2}})
            .node(type, {"x"}, {"y"}, attributes)
            .output("y")
            .save(folder.path() / "model.onnx");
    }

    static std::shared_ptr<const Model> open(const std::filesystem::path &file,
                                             std::string_view settings = "",
                                             const OnnxModel *outdated = nullptr)
    {
        return std::make_shared<const Model>(builtInProviders(), file, Settings(settings, "test"),
                                             LoadOptions{.outdated = outdated});
    }

    static const OnnxModel *modelOf(const std::shared_ptr<const Model> &shared)
    {
        return &shared->onnx();
    }

    const Plan *planOf(Stream &stream) const
    {
        const Plan *first = nullptr;
        stream.prepare(kPair,
                       {.observer = {.beginPlan = [&](const Plan &plan) { first = &plan; }}});
        return first;
    }

    ScratchFolder folder;
    const Feed kPair{{{"x", {DataType::Float32, {1, 2}}}}};
};

TEST_F(Sharing, NeedsOnlyTheSameFile)
{
    const auto first = open(save("Neg"));
    for (const char *settings : {"", "device=cpu", "threads=1", "batch-size=4", "device=gpu"}) {
        const auto other = open(folder.path() / "." / "model.onnx", settings);
        EXPECT_EQ(modelOf(other), modelOf(first)) << settings;
        EXPECT_EQ(other->turns(), first->turns()) << settings;
        Stream ours(first);
        Stream theirs(other);
        EXPECT_EQ(planOf(ours), planOf(theirs)) << settings;
    }
}

TEST_F(Sharing, OfPlansEndsWhereThePrecisionDiffers)
{
    const auto file = save("Neg");
    const auto first = open(file, "device=cpu precision=reduced");
    const auto other = open(file, "device=cpu");
    EXPECT_EQ(modelOf(other), modelOf(first));
    EXPECT_NE(other->turns(), first->turns());
    EXPECT_EQ(open(file, "device=CPU precision=Reduced max-memory-mb=8192")->turns(),
              first->turns());
}

TEST(ModelRequests, ReadEachChoiceAsItsOwn)
{
    const auto deviceFor = [](const std::string &settings) {
        return ModelRequest(builtInProviders(), "absent.onnx", {settings, "test"}).device;
    };
    for (const auto &[name, device] : {std::pair{"auto", Device::Auto},
                                       {"cpu", Device::Cpu},
                                       {"gpu", Device::Gpu},
                                       {"npu", Device::Npu}})
        EXPECT_EQ(deviceFor(std::string("device=") + name).device, device);
    for (const auto &[name, precision] : {std::pair{"auto", Precision::Auto},
                                          {"fp32", Precision::Fp32},
                                          {"fp16", Precision::Fp16},
                                          {"reduced", Precision::Reduced}})
        EXPECT_EQ(deviceFor(std::string("precision=") + name).precision, precision);
}

TEST(ModelRequests, TheHelpNamesEveryProvider)
{
    for (const std::string &name : splitList(npu::providerNames()))
        EXPECT_NE(std::string_view(Key<>("provider")->help).find(name), std::string::npos) << name;
}

TEST_F(Sharing, EndsWhereTheFileOrTheLimitsDiffer)
{
    const auto file = save("Neg");
    const auto first = open(file);
    EXPECT_NE(modelOf(open(file, "max-memory-mb=1")), modelOf(first));
    const auto again = open(file, "", modelOf(first));
    EXPECT_NE(modelOf(again), modelOf(first));
    EXPECT_EQ(modelOf(open(file, "", modelOf(first))), modelOf(again));
    save("Sigmoid");
    EXPECT_NE(modelOf(open(file)), modelOf(again));
}

TEST_F(Sharing, KeepsNothingAfterTheLastUser)
{
    auto first = open(save("Neg"));
    auto second = open(first->file());
    const std::weak_ptr<const MemoryQuota> quota = modelOf(first)->quota().weak_from_this();
    first.reset();
    EXPECT_FALSE(quota.expired());
    second.reset();
    EXPECT_TRUE(quota.expired());
}

TEST_F(Sharing, BatchesOnlyWhereTheResultsStayTheSame)
{
    const auto objection = [&](const std::filesystem::path &file) {
        return Stream(open(file), 2).prepare(kPair).batchObjection.value_or("none");
    };
    EXPECT_EQ(objection(save("Softmax", kFreeAxis, {{"axis", 1}})), "none");
    EXPECT_THAT(objection(save("Softmax", kFreeAxis, {{"axis", 0}})),
                mentions("'y'", "not the same"));
    EXPECT_THAT(objection(save("Softmax", 1)), mentions("'x'", "free batch axis"));
    EXPECT_THAT(objection(save("ReduceMax")), mentions("no part for each"));
}

} // namespace
} // namespace onnxinfer::test
