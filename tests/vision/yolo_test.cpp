// The arithmetic of the YOLOs from v5 on, and what follows their boxes.
#include "tests/support/refusal.h"
#include "tests/vision/detector_model.h"

#include <ctime>
#include <numbers>

namespace onnxinfer::test {
namespace {

using namespace ::testing;

TEST(Yolov5, MultipliesByTheObjectness)
{
    const Detector model({{1, 378, 85}});
    model.set(0, 300, {40, 30, 20, 10, 0.8f, 0.1f, 0, 0.5f});
    EXPECT_THAT(model.objects(), ElementsAre(isFound("car", 2, 0.4f, {30, 25, 20, 10})));
}

TEST(Yolov5, DecodesRawMapsInEitherLayoutAndAnyOrder)
{
    // The second anchor of cell (2, 1) at stride 16, which is 62x45.
    const std::vector<float> row{0, logitOf(0.75f), 0, logitOf(0.25f), 20, -20, logitOf(0.9f)};
    Detector last({{1, 3, 2, 3, 7}, {1, 3, 4, 6, 7}, {1, 3, 8, 12, 7}});
    Detector first({{1, 21, 8, 12}, {1, 21, 4, 6}, {1, 21, 2, 3}});
    for (int i = 0; i < 3; ++i) {
        last.fill(i, -20);
        first.fill(i, -20);
    }
    last.set(1, 24 + 8, row);
    for (int i = 0; i < 7; ++i)
        first.outputs[1].values<float>()[(7 + i) * 24 + 8] = row[i];
    first.keys("class-count=2");
    for (const Detector &model : {last, first})
        EXPECT_THAT(model.objects(), ElementsAre(isFound("", 1, 0.9f, {9, 26.375f, 62, 11.25f})));
    last.keys("anchors=1,2,3;4,20x40,6;7,8,9");
    EXPECT_THAT(last.objects(), ElementsAre(isBox(30, 27, 20, 10)));
}

TEST(Yolov8, TakesTheBestClassAndClipsToThePicture)
{
    Detector model({{1, 84, 126}});
    model.mapping.toFrame.y0 = -8;
    model.mapping.region.height = 48;
    model.setColumn(125, {40, 10, 20, 16, 0.3f, 0.6f});
    EXPECT_THAT(model.objects(), ElementsAre(isFound("bicycle", 1, 0.6f, {30, 0, 20, 10})));
    EXPECT_EQ(model.input("fit"), "letterbox");
}

TEST(Yolov8, MayBeTransposedOrNormalized)
{
    Detector model({{1, 126, 6}});
    model.says("task", "detect").names(2).keys("box-units=normalized");
    model.set(0, 5, {0.5f, 0.5f, 0.25f, 0.25f, 0, 0.9f});
    EXPECT_THAT(model.objects(), ElementsAre(isFound("name1", 1, 0.9f, {36, 24, 24, 16})));
    EXPECT_EQ(model.objects({.labels = {"a", "b"}}).at(0).kind.label, "b");
    EXPECT_THAT(refusal([&] { model.objects({.decoder = "yolox"}); }), mentions("decoder=yolov8"));
}

TEST(Yolov8, ReadsKeypointsOfTheStatedShape)
{
    Detector model({{1, 12, 126}});
    model.setColumn(3, {40, 30, 20, 10, 0, 0.9f, 1, 2, 0.5f, 4, 5, 0.25f});
    model.says("task", "pose").says("kpt_shape", "[2, 3]");
    EXPECT_THAT(model.objects().at(0).findings.keypoints,
                ElementsAre(isKeypointAt(1, 2, 0.5f), isKeypointAt(4, 5, 0.25f)));
    model.says("kpt_shape", "(3, 2)");
    EXPECT_THAT(model.objects().at(0).findings.keypoints,
                ElementsAre(isKeypointAt(1, 2, 0.9f), isKeypointAt(0.5f, 4, 0.9f), _));
}

TEST(Yolov8, CutsAMaskToItsBox)
{
    Detector dense({{1, 7, 126}, {1, 2, 16, 24}});
    dense.setColumn(0, {40, 30, 40, 20, 0.9f, 2, -1});
    Detector finished({{1, 300, 8}, {1, 2, 16, 24}});
    finished.set(0, 0, {20, 20, 60, 40, 0.9f, 0, 2, -1});
    for (const Detector &model : {dense, finished}) {
        // The sum is 1 left of x = 32, and -1 right of it.
        for (int y = 0; y < 16; ++y) {
            model.set(1, y, std::vector<float>(8, 1));
            model.set(1, 16 + y, std::vector<float>(24, 1));
        }
        const auto mask = model.objects().at(0).findings.mask;
        ASSERT_TRUE(mask);
        const vision::Bitmap bitmap = rasterise(mask.value_or(vision::Mask{}), 96, 64);
        ASSERT_EQ(bitmap.area, (vision::Rect{20, 20, 40, 20}));
        for (size_t i = 0; i < bitmap.pixels.size(); ++i)
            ASSERT_EQ(bitmap.pixels[i] != 0, i % 40 < 12) << i;
    }
}

TEST(Yolov8, LeavesOutAnObjectWithAnEmptyMask)
{
    // Only the cells left of x = 32 are positive. The sum crosses 0 at x = 33.
    Detector model({{1, 6, 126}, {1, 1, 16, 24}});
    model.fill(1, -1);
    for (int y = 0; y < 16; ++y)
        model.set(1, y, std::vector<float>(8, 3));
    model.setColumn(0, {70, 10, 20, 10, 0.9f, 1});
    model.setColumn(1, {43, 25, 20, 10, 0.8f, 1});
    model.setColumn(2, {42, 40, 20, 10, 0.7f, 1});
    EXPECT_THAT(model.objects(), ElementsAre(isBox(32, 35, 20, 10)));
    EXPECT_THAT(model.objects({.maxDetections = 2}), IsEmpty());
}

TEST(Yolov8, SuppressesTurnedBoxesAsGaussians)
{
    // Equal squares of side s that are d apart have a distance of 1.5 (d/s)^2, and a ProbIoU of
    // 1 - sqrt(1 - exp(-distance)): 0.76 for d/s = 0.2, and 0.54 for 0.4.
    constexpr float right = std::numbers::pi_v<float> / 2;
    Detector model({{1, 6, 126}});
    model.says("task", "obb").names(1);
    model.setColumn(0, {20, 20, 10, 10, 0.9f, 0});
    model.setColumn(1, {22, 20, 10, 10, 0.8f, 0});
    model.setColumn(2, {24, 20, 10, 10, 0.7f, 0}); // It yields to one that has itself yielded.
    model.setColumn(3, {60, 30, 40, 4, 0.6f, 0.5f});
    model.setColumn(4, {60, 30, 4, 40, 0.5f, 0.5f + right}); // The same.
    model.setColumn(5, {60, 30, 40, 4, 0.4f, 0.5f + right}); // Across it.
    const auto objects = model.objects();
    ASSERT_THAT(objects,
                ElementsAre(isBox(15, 15, 10, 10), isBox(40, 28, 40, 4), isBox(40, 28, 40, 4)));
    EXPECT_THAT(objects[1].angle, Optional(FloatNear(0.5f, 1e-5f)));
    EXPECT_THAT(model.objects({.iouThreshold = 0.77f}), SizeIs(5));
}

TEST(Yolov10, KeepsOverlappingRowsOfEachForm)
{
    Detector plain({{1, 300, 6}});
    plain.says("end2end", "True").names(2);
    plain.set(0, 0, {10, 20, 30, 50, 0.9f, 1});
    plain.set(0, 1, {10, 20, 30, 50, 0.8f, 1});
    EXPECT_THAT(plain.objects(), ElementsAre(isFound("name1", 1, 0.9f, {10, 20, 20, 30}), _));

    Detector turned({{1, 300, 7}});
    turned.says("task", "obb").says("args", "{'batch': 1, 'nms': True}");
    turned.set(0, 0, {40, 30, 20, 10, 0.9f, 3, 1});
    ASSERT_THAT(turned.objects(), ElementsAre(isFound("", 3, 0.9f, {30, 25, 20, 10})));
    EXPECT_THAT(turned.objects()[0].angle, Optional(FloatNear(1, 1e-5f)));

    const Detector pose({{1, 200, 57}});
    pose.set(0, 0, {10, 20, 30, 50, 0.9f, 0, 11, 22, 0.5f});
    EXPECT_THAT(pose.objects().at(0).findings.keypoints,
                AllOf(SizeIs(17), Contains(isKeypointAt(11, 22, 0.5f))));
}

TEST(Yolov10, TakesAFreeBatchThatSuppressionLeavesOpen)
{
    Detector model({{1, 300, 6}});
    model.says("task", "detect").says("args", "{'dynamic': True, 'nms': True}").freeAxis(0);
    model.ends({"NonMaxSuppression"}).set(0, 0, {10, 20, 30, 50, 0.9f, 1});
    EXPECT_EQ(model.family(), "yolov10");
    EXPECT_THAT(model.objects(), ElementsAre(isBox(10, 20, 20, 30)));

    model.outputs[0] = Tensor({DataType::Float32, {0, 300, 6}});
    EXPECT_THAT(model.objects(), IsEmpty());
}

TEST(YoloPose, MovesKeypointsOutOfThePadding)
{
    Detector dense({{1, 14, 126}});
    dense.setColumn(0, {40, 30, 20, 10, 0.9f, -5, 2, 0.5f, 99, 60, 0.25f, INFINITY, 20, 1});
    Detector finished({{1, 300, 15}});
    finished.set(0, 0, {30, 25, 50, 35, 0.9f, 0, -5, 2, 0.5f, 99, 60, 0.25f, INFINITY, 20, 1});
    for (Detector model : {dense, finished}) {
        model.says("task", "pose").says("kpt_shape", "[3, 3]").names(1);
        model.mapping.toFrame.y0 = -8;
        model.mapping.region.height = 48;
        EXPECT_THAT(model.objects().at(0).findings.keypoints,
                    ElementsAre(isKeypointAt(0, 0, 0.5f), isKeypointAt(96, 48, 0.25f),
                                isKeypointAt(0, 0, 0)));
    }
}

TEST(Yolov8, IsNoYoloxWhenItsGraphHasNoObjectness)
{
    Detector model({{1, 126, 84}});
    model.ends({"Sigmoid", "Sub"}, {1, 80});
    EXPECT_THAT(refusal([&] { model.objects({.decoder = "yolox"}); }), mentions("decoder=yolov8"));

    // The four channels of a YOLOv6's boxes could pass for the classes of a YOLOv8.
    EXPECT_THAT(Detector({{1, 126, 8}}).ends({"Sigmoid", "Sub"}, {3, 4}).family(),
                mentions("more than one", "decoder=yolox", "decoder=yolov8"));
}

TEST(YoloClassifier, CropsOnlyForASquare)
{
    EXPECT_EQ(Detector({{1, 5}}, 64, 64).says("task", "classify").input("fit"), "crop");
    EXPECT_EQ(Detector({{1, 5}}, 96, 64).says("task", "classify").input("fit"), "stretch");

    Detector grey({{1, 5}});
    grey.profile.facts.inputs = {{"images", {DataType::Float32, {1, 1, 64, 96}}}};
    EXPECT_EQ(grey.says("task", "classify").input("color-order"), "gray");
}

TEST(Yolov8, DoesNotStallOnTenThousandCandidates)
{
    constexpr int rows = 10000;
    Detector upright({{1, 5, rows}}, 640, 640);
    Detector turned({{1, 6, rows}}, 640, 640);
    Detector masked({{1, 37, rows}, {1, 32, 160, 160}}, 640, 640);
    masked.fill(1, 1);
    // So that the thinnest box still holds some of the frame's pixels.
    masked.mapping.toFrame.yy = 64;
    masked.mapping.region.height *= 64;
    for (const Detector &model : {upright.says("task", "detect"), turned.says("task", "obb"),
                                  masked.says("task", "segment")}) {
        // Boxes as wide as the picture, so that no search along x can set any aside.
        for (const int places : {rows, 100, 1}) {
            model.fill(0, model.outputs.size() == 2 ? 1 : 0); // A mask's weights, or an angle.
            const float step = 640 / float(places);
            for (int i = 0; i < rows; ++i)
                model.setColumn(i, {320, (float(i % places) + 0.5f) * step, 640, step / 2, 0.9f});
            const std::clock_t start = std::clock();
            EXPECT_EQ(model.objects().size(), std::min(places, 300)) << model.family();
            const double seconds = double(std::clock() - start) / CLOCKS_PER_SEC;
            EXPECT_LT(seconds, 1) << model.family();
        }
    }
}

} // namespace
} // namespace onnxinfer::test
