// The arithmetic of detectors other than YOLOs, and how all are told apart.
#include "engine/settings/labels/builtin.h"
#include "tests/support/refusal.h"
#include "tests/vision/detector_model.h"

#include <random>

namespace onnxinfer::test {
namespace {

using namespace ::testing;

/// Logits whose distributions have the means 1, 0.5, 2 and 1.
std::vector<float> distanceLogits(int bins)
{
    std::vector<float> logits(4 * bins, -50);
    for (const int index : {1, bins, bins + 1, 2 * bins + 2, 3 * bins + 1})
        logits[index] = 3;
    return logits;
}

TEST(NanoDet, FindsItsStridesAndBinsFromTheShapes)
{
    Detector model({{1, 24, 20}, {1, 2, 3}, {1, 24, 3}, {1, 2, 20}});
    model.set(2, 6 + 2, {0, 0, 0.8f});
    model.set(0, 6 + 2, distanceLogits(5));
    EXPECT_THAT(model.objects(), ElementsAre(isFound("", 2, 0.8f, {24, 16, 48, 24})));
    EXPECT_EQ(model.input("color-order"), "bgr");
    EXPECT_EQ(model.uses({"HardSigmoid"}).input("color-order"), "rgb") << "PicoDet";
}

TEST(NanoDet, PlusMeasuresFromTheCellsCorner)
{
    const Detector model({{1, 128, 112}});
    std::vector<float> row(80);
    row[0] = 0.8f;
    std::ranges::copy(distanceLogits(8), std::back_inserter(row));
    model.set(0, 96 + 6 + 2, row);
    EXPECT_THAT(model.objects(), ElementsAre(isFound("person", 0, 0.8f, {16, 8, 48, 24})));
}

TEST(Detr, LeavesOutNoObjectAndNamesByCocoIds)
{
    const Detector model({{1, 100, 92}, {1, 100, 4}});
    std::vector<float> logits(92, -50);
    logits[13] = std::log(4.0f);
    logits[91] = 0;
    model.set(0, 7, logits);
    model.set(1, 7, {0.5f, 0.5f, 0.25f, 0.5f});
    EXPECT_THAT(model.objects(), ElementsAre(isFound("stop sign", 13, 0.8f, {36, 16, 24, 32})));

    std::vector<std::string> labels = cocoLabels();
    labels[11] = "arrêt";
    EXPECT_EQ(model.objects({.labels = labels}).at(0).kind.label, "arrêt");
}

TEST(RfDetr, GivesEachClassOfAQuery)
{
    Detector model({{1, 300, 4}, {1, 300, 3}});
    model.called({"dets", "labels"}).fill(1, -9);
    model.set(0, 7, {0.5f, 0.5f, 0.25f, 0.5f});
    model.set(1, 7, {logitOf(0.6f), -1, logitOf(0.9f)});
    EXPECT_THAT(model.objects(), ElementsAre(isFound("", 2, 0.9f, {36, 16, 24, 32}),
                                             isFound("", 0, 0.6f, {36, 16, 24, 32})));
}

TEST(RtDetr, NamesItsClassesOnlyIfTheGraphHasCocosCount)
{
    for (const int classes : {80, 365}) {
        Detector model({{1, 300}, {1, 300, 4}, {1, 300}});
        model.ends({"TopK"}, {classes});
        model.set(0, 0, {2});
        model.set(1, 0, {10, 20, 30, 50});
        model.set(2, 0, {0.9f});
        model.outputs[0] = model.outputs[0].as(DataType::Int64);
        EXPECT_EQ(model.family(), "rt-detr");
        EXPECT_THAT(model.objects(),
                    ElementsAre(isFound(classes == 80 ? "car" : "", 2, 0.9f, {10, 20, 20, 30})));
    }
}

TEST(RtDetr, ReadsUltralyticsOldAndNewRows)
{
    Detector model({{1, 300, 6}});
    model.says("task", "detect").names(2).uses({"GridSample"});
    for (const auto &[fifth, sixth] : {std::pair(0.1f, 0.9f), std::pair(0.9f, 1.0f)}) {
        model.set(0, 0, {0.5f, 0.5f, 0.25f, 0.5f, fifth, sixth});
        EXPECT_THAT(model.objects(), ElementsAre(isFound("name1", 1, 0.9f, {36, 16, 24, 32})));
    }
}

TEST(RtDetr, HasUltralyticsThresholdInItsExports)
{
    for (const int columns : {6, 7}) {
        Detector model({{1, 300, columns}});
        model.says("task", "detect").names(3).uses({"GridSample"});
        model.set(0, 0, {0.5f, 0.5f, 0.25f, 0.5f, 0.26f});
        model.set(0, 1, {0.5f, 0.5f, 0.25f, 0.5f, 0.24f});
        EXPECT_THAT(model.objects(), ElementsAre(isFound("name0", 0, 0.26f, {36, 16, 24, 32})));
    }
}

TEST(Ssd, KnowsRetinaFacesAnchors)
{
    const Detector model({{1, 252, 4}, {1, 252, 2}, {1, 252, 10}});
    const int row = (2 * 12 + 5) * 2 + 1; // The 32-pixel anchor at (44, 20).
    model.set(0, row, {1, 0, 0, 5 * std::log(0.5f)});
    model.set(1, row, {0.1f, 0.9f});
    model.set(2, row, {-1, 2});
    const auto objects = model.objects();
    ASSERT_THAT(objects, ElementsAre(isFound("face", 1, 0.9f, {31.2f, 12, 32, 16})));
    EXPECT_THAT(objects[0].findings.keypoints.at(0), isKeypointAt(40.8f, 26.4f, 0.9f));
    EXPECT_EQ(model.input("mean"), "104,117,123");
}

TEST(Ssd, FollowsAHeadThatTheKeysDescribe)
{
    Detector model({{1, 12, 6}, {1, 12, 1}});
    model.keys("strides=32,32 anchors=1;1 variances=1,1 offset-encoding=linear").fill(1, -9);
    model.set(0, 6 + 4, {2, -8, 20, 10, 1, 1}); // From (48, 48).
    model.set(1, 6 + 4, {logitOf(0.9f)});
    const auto objects = model.objects();
    ASSERT_THAT(objects, ElementsAre(isFound("", 0, 0.9f, {40, 35, 20, 10})));
    EXPECT_THAT(objects[0].findings.keypoints, ElementsAre(isKeypointAt(49, 49, 0.9f)));

    EXPECT_THAT(model.keys("strides=32 anchors=1").family(), mentions("12 anchors", "make 6"));
    EXPECT_THAT(model.keys("anchors=1x").family(), mentions("'1x' in fake.modelinfo", "10x13"));
}

TEST(Ssd, ReadsDecodedBoxesButDoesNotGuessAnchors)
{
    Detector model({{1, 3000, 21}, {1, 3000, 4}});
    model.set(0, 9, {0.2f, 0, 0.8f});
    model.set(1, 9, {0.25f, 0.5f, 0.5f, 0.75f});
    EXPECT_THAT(model.objects(), ElementsAre(isFound("bicycle", 2, 0.8f, {24, 32, 24, 16})));
    model.ends({"Softmax"}, {126}).ends({"Concat"}, {24});
    EXPECT_THAT(model.family(), mentions("3000 anchors", "strides and anchors", ".modelinfo"));
}

TEST(Ssd, ReadsYolov4sBoxesWithTheirAxisForClasses)
{
    const Detector model({{1, 3000, 1, 4}, {1, 3000, 80}});
    model.set(0, 0, {0.25f, 0.5f, 0.5f, 0.75f});
    model.set(1, 0, {0, 0.8f});
    EXPECT_THAT(model.objects(), ElementsAre(isFound("bicycle", 1, 0.8f, {24, 32, 24, 16})));
}

TEST(GraphNms, FindsTheOrderOfItsColumns)
{
    for (const std::vector<float> &row : {std::vector<float>{0, 3, 0.9f, 10, 16, 30, 48},
                                          {0, 10, 16, 30, 48, 3, 0.9f},
                                          {0, 10, 16, 30, 48, 0.9f, 3},
                                          {10, 16, 30, 48, 1, 0.9f, 3},
                                          {0, 3, 0.9f, 10 / 96.0f, 0.25f, 30 / 96.0f, 0.75f},
                                          {3, 0.9f, 10, 16, 30, 48},
                                          {10, 16, 30, 48, 0.9f, 3}}) {
        Detector model({{1, std::ssize(row)}});
        model.freeAxis(0).set(0, 0, row);
        EXPECT_THAT(model.objects(), ElementsAre(isFound("", 3, 0.9f, {10, 16, 20, 32})))
            << PrintToString(row);
    }
    EXPECT_THAT(Detector({{0, 7}}).freeAxis(0).objects(), IsEmpty());
}

TEST(GraphNms, TakesColumnsFromAKeyOrTheOutputsName)
{
    Detector model({{1, 7}});
    model.set(0, 0, {0, 3, 16, 10, 48, 30, 0.9f});
    const auto found = ElementsAre(isFound("", 3, 0.9f, {10, 16, 20, 32}));
    EXPECT_THAT(model.called({"batchno_classid_y1x1y2x2_score"}).objects(), found);
    EXPECT_THAT(model.called({"out"}).keys("columns=-,class,y1,x1,y2,x2,score").objects(), found);
    EXPECT_THAT(model.keys("columns=x1,y1").family(), mentions("each of the 7 columns"));
}

TEST(GraphNms, ReadsSeparateOutputs)
{
    const auto found = ElementsAre(isFound("", 3, 0.9f, {24, 16, 48, 32}));
    Detector torchvision({{1, 4}, {1}, {1}});
    torchvision.freeAxis(0).set(0, 0, {24, 16, 72, 48});
    torchvision.set(1, 0, {3});
    torchvision.set(2, 0, {0.9f});
    EXPECT_THAT(torchvision.objects(), found);

    const Detector tensorFlow({{1, 10, 4}, {1, 10}, {1, 10}, {1}});
    tensorFlow.set(0, 0, {0.25f, 0.25f, 0.75f, 0.75f, 0, 0, 1, 1});
    tensorFlow.set(1, 0, {0.9f, 0.8f});
    tensorFlow.set(2, 0, {3, 1});
    tensorFlow.set(3, 0, {1});
    EXPECT_THAT(tensorFlow.objects(), found);
    EXPECT_THAT(Detector(tensorFlow).freeAxis(0).objects(), found) << "with a free batch";

    Detector counted({{1, 1}, {1, 10, 4}, {1, 10}, {1, 10}});
    counted.set(0, 0, {1});
    counted.set(1, 0, {24, 16, 72, 48, 0, 0, 9, 9});
    counted.set(2, 0, {0.9f, 0.8f});
    counted.set(3, 0, {3, 1});
    counted.outputs[0] = counted.outputs[0].as(DataType::Int32);
    EXPECT_THAT(counted.objects(), found);
}

/// torchvision's boxes, labels and scores, and then `others`. Only the second row is an object.
Detector rcnnWith(const std::vector<Shape> &others)
{
    std::vector<Shape> shapes = {{2, 4}, {2}, {2}};
    shapes.insert(shapes.end(), others.begin(), others.end());
    Detector model(shapes);
    model.uses({"NonMaxSuppression"}).freeAxis(0).set(0, 1, {24, 16, 72, 48});
    model.set(1, 0, {1, 1});
    model.set(2, 0, {0.1f, 0.9f});
    return model;
}

TEST(GraphNms, ReadsTheKeypointsOfKeypointRcnn)
{
    const Detector model = rcnnWith({{2, 2, 3}, {2, 2}});
    model.set(3, 2, {30, 20, 1, 60, 40, 1});
    model.set(4, 1, {logitOf(0.8f), logitOf(0.1f)});
    EXPECT_THAT(model.objects().at(0).findings.keypoints,
                ElementsAre(isKeypointAt(30, 20, 0.8f), isKeypointAt(60, 40, 0.1f)));
}

TEST(GraphNms, ReadsTheMasksOfMaskRcnn)
{
    // The upper half of the box, pasted into the picture and not.
    const Detector pasted = rcnnWith({{2, 1, 64, 96}});
    for (int y = 0; y < 32; ++y)
        pasted.set(3, 64 + y, std::vector<float>(96, 1));
    const Detector square = rcnnWith({{2, 1, 2, 2}});
    square.set(3, 2, {1, 1});

    std::vector<uint8_t> expected(48 * 32);
    std::fill_n(expected.begin(), 48 * 16, 255);
    for (const Detector &model : {pasted, square}) {
        const auto mask = model.objects().at(0).findings.mask;
        EXPECT_THAT(rasterise(mask.value_or(vision::Mask()), 96, 64),
                    FieldsAre(FieldsAre(24, 16, 48, 32), expected));
    }
}

TEST(GraphNms, TakesFewerLabelsThanClasses)
{
    Detector model({{3, 7}});
    model.freeAxis(0).set(0, 0, {0, 1, 0.9f, 0, 0, 9, 9, 0, 15, 0.8f, 0, 0, 9, 9});
    model.set(0, 2, {0, 1e20f, 0.7f, 0, 0, 9, 9});
    EXPECT_THAT(
        model.objects({.labels = {"a", "b"}}),
        ElementsAre(isFound("b", 1, 0.9f, {0, 0, 9, 9}), isFound("", 15, 0.8f, {0, 0, 9, 9})));
    EXPECT_THAT(model.objects({.labels = {"a", "b"}, .keepLabels = {"b"}}), SizeIs(1));
}

TEST(Detectors, ThatShareAShapeAreListed)
{
    EXPECT_THAT(Detector({{1, 56, 126}}).family(),
                mentions("more than one", "decoder=yolov8 ", "decoder=yolov8-pose"));
    EXPECT_THAT(Detector({{1, 300, 6}}).family(), mentions("decoder=yolov10", "decoder=rt-detr"));
    EXPECT_THAT(Detector({{1, 100, 11}, {1, 100, 4}}).family(),
                mentions("decoder=detr", "decoder=rf-detr"));
}

TEST(Detectors, AreNotMistakenForOthersThatTheWrongLabelsWouldFit)
{
    // Two classes would leave room for 26 keypoints, and one for NanoDet's 21 bins.
    for (const char *labels : {"labels=a", "labels=a,b"}) {
        EXPECT_EQ(Detector({{1, 84, 126}}).ends({"Sub"}, {64, 80}).keys(labels).family(), "yolov8");
        EXPECT_EQ(Detector({{1, 126, 85}}).ends({}, {1, 4, 80}).keys(labels).family(), "yolox");
    }
    EXPECT_EQ(Detector({{1, 56, 126}}).keys("labels=person").family(), "yolov8-pose");
    const Detector pose = Detector({{1, 56, 126}}).ends({"Sub"}, {1, 51}).keys("labels=a,b,c,d");
    EXPECT_THAT(vision::Decoder(pose.described(), {}).labels(), ElementsAre("person"));
}

TEST(Detectors, AreToldApartByMetadataNamesAndGraph)
{
    const auto pose = [] { return Detector({{1, 56, 126}}); };
    EXPECT_EQ(pose().says("task", "pose").family(), "yolov8-pose");
    EXPECT_EQ(pose().names(52).family(), "yolov8");
    EXPECT_EQ(pose().names(1).family(), "yolov8-pose");
    EXPECT_EQ(pose().names(51).family(), "yolov8-obb");
    EXPECT_EQ(pose().ends({"Sub"}, {1, 51}).family(), "yolov8-pose");
    EXPECT_EQ(pose().ends({"Sub"}, {1, 52}).family(), "yolov8");
    EXPECT_EQ(pose().ends({"Sub", "Cos"}, {1, 51}).family(), "yolov8-obb");
    Detector identified = pose().says("task", "detect");
    identified.profile.tensorIds["out0"] = "yolo-v8-pose-out";
    EXPECT_EQ(identified.family(), "yolov8-pose");

    const auto rows = [] { return Detector({{1, 300, 6}}); };
    EXPECT_EQ(rows().says("task", "detect").names(2).family(), "yolov10");
    EXPECT_EQ(rows().says("task", "detect").says("head", "RTDETRDecoder").family(), "rt-detr");
    EXPECT_EQ(rows().ends({"TopK"}).family(), "yolov10");
    EXPECT_EQ(rows().ends({"NonMaxSuppression"}).family(), "yolov10");
    EXPECT_EQ(rows().ends({"TopK"}).uses({"GridSample"}).family(), "rt-detr");
    EXPECT_EQ(rows().says("stride", "32").names(1).family(), "yolov5");
    EXPECT_EQ(Detector({{1, 126, 6}}).says("end2end", "True").names(2).family(), "yolov10");

    EXPECT_EQ(Detector({{1, 300, 7}}).ends({"TopK", "Cos", "Exp"}).family(), "yolov10");

    const auto joined = [] { return Detector({{1, 128, 40}}); };
    EXPECT_EQ(joined().ends({"Sigmoid"}, {1, 4, 35}).family(), "yolox");
    EXPECT_EQ(joined().ends({"Sigmoid", "Split"}, {40}).family(), "nanodet");

    const auto queries = [] { return Detector({{1, 300, 11}, {1, 300, 4}}); };
    EXPECT_EQ(queries().called({"logits", "pred_boxes"}).family(), "detr");
    EXPECT_EQ(queries().uses({"GridSample"}).family(), "rf-detr");
    EXPECT_EQ(queries().uses({"GridSample", "MaxPool"}).family(), "rt-detr");
}

TEST(Detectors, TrustTheGraphOverTheValues)
{
    Detector model({{1, 126, 6}});
    model.set(0, 0, {4, 4, 2, 2, 1, 1});
    EXPECT_THAT(model.ends({"Sigmoid", "Exp"}).objects(), ElementsAre(isBox(3, 3, 2, 2)));

    Detector faces({{1, 354, 2}, {1, 354, 4}});
    faces.set(0, 13 * 3, {0, 1});
    faces.set(1, 13 * 3, {0, 0, 1, 1});
    const float side = 10 * std::exp(0.2f);
    EXPECT_THAT(faces.ends({"Softmax"}, {6}).ends({"Concat"}, {12}).objects(),
                ElementsAre(isBox(12 - side / 2, 12 - side / 2, side, side)));
}

TEST(Detectors, SuppressAsAComparisonOfAllPairsDoes)
{
    Detector model({{1, 5, 10000}}, 1000, 1000);
    model.says("task", "detect");
    std::mt19937 random(3);
    std::vector<vision::Box> boxes(10000);
    for (int i = 0; i < std::ssize(boxes); ++i) {
        const auto below = [&](int limit) { return float(random() % limit); };
        const vision::Box box = boxes[i] = {below(200), below(200), 2 + below(90), 2 + below(90)};
        model.setColumn(i, {box.x + box.w / 2, box.y + box.h / 2, box.w, box.h, 1});
    }
    for (const float threshold : {0.0f, 0.2f, 0.6f}) {
        std::vector<vision::Box> kept;
        for (const vision::Box &a : boxes) {
            const auto overlaps = [&](const vision::Box &b) {
                const float both =
                    std::max(std::min(a.x + a.w, b.x + b.w) - std::max(a.x, b.x), 0.0f) *
                    std::max(std::min(a.y + a.h, b.y + b.h) - std::max(a.y, b.y), 0.0f);
                return both > threshold * (a.w * a.h + b.w * b.h - both);
            };
            if (std::ranges::none_of(kept, overlaps))
                kept.push_back(a);
        }
        EXPECT_THAT(model.objects({.iouThreshold = threshold, .maxDetections = 10000}),
                    SizeIs(kept.size()));
    }
}

TEST(Detectors, GiveOnlySoundResultsFromBrokenOutputs)
{
    const float huge = std::numeric_limits<float>::max();
    const float choices[] = {NAN, INFINITY, -INFINITY, huge, -huge, 0, 0.9f, 1, -1, 20, 50};
    const std::pair<const char *, std::vector<Shape>> cases[] = {
        {"yolov5", {{1, 378, 7}}},
        {"yolov5", {{1, 3, 8, 12, 7}, {1, 3, 4, 6, 7}, {1, 3, 2, 3, 7}}},
        {"yolov8", {{1, 6, 126}}},
        {"yolov8-pose", {{1, 11, 126}}},
        {"yolov8-seg", {{1, 7, 126}, {1, 2, 16, 24}}},
        {"yolov8-obb", {{1, 6, 126}}},
        {"yolov10", {{1, 300, 7}}},
        {"yolov10", {{1, 300, 8}, {1, 2, 16, 24}}},
        {"yolov8", {{1, 66, 8, 12}, {1, 66, 4, 6}, {1, 66, 2, 3}}},
        {"scrfd", {{192, 1}, {48, 1}, {192, 4}, {48, 4}, {192, 10}, {48, 10}}},
        {"ssd", {{1, 192, 1}, {1, 144, 1}, {1, 192, 16}, {1, 144, 16}}},
        {"nanodet", {{1, 128, 34}}},
        {"detr", {{1, 100, 3}, {1, 100, 4}}},
        {"rf-detr", {{1, 100, 4}, {1, 100, 3}}},
        {"rt-detr", {{1, 300, 6}}},
        {"ssd", {{1, 252, 4}, {1, 252, 2}, {1, 252, 10}}},
        {"nms", {{300, 7}}},
        {"nms", {{1, 99, 4}, {1, 99}, {1, 99}, {1}}}};
    std::mt19937 random(1);
    for (const auto &[decoder, shapes] : cases) {
        // Or the first wild score would end the test.
        Detector model(shapes);
        model.keys("activation=none");
        for (int round = 0; round < 20; ++round) {
            model.scramble(choices, random);
            for (const vision::Object &object : model.objects({.decoder = decoder})) {
                const auto [x, y, w, h] = object.box;
                ASSERT_TRUE(w > 0 && h > 0 && std::isfinite(x + y + w + h)) << decoder;
                ASSERT_TRUE(std::isfinite(object.kind.score + object.angle.value_or(0))) << decoder;
                ASSERT_GE(object.kind.classId, 0) << decoder;
                if (object.findings.mask)
                    rasterise(*object.findings.mask, 96, 64);
            }
        }
    }
}

} // namespace
} // namespace onnxinfer::test
