// Streams through the worker, while its runtime fails in every way that we know of.
#include "tests/elements/inference/pipeline.h"
#include "tests/npu/runtimes.h"
#include "tests/support/model_builder.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <csignal>
#include <fstream>
#include <set>
#include <thread>

namespace onnxinfer::gst {
namespace {

using namespace ::testing;
using namespace test;

constexpr int kFrames = 120;

/// The living workers that `parent` has started.
std::vector<pid_t> workersOf(pid_t parent)
{
    std::vector<pid_t> workers;
    for (const auto &entry : std::filesystem::directory_iterator("/proc")) {
        pid_t id = 0;
        pid_t owner = 0;
        std::string name;
        char state = 'Z';
        std::ifstream(entry.path() / "stat") >> id >> name >> state >> owner;
        if (owner == parent && name.starts_with("(onnxinfer-npu") && state != 'Z')
            workers.push_back(id);
    }
    return workers;
}

template <typename Condition>
bool comesTrue(const Condition &holds)
{
    for (int tries = 0; tries < 6000 && !holds(); ++tries)
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
    return holds();
}

class NpuStream : public Test {
protected:
    void SetUp() override { REQUIRE_LIBRARY("ONNXINFER_TEST_RUNTIME"); }
    void TearDown() override { EXPECT_THAT(workersOf(getpid()), IsEmpty()); }

    std::string infer(const std::string &properties = "", const std::string &options = "") const
    {
        return fmt::format("onnxinfer name=infer model={} device=npu provider=vsinpu "
                           "runtime-library={} provider-options=\"run-timeout-ms=1000,{}\" {}",
                           model, gst::quoted(standIn("vsinpu")), options, properties);
    }

    static std::string line(const std::string &inference, int frames = kFrames)
    {
        return fmt::format("{} ! {} ! {} ! tensordecode ! {}", testVideo(frames, "green"), kConvert,
                           inference, kJsonSink);
    }

    static void expectAllGreen(const Json &lines, size_t frames = kFrames)
    {
        EXPECT_EQ(lines.size(), frames);
        EXPECT_THAT(column(lines, "/classes/0/class_id"), Each(1));
    }

    static std::string deviceOf(const Pipeline &pipeline)
    {
        GstStructure *stats = nullptr;
        g_object_get(pipeline.element("infer"), "stats", &stats, nullptr);
        return gst_structure_get_string(Handle<GstStructure, gst_structure_free>(stats).get(),
                                        "device");
    }

    /// Its sink's caps, as they come.
    static void watchCaps(const Pipeline &pipeline, std::vector<std::string> &seen)
    {
        pipeline.probe("infer", "sink", GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
                       [&](GstPadProbeInfo *info) {
                           GstEvent *event = GST_PAD_PROBE_INFO_EVENT(info);
                           if (GST_EVENT_TYPE(event) == GST_EVENT_CAPS)
                               seen.push_back(toString(capsOf(event)));
                       });
    }

    Models models;
    std::string model = models.colours();
};

TEST_F(NpuStream, NegotiatesSharedMemoryThatTheWorkerMapsOnce)
{
    std::vector<std::string> caps;
    size_t mostMapped = 0;
    Pipeline pipeline(line(infer()));
    watchCaps(pipeline, caps);
    pipeline.probe("infer", "src", GST_PAD_PROBE_TYPE_BUFFER, [&](GstPadProbeInfo *) {
        std::ifstream maps(fmt::format("/proc/{}/maps", workersOf(getpid()).at(0)));
        size_t readOnly = 0;
        for (std::string mapping; std::getline(maps, mapping);)
            readOnly += size_t(Value(mapping, HasSubstr(" r--s ")) &&
                               Value(mapping, ContainsRegex("onnxinfer-tensors|dmabuf")));
        mostMapped = std::max(mostMapped, readOnly);
    });
    expectAllGreen(pipeline.run());
    EXPECT_THAT(pipeline.warnings, IsEmpty());
    EXPECT_THAT(caps, ElementsAre(HasSubstr("(memory:SharedTensor)")));
    // Several, since they are tensorconvert's own and not one copy; few, since they come round.
    EXPECT_THAT(mostMapped, AllOf(Ge(3), Le(12)));
}

TEST_F(NpuStream, TakesSystemMemoryToo)
{
    Pipeline pipeline(line("application/x-tensors ! " + infer()));
    expectAllGreen(pipeline.run());
    EXPECT_THAT(pipeline.warnings, IsEmpty());
}

TEST_F(NpuStream, GivesAQuantisedModelItsOwnBytes)
{
    const ScratchFolder folder;
    model = gst::quoted(ModelBuilder()
                            .input("x", {DataType::Float32, {1, 3, 8, 8}})
                            .constant("step", Tensor::of<float>({}, {0.05f}))
                            .constant("zero", Tensor::of<int8_t>({}, {-20}))
                            .node("QuantizeLinear", {"x", "step", "zero"}, {"q"})
                            .node("DequantizeLinear", {"q", "step", "zero"}, {"real"})
                            .node("ReduceMean", {"real"}, {"y"}, {{"axes", Shape{2, 3}}})
                            .output("y")
                            .save(folder.path() / "quantised.onnx"));
    std::vector<std::string> caps;
    Pipeline pipeline(fmt::format("{} ! tensorconvert color-order=rgb scale=1 mean=100 std=50 "
                                  "fit=stretch ! {} ! appsink name=out sync=false",
                                  testVideo(1, "green"), infer()));
    watchCaps(pipeline, caps);
    pipeline.setState(GST_STATE_PLAYING);
    const SamplePtr sample = pipeline.pull();
    ASSERT_TRUE(sample);
    EXPECT_THAT(valuesOf<float>(gst_sample_get_buffer(sample.get())),
                Pointwise(FloatNear(0.051f), {-2.0f, 3.1f, -2.0f}));
    EXPECT_THAT(caps, ElementsAre(AllOf(HasSubstr("uint8"), HasSubstr("layout=(string)quantised"),
                                        HasSubstr("zero=(int)108"))));
}

struct Fault {
    const char *name;
    const char *cause;
};

class FailingRuntime : public NpuStream, public WithParamInterface<std::tuple<Fault, int>> {
protected:
    static const Fault &fault() { return std::get<0>(GetParam()); }
    std::string inference(const std::string &properties) const
    {
        const bool hangsAtLoad = setting == "hang 0";
        return infer(properties, hangsAtLoad ? "load-timeout-ms=4000" : "");
    }

    std::string setting = fmt::format("{} {}", fault().name, std::get<1>(GetParam()));
    SetVariable variable{"ONNXINFER_TEST_FAULT", setting};
};

TEST_P(FailingRuntime, CostsOneWarningAndNoFrame)
{
    Pipeline pipeline(line(inference("")));
    expectAllGreen(pipeline.run());
    EXPECT_THAT(pipeline.errors, IsEmpty());
    EXPECT_THAT(pipeline.warnings,
                ElementsAre(AllOf(HasSubstr("vsinpu"), HasSubstr(fault().cause))));
    // A second says that the restarts are used up.
    EXPECT_THAT(pipeline.notices,
                AllOf(SizeIs(AnyOf(1, 2)), Each(StartsWith("onnxinfer-fallback"))));
}

TEST_P(FailingRuntime, IsOneErrorWithoutFallback)
{
    Pipeline pipeline(line(inference("fallback=false")));
    pipeline.run();
    EXPECT_THAT(pipeline.errors, ElementsAre(AllOf(HasSubstr("vsinpu"), HasSubstr(fault().cause))));
    EXPECT_THAT(pipeline.warnings, IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(
    , FailingRuntime,
    Combine(Values(Fault{"crash", "crashed (Aborted) after printing: assertion 'graph' failed"},
                   Fault{"exit", "exited with status 7"}, Fault{"hang", "hung"},
                   Fault{"garbage", "wrong results"}, Fault{"zeros", "wrong results"},
                   Fault{"silent", "without writing"}, Fault{"babble", "malformed"}),
            Values(0, 50)),
    [](const auto &info) {
        return fmt::format("{}_at_{}", std::get<0>(info.param).name, std::get<1>(info.param));
    });

class LiveNpuStream : public NpuStream {
protected:
    std::string liveLine(const std::string &properties = "", const std::string &options = "") const
    {
        return fmt::format("appsrc name=in format=time ! {} ! {} ! tensordecode ! {}", kConvert,
                           infer(properties, options), kJsonSink);
    }

    static void begin(const Pipeline &pipeline)
    {
        pipeline.setCaps(rgbCaps(32, 32));
        pipeline.setState(GST_STATE_PLAYING);
    }

    /// Each frame has another colour than the last, so that a stale result shows.
    void passFrame(const Pipeline &pipeline)
    {
        const int channel = frames_++ % 3;
        pipeline.push(solidFrame(32, 32, channel, frames_ * GST_MSECOND));
        EXPECT_EQ(pipeline.pullLine()["classes"][0]["class_id"], channel);
    }

    static void end(Pipeline &pipeline)
    {
        GstFlowReturn flow = GST_FLOW_OK;
        g_signal_emit_by_name(pipeline.element("in"), "end-of-stream", &flow);
        pipeline.finish();
    }

private:
    int frames_ = 0;
};

TEST_F(LiveNpuStream, AWorkerThatIsKilledIsRestartedABoundedNumberOfTimes)
{
    Pipeline pipeline(liveLine("", "restarts=2"));
    begin(pipeline);
    passFrame(pipeline);
    std::set<pid_t> killed;
    ASSERT_TRUE(comesTrue([&] {
        for (const pid_t worker : workersOf(getpid())) {
            // Once it has mapped an input and outputs, it has taken over.
            std::ifstream maps(fmt::format("/proc/{}/maps", worker));
            const std::string mapped(std::istreambuf_iterator<char>(maps), {});
            if (Value(mapped, ContainsRegex("rw-s .*(onnxinfer-tensors|dmabuf)")) &&
                killed.insert(worker).second)
                kill(worker, SIGKILL);
        }
        passFrame(pipeline);
        return deviceOf(pipeline) == "cpu";
    }));
    passFrame(pipeline);
    end(pipeline);
    EXPECT_EQ(killed.size(), 3u);
    EXPECT_THAT(pipeline.notices,
                ElementsAre(HasSubstr("final=(boolean)false"), HasSubstr("final=(boolean)true")));
    EXPECT_THAT(pipeline.errors, IsEmpty());
    EXPECT_THAT(pipeline.warnings, ElementsAre(AllOf(HasSubstr("vsinpu"), HasSubstr("Killed"))));
}

TEST_F(LiveNpuStream, AWorkerOutlivesASigtermToAllProcessesOfAService)
{
    Pipeline pipeline(liveLine("fallback=false"));
    begin(pipeline);
    passFrame(pipeline);
    kill(workersOf(getpid()).at(0), SIGTERM);
    passFrame(pipeline);
    end(pipeline);
    EXPECT_THAT(pipeline.errors, IsEmpty());
    EXPECT_THAT(pipeline.notices, IsEmpty());
}

TEST_F(LiveNpuStream, AWorkerThatIsKilledIsOneErrorWithoutFallback)
{
    Pipeline pipeline(liveLine("fallback=false"));
    begin(pipeline);
    passFrame(pipeline);
    kill(workersOf(getpid()).at(0), SIGKILL);
    pipeline.push(solidFrame(32, 32, 0, GST_SECOND));
    end(pipeline);
    EXPECT_THAT(pipeline.errors, ElementsAre(AllOf(HasSubstr("vsinpu"), HasSubstr("Killed"))));
}

TEST_F(LiveNpuStream, WrongNumbersOfTheUsualSizeFromFrame500CostOneWarning)
{
    const SetVariable fault("ONNXINFER_TEST_FAULT", "scores 500");
    Pipeline pipeline(liveLine());
    begin(pipeline);
    for (int frame = 1; frame < 500; ++frame)
        passFrame(pipeline);
    EXPECT_EQ(deviceOf(pipeline), "npu");
    ASSERT_TRUE(comesTrue([&] {
        for (int frame = 0; frame < 20; ++frame) {
            pipeline.push(solidFrame(32, 32, 0, GST_SECOND));
            pipeline.pullLine();
        }
        return deviceOf(pipeline) == "cpu";
    }));
    for (int frame = 0; frame < 3; ++frame)
        passFrame(pipeline);
    end(pipeline);
    EXPECT_THAT(pipeline.warnings,
                ElementsAre(AllOf(HasSubstr("gave wrong results"), HasSubstr("last good check"))));
}

TEST_F(LiveNpuStream, StoppingDoesNotWaitForARuntimeThatHangs)
{
    // Loading and the first run each have ten minutes, which is past this test's own limit.
    for (const char *when : {"hang 0", "hang 1"}) {
        const SetVariable fault("ONNXINFER_TEST_FAULT", when);
        Pipeline pipeline(liveLine());
        begin(pipeline);
        pipeline.push(solidFrame(32, 32, 0));
        std::this_thread::sleep_for(std::chrono::milliseconds(500));
        EXPECT_TRUE(pipeline.setState(GST_STATE_NULL));
    }
}

TEST_F(NpuStream, ALongQueueDoesNotUseUpFileDescriptors)
{
    ptrdiff_t mostOpen = 0;
    Pipeline pipeline(line(
        "queue max-size-time=0 max-size-buffers=0 min-threshold-buffers=300 ! " + infer(), 400));
    pipeline.probe("convert", "src", GST_PAD_PROBE_TYPE_BUFFER, [&](GstPadProbeInfo *) {
        const std::filesystem::directory_iterator open("/proc/self/fd");
        mostOpen = std::max(mostOpen, std::distance(begin(open), end(open)));
    });
    expectAllGreen(pipeline.run(), 400);
    EXPECT_LT(mostOpen, 100);
}

TEST_F(NpuStream, SaysSoIfTheDeviceTakesNothing)
{
    const ScratchFolder folder;
    model = gst::quoted(ModelBuilder()
                            .input("x", {DataType::Float32, {1, 3, 8, 8}})
                            .node("Tan", {"x"}, {"y"})
                            .output("y")
                            .save(folder.path() / "tangent.onnx"));
    Pipeline pipeline(fmt::format("{} ! {} ! {} ! fakesink", testVideo(2), kConvert, infer()));
    pipeline.run();
    EXPECT_THAT(pipeline.warnings, ElementsAre(HasSubstr("takes no part of the model")));
    EXPECT_EQ(deviceOf(pipeline), "cpu");
}

TEST_F(NpuStream, AWorkerThatHangsEndsWithItsHost)
{
    const SetVariable fault("ONNXINFER_TEST_FAULT", "hang 0");
    const std::string command =
        fmt::format("exec \"$ONNXINFER_COMMAND\" bench {} --provider vsinpu --runtime-library '{}'",
                    model, standIn("vsinpu"));
    std::array<const char *, 4> arguments{"/bin/sh", "-c", command.c_str()};
    GPid host = 0;
    ASSERT_TRUE(g_spawn_async(nullptr, const_cast<char **>(arguments.data()), nullptr,
                              G_SPAWN_DEFAULT, nullptr, nullptr, &host, nullptr));
    ASSERT_TRUE(comesTrue([&] { return !workersOf(host).empty(); }));
    const std::string state = fmt::format("/proc/{}/stat", workersOf(host).at(0));
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
    kill(host, SIGKILL);
    EXPECT_TRUE(comesTrue([&] {
        std::string line;
        return !std::getline(std::ifstream(state), line) || Value(line, HasSubstr(") Z "));
    }));
}

} // namespace
} // namespace onnxinfer::gst
