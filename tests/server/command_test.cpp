// The command line: --help, --check, --shard, and what stops the server from starting.
#include "tests/server/site.h"

namespace onnxinfer::test {
namespace {

using namespace ::testing;

class ServerCommand : public Site {
protected:
    struct Ending {
        int status;
        std::string output;
        std::string errors;
    };

    Ending run(Strings words) const
    {
        words.insert(words.begin(), fromEnvironment("ONNXINFER_SERVER"));
        Process process(words, folder.path() / "command");
        return {process.wait(), process.output(), process.errors()};
    }

    Ending check(const std::string &text) const { return run({"--check", configure(text)}); }

    const std::string gate = cameraGroup("gate", "rtsp://127.0.0.1/gate");
};

TEST_F(ServerCommand, HelpHasExamples)
{
    EXPECT_THAT(run({"--help"}),
                FieldsAre(0, mentions("--shard", "[camera gate]", "Examples:", "SIGHUP"), ""));
}

TEST_F(ServerCommand, WrongUsageHasItsOwnStatus)
{
    EXPECT_THAT(run({}), FieldsAre(2, "", mentions("CONFIG")));
    for (const char *shard : {"3/3", "1", "-1/2", "0/0"})
        EXPECT_THAT(run({"--shard", shard, "site.conf"}), FieldsAre(2, "", mentions("--shard")));
    EXPECT_THAT(run({folder.path() / "absent.conf"}), FieldsAre(1, "", mentions("absent.conf")));
}

TEST_F(ServerCommand, CheckListsTheCameras)
{
    EXPECT_THAT(check(kFinder + gate + cameraGroup("back yard", "/dev/video0")),
                FieldsAre(0, "gate\nback yard\n", ""));
}

TEST_F(ServerCommand, CheckFindsWhatOnlyTheModelCanTell)
{
    EXPECT_THAT(check(kFinder + "keep-labels=unicorn\n" + gate),
                FieldsAre(1, "", mentions("site.conf:3: ", "unicorn")));
    folder.write("finder.onnx", "<html>Not found</html>");
    EXPECT_THAT(check(kFinder + gate), FieldsAre(1, "", mentions("site.conf:2: ", "finder.onnx")));
}

TEST_F(ServerCommand, CheckWarnsOfALabelThatWillNeverCome)
{
    EXPECT_THAT(check(kFinder + "threshold=0.95\n[model closer]\nmodel=finder.onnx\n"
                                "region=objects\nregion-labels=thign\n"
                                "[camera gate]\nuri=/dev/video0\nmodels=finder;closer\n"),
                FieldsAre(0, "gate\n", mentions("site.conf:7: warning: ", "'thign'", "'thing'")));
}

TEST_F(ServerCommand, TheExampleIsValid)
{
    saveDetector("yolov8n.onnx", "person");
    EXPECT_THAT(check(contentsOf(fromEnvironment("ONNXINFER_DEPLOY") + "/server.conf")),
                FieldsAre(0, "gate\nyard\n", ""));
}

TEST_F(ServerCommand, APortThatIsTakenIsNamed)
{
    const RtspCamera squatter;
    const std::string port = std::to_string(squatter.port());
    const std::string config = configure(kFinder);
    EXPECT_THAT(run({"--http-port", port, "--rtsp-port", "off", config}),
                FieldsAre(1, "", mentions(port, "http-port")));
    EXPECT_THAT(run({"--http-port", "off", "--rtsp-port", port, config}),
                FieldsAre(1, "", mentions(port, "rtsp-port")));
}

TEST_F(ServerCommand, ShardsServeEachCameraOnceThroughOneBroker)
{
    const RtspCamera camera;
    const Broker broker;
    const Subscriber subscriber(broker);
    const Strings names{"gate", "yard", "lobby", "dock"};
    std::string text = kFinder + broker.group();
    for (const std::string &name : names)
        text += steadyCamera(name, camera);
    const RunningServer first(configure(text), {"--shard", "0/2"});
    const RunningServer second(configure(text), {"--shard", "1/2"});

    for (const std::string &name : names) {
        subscriber.awaitMessages("onnxinfer/cameras/" + name, 5);
        EXPECT_NE(first.results(name).empty(), second.results(name).empty()) << name;
    }
    // With one client id they would throw each other out.
    EXPECT_THAT(subscriber.messagesOn("onnxinfer/servers/test-0"), Contains("online"));
    EXPECT_THAT(subscriber.messagesOn("onnxinfer/servers/test-1"), Contains("online"));
}

} // namespace
} // namespace onnxinfer::test
