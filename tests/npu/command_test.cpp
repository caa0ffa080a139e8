// The command with each vendor's entry points, and with the real stacks that run without a chip.
#include "engine/onnx/tensor_proto.h"
#include "tests/engine/cases.h"
#include "tests/npu/runtimes.h"
#include "tests/tools/command.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

namespace onnxinfer::test {
namespace {

using namespace testing;

class Providers : public Command {
protected:
    void SetUp() override
    {
        REQUIRE_LIBRARY("ONNXINFER_TEST_RUNTIME");
        saveModel(0);
    }

    void saveModel(uint64_t seed, int64_t side = 8) const
    {
        ModelBuilder()
            .input("x", floats({1, 3, side, side}))
            .constant("w", Random(seed).tensor({4, 3, 3, 3}))
            .constant("b", Random(1).tensor({4}))
            .node("Conv", {"x", "w", "b"}, {"sum"})
            .node("Relu", {"sum"}, {"y"})
            .output("y")
            .save(folder.path() / "m.onnx");
    }

    static std::string runOn(const std::string &provider, const std::string &library)
    {
        return fmt::format("run m.onnx --out o --no-fallback --provider {} --runtime-library '{}' ",
                           provider, library);
    }

    /// Runs a recorded case, which must give its outputs and no warning.
    void expectRecorded(const Case &example, const std::string &flags) const
    {
        succeed(fmt::format("run '{}' '{}' --out o --format pb --no-fallback {}",
                            example.model().string(),
                            (example.folder / "test_data_set_0/input_0.pb").string(), flags));
        EXPECT_EQ(difference(Tensors{importer::parseTensor(read("o/output_0.pb"), {})},
                             example.read("output"), example.tolerance),
                  "");
    }

    std::vector<std::filesystem::path> cached(const std::string &provider) const
    {
        const std::filesystem::directory_iterator files(folder.path() / "gst-onnxinfer/providers" /
                                                        provider);
        return {begin(files), end(files)};
    }

    SetVariable calls{"ONNXINFER_TEST_CALLS", folder.path() / "calls"};
    SetVariable cache{"XDG_CACHE_HOME", folder.path()};
};

TEST_F(Providers, CheckShowsThePlanWithoutTheRuntime)
{
    for (const std::string provider :
         {"qnn", "vsinpu", "tidl", "openvino", "./vendor.so", "cuda"}) {
        const Json report = Json::parse(
            succeed("check m.onnx --json --runtime-library none --provider " + provider));
        ASSERT_EQ(report["partitions"].size(), 1u) << provider;
        EXPECT_EQ(report["partitions"][0]["device"], provider == "cuda" ? "gpu" : "npu");
        EXPECT_THAT(report["partitions"][0]["nodes"], UnorderedElementsAre("Conv_sum", "Relu_y"));
    }
}

TEST_F(Providers, MistakesAreNamedWithTheirRemedy)
{
    expectFailure(1, "check m.onnx --provider snpe", {"no provider 'snpe'", "qnn, vsinpu"});
    expectFailure(1, "check m.onnx --provider qnn --device gpu", {"qnn is for the device npu"});
    expectFailure(1, "check m.onnx --provider qnn --provider-options htp", {"key=value"});
    expectFailure(1, "check m.onnx --provider qnn --provider-options restarts=x", {"number"});
    expectFailure(1, runOn("qnn", "missing.so"), {"cannot load runtime-library", "missing.so"});
    expectFailure(1, runOn("qnn", "libm.so.6"), {"is not ONNX Runtime"});
    expectFailure(1, runOn("qnn", realRuntime()), {"provider-options=plugin=PATH"});
    expectFailure(1, runOn("vsinpu", realRuntime()), {"built without it"});
    expectFailure(1, runOn("cuda", realRuntime()), {"the provider cuda failed", "CUDA"});
    expectFailure(1, runOn("tensorrt", realRuntime()),
                  {"the provider tensorrt failed", "TensorRT"});
    expectFailure(1, runOn("./vendor.so", standIn("vsinpu-old")), {"needs ONNX Runtime 1.22"});
}

TEST_F(Providers, AModelInfoCannotNameALibrary)
{
    for (const std::string line :
         {"runtime-library=x.so", "provider=./x.so", "provider-options=backend_path=/x"}) {
        folder.write("m.modelinfo", "[onnxinfer]\n" + line + "\n");
        expectFailure(1, "check m.onnx", {"could load a library"});
    }
    folder.write(
        "m.modelinfo",
        "[onnxinfer]\nprovider=qnn\nprovider-options=vtcm_mb=8,artifacts_folder=/var/lib/m\n");
    expectFailure(1, "check m.onnx", {"artifacts_folder outside", "modelinfo=m.modelinfo"});
    const Json report = Json::parse(succeed("check m.onnx --json --modelinfo m.modelinfo"));
    EXPECT_EQ(report["partitions"][0]["device"], "npu");
}

TEST_F(Providers, VsiNpuIsReachedByItsOldAndItsNewEntryPoint)
{
    succeed(runOn("vsinpu", standIn("vsinpu")));
    succeed(runOn("vsinpu", standIn("vsinpu-old")));
    expectWords(read("calls"), {"VSINPU caching=1", "VsiNpu 0"});
}

TEST_F(Providers, NoModelGetsWhatWasCompiledForOtherWeightsOrShapes)
{
    for (const std::string provider : {"tensorrt", "vsinpu"}) {
        for (const auto &[seed, side] : {std::pair{0, 8}, {2, 8}, {2, 9}, {0, 8}}) {
            saveModel(seed, side);
            folder.write("x.pb",
                         importer::serialiseTensor(Random(0).tensor({1, 3, side, side}), "x"));
            succeed(runOn(provider, standIn("vsinpu")) + "x.pb");
        }
        EXPECT_THAT(cached(provider), SizeIs(3));
    }
}

TEST_F(Providers, ACacheFolderOfTheUsersOwnIsDividedToo)
{
    const SetVariable named("VIV_VX_CACHE_BINARY_GRAPH_DIR", folder.path() / "own");
    for (const int seed : {0, 2}) {
        saveModel(seed);
        succeed(runOn("vsinpu", standIn("vsinpu")));
    }
    unsetenv("VIV_VX_CACHE_BINARY_GRAPH_DIR");
    succeed(runOn("tensorrt", standIn("vsinpu")) + "--provider-options trt_engine_cache_path=own");
    const std::filesystem::directory_iterator own(folder.path() / "own");
    EXPECT_EQ(std::count_if(begin(own), end(own),
                            [](const auto &entry) { return exists(entry.path() / "engine"); }),
              3);
}

TEST_F(Providers, AnEngineThatIsDamagedOrUnfinishedIsNotKept)
{
    {
        const SetVariable fault("ONNXINFER_TEST_FAULT", "crash 0");
        expectFailure(1, runOn("tensorrt", standIn("vsinpu")), {"crashed"});
        EXPECT_THAT(cached("tensorrt"), IsEmpty());
    }
    succeed(runOn("tensorrt", standIn("vsinpu")));
    const std::filesystem::path engine = cached("tensorrt").at(0) / "engine";
    const size_t whole = file_size(engine);
    resize_file(engine, whole / 2);
    succeed(runOn("tensorrt", standIn("vsinpu")));
    EXPECT_EQ(file_size(engine), whole);
}

TEST_F(Providers, CompilingEvictsWhatNoLongerFits)
{
    succeed(runOn("tensorrt", standIn("vsinpu")));
    const std::filesystem::path earlier = cached("tensorrt").at(0);
    resize_file(earlier / "engine", mebibytes(2048) - 4096);
    saveModel(2);
    succeed(runOn("tensorrt", standIn("vsinpu")));
    EXPECT_THAT(cached("tensorrt"), ElementsAre(Ne(earlier)));
}

TEST_F(Providers, AFailureThatVsiNpuOnlyLogsCounts)
{
    const SetVariable fault("ONNXINFER_TEST_FAULT", "logs 1");
    expectFailure(1, runOn("vsinpu", standIn("vsinpu")), {"Failed to run graph"});
}

TEST_F(Providers, NodesKeptOnTheRuntimesCpuAreReported)
{
    {
        const SetVariable fault("ONNXINFER_TEST_FAULT", "leaves 0");
        const Outcome outcome = onnxinfer(runOn("vsinpu", standIn("vsinpu")));
        EXPECT_EQ(outcome.status, 0);
        expectWords(outcome.errors, {"warning", "ONNX Runtime's CPU", "'Relu_y'"});
    }
    {
        const SetVariable fault("ONNXINFER_TEST_FAULT", "leaves 0");
        expectWords(onnxinfer(runOn("tensorrt", standIn("vsinpu"))).errors,
                    {"nodes to CUDA", "'Relu_y'"});
    }
    const SetVariable fault("ONNXINFER_TEST_FAULT", "declines 0");
    expectFailure(1, runOn("vsinpu", standIn("vsinpu")), {"took none of the model"});
}

TEST_F(Providers, TidlLoadsWhatWasExportedThroughEitherStruct)
{
    const std::string options = "--provider-options artifacts_folder=compiled,priority=3";
    expectFailure(1, runOn("tidl", standIn("tidl")) + options, {"onnxinfer export"});

    const std::string listed = succeed("export m.onnx --provider tidl --out compiled");
    const std::string results = listed.substr(0, listed.find(".onnx"));
    std::filesystem::create_directory(folder.path() / results);
    succeed(runOn("tidl", standIn("tidl")) + options);
    succeed(runOn("tidl", standIn("tidl-old")) + options);
    EXPECT_EQ(read("calls"), fmt::format("artifacts_folder={0} priority=3 \n"
                                         "artifacts_folder={0} priority=3 core=1\n",
                                         results));
    expectFailure(1, runOn("tidl", realRuntime()) + options, {"no build of TI's"});

    saveModel(2);
    expectFailure(1, runOn("tidl", standIn("tidl")) + options, {"other weights"});
    folder.write(results + "/net.bin", "compiled from the first weights");
    expectFailure(1, "export m.onnx --provider tidl --out compiled", {results, "delete it"});
    saveModel(0);
    succeed("export m.onnx --provider tidl --out compiled");
}

TEST_F(Providers, TidlLeavesScoresAndCoordinatesToBeJoinedOnTheCpu)
{
    REQUIRE_TEST_DATA(model, "corpus/models/yolox_nano.onnx");
    expectWords(succeed(fmt::format("check '{}' --provider tidl", model.string())),
                {"would round its scores to zero"});
}

TEST_F(Providers, TheRuntimesLogCanBeShown)
{
    const SetVariable log("ONNXINFER_NPU_LOG", "1");
    expectWords(onnxinfer(runOn("ort-cpu", realRuntime())).errors, {"placed on"});
}

TEST_F(Providers, QualcommsEmulatorPassesTheTrialOfAFloatModelWithNowhereToWrite)
{
    REQUIRE_LIBRARY("ONNXINFER_TEST_QNN");
    REQUIRE_TEST_DATA(model, "corpus/models/ppocr_v2_rec_en.onnx");
    const SetVariable nowhere("TMPDIR", folder.path() / "missing");
    folder.write("x.pb", importer::serialiseTensor(Random(0).tensor({1, 3, 32, 64}), "x"));
    const Outcome outcome = onnxinfer(
        fmt::format("run '{}' x.pb --out o --no-fallback --provider qnn --runtime-library '{}' "
                    "--provider-options 'plugin={},soc_model=57,htp_arch=75'",
                    model.string(), realRuntime(), variable("ONNXINFER_TEST_QNN")));
    EXPECT_EQ(outcome.status, 0) << outcome.errors;
}

TEST_F(Providers, QualcommsEmulatorRunsAQuantisedModelAndItsCache)
{
    REQUIRE_LIBRARY("ONNXINFER_TEST_QNN");
    REQUIRE_TEST_DATA(example, "cases/run/squeezenet-qdq");
    const std::string flags =
        fmt::format("--provider qnn --runtime-library '{}' --provider-options 'plugin={}'",
                    realRuntime(), variable("ONNXINFER_TEST_QNN"));
    expectRecorded({example, {0, 0.1}}, flags);
    ASSERT_EQ(cached("qnn").size(), 1u);
    const auto written = last_write_time(cached("qnn")[0]);
    expectRecorded({example, {0, 0.1}}, flags);
    EXPECT_EQ(last_write_time(cached("qnn").at(0)), written);
}

TEST_F(Providers, OpenVinoRunsOnItsCpuDeviceAndOutlivesADamagedCache)
{
    REQUIRE_LIBRARY("ONNXINFER_TEST_OPENVINO");
    REQUIRE_TEST_DATA(example, "cases/run/squeezenet-float");
    const std::string flags = fmt::format(
        R"(--provider openvino --runtime-library '{}' --provider-options )"
        R"('device_type=CPU,load_config={{"CPU":{{"INFERENCE_PRECISION_HINT":"f32"}}}}')",
        variable("ONNXINFER_TEST_OPENVINO"));
    expectRecorded({example, {1e-3, 1e-4}}, flags);
    expectRecorded({example, {1e-3, 1e-4}}, flags);
    ASSERT_EQ(cached("openvino").size(), 1u);
    resize_file(cached("openvino")[0], 1000);
    expectRecorded({example, {1e-3, 1e-4}}, flags);
    EXPECT_GT(file_size(cached("openvino").at(0)), 1000u);
}

} // namespace
} // namespace onnxinfer::test
