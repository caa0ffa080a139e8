// Reading a configuration, without starting anything.
#include "pipelines/server/config/config.h"
#include "pipelines/server/config/shard.h"
#include "tests/server/site.h"

namespace onnxinfer::test {
namespace {

using namespace ::testing;
using server::Config;
using server::Shard;

/// Five lines.
const std::string kSmallest = kFinder + cameraGroup("gate", "rtsp://127.0.0.1/gate");

class Configuration : public Site {
protected:
    Config load(const std::string &text) const { return Config::load(configure(text)); }
    std::string complaintOf(const std::string &text) const
    {
        return refusal([&] { load(text); });
    }
};

auto isSetting(const char *element, const char *property, const std::string &value)
{
    return FieldsAre(element, property, value, _);
}

TEST_F(Configuration, BoundsTheDelayUnlessToldOtherwise)
{
    const auto settingsOf = [&](const std::string &keys) {
        return load(kFinder + keys + cameraGroup("gate", "rtsp://127.0.0.1/gate"))
            .cameras.at(0)
            .analysis.models.at(0)
            .settings;
    };
    const auto model = isSetting("onnxinfer", "model", folder.path() / "finder.onnx");
    EXPECT_THAT(settingsOf(""),
                UnorderedElementsAre(model, isSetting("onnxinfer", "max-latency-ms", "500")));
    EXPECT_THAT(settingsOf("max-latency-ms=0\n"),
                UnorderedElementsAre(model, isSetting("onnxinfer", "max-latency-ms", "0")));
}

TEST_F(Configuration, GivesEachKeyToTheElementThatHasIt)
{
    const Config config = load("[camera gate]\nuri=/dev/video0\nmodels=finder; second\n"
                               "max-lost-ms=900\n" +
                               kFinder +
                               "[model second]\nmodel=finder.onnx\nregion=objects\n"
                               "batch-size=4\nthreshold=0.6\n");
    const server::AnalysisConfig &analysis = config.cameras.at(0).analysis;
    ASSERT_EQ(analysis.models.size(), 2u);
    EXPECT_THAT(analysis.models[1].settings,
                IsSupersetOf({isSetting("tensorconvert", "region", "objects"),
                              isSetting("onnxinfer", "batch-size", "4"),
                              isSetting("tensordecode", "threshold", "0.6")}));
    EXPECT_THAT(analysis.tracker, ElementsAre(isSetting("tensortrack", "max-lost-ms", "900")));
}

TEST_F(Configuration, ReadsFilesAsEditorsSaveThem)
{
    const Config saved = load("\xef\xbb\xbf# Notepad\r\n[model finder] \r\n"
                              "\tmodel = finder.onnx  \r\n\r\n  [camera  gate ]\r\n"
                              "uri=rtsp://127.0.0.1/gate\t\r\nmodels=finder; ");
    EXPECT_TRUE(saved.cameras == load(kSmallest).cameras);
    EXPECT_THAT(complaintOf(std::string("\xff\xfe[\0", 4)), mentions("site.conf:1:", "UTF-16"));
    EXPECT_THAT(complaintOf("# a\r\n\r\n[server]\r\nqueue-size=x\r\n"), mentions("site.conf:4:"));
}

// A .modelinfo differs in each of these.
TEST_F(Configuration, KeepsTheRulesOfItsDialect)
{
    const Config config = load("# caf\xe9\n" + kSmallest + R"(user=\sa\\b\s)");
    EXPECT_EQ(config.cameras.at(0).source.address.login.user, R"( a\b )");

    const std::pair<const char *, const char *> mistakes[] = {
        {R"(user=a\q)", R"(6: user: write a backslash as \\)"},
        {"user=a\nuser=a", "7: 'user' is already set on line 6"},
        {"[ camera   gate ]\nuri=x\nuri=y", "6: this group is already on line 3"},
        {"User=a", "6: a [camera] group has no key 'User'; did you mean 'user'?"},
        {"user[tlh]=a", "6: expected key=value, with a key of letters, digits and dashes"},
        {"any key=a", "6: expected key=value, with a key of letters, digits and dashes"},
        {"user=\"a\"", "values are written without quotes"},
        {"\r\r\njust words", "8: expected [group], key=value, or a comment that begins with #"},
    };
    for (const auto &[lines, complaint] : mistakes) {
        EXPECT_THAT(linesOf(complaintOf(kSmallest + lines) + '\n'),
                    ElementsAre(EndsWith(complaint)));
    }
    EXPECT_THAT(complaintOf("user=a\n" + kSmallest),
                EndsWith("1: 'user' must follow a heading in square brackets"));
}

TEST_F(Configuration, NamesTheLineAndTheCauseOfEachMistake)
{
    const std::vector<std::pair<std::string, std::string>> mistakes{
        {"timeout=5", "6: a [camera] group has no key 'timeout'"},
        {"transprot=tcp", "did you mean 'transport'?"},
        {"timeout-ms=soon", "6: timeout-ms: expected a whole number"},
        {"track=", "6: track: the value is missing"},
        {"decode=keyframes", "6: decode: expected all or key-frames"},
        {"loop=true", "6: loop: it is only for files"},
        {"models=finder", "6: 'models' is already set on line 5"},
        {"just words", "6: expected [group], key=value"},
        {"user=\xe9", "6: this line is not UTF-8"},
        {"[camera gate]", "6: this group is already on line 3"},
        {"[camra yard]", "did you mean 'camera'?"},
        {"[camera]", "6: expected [camera NAME]"},
        {"[camera yard]\nmodels=finder", "6: this group needs a line uri="},
        {"[camera yard]\nuri=ftp://x/\nmodels=finder", "7: uri: expected a path, or an address"},
        {"[camera yard]\nuri=absent.mp4\nmodels=finder", "absent.mp4"},
        {"[camera yard]\nuri=/dev/video0\nmodels=findr", "8: models: there is no [model findr]"},
        {"[model m]\nmodel=absent.onnx", "7: model: "},
        {"[model m]\nmodel=finder.onnx\nfit=snug", "8: fit: expected one of auto, letterbox"},
        {"[model m]\nmodel=finder.onnx\nthreads=-1", "8: threads: expected a whole number"},
        {"[model m]\nmodel=finder.onnx\nthreshold=0,5", "8: threshold: expected a number"},
        {"[server]\nhttp-port=70000", "7: http-port: expected a port"},
        {"[server]\nrtsp-address=everywhere", "7: rtsp-address: expected an IP address"},
        {"[server]\nrtsp-user=me", "7: rtsp-user: it protects nothing"},
        {"[server]\nresults=absent/out.jsonl", "7: results: there is no folder"},
        {"[server]\nresults=off # no file", "a comment needs a line of its own"},
        {"[server]\nresults=false", "7: results: expected off"},
        {"[server]\nhttp-port=8554", "7: http-port: HTTP and RTSP need different ports"},
        {"timeout-ms=500 ; half a second", "a comment needs a line of its own"},
        {"user=me\npassword=\"secret\"", "use password-file); values are written without quotes"},
        {"[model m]\nmodel=finder.onnx\nregion=objects\n[camera yard]\nuri=/dev/video0\nmodels=m",
         "11: models: 'm' has region=objects"},
        {"[mqtt]\ntopic=site/#", "7: topic: "},
        {"[mqtt]\nhost=mqtt://broker:1883", "7: host: "},
    };
    for (const auto &[lines, complaint] : mistakes)
        EXPECT_THAT(complaintOf(kSmallest + lines), mentions("site.conf:", complaint)) << lines;
    EXPECT_THAT(complaintOf(""), mentions("site.conf:1: the file is empty"));
}

TEST_F(Configuration, ListsAllMistakesInTheOrderOfTheFile)
{
    EXPECT_THAT(linesOf(complaintOf("[server]\nqos=1\n[model m]\n[mqtt]\nqos=5\n") + '\n'),
                ElementsAre(HasSubstr("site.conf:2: "), HasSubstr("site.conf:3: "),
                            HasSubstr("site.conf:5: ")));
}

TEST_F(Configuration, TellsTheKindsOfAddressApart)
{
    using Kind = server::Address::Kind;
    const auto addressOf = [&](const std::string &uri) {
        return load(kFinder + cameraGroup("gate", uri)).cameras.at(0).source.address;
    };
    const std::string clip = folder.write("a clip.mp4", "video");
    EXPECT_THAT(addressOf("a clip.mp4"), FieldsAre(Kind::File, clip, _));
    EXPECT_THAT(addressOf("file://" + folder.path().string() + "/a%20clip.mp4"),
                FieldsAre(Kind::File, clip, _));
    EXPECT_THAT(addressOf("v4l2:///dev/video2"), FieldsAre(Kind::V4l2, "/dev/video2", _));
    EXPECT_THAT(
        addressOf("RTSP://admin:p@ss%2F!@127.0.0.1:554/live?channel=1"),
        FieldsAre(Kind::Rtsp, "rtsp://127.0.0.1:554/live?channel=1", FieldsAre("admin", "p@ss/!")));
}

TEST_F(Configuration, NeverQuotesAPasswordFromABadLine)
{
    for (const char *line :
         {"uri rtsp://admin:Tr0ub4dor@127.0.0.1/", "uri rtsp://admin:Tr0ub4dor@127.0.0.1/?a=b",
          "uri=rtsp:/admin:Tr0ub4dor@127.0.0.1/", "uri=http://admin:Tr0ub4dor@127.0.0.1/",
          "uri=rtsp://admin:Tr0ub4dor/@127.0.0.1/", "uri=rtsp://admin:Tr0ub4dor@/",
          "models=rtsp://admin:Tr0ub4dor@127.0.0.1/", "password=Tr0ub4dor\\",
          "uri=127.0.0.1/live?x=Tr0ub4dor", "[camera rtsp://admin:Tr0ub4dor@127.0.0.1/]"}) {
        EXPECT_THAT(complaintOf(fmt::format("[camera gate]\n{}\n", line)),
                    AllOf(HasSubstr("site.conf:2: "), Not(HasSubstr("Tr0ub4dor"))));
    }
}

int ownerAmong(int count, const std::string &camera)
{
    std::vector<int> owners;
    for (int index = 0; index < count; ++index) {
        if (Shard{index, count}.owns(camera))
            owners.push_back(index);
    }
    EXPECT_EQ(owners.size(), 1u) << camera;
    return owners.at(0);
}

TEST(Shards, ShareEvenlyAndMoveCamerasOnlyToANewShard)
{
    std::vector<int> shares(4);
    for (int i = 0; i < 1000; ++i) {
        const std::string camera = fmt::format("camera {}", i);
        const int owner = ownerAmong(4, camera);
        ++shares[owner];
        EXPECT_THAT(owner, AnyOf(ownerAmong(3, camera), 3));
    }
    EXPECT_THAT(shares, Each(AllOf(Gt(200), Lt(300))));
}

// Servers of different versions share one configuration during an upgrade. The owner is the I with
// the highest `printf I/NAME | sha256sum`.
TEST(Shards, NeverChangeTheirAnswer)
{
    EXPECT_EQ(ownerAmong(5, "gate"), 0);
    EXPECT_EQ(ownerAmong(5, "yard"), 0);
    EXPECT_EQ(ownerAmong(5, "lobby"), 2);
}

} // namespace
} // namespace onnxinfer::test
