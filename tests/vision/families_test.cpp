// Each family's arithmetic, and how one is chosen.
#include "tests/support/refusal.h"
#include "tests/vision/decoder_models.h"

#include <cmath>

namespace onnxinfer::test {
namespace {

using namespace ::testing;

TEST(Yolox, DecodesEachStride)
{
    const FakeModel model = smallYolox();
    model.set(0, 2 * 12 + 3, {0.5f, 0.25f, std::log(2.0f), 0, 0.9f, 0.1f, 0.8f, 0.7f});
    model.set(0, 96 + 6 + 4, {0, 0.5f, 0, 0, 1, 0.9f, 0, 0});
    model.set(0, 120 + 3 + 1, {0.5f, 0.5f, 0, 0, 0.5f, 0, 0, 1});
    model.set(0, 0, {1, 1, 0, 0, 0.6f, 0.6f, 0, 0});

    const auto objects = model.decode().objects;
    ASSERT_THAT(objects,
                ElementsAre(isBox(56, 16, 16, 16), isBox(20, 14, 16, 8), isBox(32, 32, 32, 32)));
    EXPECT_THAT(objects[1].kind, isKind("", 1, 0.72f));
}

TEST(Yolox, FindsAFourthStrideFromTheRowCount)
{
    const FakeModel model(128, 64, {{1, 128 + 32 + 8 + 2, 6}});
    model.set(0, 169, {0.5f, 0.5f, 0, 0, 1, 1});
    EXPECT_THAT(model.decode().objects, ElementsAre(isBox(64, 0, 64, 64)));
}

TEST(Yolox, RecognisesAnExportThatHoldsPixels)
{
    const FakeModel model = smallYolox(1);
    for (int row = 0; row < 8; ++row) {
        for (int column = 0; column < 12; ++column)
            model.set(0, row * 12 + column, {8.0f * column + 4, 8.0f * row + 4, 9, 9});
    }
    model.set(0, 0, {3, 4, 2, 4, 1, 1});
    EXPECT_THAT(model.decode().objects, ElementsAre(isBox(2, 2, 2, 4)));
}

TEST(UltraFace, ReadsCornersInEitherOutputOrder)
{
    FakeModel model(320, 240, {{1, 4420, 2}, {1, 4420, 4}});
    model.set(0, 7, {0.1f, 0.9f});
    model.set(1, 7, {0.25f, 0.5f, 0.5f, 0.75f});
    for (int pass = 0; pass < 2; ++pass) {
        const auto objects = model.decode().objects;
        ASSERT_THAT(objects, ElementsAre(isBox(80, 120, 80, 60)));
        EXPECT_THAT(objects[0].kind, isKind("face", 1, 0.9f));
        std::swap(model.outputs[0], model.outputs[1]);
    }
}

TEST(UltraFace, AppliesRawOffsetsToItsAnchors)
{
    const FakeModel model(320, 240, {{1, 4420, 2}, {1, 4420, 4}});
    // The 96-pixel anchor of cell (2, 3) in the 10x8 grid, whose centre is (80, 105).
    const int row = 3600 + 600 + (3 * 10 + 2) * 2 + 1;
    model.set(0, row, {0, 1});
    model.set(1, row, {1, -1, 0, 5 * std::log(0.5f)});
    EXPECT_THAT(model.decode().objects, ElementsAre(isBox(89.6f - 48, 95.4f - 24, 96, 48)));
}

TEST(UltraFace, OffsetsThatResembleCornersAreStillOffsets)
{
    const FakeModel model(640, 480, {{1, 17640, 2}, {1, 17640, 4}});
    model.set(1, 0, {0.3f, -0.8f, -1.2f, 0.4f});
    // The 10-pixel anchor of cell (1, 1), whose centre is (12, 12).
    model.set(0, 81 * 3, {0, 1});
    model.set(1, 81 * 3, {0, 0, 0.5f, 0.5f});
    const float side = 10 * std::exp(0.1f);
    EXPECT_THAT(model.decode().objects,
                ElementsAre(isBox(12 - side / 2, 12 - side / 2, side, side)));
}

TEST(UltraFace, LabelsMayLeaveOutTheBackground)
{
    const FakeModel model(320, 240, {{1, 4420, 2}, {1, 4420, 4}});
    model.set(0, 0, {0, 1});
    EXPECT_EQ(model.decode({.labels = {"visage"}}).objects.at(0).kind.label, "visage");
    EXPECT_EQ(model.decode({.labels = {"fond", "visage"}}).objects.at(0).kind.label, "visage");
    EXPECT_THAT(refusal([&] { model.decode({.labels = {"a", "b", "c"}}); }),
                mentions("3 names", "1 class"));
}

TEST(YuNet, DecodesBoxesAndLandmarksInAnyOutputOrder)
{
    std::vector<Shape> shapes;
    for (const int rowLength : {1, 1, 4, 10}) {
        for (const int cells : {96, 24, 6})
            shapes.push_back({1, cells, rowLength});
    }
    FakeModel model(96, 64, shapes);
    const int row = 6 + 2; // Cell (2, 1) at stride 16.
    model.set(1, row, {0.64f});
    model.set(4, row, {1});
    model.set(7, row, {0.5f, 0.5f, std::log(2.0f), 0});
    model.set(10, row, {0, 0, 1, 0, 0.5f, 0.5f, NAN, 1, 1, 1});

    const auto at = [](float x, float y, float score) {
        return FieldsAre(FieldsAre(x, y), FloatEq(score));
    };
    for (int pass = 0; pass < 2; ++pass) {
        const auto objects = model.decode().objects;
        ASSERT_THAT(objects, ElementsAre(isBox(24, 16, 32, 16)));
        EXPECT_THAT(objects[0].kind, isKind("face", 0, 0.8f));
        EXPECT_THAT(objects[0].findings.keypoints,
                    ElementsAre(at(32, 16, 0.8f), at(48, 16, 0.8f), at(40, 24, 0.8f), at(0, 0, 0),
                                at(48, 32, 0.8f)));
        std::ranges::reverse(model.outputs);
    }
}

TEST(Classes, KeepsProbabilitiesInEveryShape)
{
    for (const Shape &shape : {Shape{3}, Shape{1, 3}, Shape{1, 3, 1, 1}}) {
        const FakeModel model(8, 8, {shape});
        model.set(0, 0, {0.2f, 0.7f, 0.1f});
        EXPECT_THAT(model.decode({.labels = {"a", "b", "c"}, .threshold = 0.15f}).findings.classes,
                    ElementsAre(isKind("b", 1, 0.7f), isKind("a", 0, 0.2f)));
    }
}

TEST(Classes, AppliesSoftmaxToLogits)
{
    const FakeModel model(8, 8, {{1, 4}});
    for (const float offset : {0.0f, 500.0f}) {
        model.set(0, 0, {offset, NAN, offset + std::log(1.5f), INFINITY});
        EXPECT_THAT(model.decode().findings.classes,
                    ElementsAre(isKind("", 2, 0.6f), isKind("", 0, 0.4f)));
    }
}

TEST(Classes, ALoneLogitIsAYesOrNo)
{
    const FakeModel model(8, 8, {{1, 1}});
    model.set(0, 0, {std::log(4.0f)});
    EXPECT_THAT(model.decode().findings.classes, ElementsAre(isKind("", 0, 0.8f)));
}

TEST(Classes, GivesTheBestFiveOfIndependentScores)
{
    const FakeModel model(8, 8, {{1, 20}});
    model.set(0, 0, {0.9f, 0.95f});
    EXPECT_THAT(model.decode().findings.classes, SizeIs(5));
    EXPECT_THAT(model.decode({.maxDetections = 1}).findings.classes,
                ElementsAre(isKind("", 1, 0.95f)));
}

std::string refusalOf(const std::vector<Shape> &shapes, const char *decoder)
{
    return refusal([&] { FakeModel(640, 640, shapes).decode({.decoder = decoder}); });
}

TEST(Families, KeepTheirOrder)
{
    std::vector<std::string> names;
    for (const vision::DecoderFamily &family : vision::decoderFamilies())
        names.emplace_back(family.name);
    names.resize(4);
    EXPECT_THAT(names, ElementsAre("yolox", "ultraface", "yunet", "classes"));
}

TEST(Families, AWrongDecoderNamesTheRightOne)
{
    EXPECT_THAT(refusalOf({{1, 1000}}, "yolox"),
                mentions("out0 float32[1,1000]", "[1,8400,5+classes]", "Set decoder=classes"));
    EXPECT_THAT(refusalOf({{1, 8400, 85}}, "yunet"), mentions("12 outputs", "Set decoder=yolox"));
    EXPECT_THAT(refusalOf({{1, 8400, 85}}, "yolo"), mentions("'yolo'", "yolox, ultraface"));
}

TEST(Families, AWrongYoloNamesTheLikelyOne)
{
    EXPECT_THAT(refusalOf({{1, 84, 8400}}, "yolox"), mentions("Set decoder=yolov8 (YOLOv8"));
    EXPECT_THAT(refusalOf({{1, 25200, 85}}, "yolox"), mentions("Set decoder=yolov5 (YOLOv5"));
    EXPECT_THAT(refusalOf({{1, 8400, 85}}, "yolov8"), mentions("Set decoder=yolox"));
}

TEST(Families, UnknownOutputsAreRefused)
{
    EXPECT_THAT(refusalOf({{1, 2, 3, 5, 5, 7}}, "auto"),
                mentions("no decoder fits", "[1,2,3,5,5,7]", "decoder=raw"));
    EXPECT_THAT(refusalOf({}, "auto"), mentions("no decoder fits"));
}

} // namespace
} // namespace onnxinfer::test
