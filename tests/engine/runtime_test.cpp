// The memory plan, the partitioner, the thread pool, sessions and runners.
#include "engine/base/interruption.h"
#include "engine/ops/matmul.h"
#include "engine/runtime/memory_plan.h"
#include "engine/runtime/runner.h"
#include "engine/runtime/thread_pool.h"
#include "tests/engine/harness.h"
#include "tests/support/refusal.h"

#include <atomic>

// The linker's --wrap sends the allocations of our code and of XNNPACK through here. Unlike
// replacing malloc, that leaves the sanitizers' own in place.
namespace onnxinfer::test::allocations {

std::atomic<size_t> largest;

void note(size_t size)
{
    size_t known = largest;
    while (size > known && !largest.compare_exchange_weak(known, size)) {
    }
}

void *realNew(size_t size) asm("__real__Znwm");
void *realMalloc(size_t size) asm("__real_malloc");
void *realCalloc(size_t count, size_t size) asm("__real_calloc");
int realAligned(void **result, size_t alignment, size_t size) asm("__real_posix_memalign");
void *notedNew(size_t size) asm("__wrap__Znwm");
void *notedMalloc(size_t size) asm("__wrap_malloc");
void *notedCalloc(size_t count, size_t size) asm("__wrap_calloc");
int notedAligned(void **result, size_t alignment, size_t size) asm("__wrap_posix_memalign");

void *notedNew(size_t size)
{
    note(size);
    return realNew(size);
}

void *notedMalloc(size_t size)
{
    note(size);
    return realMalloc(size);
}

void *notedCalloc(size_t count, size_t size)
{
    note(count * size);
    return realCalloc(count, size);
}

int notedAligned(void **result, size_t alignment, size_t size)
{
    note(size);
    return realAligned(result, alignment, size);
}

} // namespace onnxinfer::test::allocations

namespace onnxinfer::test {
namespace {

size_t largestAllocation(const std::function<void()> &action)
{
    allocations::largest = 0;
    action();
    return allocations::largest;
}

/// x -> y through these operators of one input.
ModelBuilder chain(const std::vector<std::string> &types, const Shape &shape = {2, 3})
{
    ModelBuilder model;
    model.input("x", floats(shape)).output("y");
    for (size_t i = 0; i < types.size(); ++i) {
        model.node(types[i], {i == 0 ? "x" : std::to_string(i)},
                   {i + 1 == types.size() ? "y" : std::to_string(i + 1)});
    }
    return model;
}

Session sessionOf(const ModelBuilder &model, int threads = 1)
{
    return {std::make_shared<Plan>(optimised(*load(model)), cpuOnly()),
            std::make_shared<ThreadPool>(threads), threads};
}

Tensors zeros(TypeList types)
{
    return {types.begin(), types.end()};
}

/// The first block that is misplaced, if any.
std::string faultOf(const MemoryPlan &plan, const std::vector<MemoryBlock> &blocks)
{
    for (size_t a = 0; a < blocks.size(); ++a) {
        const size_t end = plan.offsets[a] + blocks[a].size;
        if (plan.offsets[a] % kTensorAlignment != 0 || end > plan.size)
            return fmt::format("block {} is unaligned or outside the arena", a);
        for (size_t b = 0; b < a; ++b) {
            if (blocks[a].firstUse <= blocks[b].lastUse &&
                blocks[b].firstUse <= blocks[a].lastUse && plan.offsets[b] < end &&
                plan.offsets[a] < plan.offsets[b] + blocks[b].size)
                return fmt::format("blocks {} and {} overlap", a, b);
        }
    }
    return {};
}

TEST(MemoryPlan, BlocksInUseTogetherNeverOverlap)
{
    for (int seed = 0; seed < 300; ++seed) {
        Random random(seed);
        std::vector<MemoryBlock> blocks(random.between(0, 40));
        for (MemoryBlock &block : blocks) {
            block.size = random.between(0, random.pick({1, 130, 5000}));
            block.firstUse = static_cast<int>(random.between(0, 20));
            block.lastUse = block.firstUse + random.pick({0, 1, 1, 2, 10});
        }
        ASSERT_EQ(faultOf(planMemory(blocks), blocks), "") << "seed " << seed;
    }
}

TEST(MemoryPlan, AChainNeedsOnlyTwoBlocks)
{
    std::vector<MemoryBlock> blocks(100);
    for (int step = 0; step < std::ssize(blocks); ++step)
        blocks[step] = {1024, step, step + 1};
    EXPECT_EQ(planMemory(blocks).size, 2048u);
}

TEST(MemoryPlan, FreedNeighboursHoldALargerBlock)
{
    const std::vector<MemoryBlock> blocks{
        {1024, 0, 1}, {1024, 0, 3}, {1024, 0, 2}, {64, 0, 9}, {3072, 4, 5}};
    EXPECT_EQ(planMemory(blocks).size, 3072u + 64);
}

Accelerators pickyAbout(const std::string &op)
{
    return {pickyAccelerator([op](const Node &node) { return node.op.name() != op; }),
            cpuOnly()[0]};
}

/// "picky: Abs Tanh; cpu: Sin".
std::string placementOf(const OnnxModel &model, const Accelerators &accelerators)
{
    std::string text;
    for (const Partition &part : partition(optimised(model), accelerators)) {
        text += fmt::format("{}{}:", text.empty() ? "" : "; ", part.accelerator->device());
        for (const Node &node : part.graph.nodes)
            text += node.isComputed() ? fmt::format(" {}", node.op.name()) : "";
    }
    return text;
}

TEST(Partitioner, EachNodeGoesToTheFirstAcceleratorThatTakesIt)
{
    const auto model = load(chain({"Abs", "Tanh", "Sin", "Exp"}));
    EXPECT_EQ(placementOf(*model, pickyAbout("Cos")), "picky: Abs Tanh Sin Exp");
    EXPECT_EQ(placementOf(*model, pickyAbout("Abs")), "cpu: Abs; picky: Tanh Sin Exp");
    EXPECT_EQ(placementOf(*model, pickyAbout("Sin")), "picky: Abs Tanh; cpu: Sin; picky: Exp");
    EXPECT_EQ(differenceFromReference(*model, pickyAbout("Sin")), "");
}

TEST(Partitioner, BranchesShareTheirPartitions)
{
    ModelBuilder builder;
    builder.input("x", floats({5})).output("y").output("a").output("d");
    builder.node("Abs", {"x"}, {"a"}).node("Sin", {"a"}, {"b"});
    builder.node("Tanh", {"x"}, {"c"}).node("Sin", {"c"}, {"d"});
    builder.node("Add", {"b", "d"}, {"e"}).node("Mul", {"e", "a"}, {"y"});
    const auto model = load(builder);
    EXPECT_EQ(placementOf(*model, pickyAbout("Sin")),
              "picky: Abs Tanh; cpu: Sin Sin; picky: Add Mul");
    EXPECT_EQ(differenceFromReference(*model, pickyAbout("Sin")), "");
}

TEST(Partitioner, SaysWhyANodeWasPassedOn)
{
    const Graph graph = optimised(*load(chain({"Sin"})));
    EXPECT_EQ(partition(graph, pickyAbout("Sin"))[0].reasons.back(),
              "not on picky: it dislikes Sin");
    EXPECT_THAT(refusal([&] { partition(graph, {pickyAbout("Sin")[0]}); }),
                mentions("no device runs node 'Sin_y'", "it dislikes Sin"));
}

/// Whether each index of some loops was visited once, in a slot that was the visitor's alone.
bool visitsEachIndexOnce(ThreadPool &pool, int threads)
{
    Team team(pool, threads);
    std::vector<std::atomic<bool>> busy(threads);
    std::atomic<bool> sound = true;
    for (const int count : {0, 1, 2, 3, 7, 500}) {
        std::vector<std::atomic<int>> visits(count);
        team.forEach(count, [&](int64_t index, int slot) {
            if (slot < 0 || slot >= threads || busy[slot].exchange(true)) {
                sound = false;
                return;
            }
            ++visits[index];
            busy[slot] = false;
        });
        sound = sound && std::count(visits.begin(), visits.end(), 1) == count;
    }
    return sound;
}

TEST(ThreadPool, VisitsEachIndexOnce)
{
    for (const int size : {1, 2, 4}) {
        ThreadPool pool(size);
        for (const int threads : {1, 2, 3, 8})
            EXPECT_TRUE(visitsEachIndexOnce(pool, threads)) << threads << " of " << size;
    }
}

TEST(ThreadPool, ServesSeveralTeamsAtOnce)
{
    ThreadPool pool(3);
    std::atomic<int> failures = 0;
    std::vector<std::jthread> leaders(4);
    for (std::jthread &leader : leaders) {
        leader = std::jthread([&] {
            for (int round = 0; round < 50; ++round)
                failures += visitsEachIndexOnce(pool, 2 + round % 2) ? 0 : 1;
        });
    }
    leaders.clear();
    EXPECT_EQ(failures, 0);
}

TEST(ThreadPool, WorkersHelpOneTeamAfterAnother)
{
    ThreadPool pool(2);
    for (int round = 0; round < 3; ++round) {
        // Neither task ends until both have begun, so one thread alone would hang.
        std::atomic<int> begun = 0;
        Team(pool, 2).forEach(2, [&](int64_t /*index*/, int /*slot*/) {
            for (++begun; begun < 2;)
                std::this_thread::yield();
        });
    }
}

TEST(ThreadPool, IsSharedAndCapsTheThreadsAskedFor)
{
    const auto shared = ThreadPool::shared();
    EXPECT_EQ(ThreadPool::shared(), shared);
    const ThreadPool pool(3);
    EXPECT_EQ((std::vector{pool.resolve(0), pool.resolve(2), pool.resolve(9)}),
              (std::vector{3, 2, 3}));
}

TEST(Session, AStopRequestInterruptsARunAndSpoilsNoOther)
{
    const ModelBuilder model = chain({"Abs", "Tanh", "Sin", "Exp"});
    Session session = sessionOf(model);
    const Tensors inputs{Random(1).tensor({2, 3})};
    const Tensors expected = evaluate(session.plan().graph(), inputs);

    std::stop_source stop;
    int steps = 0;
    const Profiler stopAtSecond = [&](const Node &, std::string_view, double) {
        if (++steps == 2)
            stop.request_stop();
    };
    EXPECT_FALSE(session.run(inputs, zeros(session.outputTypes()), stop.get_token(), stopAtSecond));
    EXPECT_EQ(steps, 2);
    EXPECT_EQ(difference(runGuarded(session, inputs), expected, {1e-5, 1e-6}), "");
}

TEST(Session, AStopRequestEndsASingleLongStep)
{
    for (const int threads : {1, 2}) {
        ThreadPool pool(2);
        Team team(pool, threads);
        std::stop_source stop;
        const std::stop_token token = stop.get_token();
        const Interruptible interruptible(token);
        std::atomic<int> tasks = 0;
        EXPECT_THROW(team.forEach(1'000'000, [&](int64_t, int) { ++tasks, stop.request_stop(); }),
                     Interrupted);
        EXPECT_LE(tasks, threads);

        const Tensor matrix(floats({2, 2}));
        EXPECT_THROW(ops::MatMul::evaluate(Tensors{matrix, matrix}, Tensor(matrix.type())),
                     Interrupted);
    }
}

TEST(Session, OutputsMayRepeatOrBeInputsOrConstants)
{
    ModelBuilder model = chain({"Neg"}, {2});
    model.constant("k", scalar(7)).output("x").output("k").output("y");
    const Tensor x = Tensor::of<float>({2}, {1, -2});
    const Tensor y = Tensor::of<float>({2}, {-1, 2});
    EXPECT_EQ(difference(runOnCpu(*load(model), Tensors{x}), Tensors{y, x, scalar(7), y}), "");
}

/// Reaches every kernel of the CPU, the reference ones too. No value has under 16 KiB.
ModelBuilder networkOfEveryKernel()
{
    Random random(1);
    ModelBuilder model;
    model.input("x", floats({1, 8, 64, 64})).output("y");
    model.constant("w", random.tensor({8, 8, 3, 3}))
        .constant("depthwise", random.tensor({8, 1, 3, 3}));
    model.constant("scales", Tensor::of<float>({4}, {1, 1, 2, 2}));
    const ModelBuilder::Attribute same{"pads", Shape{1, 1, 1, 1}};
    model.node("Conv", {"x", "w"}, {"a"}, {same}).node("Tanh", {"a"}, {"b"});
    model.node("Conv", {"b", "depthwise"}, {"c"}, {same, {"group", 8}});
    model.node("MaxPool", {"c"}, {"d"}, {{"kernel_shape", Shape{2, 2}}, {"strides", Shape{2, 2}}});
    model.node("Resize", {"d", "", "scales"}, {"e"})
        .node("Concat", {"e", "b"}, {"f"}, {{"axis", 1}});
    model.node("Softmax", {"f"}, {"g"}, {{"axis", 1}}).node("Softmax", {"g"}, {"h"}, {{"axis", 2}});
    model.node("ReduceMin", {"h"}, {"i"}, {{"axes", Shape{1}}});
    model.node("ReduceMax", {"h"}, {"j"}, {{"axes", Shape{1}}});
    model.node("MatMul", {"i", "j"}, {"k"})
        .node("Sub", {"k", "i"}, {"l"})
        .node("Exp", {"l"}, {"y"});
    return model;
}

TEST(Session, ARunAllocatesNoTensorMemory)
{
    for (const int threads : {1, 2}) {
        Session session = sessionOf(networkOfEveryKernel(), threads);
        const Tensors inputs = zeros({{floats({1, 8, 64, 64})}});
        Tensors outputs;
        ASSERT_GE(largestAllocation([&] { outputs = zeros(session.outputTypes()); }), 16u * 1024);
        EXPECT_LT(largestAllocation([&] { session.run(inputs, outputs); }), 4096u);
    }
}

TEST(Session, ALongChainWorksInTheMemoryOfTwoValues)
{
    constexpr size_t valueBytes = size_t{1} << 20;
    const ModelBuilder model = chain(std::vector<std::string>(30, "Tanh"), {valueBytes / 4});
    const auto plan = std::make_shared<Plan>(optimised(*load(model)), cpuOnly());
    const auto pool = std::make_shared<ThreadPool>(1);
    EXPECT_LT(largestAllocation([&] { const Session session(plan, pool, 1); }), 3 * valueBytes);
}

TEST(Session, SeveralRunOnePlanSideBySide)
{
    const auto plan = std::make_shared<Plan>(optimised(*load(networkOfEveryKernel())), cpuOnly());
    const auto pool = std::make_shared<ThreadPool>(2);
    const auto runWithSeed = [&](int seed) {
        Session session(plan, pool, 2);
        return runGuarded(session, Tensors{Random(seed).tensor({1, 8, 64, 64})});
    };
    std::array<Tensors, 3> results;
    std::vector<std::jthread> threads(results.size());
    for (int seed = 0; seed < std::ssize(results); ++seed)
        threads[seed] = std::jthread([&, seed] { results[seed] = runWithSeed(seed); });
    threads.clear();
    for (int seed = 0; seed < std::ssize(results); ++seed)
        EXPECT_EQ(difference(results[seed], runWithSeed(seed)), "");
}

class RunnerOfFreeLength : public testing::Test {
protected:
    /// Whether it had to make a plan for the length.
    bool plans(int64_t length, Layout layout = Layout::Model)
    {
        asked_ = false;
        const TensorType type = floats({length});
        EXPECT_EQ(runner.jobFor({&type, 1}, layout).outputTypes()[0].shape, type.shape);
        return asked_;
    }

    Runner runner{load(chain({"Abs"}, {kFreeAxis})),
                  {pickyAccelerator([this](const Node &) { return asked_ = true; })},
                  1};

private:
    bool asked_ = false;
};

TEST_F(RunnerOfFreeLength, PlansOnceForEachShapeAndLayout)
{
    EXPECT_TRUE(plans(3));
    EXPECT_TRUE(plans(5));
    EXPECT_TRUE(plans(5, Layout::ChannelsLast));
    EXPECT_FALSE(plans(3));
    EXPECT_FALSE(plans(5));
}

TEST_F(RunnerOfFreeLength, ForgetsThePlansLongestUnused)
{
    plans(1);
    for (int length = 2; length < 100; ++length) {
        plans(length);
        ASSERT_FALSE(plans(1));
    }
    EXPECT_TRUE(plans(2));
}

TEST_F(RunnerOfFreeLength, OutlivesARefusal)
{
    plans(3);
    const TensorType matrix = floats({3, 3});
    EXPECT_THAT(refusal([&] { runner.jobFor({&matrix, 1}); }),
                mentions("model.onnx", "x float32[-1]", "float32[3,3]"));
    EXPECT_FALSE(plans(3));
}

} // namespace
} // namespace onnxinfer::test
