// Which frames run under a budget, on a clock that the test moves.
#include "gst/elements/onnxinfer/backlog.h"
#include "gst/elements/onnxinfer/lag_meter.h"

#include <gmock/gmock.h>

namespace onnxinfer::gst {
namespace {

using namespace std::chrono_literals;
using ::testing::FieldsAre;
using State = Backlog::State;

/// A camera of 25 frames a second, and one lane.
class Paced : public testing::Test {
protected:
    static constexpr auto kPeriod = 40ms;

    void SetUp() override { backlog.pace({.budget = 450ms, .period = kPeriod, .isLive = true}); }

    void arrive(Clock::duration after = kPeriod, int items = 1)
    {
        now += after;
        backlog.expect();
        backlog.add({.buffer = BufferPtr(gst_buffer_new()),
                     .items = items,
                     .arrival = now,
                     .deadline = now + 450ms});
    }

    void runFor(Clock::duration time, int framesMeanwhile = 0)
    {
        Backlog::Run run = backlog.begin(0, 1, now);
        ASSERT_EQ(run.entries.size(), 1);
        const Clock::time_point end = now + time;
        while (framesMeanwhile-- > 0)
            arrive();
        now = end;
        backlog.finish(run, true, now);
    }

    /// Of a frame that has waited for `wait`. Each crop takes 30 ms.
    Backlog::Share runCrops(int crops, Clock::duration wait = {})
    {
        arrive(kPeriod, crops);
        Backlog::Run run = backlog.begin(0, 1, now += wait);
        if (run.entries.empty())
            return {};
        backlog.finish(run, true, now += run.shares[0].count * 30ms);
        return run.shares[0];
    }

    /// Each frame's state, by its first letter.
    std::string takeStates()
    {
        std::string letters;
        for (const auto &entry : backlog.takeAll())
            letters += "WRIPL"[int(entry->state)];
        return letters;
    }

    /// Of a frame whose first item is the whole of it.
    Backlog::Share runTiles(int items, Clock::duration each, int itemsPerPart = INT32_MAX)
    {
        backlog.takeAll();
        backlog.add({.buffer = BufferPtr(gst_buffer_new()),
                     .items = items,
                     .arrival = now,
                     .deadline = now + 450ms,
                     .itemsPerPart = itemsPerPart,
                     .isTiled = true});
        Backlog::Run run = backlog.begin(0, 1, now);
        backlog.finish(run, true, now += run.shares.at(0).count * each);
        return run.shares[0];
    }

    Backlog backlog;
    Clock::time_point now;
};

TEST_F(Paced, TheModelTakesTheNewestFrame)
{
    arrive();
    runFor(200ms, 4);
    runFor(200ms, 3);
    EXPECT_EQ(takeStates(), "ILLLILLW");
    EXPECT_FALSE(backlog.isTooSlow());
}

TEST_F(Paced, ACrowdedFrameRunsInPartsThatWaitToBeTaken)
{
    backlog.add({.buffer = BufferPtr(gst_buffer_new()),
                 .items = 10,
                 .arrival = now,
                 .deadline = now + 450ms,
                 .itemsPerPart = 3});
    EXPECT_THAT(runCrops(0), FieldsAre(0, 3, false));
    // A newer frame does not take the place of one that has begun.
    EXPECT_THAT(runCrops(1), FieldsAre(3, 3, false));
    EXPECT_THAT(runCrops(0), FieldsAre(0, 1, false));
    EXPECT_THAT(runCrops(0), FieldsAre(0, 0, false));
    backlog.removeFirst();
    backlog.removeFirst();
    EXPECT_THAT(runCrops(0), FieldsAre(6, 3, false));
    // Its time is up.
    EXPECT_THAT(runCrops(0), FieldsAre(0, 0, false));
    EXPECT_TRUE(takeStates().starts_with("IL"));
}

TEST_F(Paced, AQuickModelSkipsNothingOfABurst)
{
    arrive();
    runFor(5ms);
    for (int frame = 0; frame < 3; ++frame)
        arrive(1ms);
    EXPECT_EQ(takeStates(), "IWWW");
}

TEST_F(Paced, AModelThatIsTooSlowIsOnlyTriedNowAndThen)
{
    for (int run = 0; run < 3; ++run) {
        EXPECT_FALSE(backlog.isTooSlow());
        arrive();
        runFor(600ms);
    }
    EXPECT_TRUE(backlog.isTooSlow());
    arrive();
    arrive(2s);
    runFor(100ms);
    EXPECT_EQ(takeStates(), "IIILI");
    EXPECT_FALSE(backlog.isTooSlow());
}

TEST_F(Paced, TheCropsOfACrowdedFrameTakeTurns)
{
    EXPECT_THAT(runCrops(2), FieldsAre(0, 2, false));
    EXPECT_EQ(backlog.takeAll().back()->lateItems, 0);
    // Three quarters of 450 ms have room for eleven.
    EXPECT_THAT(runCrops(20), FieldsAre(0, 11, false));
    EXPECT_EQ(backlog.takeAll().back()->lateItems, 9);
    EXPECT_THAT(runCrops(20), FieldsAre(11, 11, false));
    EXPECT_THAT(runCrops(20, 250ms), FieldsAre(2, 5, false));
    EXPECT_FALSE(backlog.isTooSlow());
    EXPECT_EQ(backlog.takeAll().back()->lateItems, 15);

    EXPECT_THAT(runCrops(15), FieldsAre(0, 15, false));
}

TEST_F(Paced, TilesTakeTurnsBesideTheWholeFrame)
{
    EXPECT_THAT(runTiles(3, 30ms), FieldsAre(0, 3, true));
    EXPECT_THAT(runTiles(17, 30ms), FieldsAre(0, 11, true));
    EXPECT_THAT(runTiles(17, 30ms), FieldsAre(10, 11, true));
    EXPECT_THAT(runTiles(17, 30ms, 6), FieldsAre(4, 6, true));
    EXPECT_THAT(runCrops(0), FieldsAre(9, 5, false));
}

TEST_F(Paced, WithTimeForOneRunTheWholeFrameAndATileAlternate)
{
    runTiles(3, 300ms);
    for (const int tile : {0, 1, 0}) {
        EXPECT_THAT(runTiles(3, 300ms), FieldsAre(tile, 1, true));
        EXPECT_THAT(runTiles(3, 300ms), FieldsAre(tile, 1, false));
    }
}

TEST_F(Paced, ACrowdIsSplitFinerThanABatch)
{
    backlog.pace({.batchSize = 32, .budget = 450ms, .period = kPeriod, .isLive = true});
    runCrops(2);
    EXPECT_THAT(runCrops(60), FieldsAre(0, 11, false));
}

TEST_F(Paced, AFrameThatHasOnlyWaitedTooLongIsNotSplit)
{
    for (int frame = 0; frame < 3; ++frame)
        runCrops(10);
    runCrops(10, 250ms);
    EXPECT_THAT(runCrops(10), FieldsAre(0, 10, false));
    EXPECT_EQ(takeStates(), "IIILI");
}

TEST_F(Paced, ACameraNeverWaitsWithinTheBudget)
{
    // Four times as fast as its caps say.
    for (int frame = 0; frame < 44; ++frame) {
        arrive(10ms);
        ASSERT_TRUE(backlog.hasRoom(now)) << frame;
    }
    EXPECT_FALSE(backlog.hasRoom(now + 1s)) << "downstream takes none";
}

TEST_F(Paced, WithoutABudgetResultsWaitOutTheLatencyButWorkDoesNotPileUp)
{
    backlog.pace({.period = kPeriod, .isLive = true});
    backlog.allowFor(1s);
    for (int frame = 0; frame < 20; ++frame) {
        ASSERT_TRUE(backlog.hasRoom(now)) << frame;
        arrive();
        runFor(5ms);
    }
    for (int frame = 0; frame < 3; ++frame) {
        ASSERT_FALSE(backlog.isHeldUpByWork(now));
        arrive();
    }
    EXPECT_TRUE(backlog.isHeldUpByWork(now));
}

/// How often the meter tells, of frames that are 40 ms long and come `apart`.
int timesTold(Clock::duration apart, int frames, bool isModelToBlame)
{
    LagMeter meter;
    const BufferPtr frame(gst_buffer_new());
    int told = 0;
    for (int i = 0; i < frames; ++i) {
        told += meter.hasFallenBehind(frame.get(), 40ms, Clock::time_point() + i * apart) ? 1 : 0;
        if (isModelToBlame)
            meter.blameModel();
    }
    return told;
}

TEST(LagMeter, TellsOnceOfAModelThatStaysBehind)
{
    EXPECT_EQ(timesTold(50ms, 1000, true), 1);
    EXPECT_EQ(timesTold(40ms, 1000, true), 0);
    EXPECT_EQ(timesTold(50ms, 1000, false), 0);
    EXPECT_EQ(timesTold(5s, 2, true), 0);
}

} // namespace
} // namespace onnxinfer::gst
