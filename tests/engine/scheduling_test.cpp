// How threads are counted, lent and divided between frames.
#include "engine/runtime/cores.h"
#include "engine/runtime/runner.h"
#include "engine/runtime/thread_pool.h"
#include "engine/stream/lane_scheduler.h"
#include "tests/engine/harness.h"
#include "tests/support/files.h"

#include <gmock/gmock.h>

#include <bit>
#include <fstream>
#include <latch>
#include <numeric>
#include <sched.h>

namespace onnxinfer::test {
namespace {

/// A made-up /proc and /sys.
class Quota : public testing::Test {
protected:
    void write(const std::string &name, const std::string &text) const
    {
        create_directories((root.path() / name).parent_path());
        std::ofstream(root.path() / name) << text << '\n';
    }

    void joinVersion2(const std::string &group) const
    {
        write("proc/self/cgroup", "0::" + group);
        write("proc/self/mountinfo",
              "22 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw\n"
              "35 25 0:30 / /sys/fs/cgroup rw,nosuid shared:9 - cgroup2 cgroup2 rw,nsdelegate");
    }

    std::optional<double> quota() const { return cpuQuota(root.path()); }

    ScratchFolder root;
};

TEST_F(Quota, IsTheLeastOfAGroupAndItsAncestors)
{
    joinVersion2("/pods/pod:1/camera");
    write("sys/fs/cgroup/other/cpu.max", "1000 100000");
    write("sys/fs/cgroup/pods/pod:1/camera/cpu.max", "max 100000");
    EXPECT_EQ(quota(), std::nullopt);
    write("sys/fs/cgroup/pods/cpu.max", "200000 50000");
    EXPECT_EQ(quota(), 4);
    write("sys/fs/cgroup/pods/pod:1/camera/cpu.max", "250000 100000");
    EXPECT_EQ(quota(), 2.5);
    write("sys/fs/cgroup/cpu.max", "150000 100000");
    EXPECT_EQ(quota(), 1.5);
}

TEST_F(Quota, IsReadFromAContainersOwnMountInVersion1)
{
    write("proc/self/cgroup", "5:cpuset:/elsewhere\n4:cpu,cpuacct:/docker/12ab\n0::/docker/12ab");
    write("proc/self/mountinfo",
          "40 30 0:31 / /cg/cpuset ro - cgroup cgroup rw,cpuset\n"
          "41 30 0:32 /docker/12ab /cg/cpu\\040time ro master:3 - cgroup cgroup rw,cpu,cpuacct\n"
          "42 30 0:33 / /cg/unified ro - cgroup2 cgroup2 rw");
    for (const std::string folder : {"cg/cpuset", "cg/cpu time"})
        write(folder + "/cpu.cfs_period_us", "100000");
    write("cg/cpuset/cpu.cfs_quota_us", "1000");
    write("cg/cpu time/cpu.cfs_quota_us", "-1");
    EXPECT_EQ(quota(), std::nullopt);
    write("cg/cpu time/cpu.cfs_quota_us", "300000");
    EXPECT_EQ(quota(), 3);
}

TEST_F(Quota, IsAbsentWhereTheFilesMakeNoSense)
{
    EXPECT_EQ(quota(), std::nullopt);
    joinVersion2("/");
    for (const char *text : {"", "100000", "100000 0", "0 100000", "many 1"}) {
        write("sys/fs/cgroup/cpu.max", text);
        EXPECT_EQ(quota(), std::nullopt) << text;
    }
    // The process has been moved out of the groups that it can see.
    write("sys/fs/cgroup/cpu.max", "100000 100000");
    joinVersion2("/../outside");
    EXPECT_EQ(quota(), std::nullopt);
}

TEST_F(Quota, AndTheAffinityMaskBothLimitTheCores)
{
    const int unlimited = usableCores(root.path());
    joinVersion2("/");
    write("sys/fs/cgroup/cpu.max", "10000 100000");
    EXPECT_EQ(usableCores(root.path()), 1);
    write("sys/fs/cgroup/cpu.max", "110000 100000");
    EXPECT_EQ(usableCores(root.path()), std::min(unlimited, 2));

    std::jthread([&] {
        cpu_set_t mask{};
        CPU_SET(sched_getcpu(), &mask);
        ASSERT_EQ(sched_setaffinity(0, sizeof mask, &mask), 0);
        EXPECT_EQ(usableCores(root.path()), 1);
    }).join();
}

TEST(Team, GetsNoWorkerForACoreThatAnotherLeaderUses)
{
    ThreadPool pool(4);
    {
        const Team alone(pool, 1);
        EXPECT_EQ(Team(pool, 4).size(), 3);
    }
    EXPECT_EQ(Team(pool, 4).size(), 4);
}

TEST(Team, WakesAWorkerForEachTaskAsItsLoopsGrow)
{
    ThreadPool pool(4);
    Team team(pool, 4);
    for (const int tasks : {2, 4}) {
        std::latch all(tasks);
        std::atomic<unsigned> slots = 0;
        team.forEach(tasks, [&](int64_t /*index*/, int slot) {
            slots |= 1u << slot;
            all.arrive_and_wait();
        });
        EXPECT_EQ(std::popcount(slots.load()), tasks);
    }
}

TEST(Team, KeepsWithinTheLimitInForce)
{
    ThreadPool pool(4);
    {
        const Team::Limit limit(2);
        EXPECT_EQ(Team(pool, 3).size(), 2);
    }
    EXPECT_EQ(Team(pool, 3).size(), 3);
}

TEST(Team, MembersThatWaitLongSleepAndWakeAgain)
{
    constexpr std::chrono::milliseconds wait(100);
    ThreadPool pool(2);
    Team team(pool, 2);
    const std::clock_t before = std::clock();
    std::this_thread::sleep_for(wait);
    // Neither task ends until both have begun, and then the leader waits for the worker.
    std::atomic<int> begun = 0;
    team.forEach(2, [&](int64_t /*index*/, int slot) {
        for (++begun; begun < 2;)
            std::this_thread::sleep_for(wait / 100);
        std::this_thread::sleep_for(wait * slot);
    });
    EXPECT_LT(std::clock() - before, CLOCKS_PER_SEC / 50);
}

std::vector<int> offers(const LaneScheduler &scheduler)
{
    std::vector<int> threads(scheduler.lanes());
    for (int lane = 0; lane < scheduler.lanes(); ++lane)
        threads[lane] = scheduler.threadsFor(lane);
    return threads;
}

/// Frames have piled up, and each lane has run one.
LaneScheduler overrun(int threads)
{
    LaneScheduler scheduler(threads, true);
    scheduler.arrive(scheduler.lanes());
    for (int lane = 0; lane < scheduler.lanes(); ++lane) {
        scheduler.begin(lane);
        scheduler.finish(lane, true);
    }
    return scheduler;
}

TEST(LaneScheduler, AModelThatKeepsUpGetsAllThreadsOnEachFrame)
{
    LaneScheduler scheduler(4, true);
    for (int frame = 0; frame < 100; ++frame) {
        scheduler.arrive(frame % 2);
        ASSERT_THAT(offers(scheduler), testing::ElementsAre(4, 0, 0, 0));
        scheduler.begin(0);
        ASSERT_THAT(offers(scheduler), testing::Each(0));
        scheduler.finish(0, true);
    }
}

TEST(LaneScheduler, AnyOverlapOfFramesThatAreNotLiveSetsThemSideBySide)
{
    LaneScheduler scheduler(2, true, false);
    scheduler.arrive(0);
    EXPECT_EQ(scheduler.begin(0), 2);
    scheduler.arrive(1);
    scheduler.finish(0, true);
    EXPECT_THAT(offers(scheduler), testing::ElementsAre(1, 1));
}

TEST(LaneScheduler, ABacklogDividesTheThreadsEvenly)
{
    for (const int threads : {1, 2, 3, 8, 9, 12, 64}) {
        const std::vector<int> shares = offers(overrun(threads));
        EXPECT_EQ(std::reduce(shares.begin(), shares.end()), threads);
        EXPECT_LE(shares.size(), LaneScheduler::kMostLanes);
        EXPECT_GE(shares.back(), std::max(shares.front() - 1, 1)) << threads;
    }
    EXPECT_THAT(offers(overrun(3)), testing::ElementsAre(1, 1, 1));
    EXPECT_THAT(offers(overrun(12)), testing::Each(2));
    EXPECT_EQ(LaneScheduler(4, false).lanes(), 1);
}

TEST(LaneScheduler, GoesBackToOneFrameOnceTheBacklogHasStayedAway)
{
    LaneScheduler scheduler = overrun(2);
    for (int frame = 1; frame < 2 * LaneScheduler::kCalmFrames; ++frame)
        scheduler.arrive(1);
    EXPECT_EQ(scheduler.begin(1), 1);
    scheduler.arrive(1);
    EXPECT_EQ(scheduler.threadsFor(0), 0);
    scheduler.finish(1, true);
    EXPECT_THAT(offers(scheduler), testing::ElementsAre(2, 0));
}

TEST(LaneScheduler, OpensNoLaneWithoutMemoryForIt)
{
    LaneScheduler scheduler(4, true);
    scheduler.arrive(4);
    for (const auto &[lane, memoryToSpare] : {std::pair{0, true}, {0, true}, {1, false}}) {
        scheduler.begin(lane);
        scheduler.finish(lane, memoryToSpare);
    }
    EXPECT_THAT(offers(scheduler), testing::ElementsAre(2, 2, 0, 0));
}

TEST(LaneScheduler, NeverHandsOutMoreThreadsThanItHas)
{
    Random random(1);
    for (const int threads : {2, 5, 20}) {
        LaneScheduler scheduler(threads, true);
        std::vector<int> taken(scheduler.lanes());
        for (int step = 0; step < 20'000; ++step) {
            scheduler.arrive(step % 500 == 0 ? scheduler.lanes() : 0);
            const int lane = static_cast<int>(random.between(0, scheduler.lanes() - 1));
            if (std::exchange(taken[lane], 0) > 0)
                scheduler.finish(lane, true);
            else
                taken[lane] = scheduler.begin(lane);
            ASSERT_LE(std::reduce(taken.begin(), taken.end()), threads);
            ASSERT_TRUE(!scheduler.isIdle() || scheduler.threadsFor(0) > 0);
        }
    }
}

TEST(Runner, SiblingsShareThePlansOfAllStagesButNotTheirMemory)
{
    ModelBuilder model;
    model.input("x", floats({3})).constant("zero", scalar(0)).output("y");
    model.node("Greater", {"x", "zero"}, {"mask"}).node("Compress", {"x", "mask"}, {"kept"});
    model.node("Abs", {"kept"}, {"y"});
    std::map<std::string, int> asked;
    Runner runner(load(model), {pickyAccelerator([&](const Node &node) {
                      return ++asked[std::string(node.op.name())] > 0;
                  })},
                  1);
    Runner sibling = runner.sibling();
    const Tensors first{Tensor::of<float>({3}, {1, -2, 3})};
    const Tensors second{Tensor::of<float>({3}, {-1, 5, 6})};

    Job &job = runner.jobFor(typesOf(first));
    job.run(first);
    const int timesAsked = asked["Abs"];
    ASSERT_GT(timesAsked, 0);
    Job &other = sibling.jobFor(typesOf(second));
    EXPECT_NE(&other, &job);
    EXPECT_EQ(&other.firstPlan(), &job.firstPlan());
    EXPECT_EQ(
        difference(other.run(second).value_or(Tensors()), Tensors{Tensor::of<float>({2}, {5, 6})}),
        "");
    EXPECT_EQ(asked["Abs"], timesAsked);
}

} // namespace
} // namespace onnxinfer::test
