// The onnxinfer command, run as a user runs it. Tensor files are written out byte by byte, from
// the descriptions of their formats.
#include "tests/tools/command.h"

namespace onnxinfer::test {
namespace {

using namespace std::string_literals;
/// Version 1.0, with the data at byte 128.
std::string npy(const std::string &type, const std::string &shape, const std::string &data,
                const std::string &fortranOrder = "False")
{
    std::string header = "{'descr': '" + type + "', 'fortran_order': " + fortranOrder +
                         ", 'shape': (" + shape + "), }";
    header.resize(117, ' ');
    return "\x93NUMPY\x01\x00\x76\x00"s + header + "\n" + data;
}

/// Compares all but the spaces and commas of the headers, which NumPy leaves open.
void expectNpy(const std::string &file, const std::string &expected)
{
    const auto header = [](const std::string &contents) {
        std::string text = contents.substr(0, 128);
        std::erase(text, ' ');
        for (size_t at = 0; (at = text.find(",)")) != std::string::npos;)
            text.erase(at, 1);
        return text;
    };
    EXPECT_EQ(header(file), header(expected));
    EXPECT_EQ(file.substr(128), expected.substr(128));
}

TEST_F(Command, CheckShowsTensorsPlacementAndALaunchLine)
{
    expectWords(succeed("check shift.onnx"),
                {"opset 13, no problems", "x  float32[-1,3], planned as [1,3]",
                 "2 nodes run on cpu", "gst-launch-1.0", "shapes=<<1,3>>",
                 "onnxinfer model=shift.onnx"});
}

TEST_F(Command, CheckJsonPlacesEveryNodeOfTheFile)
{
    Json report = Json::parse(succeed("check shift.onnx --json"));
    EXPECT_EQ(report["inputs"].dump(), R"([{"name":"x","shape":[-1,3],"type":"float32"}])");
    EXPECT_EQ(report["problems"].dump(), "[]");
    ASSERT_EQ(report["partitions"].size(), 1u);
    EXPECT_EQ(report["partitions"][0]["device"].dump(), R"("cpu")");
    EXPECT_EQ(report["partitions"][0]["nodes"].dump(), R"(["Add_sum","Relu_y"])");
    EXPECT_EQ(report["folded"].dump(), R"(["Identity_shift"])");
}

TEST_F(Command, CheckSaysHowMuchCanBeReused)
{
    // Two equal layers, of which the second follows a global pool.
    ModelBuilder model;
    model.input("images", {DataType::Float32, {1, 3, 64, 64}});
    model.constant("w", Tensor::of({3, 3, 7, 7}, std::vector<float>(441, 0.5f)));
    model.node("Conv", {"images", "w"}, {"local"}, {{"pads", Shape(4, 3)}});
    model.node("GlobalMaxPool", {"local"}, {"most"}).node("Sub", {"local", "most"}, {"less"});
    model.node("Conv", {"less", "w"}, {"y"}, {{"pads", Shape(4, 3)}}).output("y");
    model.save(folder.path() / "half.onnx");
    expectWords(succeed("check half.onnx"), {"With reuse=true, 49% of the work", "1 MiB more"});
    EXPECT_FALSE(Json::parse(succeed("check shift.onnx --json")).contains("reuse"));
}

TEST_F(Command, CheckAndBenchGiveAModelOfSoundItsWindowAndItsRate)
{
    // As in Silero, the branch for another rate cannot take this window.
    const auto branchFor = [](const std::string &name, int64_t samples) {
        ModelBuilder branch;
        branch.constant(name + "Shape", Tensor::of<int64_t>({2}, {1, samples}))
            .node("Reshape", {"input", name + "Shape"}, {name + "Row"})
            .node("ReduceMax", {name + "Row"}, {name}, {{"axes", Shape{1}}})
            .output(name);
        return branch;
    };
    ModelBuilder()
        .input("input", {DataType::Float32, {kFreeAxis, kFreeAxis}})
        .input("state", {DataType::Float32, {2, 1, 128}})
        .input("sr", {DataType::Int64, {}})
        .constant("usual", Tensor::of<int64_t>({}, {16'000}))
        .node("Equal", {"sr", "usual"}, {"isUsual"})
        .node("If", {"isUsual"}, {"output"})
        .subgraph("then_branch", branchFor("wide", 576))
        .subgraph("else_branch", branchFor("narrow", 288))
        .node("Identity", {"state"}, {"stateN"})
        .output("output")
        .output("stateN", {DataType::Float32, {2, 1, 128}})
        .save(folder.path() / "vad.onnx");
    expectWords(succeed("check vad.onnx"), {"planned as [1,576]", "context=64", "labels: speech",
                                            "sound.wav ! decodebin ! tensorconvert ! onnxinfer"});
    expectWords(succeed("bench vad.onnx --runs 1"), {"median"});
    expectWords(succeed("check shift.onnx --sample-rate 8000 --hop 2"),
                {"tensorconvert sample-rate=8000 hop=2 !"});
}

TEST_F(Command, CheckReportsARefusalInJsonToo)
{
    folder.write("page.onnx", "<html>");
    const Outcome outcome = onnxinfer("check page.onnx --json");
    EXPECT_EQ(outcome.status, 1);
    expectWords(outcome.errors, {"HTML page"});
    expectWords(Json::parse(outcome.output)["problems"].dump(), {"HTML page"});
}

TEST_F(Command, CheckQuotesAnAwkwardPathInItsLaunchLine)
{
    savePictureModel("my model.onnx");
    expectWords(succeed("check 'my model.onnx' --shape images=1x3x48x64"),
                {"tensorconvert width=64 height=48", R"(onnxinfer 'model="my model.onnx"' !)"});
}

TEST_F(Command, CheckSpellsFlagsAsPropertiesInItsLaunchLine)
{
    savePictureModel("m.onnx");
    expectWords(succeed("check m.onnx --scale 1/4 --pad-value 0,5 --color-order BGR"),
                {"tensorconvert color-order=bgr scale=0.25", "pad-value=0.5"});
}

TEST_F(Command, RunReadsAndWritesNpy)
{
    folder.write("x.npy", npy("<f4", "2, 3", rows));
    expectWords(succeed("run shift.onnx x.npy --out new/folder"), {"output_0.npy", "float32[2,3]"});
    expectNpy(read("new/folder/output_0.npy"), npy("<f4", "2, 3", shiftedRows));
}

TEST_F(Command, RunReadsColumnMajorAndBigEndianNpy)
{
    std::string bigEndian = bytesOf<float>({10, 0.5f, 2, -5, -1, 1});
    std::ranges::reverse(bigEndian);
    folder.write("x.npy", npy(">f4", "2, 3", bigEndian, "True"));
    succeed("run shift.onnx x.npy --out .");
    expectNpy(read("output_0.npy"), npy("<f4", "2, 3", shiftedRows));
}

TEST_F(Command, RunReadsAndWritesTensorProtos)
{
    // Fields 1 (dims) and 2 (FLOAT), then 9 (raw_data) or 4 (float_data) of 24 bytes.
    const std::string type = "\x08\x02\x08\x03\x10\x01";
    // Field 8 is the name.
    const std::string expected = type + "\x42\x01y\x4a\x18" + shiftedRows;
    for (const char *field : {"\x4a\x18", "\x22\x18"}) {
        folder.write("x.pb", std::string(type).append(field).append(rows));
        succeed("run shift.onnx x.pb --out . --format pb");
        EXPECT_EQ(read("output_0.pb"), expected);
    }
}

TEST_F(Command, RunKeepsTheOrderAndTypesOfSeveralTensors)
{
    ModelBuilder()
        .input("a", {DataType::Int64, {2}})
        .input("b", {DataType::Int64, {}})
        .node("Sub", {"a", "b"}, {"difference"})
        .node("Less", {"a", "b"}, {"less"})
        .output("less", DataType::Bool)
        .output("difference", DataType::Int64)
        .output("b", DataType::Int64)
        .save(folder.path() / "pair.onnx");
    folder.write("a.npy", npy("<i8", "2,", bytesOf<int64_t>({3, 9})));
    folder.write("b.npy", npy("<i8", "", bytesOf<int64_t>({5})));
    succeed("run pair.onnx a.npy b.npy --out .");
    expectNpy(read("output_0.npy"), npy("<b1", "2,", "\x01\x00"s));
    expectNpy(read("output_1.npy"), npy("<i8", "2,", bytesOf<int64_t>({-2, 4})));
    expectNpy(read("output_2.npy"), read("b.npy"));
    // Without its comma, Python would not read a tuple.
    expectWords(read("output_1.npy"), {"(2,)"});
}

TEST_F(Command, RunWithoutFilesFeedsZerosOfTheShapeGiven)
{
    succeed("run shift.onnx --out .");
    expectNpy(read("output_0.npy"), npy("<f4", "1, 3", bytesOf<float>({1, 2, 3})));
    succeed("run --shape x=2x3 shift.onnx --out .");
    expectNpy(read("output_0.npy"), npy("<f4", "2, 3", bytesOf<float>({1, 2, 3, 1, 2, 3})));
}

TEST_F(Command, RunRefusesInputsThatDoNotFit)
{
    const auto expect = [&](const std::string &contents, Words words) {
        folder.write("x.npy", contents);
        expectFailure(1, "run shift.onnx x.npy --out results", words);
    };
    expect(npy("<f4", "3, 2", rows), {"x float32[-1,3]", "float32[3,2]"});
    expect(npy("<f8", "1, 3", rows), {"x float32[-1,3]", "float64[1,3]"});
    expect(npy("<f4", "3, 3", rows), {"x.npy", "truncated"});
    expect(npy("<c8", "1, 3", rows), {"x.npy", "'c8' is not supported"});
    expect(npy("<f4", "-2, 3", rows), {"x.npy", "negative"});
    expect("1, 2, 3\n", {"x.npy", ".npy or .pb"});
    expectFailure(1, "run shift.onnx absent.npy --out results", {"absent.npy", "no such file"});
    EXPECT_FALSE(exists(folder.path() / "results"));
}

TEST_F(Command, RunSaysWhereItCannotWrite)
{
    expectFailure(1, "run shift.onnx --out shift.onnx/results", {"shift.onnx/results"});
}

TEST_F(Command, BenchJsonHasItsFigures)
{
    Json report = Json::parse(succeed("bench shift.onnx --json --runs 3 --threads 1"));
    for (const char *key : {"median_ms", "min_ms", "load_ms", "first_run_ms", "peak_rss_mb"})
        EXPECT_TRUE(report[key].is_number()) << key;
    EXPECT_EQ(report["runs"].dump(), "3");
    EXPECT_EQ(report["threads"].dump(), "1");
    EXPECT_FALSE(report.contains("profile"));
}

TEST_F(Command, BenchProfilesByTheFilesNodeNames)
{
    expectWords(succeed("bench shift.onnx --runs 2 --profile --shape x=7x3"),
                {"Add_sum", "Relu_y", "float32[7,3]", "median"});
}

TEST_F(Command, AModelThatNeedsASizeIsPointedToTheShapeFlag)
{
    savePictureModel("picture.onnx");
    expectFailure(1, "bench picture.onnx", {"'Conv_map'", "--shape images="});
    succeed("check picture.onnx");
    expectWords(succeed("run picture.onnx --shape images=1x3x8x6 --out ."), {"float32[1,2,4,2]"});
}

TEST_F(Command, AShapeMustFitTheModel)
{
    expectFailure(1, "check shift.onnx --shape y=1x3", {"'y'", "x float32[-1,3]"});
    expectFailure(1, "check shift.onnx --shape x=1x4", {"float32[1,4]", "x float32[-1,3]"});
}

TEST_F(Command, EveryVerbRefusesAMissingModel)
{
    for (const std::string verb : {"check", "run --out .", "bench"})
        expectFailure(1, verb + " absent.onnx", {"onnxinfer: ", "absent.onnx", "no such file"});
}

TEST_F(Command, AMissingDeviceIsAWarningUnlessFallbackIsOff)
{
    // These tests have no Vulkan driver, whether or not the build could use one.
    for (const std::string device : {"gpu", "npu"}) {
        const std::string arguments = "run shift.onnx --out . --device " + device;
        const Outcome outcome = onnxinfer(arguments);
        EXPECT_EQ(outcome.status, 0);
        expectWords(outcome.errors, {"warning: running on the CPU: "});
        expectFailure(1, arguments + " --no-fallback", {"cannot run on the " + device, "fallback"});
    }
}

TEST_F(Command, WrongUsageIsStatus2AndNamesTheMistake)
{
    expectFailure(2, "", {"--help"});
    expectFailure(2, "shift.onnx", {"shift.onnx", "check, explain, predict"});
    expectFailure(2, "chek shift.onnx", {"chek", "check, explain, predict"});
    expectFailure(2, "check", {"MODEL"});
    expectFailure(2, "check shift.onnx --fast", {"--fast"});
    expectFailure(2, "check shift.onnx --device tpu", {"tpu"});
    expectFailure(2, "check shift.onnx --threads -1", {"--threads"});
    expectFailure(2, "run shift.onnx", {"--out"});
    expectFailure(2, "run shift.onnx --out . --format csv", {"csv"});
    expectFailure(2, "bench shift.onnx --runs 0", {"--runs"});
    for (const std::string shape : {"1x3", "x=", "x=1x", "x=1,3", "x=-1x3"})
        expectFailure(2, "check shift.onnx --shape " + shape, {shape, "images=1x3x640x640"});
}

TEST_F(Command, OutputThatCannotBeWrittenIsAFailure)
{
    expectFailure(1, "check shift.onnx --json >/dev/full", {"standard output"});
}

TEST_F(Command, CheckFindsAMistakeInAKeyThatOnlyAnElementReads)
{
    std::ofstream(folder.path() / "shift.modelinfo") << "[onnxinfer]\nbatch-size=999\n";
    expectFailure(1, "check shift.onnx", {"batch-size is '999'", "from 1 to 256"});
}

TEST_F(Command, TheManualHasTheOperatorsOfTheCode)
{
    ASSERT_TRUE(std::getenv("ONNXINFER_DOCS"));
    const std::string table = succeed("operators");
    expectWords(table, {"Conv,", "NonMaxSuppression†"});
    EXPECT_EQ(readFile(std::filesystem::path(std::getenv("ONNXINFER_DOCS")) / "operators.md",
                       "page", 1 << 20),
              table)
        << "Run: onnxinfer operators > docs/operators.md";
}

TEST_F(Command, AModelSizedByItsDataIsCheckedRunAndProfiled)
{
    ModelBuilder model;
    model.input("x", {DataType::Float32, {3}}).node("Relu", {"x"}, {"positive"});
    model.node("NonZero", {"positive"}, {"places"}).node("Shape", {"places"}, {"shape"});
    model.output("places", DataType::Int64)
        .output("shape", DataType::Int64)
        .save(folder.path() / "find.onnx");
    EXPECT_EQ(Json::parse(succeed("check find.onnx --json"))["partitions"][0]["nodes"],
              Json({"Relu_positive", "NonZero_places"}));

    folder.write("x.npy", npy("<f4", "3,", bytesOf<float>({1, -1, 1})));
    succeed("run find.onnx x.npy --out .");
    expectNpy(read("output_0.npy"), npy("<i8", "1, 2", bytesOf<int64_t>({0, 2})));
    EXPECT_EQ(Json::parse(succeed("bench find.onnx --json --profile --runs 2"))["profile"][1]["op"],
              "NonZero");
}

TEST_F(Command, CheckTellsAFaultAfterSuchANodeFromZerosThatDoNotSuit)
{
    const auto save = [&](const std::string &type, const std::vector<std::string> &inputs) {
        ModelBuilder model;
        model.input("x", {DataType::Int64, {2}}).node(type, inputs, {"a"});
        model.node("Softmax", {"a"}, {"y"}, {{"axis", 5}})
            .output("y")
            .save(folder.path() / "late.onnx");
    };
    save("NonZero", {"x"});
    expectFailure(1, "check late.onnx", {"'Softmax_y'", "axis 5"});
    save("Reshape", {"x", "x"});
    const Outcome outcome = onnxinfer("check late.onnx");
    EXPECT_EQ(outcome.status, 0);
    expectWords(outcome.errors, {"warning", "zeros", "'Reshape_a'"});
}

TEST_F(Command, LimitsAreFlags)
{
    succeed("check shift.onnx --max-nodes 3");
    expectFailure(1, "check shift.onnx --max-nodes 2", {"3 nodes", "max-nodes"});
    expectFailure(1, "run shift.onnx --out . --shape x=100000x3 --max-tensor-mb 1",
                  {"max-tensor-mb"});
    expectFailure(2, "check shift.onnx --max-subgraph-depth 100000", {"--max-subgraph-depth"});
}

TEST_F(Command, HelpAndVersionSucceed)
{
    expectWords(succeed("--help"), {"check", "run", "bench"});
    expectWords(succeed("run --help"), {"--out", "--shape"});
    EXPECT_EQ(succeed("--version"), ONNXINFER_VERSION "\n");
}

} // namespace
} // namespace onnxinfer::test
