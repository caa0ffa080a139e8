// Detectors' outputs as exporters rearrange them, and what is refused. Expected values follow from
// each family's published decoding.
#include "engine/vision/decode/evidence/trial.h"
#include "tests/support/refusal.h"
#include "tests/vision/detector_model.h"

namespace onnxinfer::test {
namespace {

using namespace ::testing;

/// Whatever the picture, the outputs hold what they do now.
class FixedTrial : public vision::Trial {
public:
    explicit FixedTrial(const Detector &model)
        : behaviours_(summariseRuns(
              model.description(),
              std::array{vision::TrialRun{
                  std::vector<float>(size_t(model.mapping.inputWidth) * model.mapping.inputHeight),
                  model.outputs}}))
    {
        for (vision::OutputBehaviour &behaviour : behaviours_)
            behaviour.isConstant = false;
    }

    const vision::OutputBehaviour *behaviourOf(int output) const override
    {
        return &behaviours_[output];
    }
    vision::ColourVerdict
    judgeColours(const vision::ColourExpectation & /*expected*/) const override
    {
        return {};
    }
    bool dependsOnSize() const override { return false; }

private:
    std::vector<vision::OutputBehaviour> behaviours_;
};

void tryAsItIs(Detector &model)
{
    model.profile.trial = std::make_shared<FixedTrial>(model);
}

/// Sets one channel of one cell of a map [1,C,H,W].
void setCell(const Detector &model, int output, int cell, int channel, float value)
{
    const Shape &shape = model.outputs[output].shape();
    model.outputs[output].values<float>()[channel * shape[2] * shape[3] + cell] = value;
}

TEST(Scrfd, IsReadWithOrWithoutABatchAxis)
{
    for (const bool hasBatch : {true, false}) {
        std::vector<Shape> shapes;
        for (const int columns : {1, 4, 10}) {
            for (const int rows : {192, 48, 12})
                shapes.push_back(hasBatch ? Shape{1, rows, columns} : Shape{rows, columns});
        }
        const Detector model(shapes);
        // The second anchor of column 2 and row 1, at stride 16.
        model.set(1, 17, {0.9f});
        model.set(4, 17, {1, 0.5f, 2, 1.5f});
        model.set(7, 17, {0.25f, -0.5f});
        EXPECT_EQ(model.family(), "scrfd");
        const auto faces = model.objects();
        ASSERT_THAT(faces, ElementsAre(isFound("face", 0, 0.9f, {16, 8, 48, 32})));
        ASSERT_EQ(faces[0].findings.keypoints.size(), 5);
        EXPECT_THAT(faces[0].findings.keypoints[0], isKeypointAt(36, 8, 0.9f));
    }
}

TEST(Yolov5, LandmarksLieWhereTheRowsHoldPixels)
{
    Detector face({{1, 378, 16}});
    face.set(0, 5, {32, 32, 20, 24, 0.9f, 26, 28, 38, 28, 32, 33, 27, 38, 37, 38, 1});
    tryAsItIs(face);
    const auto faces = face.objects();
    ASSERT_THAT(faces, ElementsAre(isFound("face", 0, 0.9f, {22, 20, 20, 24})));
    EXPECT_THAT(faces[0].findings.keypoints.at(4), isKeypointAt(37, 38, 0.9f));

    // YOLOv7's come after the classes, each with a score.
    Detector plate({{1, 378, 13}});
    plate.set(0, 5, {32, 32, 20, 24, 0.9f, 0.1f, 1, 26, 28, 0.5f, 38, 29, 0.7f});
    tryAsItIs(plate);
    const auto plates = plate.objects();
    ASSERT_THAT(plates, ElementsAre(isFound("", 1, 0.9f, {22, 20, 20, 24})));
    EXPECT_THAT(plates[0].findings.keypoints,
                ElementsAre(isKeypointAt(26, 28, 0.5f), isKeypointAt(38, 29, 0.7f)));
}

TEST(Yolov5, RawMapsOfOtherClassesNeedTheirAnchors)
{
    Detector model({{1, 3, 8, 12, 7}, {1, 3, 4, 6, 7}, {1, 3, 2, 3, 7}});
    model.profile.facts.layersOfWeights = 60;
    EXPECT_THAT(model.family(), mentions("how large they are", "anchors=10x13,16x30"));
    EXPECT_EQ(model.keys("anchors=1,2,3;4,5,6;7,8,9").family(), "yolov5");
}

std::vector<Shape> mapsOf(std::initializer_list<int64_t> widths)
{
    std::vector<Shape> shapes;
    for (const int64_t cells : {4, 2, 1}) {
        for (const int64_t width : widths)
            shapes.push_back({1, width, 2 * cells, 3 * cells});
    }
    return shapes;
}

TEST(Yolov8, RawMapsThatCouldBeAnotherHeadAreRefused)
{
    // Oriented boxes, poses of several classes, and distances without bins.
    for (const auto &widths : {mapsOf({64, 15, 1}), mapsOf({64, 15, 12}), mapsOf({4, 80})})
        EXPECT_THAT(Detector(widths).family(), HasSubstr("no decoder fits"));
    EXPECT_THAT(Detector(mapsOf({64, 15, 1})).names(15).says("task", "obb").family(),
                HasSubstr("no decoder fits"));
    EXPECT_EQ(Detector(mapsOf({64, 1, 51})).family(), "yolov8-pose");
    EXPECT_EQ(Detector(mapsOf({64, 15, 12})).names(15).says("task", "pose").family(),
              "yolov8-pose");
    EXPECT_EQ(Detector(mapsOf({4, 80})).names(80).says("task", "detect").family(), "yolov8");
}

TEST(Yolov8, ASigmoidThatTheGraphHasTakenIsNotTakenAgain)
{
    Detector model({{1, 84, 126}});
    for (int row = 0; const float value : {32.0f, 32.0f, 20.0f, 24.0f, 0.9f})
        model.outputs[0].values<float>()[126 * row++] = value;
    model.profile.facts.endings = {{{"Mul", "Sigmoid"}}};
    EXPECT_THAT(model.keys("activation=sigmoid").objects(),
                ElementsAre(isFound("person", 0, 0.9f, {22, 20, 20, 24})));
}

TEST(Semantic, TheLabelsInForceSayWhetherClass0IsABackground)
{
    const auto objectsWith = [](const char *labels) {
        Detector model({{1, 3, 64, 96}});
        model.fill(0, 0);
        setCell(model, 0, 0, 1, 5);
        model.keys(fmt::format("decoder=semantic labels={}", labels));
        return model.objects(vision::readDecodeSettings(model.profile.settings)).size();
    };
    for (const char *labels : {"road,car,sky", "subgrade,asphalt,kerb"})
        EXPECT_EQ(objectsWith(labels), 2) << labels;
    for (const char *labels : {"background,car,sky", "car,sky", "LABEL_0,LABEL_1,LABEL_2"})
        EXPECT_EQ(objectsWith(labels), 1) << labels;
}

TEST(Values, ALoneLargeLogitIsANumber)
{
    for (const auto &[value, family] : {std::pair{34.0f, "values"}, {2, "classes"}}) {
        Detector model({{1, 1}});
        model.called({"logits"}).fill(0, value);
        model.profile.facts.layersOfWeights = 20;
        tryAsItIs(model);
        EXPECT_EQ(model.family(), family);
    }
}

TEST(Yolov8, WhatTheGraphDoesToPixelsIsNotDoneTwice)
{
    Detector model({{1, 84, 126}});
    ModelFacts::PixelSteps &steps = model.says("task", "detect").profile.facts.pixelSteps;
    steps.reverses = true;
    EXPECT_EQ(model.input("color-order"), "bgr");
    EXPECT_EQ(model.input("scale"), "1/255");
    steps.gain.fill(1.0f / 255);
    EXPECT_EQ(model.input("scale"), "1");
}

TEST(Yolov8, RawMapsAreReadJoinedOrApart)
{
    // Column 2 and row 1 at stride 16, with distances of 1, 1, 2 and 1 cells from its centre.
    const auto setDistances = [](const Detector &model, int output) {
        for (int side = 0; const int bin : {1, 1, 2, 1})
            setCell(model, output, 8, 16 * side++ + bin, 50);
    };
    const auto isTheObject = isFound("car", 2, 0.9f, {24, 8, 48, 32});

    const Detector joined({{1, 144, 8, 12}, {1, 144, 4, 6}, {1, 144, 2, 3}});
    for (int output = 0; output < 3; ++output)
        joined.fill(output, -9);
    setDistances(joined, 1);
    setCell(joined, 1, 8, 64 + 2, logitOf(0.9f));
    EXPECT_EQ(joined.family(), "yolov8");
    EXPECT_THAT(joined.objects(), ElementsAre(isTheObject));

    std::vector<Shape> shapes;
    for (const auto [rows, columns] : {std::pair{8, 12}, {4, 6}, {2, 3}}) {
        for (const int channels : {64, 80, 1})
            shapes.push_back({1, channels, rows, columns});
    }
    const Detector rockchips(shapes);
    setDistances(rockchips, 3);
    setCell(rockchips, 4, 8, 2, 0.9f);
    EXPECT_THAT(rockchips.objects(), ElementsAre(isTheObject));
}

TEST(Yolov8, RawMapsMayHaveKeypoints)
{
    Detector model({{1, 80, 8, 12}, {1, 80, 4, 6}, {1, 80, 2, 3}});
    for (int output = 0; output < 3; ++output) {
        model.ends({"Concat"}, {64, 1, 15}).fill(output, -9);
    }
    for (int channel = 64; const float value : {logitOf(0.8f), 0.25f, 0.5f, 0.0f})
        setCell(model, 1, 8, channel++, value);
    EXPECT_EQ(model.family(), "yolov8-pose");
    EXPECT_THAT(model.objects().at(0).findings.keypoints.at(0), isKeypointAt(40, 32, 0.5f));
}

TEST(Yolov8, TheFirstBoxesDecideTheUnitsForGood)
{
    const Detector model({{1, 84, 126}});
    vision::Decoder decoder(model.described(), {});
    const auto objectsWith = [&](const std::vector<float> &column) {
        model.setColumn(3, column);
        vision::Results results;
        decoder.decode(model.outputs, model.mapping, std::nullopt, results);
        return results.objects;
    };
    EXPECT_THAT(objectsWith({0.5f, 0.5f, 0.25f, 0.5f, 0.9f}), ElementsAre(isBox(36, 16, 24, 32)));
    EXPECT_THAT(objectsWith({0.5f, 0.5f, 4, 4, 0.9f}), ElementsAre(isBox(0, 0, 96, 64)));
}

TEST(Yolov8, ScoresInTheBoxesStepsAreRefused)
{
    Detector model({{1, 84, 126}});
    model.profile.facts.endings = {{.step = 2.5f}};
    EXPECT_THAT(model.family(), mentions("steps of 2.5", "leave the head in floats"));
    model.profile.facts.endings = {{.step = 1.0f / 255}};
    EXPECT_EQ(model.family(), "yolov8");
}

TEST(DeepStream, ThreeOutputsAreCentresThatStillOverlap)
{
    Detector model({{1, 126, 4}, {1, 126, 1}, {1, 126, 1}});
    model.called({"boxes", "scores", "classes"});
    for (const int row : {3, 4}) {
        model.set(0, row, {17 + float(row), 24, 30, 40});
        model.set(1, row, {1.2f - 0.1f * float(row)});
        model.set(2, row, {2});
    }
    EXPECT_THAT(model.objects(), ElementsAre(isFound("", 2, 0.9f, {5, 4, 30, 40})));
}

TEST(YuNet, TheOlderOnesHaveAnchorsAndAnEstimateOfFit)
{
    // 120 rows make 15, 7, 3 and 1 cells.
    const Detector model({{1076, 14}, {1076, 2}, {1076, 1}}, 160, 120);
    for (int row = 0; row < 1076; ++row)
        model.set(1, row, {1 - 1e-4f, 1e-4f});
    // The anchor of 48 pixels at column 2 and row 1 of stride 16.
    const int row = 900 + 2 * 12 + 1;
    model.set(0, row, {1, 0, 0, -5 * std::log(2.0f), -1, 2});
    model.set(1, row, {0.1f, 0.9f});
    model.set(2, row, {0.8f});
    EXPECT_EQ(model.family(), "yunet");
    const auto faces = model.objects();
    ASSERT_THAT(faces, ElementsAre(isFound("face", 1, std::sqrt(0.72f), {20.8f, 12, 48, 24})));
    EXPECT_THAT(faces[0].findings.keypoints.at(0).position,
                FieldsAre(FloatEq(35.2f), FloatEq(33.6f)));
}

TEST(MediaPipe, OutputsSplitByStrideChangeNothing)
{
    const Detector whole({{1, 896, 1}, {1, 896, 16}}, 128, 128);
    const Detector split({{1, 512, 1}, {1, 384, 1}, {1, 512, 16}, {1, 384, 16}}, 128, 128);
    whole.fill(0, -9);
    split.fill(0, -9);
    split.fill(1, -9);
    // Column 3 and row 2 at stride 16.
    const int row = 6 * (2 * 8 + 3);
    whole.set(0, 512 + row, {logitOf(0.9f)});
    split.set(1, row, {logitOf(0.9f)});
    whole.set(1, 512 + row, {2, -4, 30, 20});
    split.set(3, row, {2, -4, 30, 20});
    for (const Detector *model : {&whole, &split}) {
        EXPECT_THAT(model->objects(), ElementsAre(isFound("face", 0, 0.9f, {43, 26, 30, 20})));
        EXPECT_EQ(model->input("mean"), "127.5");
    }
}

TEST(FaceBoxes, HasDenseAnchors)
{
    // 21 for each of 4x4 cells, then 2x2 and 1.
    Detector model({{1, 341, 4}, {1, 341, 2}}, 128, 128);
    model.ends({}, {84}).ends({"Softmax"}, {42});
    model.set(1, 21 * 5 + 6, {0.1f, 0.9f});
    EXPECT_THAT(model.objects(), ElementsAre(isFound("face", 1, 0.9f, {32, 24, 32, 32})));
}

TEST(RfDetr, HasMasksOrKeypoints)
{
    const auto withThird = [](const char *name, const Shape &shape) {
        Detector model({{1, 5, 4}, {1, 5, 2}, shape});
        model.called({"dets", "labels", name}).fill(1, -9);
        model.set(0, 3, {0.5f, 0.5f, 0.5f, 0.5f});
        model.set(1, 3, {-9, 3});
        return model;
    };
    const Detector masked = withThird("masks", {1, 5, 16, 24});
    masked.fill(2, -5);
    for (int row = 0; row < 8; ++row)
        masked.set(2, 3 * 16 + row, std::vector<float>(24, 5));
    const auto mask = masked.objects().at(0).findings.mask;
    EXPECT_EQ(mask ? std::ranges::count(rasterise(*mask, 96, 64).pixels, 255) : 0, 96 * 32);

    const Detector posed = withThird("keypoints", {1, 5, 2 * 17, 8});
    posed.set(2, 3 * 34 + 17, {0.25f, 0.75f, 0});
    const auto points = posed.objects().at(0).findings.keypoints;
    ASSERT_EQ(points.size(), 17);
    EXPECT_THAT(points[0], isKeypointAt(24, 48, 0.5f));
}

TEST(Detr, OneWhoseIdleQueriesVoteForNothingHasSigmoids)
{
    Detector model({{1, 20, 4}, {1, 20, 4}});
    model.called({"logits", "pred_boxes"}).fill(0, -5);
    tryAsItIs(model);
    EXPECT_EQ(model.family(), "rf-detr");
    for (int row = 0; row < 20; ++row)
        model.set(0, row, {-5, -5, -5, 6});
    tryAsItIs(model);
    EXPECT_EQ(model.family(), "detr");
}

TEST(Scores, AboveOneAreRefused)
{
    const Detector model({{1, 378, 16}});
    model.set(0, 5, {32, 32, 20, 24, 0.9f, 26, 28, 38});
    EXPECT_THAT(refusal([&] { model.objects(); }),
                mentions("score of 34.2", "decoder=yolov5", "keypoint-shape"));
}

class CarAndTruck : public Test {
protected:
    CarAndTruck()
    {
        model_.profile.labels = {"car", "truck"};
        model_.setColumn(3, {32, 32, 20, 20, 0.6f, 0});
        model_.setColumn(4, {32.2f, 32, 20, 20, 0, 0.2f});
    }

    std::vector<std::string> labelsWith(std::string_view properties) const
    {
        std::vector<std::string> labels;
        for (const vision::Object &object :
             model_.objects(vision::readDecodeSettings({properties, kUserSource})))
            labels.push_back(object.kind.label);
        return labels;
    }

private:
    Detector model_{{{1, 6, 126}}};
};

TEST_F(CarAndTruck, SuppressAllKeepsTheBetter)
{
    EXPECT_THAT(labelsWith("threshold=0.1"), ElementsAre("car", "truck"));
    EXPECT_THAT(labelsWith("threshold=0.1 suppress=all"), ElementsAre("car"));
}

TEST_F(CarAndTruck, ThresholdsRaiseOrLowerSingleLabels)
{
    EXPECT_THAT(labelsWith("thresholds=truck=0.15"), ElementsAre("car", "truck"));
    EXPECT_THAT(labelsWith("threshold=0.1 thresholds=car=0.7"), ElementsAre("truck"));
    EXPECT_THAT(refusal([&] { labelsWith("thresholds=truk=0.5"); }),
                mentions("thresholds names 'truk'", "'truck'"));
    for (const char *wrong : {"thresholds=car", "thresholds=car=2", "thresholds==0.5"})
        EXPECT_THAT(refusal([&] { labelsWith(wrong); }), mentions("such as person=0.6")) << wrong;
}

TEST(Advice, NamesTheNearestFamilyAndItsKeys)
{
    EXPECT_THAT(
        Detector({{1, 5, 7, 7}, {1, 9, 3, 3}, {1, 2, 3, 4, 5}}).family(),
        AllOf(mentions("no decoder fits", "The nearest family is yolov5", "expects", "anchors"),
              Not(HasSubstr("text-regions"))));
    EXPECT_THAT(Detector({{1, 1000}, {1, 3, 5, 7, 9}}).family(),
                mentions("output=out0 decoder=classes"));
}

} // namespace
} // namespace onnxinfer::test
