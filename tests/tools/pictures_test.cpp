// What check and explain say about models that take pictures.
#include "tests/tools/command.h"
#include "tools/picture_files.h"

namespace onnxinfer::test {
namespace {

class PictureCommand : public Command {
protected:
    /// Scores "warm" for a picture of 0..255 in BGR whose top half is redder than its bottom half.
    void saveClassifier() const
    {
        const Tensor weights({DataType::Float32, {2, 3, 16, 16}});
        const std::span<float> red = weights.values<float>().last(256);
        std::ranges::fill(red.first(128), 1e-4f);
        std::ranges::fill(red.last(128), -1e-4f);
        ModelBuilder()
            .metadata("names", "{0: 'plain', 1: 'warm'}")
            .input("x", {DataType::Float32, {1, 3, 16, 16}})
            .constant("w", weights)
            .node("Conv", {"x", "w"}, {"map"})
            .node("Flatten", {"map"}, {"logits"})
            .node("Softmax", {"logits"}, {"y"})
            .output("y", {DataType::Float32, {1, 2}})
            .save(folder.path() / "warmth.onnx");
    }

    /// 32x16: red above black.
    void savePicture() const
    {
        tools::Picture picture(32, 16);
        for (size_t i = 0; i < picture.pixels.size() / 2; i += 3)
            picture.pixels[i] = 255;
        tools::writePicture(folder.path() / "flag.png", picture);
    }

    std::vector<int> pixelOf(const std::string &name, int x, int y) const
    {
        const tools::Picture picture = tools::readPicture(folder.path() / name);
        const auto pixel =
            std::span(picture.pixels).subspan((size_t(y) * picture.width + x) * 3, 3);
        return {pixel.begin(), pixel.end()};
    }

    Json settingsOf(const std::string &flags) const
    {
        return Json::parse(succeed("check warmth.onnx --json " + flags))["settings"];
    }
};

TEST_F(PictureCommand, CheckRefusesAModelInfoWhoseHeadDoesNotFit)
{
    saveClassifier();
    folder.write("warmth.modelinfo", "[onnxinfer]\nlabels=a,b,c,d\n");
    EXPECT_EQ(onnxinfer("check warmth.onnx").status, 1);
}

TEST_F(PictureCommand, CheckSaysWhereEachSettingComesFrom)
{
    saveClassifier();
    folder.write("warmth.modelinfo", "[onnxinfer]\ncolor-order=bgr\nfit=crop");
    Json settings = settingsOf("--fit stretch");
    EXPECT_EQ(settings["fit"], R"({"value": "stretch", "source": "property"})"_json);
    EXPECT_EQ(settings["color-order"], R"({"value": "bgr", "source": "warmth.modelinfo"})"_json);
    EXPECT_EQ(settings["decoder"]["value"], "classes");
    EXPECT_EQ(settings["max-detections"]["source"], "the family classes");
    expectWords(succeed("check warmth.onnx --fit stretch --threshold 0.2"),
                {"plain; warm", "tensorconvert fit=stretch !", "tensordecode threshold=0.2 !"});
}

TEST_F(PictureCommand, ADraftedModelInfoKeepsEverySettingAndIsNeverOverwritten)
{
    saveClassifier();
    folder.write("names.txt", "a\nb\n");
    const Json before = settingsOf("--color-order rgb --scale 1 --mean 1,2,3 --std 2 "
                                   "--labels-file names.txt --write-modelinfo");
    const std::string draft = read("warmth.onnx.modelinfo");
    expectWords(draft, {"version=1.0", "dims=1,3,16,16", "mean=1,2,3"});
    Json after = settingsOf("");
    for (const auto &[name, setting] : before.items()) {
        EXPECT_EQ(after[name]["source"], "warmth.onnx.modelinfo") << name;
        expectWords(after[name]["value"], {setting["value"].get<std::string>()});
    }
    expectFailure(1, "check warmth.onnx --write-modelinfo", {"warmth.onnx.modelinfo", "already"});
    EXPECT_EQ(read("warmth.onnx.modelinfo"), draft);
}

TEST_F(PictureCommand, ADraftedModelInfoDoesNotTurnAGuessIntoAStatement)
{
    saveClassifier();
    succeed("check warmth.onnx --write-modelinfo");
    expectWords(read("warmth.onnx.modelinfo"), {"only the likeliest", "\n#std="});
    EXPECT_EQ(settingsOf("")["std"]["source"], "a guess");
}

TEST_F(PictureCommand, ADraftedModelInfoStatesNothingThatWouldBeRefused)
{
    saveClassifier();
    const ScratchFolder elsewhere;
    succeed("check warmth.onnx --write-modelinfo --max-loop-trips 2000000 --labels-file " +
            elsewhere.write("names.txt", "a\nb\n").string());
    expectWords(read("warmth.onnx.modelinfo"), {"\n#labels-file=/", "\n#max-loop-trips="});
    succeed("check warmth.onnx");
}

TEST_F(PictureCommand, CheckRefusesOnlyADecoderThatWasAskedFor)
{
    ModelBuilder()
        .input("x", {DataType::Float32, {1, 3, 6, 6}})
        .constant("shape", Tensor::of<int64_t>({5}, {2, 2, 3, 3, 3}))
        .node("Reshape", {"x", "shape"}, {"y"})
        .output("y")
        .save(folder.path() / "odd.onnx");
    expectWords(succeed("check odd.onnx"), {"no decoder fits", "outputs.bin"});
    expectFailure(1, "check odd.onnx --decoder yolox", {"decoder=yolox does not fit"});
}

TEST_F(PictureCommand, AnApplicationsDecoderIsNamedAndOursCanStandIn)
{
    saveClassifier();
    savePicture();
    folder.write("warmth.modelinfo", "[onnxinfer]\ncustom-decoder=mine\n");
    expectWords(succeed("check warmth.onnx"), {"custom-decoder=mine", "application"});
    expectFailure(1, "explain warmth.onnx flag.png --out seen", {"mine", "--decoder"});
    succeed(
        "explain warmth.onnx flag.png --out seen --color-order bgr --scale 1 --decoder classes");
    EXPECT_EQ(Json::parse(read("seen/result.json"))["classes"][0]["label"], "warm");
}

TEST_F(PictureCommand, ExplainWritesWhatTheModelSawAndFound)
{
    saveClassifier();
    savePicture();
    const std::string text = succeed("explain warmth.onnx flag.png --out seen --color-order bgr "
                                     "--scale 1 --fit letterbox --pad-value 9");
    expectWords(text, {"from 0 to 255", "warm"});
    EXPECT_EQ(text.find("likeliest"), std::string::npos);
    // Halved, with four rows of padding above and below.
    EXPECT_EQ(pixelOf("seen/input.png", 8, 3), std::vector({9, 9, 9}));
    EXPECT_EQ(pixelOf("seen/input.png", 8, 4), std::vector({255, 0, 0}));
    EXPECT_EQ(pixelOf("seen/input.png", 8, 11), std::vector({0, 0, 0}));
    EXPECT_NE(read("seen/result.png"), read("flag.png"));
    EXPECT_EQ(Json::parse(read("seen/result.json"))["classes"][0]["label"], "warm");
}

TEST_F(PictureCommand, AShortSideOverrulesTheWidthOfAModelInfo)
{
    ModelBuilder()
        .input("x", {DataType::Float32, {1, 3, kFreeAxis, kFreeAxis}})
        .node("Relu", {"x"}, {"y"})
        .output("y")
        .save(folder.path() / "free.onnx");
    folder.write("free.modelinfo", "[onnxinfer]\nwidth=8\nheight=8\n");
    savePicture();
    expectWords(succeed("check free.onnx --short-side 28"), {"planned as [1,3,28,28]"});
    succeed("explain free.onnx flag.png --out seen --short-side 28");
    EXPECT_EQ(tools::readPicture(folder.path() / "seen/result.png").width, 56);

    saveClassifier();
    expectFailure(1, "check warmth.onnx --short-side 28", {"short-side", "free size"});
}

TEST_F(PictureCommand, ExplainFindsTheColourOrderAndRangeThatWork)
{
    saveClassifier();
    savePicture();
    const auto [status, text, errors] = onnxinfer("explain warmth.onnx flag.png --out seen");
    EXPECT_EQ(status, 0);
    expectWords(errors, {"warning", "does not show which range"});
    const size_t first = text.find('\n', text.find("best result")) + 1;
    expectWords(text.substr(first, text.find('\n', first) - first),
                {"warm", "bgr scale=1 ", "std=1"});
}

TEST_F(PictureCommand, ExplainSaysWhatItCannotRead)
{
    saveClassifier();
    savePicture();
    folder.write("notes.png", "words");
    expectFailure(1, "explain warmth.onnx notes.png --out seen", {"notes.png", "PNG or JPEG"});
    expectFailure(1, "explain warmth.onnx gone.png --out seen", {"gone.png"});
    expectFailure(1, "explain shift.onnx flag.png --out seen", {"not one picture"});
}

} // namespace
} // namespace onnxinfer::test
