#include "engine/settings/modelinfo.h"
#include "engine/settings/provider_options.h"
#include "engine/vision/convert/input_settings.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"

namespace onnxinfer::test {
namespace {

using namespace ::testing;
using namespace std::string_view_literals;

class ModelInfo : public Test {
protected:
    ModelProfile read(std::string_view contents) const
    {
        return readModelInfo(folder.write("mon modèle.modelinfo", contents));
    }

    vision::InputSettings inputOf(std::string_view contents) const
    {
        return vision::readInputSettings(read(contents).settings);
    }

    ScratchFolder folder;
};

TEST_F(ModelInfo, ReadsTheSameHoweverItWasSavedOrTyped)
{
    for (const char *contents : {
             "[onnxinfer]\nscale=0.5\nmean=1.5,2,3\ncolor-order=bgr\nlabels=vélo,fire hydrant\n",
             "\xef\xbb\xbf[onnxinfer]\r\nscale=0.5\r\nmean=1.5,2,3\r\ncolor-order=bgr\r\n"
             "labels=vélo,fire hydrant\r\n\r\n \r\n",
             "# Mine\n\n [OnnxInfer] \n Scale = 1/2\t\nmean = \"1.5, 2, 3\"\ncolor_order=BGR\n"
             "labels=vélo, fire hydrant",
             "[onnxinfer]\rscale=0,5\rmean=1,5;2;3\rcolor-order=bgr\rlabels=vélo,fire hydrant\r",
         }) {
        SCOPED_TRACE(contents);
        const vision::InputSettings input = inputOf(contents);
        EXPECT_EQ(input.scale, 0.5f);
        EXPECT_THAT(input.mean, ElementsAre(1.5f, 2, 3));
        EXPECT_EQ(input.order, vision::ColorOrder::Bgr);
        EXPECT_THAT(read(contents).settings.list("labels"), ElementsAre("vélo", "fire hydrant"));
    }
}

// The server's configuration differs in each of these.
TEST_F(ModelInfo, KeepsTheRulesOfItsDialect)
{
    const std::pair<const char *, const char *> cases[] = {
        {R"(labels=a\sb\\c\q\)", R"(a\sb\\c\q\)"},
        {"labels=a\nlabels=b", "b"},
        {"labels=a\nlabels=", ""},
        {"labels=a\n[other]\n[onnxinfer]\nlabels=b", "b"},
        {"LABELS=a\nlabels=b\nLABELS=c", "c"},
        {"labels=\"a b\"", "a b"},
        {"labels='a' # b", "'a' # b"},
        {"labels=a\nlabels[tlh]=b", "a"},
        {"labels=a\n[line]\nany key.at all=1\nEncoding=latin1\n[first]", "a"},
    };
    for (const auto &[lines, labels] : cases) {
        const Settings settings = read(std::string("[onnxinfer]\n") + lines).settings;
        EXPECT_EQ(settings.has("labels") ? settings.find("labels")->text : "", labels) << lines;
    }
    EXPECT_THAT(read("[a  b]\nid=1\n[a b]\nid=2").tensorIds,
                UnorderedElementsAre(Pair("a  b", "1"), Pair("a b", "2")));
    EXPECT_THAT(refusal([&] { read("[onnxinfer]\njust words\nand more"); }),
                AllOf(mentions("just words", "write [onnxinfer]"), Not(HasSubstr("and more"))));
    EXPECT_THAT(refusal([&] { read("[a]\nEncoding=latin1"); }), mentions("latin1"));
    EXPECT_THAT(refusal([&] { read("# caf\xe9\n[onnxinfer]"); }), mentions("it is not UTF-8"));
}

TEST_F(ModelInfo, TakesGStreamersRangesSizesAndIds)
{
    const std::string upstream = "[modelinfo]\nversion=1.0\ngroup-id=yolo-v8-out\n"
                                 "[output0]\ndir=output\nid=yolo-v8-out\ndims-order=col-major\n"
                                 "[images]\ndir=input\ntype=float32\ndims=1,3,480,640\n";
    EXPECT_EQ(read(upstream).tensorIds.at("output0"), "yolo-v8-out");
    EXPECT_EQ(read(upstream).tensorGroup, "yolo-v8-out");
    EXPECT_EQ(read(upstream).columnMajorOutputs, std::set<std::string>{"output0"});
    EXPECT_EQ(inputOf(upstream).width, 640);
    EXPECT_EQ(inputOf(upstream).height, 480);

    // What the pixels 0 and 255 of a channel become.
    const auto ends = [&](const std::string &more, size_t channel) {
        const vision::InputSettings input = inputOf(upstream + more);
        const auto of = [&](const std::vector<float> &values, float otherwise) {
            return values.empty() ? otherwise : values[std::min(channel, values.size() - 1)];
        };
        const auto valueOf = [&](float pixel) {
            return (pixel * input.scale.value_or(0) - of(input.mean, 0)) / of(input.deviation, 1);
        };
        return std::vector{valueOf(0), valueOf(255)};
    };
    EXPECT_THAT(ends("ranges=-1.0,1.0", 0), Pointwise(FloatNear(1e-5f), {-1.f, 1.f}));
    EXPECT_THAT(ends("ranges=0,1;0,2;-1.8,2.6", 2), Pointwise(FloatNear(1e-5f), {-1.8f, 2.6f}));
    EXPECT_THAT(ends("ranges=-1,1\n[onnxinfer]\nscale=1", 0), ElementsAre(0, 255));
}

TEST_F(ModelInfo, CountsALabelsFileFromItsOwnFolder)
{
    EXPECT_EQ(read("[onnxinfer]\nlabels-file=my labels.txt").settings.text("labels-file"),
              (folder.path() / "my labels.txt").string());
}

TEST_F(ModelInfo, PassesOverAnOpenValueUnderAnyGroup)
{
    EXPECT_EQ(read("[x]\nthreshold=-1\nfit=auto\nwidth=0\nscale=").settings, Settings());
}

TEST_F(ModelInfo, NamesItselfAndTheMistake)
{
    const auto mistakeIn = [&](std::string_view contents) {
        const std::string message = refusal([&] { inputOf(contents); });
        EXPECT_THAT(message, mentions("mon modèle.modelinfo"));
        return message;
    };
    EXPECT_THAT(mistakeIn("[onnxinfer]\ntreshold=1"), mentions("'treshold'", "threshold"));
    EXPECT_THAT(mistakeIn("scale=1"), mentions("write [onnxinfer]"));
    EXPECT_THAT(mistakeIn("[settings]\nscale=1"), mentions("put it under [onnxinfer]"));
    EXPECT_THAT(mistakeIn("[modelinfo]\nversion=1.0\nscale=1"),
                mentions("put it under [onnxinfer]"));
    EXPECT_THAT(mistakeIn("[onnxinfer]\nfit=squash"), mentions("'squash'", "stretch"));
    EXPECT_THAT(mistakeIn("[onnxinfer]\nwidth=1.5"), mentions("whole number"));
    EXPECT_THAT(mistakeIn("[modelinfo]\nversion=2.0"), mentions("version is 2.0"));
    EXPECT_THAT(mistakeIn("[x]\nranges=0,1,2"), mentions("min,max"));
    EXPECT_THAT(mistakeIn("\xff\xfe[\0o\0"sv), mentions("UTF-8"));
}

TEST_F(ModelInfo, IsFoundUnderEitherNameTheLongerFirst)
{
    const std::filesystem::path model = folder.path() / "v1.2.onnx";
    EXPECT_EQ(findModelInfo(model), std::nullopt);
    for (const char *name : {"v1.2.modelinfo", "v1.2.onnx.modelinfo"}) {
        const std::filesystem::path file = folder.write(name, "");
        EXPECT_EQ(findModelInfo(model), file);
    }
}

TEST_F(ModelInfo, OneThatIsOnlyFoundReachesNothingOutsideAndRaisesNoLimit)
{
    const auto secret = folder.write("private.txt", "[onnxinfer]\n");
    const auto home = folder.path() / "download";
    create_directories(home / "names");
    create_symlink(secret, home / "link.txt");
    create_directory_symlink(folder.path(), home / "up");
    const auto found = [&](const std::string &line) {
        folder.write("download/m.onnx.modelinfo", "[onnxinfer]\n" + line);
        return readModelInfoBeside(home / "m.onnx");
    };
    for (const std::string &line : std::vector<std::string>{
             "labels-file=../private.txt", "labels-file=" + secret.string(), "labels-file=link.txt",
             "labels-file=up/private.txt", "labels-file=../download2/a.txt",
             "labels-file=missing/../link.txt", "max-loop-trips=2000000000", "max-memory-mb=999999",
             "provider-options=priority=1,artifacts_folder=" + folder.path().string()}) {
        EXPECT_THAT(refusal([&] { found(line); }), mentions("only found", "set modelinfo="))
            << line;
        EXPECT_NO_THROW(readModelInfo(home / "m.onnx.modelinfo")) << line;
    }
    EXPECT_EQ(found("max-loop-trips=5").settings.integer("max-loop-trips"), 5);
    EXPECT_TRUE(found("labels-file=names/../a.txt").settings.has("labels-file"));

    create_symlink(secret, home / "other.modelinfo");
    EXPECT_THAT(refusal([&] { readModelInfoBeside(home / "other.onnx"); }), mentions("a link"));
}

TEST_F(ModelInfo, JudgesTheArtifactsFolderThatTheProviderWouldGet)
{
    const std::string home = folder.path() / "download";
    create_directories(std::filesystem::path(home));
    const auto found = [&](const std::string &options) {
        folder.write("download/m.modelinfo", "[onnxinfer]\nprovider-options=" + options);
        return readModelInfoBeside(home + "/m.onnx");
    };
    const std::string inside = "artifacts_folder=" + home + "/compiled";
    const std::string outside = "artifacts_folder=" + home + "/..";
    const std::string both = inside + " " + outside;
    for (const std::string &options :
         {outside, outside + ",priority=1", outside + ";priority=1", outside + " priority=1",
          outside + "\tpriority = 1", outside + "\f,", both}) {
        EXPECT_EQ(parseProviderOptions(options).at("artifacts_folder"), home + "/..");
        EXPECT_THAT(refusal([&] { found(options); }), mentions("artifacts_folder outside"))
            << options;
    }
    for (const char *rest : {"", " models", " priority=1", ",priority=1;"})
        EXPECT_NO_THROW(found(inside + rest)) << rest;
}

TEST(ProviderOptions, AreSeparatedOnlyBeforeAKey)
{
    EXPECT_THAT(parseProviderOptions(R"( a=1;b = x y, c={"d":1,"e":2} a=2,)"),
                ElementsAre(Pair("a", "2"), Pair("b", "x y"), Pair("c", R"({"d":1,"e":2})")));
    EXPECT_THAT(parseProviderOptions(""), IsEmpty());
    EXPECT_THAT(refusal([] { parseProviderOptions("htp"); }), mentions("'htp'", "key=value"));
}

TEST_F(ModelInfo, OneInHuggingFacesCacheLiesWithItsModel)
{
    create_directories(folder.path() / "blobs");
    create_directories(folder.path() / "snapshot");
    for (const std::string name : {"m.onnx", "m.modelinfo", "names.txt"}) {
        create_symlink(folder.write("blobs/of-" + name, "[onnxinfer]\nlabels-file=names.txt"),
                       folder.path() / "snapshot" / name);
    }
    EXPECT_TRUE(readModelInfoBeside(folder.path() / "snapshot/m.onnx").settings.has("labels-file"));
}

TEST(ImpliedSettings, GiveWayTogetherToAMeanInOtherUnits)
{
    const Settings family("scale=1 mean=127 std=128 fit=stretch", "the family");
    const auto namesUnder = [&](std::string_view stated) {
        std::vector<std::string> names;
        const Settings merged = overImplied({stated, kUserSource}, family);
        for (const auto &[name, entry] : merged.entries()) {
            if (entry.source == "the family")
                names.push_back(entry.name);
        }
        return names;
    };
    EXPECT_THAT(namesUnder("fit=crop"), ElementsAre("mean", "scale", "std"));
    EXPECT_THAT(namesUnder("mean=0.5 std=0.5"), ElementsAre("fit"));
    EXPECT_THAT(namesUnder("mean=104,117,123"), ElementsAre("fit", "scale"));
}

} // namespace
} // namespace onnxinfer::test
