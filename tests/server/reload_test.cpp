// SIGHUP.
#include "tests/server/site.h"
#include "tests/support/model_builder.h"

#include <csignal>

namespace onnxinfer::test {
namespace {

using namespace ::testing;

class Reload : public Site {
protected:
    static void awaitLabel(const RunningServer &server, const std::string &name, const char *label)
    {
        server.awaitResult(name, [&](const nlohmann::json &result) {
            return wasInferred(result) && result.at("objects").at(0).at("label") == label;
        });
    }

    RtspCamera camera;
    const std::string kept = kFinder + steadyCamera("kept", camera);
};

TEST_F(Reload, AddsChangesAndRemovesCamerasWhileTheOthersRun)
{
    const RtspCamera wide(240);
    RunningServer server(
        configure(kept + steadyCamera("changed", camera) + steadyCamera("removed", camera)));
    server.awaitUp("changed");
    server.awaitUp("removed");
    Viewer viewer(server.videoUri("removed"));
    viewer.awaitMoreFrames();

    configure(kept + steadyCamera("changed", wide) + steadyCamera("added", camera));
    server.process().signal(SIGHUP);
    server.process().awaitMessage("reloaded: 1 added, 1 changed, 1 removed");
    server.awaitMoreResults("added");
    server.awaitResult("changed", [](const auto &result) { return result.at("width") == 240; });
    EXPECT_EQ(viewer->wait(), 0) << "its stream should have ended";
    EXPECT_EQ(server.metric("camera_up", "removed"), -1);

    const size_t last = server.results("removed").size();
    server.expectUntouched("kept");
    EXPECT_EQ(server.results("removed").size(), last);
}

TEST_F(Reload, FollowsTheLinksByWhichKubernetesReplacesASecret)
{
    namespace fs = std::filesystem;
    const auto publish = [&](const std::string &version, const std::string &text) {
        fs::create_directory(folder.path() / version);
        folder.write(version + "/site.conf", text);
        fs::create_directory_symlink(version, folder.path() / "..data_tmp");
        fs::rename(folder.path() / "..data_tmp", folder.path() / "..data");
    };
    publish("..1", kept);
    fs::create_symlink("..data/site.conf", folder.path() / "site.conf");
    RunningServer server(folder.path() / "site.conf");

    publish("..2", kept + steadyCamera("added", camera));
    fs::remove_all(folder.path() / "..1");
    server.process().signal(SIGHUP);
    server.awaitUp("added");
}

TEST_F(Reload, RefusesABadConfigurationByLineAndKeepsTheOld)
{
    RunningServer server(configure(kept));
    const std::string other = "[camera other]\nuri=/dev/video0\nmodels=broken\n";
    folder.write("broken.onnx", "half a download");
    int refusals = 0;
    for (const auto &[text, complaint] : std::vector<std::pair<std::string, std::string>>{
             {kept + "trak=false\n", "site.conf:7: "},
             {"[model broken]\nmodel=broken.onnx\n" + other, "site.conf:2: "},
             {"", "site.conf:1: the file is empty"}}) {
        configure(text);
        server.process().signal(SIGHUP);
        server.process().awaitMessage("the old one stays", ++refusals);
        EXPECT_THAT(server.log(), HasSubstr(complaint));
    }
    EXPECT_EQ(server.metric(R"(reloads_total{outcome="refused"})"), refusals);
    server.expectUntouched("kept");
}

TEST_F(Reload, TakesUpAModelOrItsModelinfoReplacedUnderTheSameName)
{
    // The second camera keeps the old model loaded while the first one changes.
    RunningServer server(configure(kept + steadyCamera("second", camera)));
    awaitLabel(server, "kept", "thing");

    saveDetector("finder.onnx", "successor");
    server.process().signal(SIGHUP);
    awaitLabel(server, "kept", "successor");
    awaitLabel(server, "second", "successor");

    folder.write("finder.onnx.modelinfo",
                 "[modelinfo]\nversion=1.0\n[onnxinfer]\nthreshold=0.95\n");
    server.process().signal(SIGHUP);
    server.awaitResult("kept", [](const nlohmann::json &result) {
        return wasInferred(result) && result.at("objects").empty();
    });
}

TEST_F(Reload, ReopensARotatedFileAndSaysWhatNeedsARestart)
{
    const std::filesystem::path file = folder.path() / "results.jsonl";
    const auto awaitLines = [&] { await("lines", [&] { return !contentsOf(file).empty(); }); };
    RunningServer server(configure(kept + "[server]\nresults=results.jsonl\n"));
    awaitLines();

    std::filesystem::rename(file, folder.path() / "rotated");
    configure(kept + "[server]\nresults=results.jsonl\nqueue-size=50\n");
    server.process().signal(SIGHUP);
    server.process().awaitMessage("the changes to [server] need a restart");
    awaitLines();
    server.stop();

    const Strings lines = linesOf(contentsOf(folder.path() / "rotated") + contentsOf(file));
    EXPECT_EQ(nlohmann::json::parse(lines.back()).at("frame").get<size_t>() + 1, lines.size());
}

TEST_F(Reload, TakesUpEachKindOfFileThatAModelIsMadeOf)
{
    // A classifier whose scores are its weights.
    const auto saveWeights = [&](std::array<float, 2> scores) {
        folder.write("weights.bin", {reinterpret_cast<char *>(scores.data()), sizeof scores});
    };
    saveWeights({9, 0});
    ModelBuilder()
        .input("pixel_values", {DataType::Float32, {1, 3, 32, 32}})
        .externalConstant("scores", {DataType::Float32, {1, 2}}, "weights.bin")
        .node("Identity", {"scores"}, {"logits"})
        .output("logits", {DataType::Float32, {1, 2}})
        .save(folder.path() / "finder.onnx");
    RunningServer server(configure(kFinder + "color-order=rgb\nscale=1\nfit=stretch\n" +
                                   steadyCamera("kept", camera)));
    const auto reloadAndAwait = [&](const char *key, const nlohmann::json &value) {
        server.process().signal(SIGHUP);
        server.awaitResult("kept", [&](const nlohmann::json &result) {
            return wasInferred(result) &&
                   result.at("classes").at(0).value(key, nlohmann::json()) == value;
        });
    };
    reloadAndAwait("class_id", 0);
    server.process().awaitMessage("0 changed");

    const auto modified = last_write_time(folder.path() / "weights.bin");
    saveWeights({0, 9});
    last_write_time(folder.path() / "weights.bin", modified);
    reloadAndAwait("class_id", 1);

    folder.write("config.json", R"({"architectures": ["ResNetForImageClassification"],
                                    "id2label": {"0": "cat", "1": "dog"}})");
    reloadAndAwait("label", "dog");

    folder.write("labels.txt", "ewe\nram\n");
    folder.write("finder.modelinfo", "[onnxinfer]\nlabels-file=labels.txt\n");
    reloadAndAwait("label", "ram");
    folder.write("labels.txt", "hen\nfox\n");
    reloadAndAwait("label", "fox");
}

TEST_F(Reload, TheRunChangesExactlyWhenTheNumbersBeginAgain)
{
    std::vector<nlohmann::json> lines;
    for (int life = 0; life < 2; ++life) {
        RunningServer server(configure(kept));
        server.awaitMoreResults("kept", 2);
        configure(kFinder + "threshold=0.95\n" + steadyCamera("kept", camera) + "jitter-ms=100\n");
        server.process().signal(SIGHUP);
        server.awaitResult("kept", [](const nlohmann::json &result) {
            return wasInferred(result) && result.at("objects").empty();
        });
        std::ranges::copy(server.results("kept"), std::back_inserter(lines));
    }
    std::map<std::string, int> lengths;
    for (const nlohmann::json &line : lines)
        EXPECT_EQ(line.at("frame"), lengths[line.at("run").get<std::string>()]++);
    EXPECT_EQ(lengths.size(), 4u);
}

} // namespace
} // namespace onnxinfer::test
