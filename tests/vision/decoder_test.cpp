// What the decoder does for every family.
#include "tests/support/refusal.h"
#include "tests/vision/decoder_models.h"

#include <cmath>
#include <limits>
#include <random>

namespace onnxinfer::test {
namespace {

using namespace ::testing;

/// Puts a box into a row of smallYolox(), as that row's offsets.
void addBox(const FakeModel &model, int row, vision::Box box, int classId, float score)
{
    const int column = row % 12;
    const int line = row / 12;
    std::vector<float> values{(box.x + box.w / 2) / 8 - float(column),
                              (box.y + box.h / 2) / 8 - float(line), std::log(box.w / 8),
                              std::log(box.h / 8), 1};
    values.resize(5 + classId);
    values.push_back(score);
    model.set(0, row, values);
}

TEST(Decoder, SuppressesGreedilyWithinAClass)
{
    const FakeModel model = smallYolox();
    addBox(model, 0, {0, 0, 30, 10}, 0, 0.9f);
    addBox(model, 1, {10, 0, 30, 10}, 0, 0.8f); // IoU 0.5 with each neighbour.
    addBox(model, 2, {20, 0, 30, 10}, 0, 0.7f);
    addBox(model, 3, {0, 0, 30, 10}, 1, 0.6f);
    EXPECT_THAT(model.decode().objects,
                ElementsAre(isBox(0, 0, 30, 10), isBox(20, 0, 30, 10), isBox(0, 0, 30, 10)));
    EXPECT_THAT(model.decode({.iouThreshold = 0.55f}).objects, SizeIs(4));
    EXPECT_THAT(model.decode({.threshold = 0.75f}).objects, SizeIs(1));
}

TEST(Decoder, CandidatesAreTheBoxesUnderTheirThresholdThatNoneSuppresses)
{
    const FakeModel model = smallYolox();
    addBox(model, 0, {0, 0, 30, 10}, 0, 0.9f);
    addBox(model, 1, {1, 0, 30, 10}, 0, 0.3f);
    addBox(model, 2, {40, 0, 30, 10}, 0, 0.3f);
    addBox(model, 3, {41, 0, 30, 10}, 0, 0.2f);
    addBox(model, 4, {0, 30, 30, 10}, 0, 0.05f);
    addBox(model, 5, {40, 30, 30, 10}, 1, 0.6f);
    const auto candidates = [&](vision::DecodeSettings settings) {
        settings.labels = {"a", "b", "c"};
        vision::Decoder decoder(model.description(), settings);
        vision::Results results;
        decoder.decode(model.outputs, model.mapping, std::nullopt, results);
        decoder.addCandidates(model.outputs, model.mapping, results);
        return results.candidates;
    };
    EXPECT_THAT(candidates({}), ElementsAre(isBox(40, 0, 30, 10)));
    EXPECT_THAT(candidates({.thresholds = {{"b", 0.7f}}}),
                ElementsAre(isBox(40, 30, 30, 10), isBox(40, 0, 30, 10)));
    EXPECT_THAT(candidates({.keepLabels = {"b"}}), IsEmpty());
    EXPECT_THAT(candidates({.maxDetections = 2}), IsEmpty());
}

TEST(Decoder, SuppressesThenMapsThenClips)
{
    FakeModel model = smallYolox();
    model.mapping.toFrame = {.xx = 2, .x0 = 100, .yy = 2, .y0 = -32};
    model.mapping.region = {100, 0, 192, 64};
    addBox(model, 0, {0, 0, 10, 10}, 0, 0.9f); // All in the padding.
    addBox(model, 1, {20, 0, 10, 20}, 0, 0.8f);
    addBox(model, 2, {20, 16, 10, 4}, 0, 0.7f); // The same as the last, once clipped.
    EXPECT_THAT(model.decode({.maxDetections = 2}).objects,
                ElementsAre(isBox(140, 0, 20, 8), isBox(140, 0, 20, 8)));
}

TEST(Decoder, KeepsLabelsBeforeCounting)
{
    const FakeModel model = smallYolox();
    addBox(model, 0, {0, 0, 10, 10}, 0, 0.9f);
    addBox(model, 1, {20, 0, 10, 10}, 2, 0.8f);
    addBox(model, 2, {40, 0, 10, 10}, 2, 0.7f);
    const auto objects = model
                             .decode({.labels = {"person", "car", "tabby, tabby cat"},
                                      .keepLabels = {"car", "tabby cat"},
                                      .maxDetections = 1})
                             .objects;
    ASSERT_THAT(objects, SizeIs(1));
    EXPECT_THAT(objects[0].kind, isKind("tabby, tabby cat", 2, 0.8f));
}

TEST(Decoder, RefusesAnUnknownLabel)
{
    const FakeModel model = smallYolox();
    EXPECT_THAT(refusal([&] {
                    model.decode({.labels = {"car", "person", "dog"}, .keepLabels = {"Persons"}});
                }),
                mentions("'Persons'", "nearest: 'person'"));
    EXPECT_THAT(refusal([&] { model.decode({.keepLabels = {"car"}}); }),
                mentions("'car'", "set labels-file"));
}

TEST(Decoder, RefusesLabelsOfAnotherLength)
{
    EXPECT_THAT(
        refusal([] { smallYolox(80).decode({.labels = {"a", "b"}, .labelsFile = "x.txt"}); }),
        mentions("'x.txt' has 2 names", "80 classes", "trained with"));
}

TEST(Decoder, ReadsAnyFloatTypeButNoIntegers)
{
    FakeModel model = smallYolox();
    model.set(0, 13, {0.5f, 0.5f, 0, 0, 1, 1});
    for (const DataType element : {DataType::Float16, DataType::Float64}) {
        model.outputs[0] = model.outputs[0].as(element);
        EXPECT_THAT(model.decode().objects, ElementsAre(isBox(8, 8, 8, 8)));
    }
    model.outputs[0] = model.outputs[0].as(DataType::UInt8);
    EXPECT_THAT(refusal([&] { model.decode(); }), mentions("uint8", "dequantised"));
}

TEST(Decoder, AttachesToAParent)
{
    vision::Results results{.objects = {{.id = 4}}};
    const FakeModel detector = smallYolox();
    addBox(detector, 0, {0, 0, 10, 10}, 0, 0.9f);
    vision::Decoder decoder(detector.description(), {});
    decoder.decode(detector.outputs, detector.mapping, 4, results);
    decoder.decode(detector.outputs, detector.mapping, std::nullopt, results);
    ASSERT_THAT(
        results.objects,
        ElementsAre(
            _, AllOf(Field(&vision::Object::id, 5), Field(&vision::Object::parentId, 4)),
            AllOf(Field(&vision::Object::id, 6), Field(&vision::Object::parentId, std::nullopt))));

    const FakeModel classifier(8, 8, {{1, 2}});
    vision::Decoder(classifier.description(), {})
        .decode(classifier.outputs, classifier.mapping, 5, results);
    EXPECT_THAT(results.objects[1].findings.classes, SizeIs(2));
    EXPECT_THAT(results.findings.classes, IsEmpty());
}

TEST(Decoder, CopesWithTensOfThousandsOfCandidates)
{
    const FakeModel model(1280, 1280, {{1, 33600, 6}});
    for (int row = 0; row < 33600; ++row)
        model.set(0, row, {0.5f, 0.5f, 0, 0, 1, 1});
    const auto objects = model.decode().objects;
    ASSERT_THAT(objects, SizeIs(1000));
    EXPECT_THAT(objects[1], isBox(8, 0, 8, 8)) << "equal scores keep the order of their rows";
}

/// Or a detector's first wild score would end the test.
vision::ModelDescription withAnyScores(vision::ModelDescription model)
{
    if (model.outputs[0].type.rank() > 2)
        model.profile = withSettings(model.profile, {"activation=none", "the test"});
    return model;
}

TEST(Decoder, GivesOnlySoundResultsFromBrokenOutputs)
{
    const float huge = std::numeric_limits<float>::max();
    const float choices[] = {NAN, INFINITY, -INFINITY, huge, -huge, 0, 0.9f, 1, -1, 80};
    std::vector<Shape> yunet;
    for (const int cells : {96, 24, 6}) {
        for (const int rowLength : {1, 1, 4, 10})
            yunet.push_back({1, cells, rowLength});
    }
    std::mt19937 random(1);
    for (const FakeModel &model :
         {smallYolox(), FakeModel(96, 64, yunet), FakeModel(96, 64, {{1, 354, 2}, {1, 354, 4}}),
          FakeModel(96, 64, {{1, 10}})}) {
        for (int round = 0; round < 50; ++round) {
            model.scramble(choices, random);
            vision::Results results;
            vision::Decoder(withAnyScores(model.description()), {})
                .decode(model.outputs, model.mapping, std::nullopt, results);
            for (const vision::Object &object : results.objects) {
                const auto [x, y, w, h] = object.box;
                ASSERT_TRUE(x >= 0 && y >= 0 && w > 0 && h > 0 && x + w < 96.01f && y + h < 64.01f);
                ASSERT_TRUE(std::isfinite(object.kind.score));
            }
            for (const vision::Classification &kind : results.findings.classes)
                ASSERT_THAT(kind.score, AllOf(Ge(0), Le(1)));
        }
    }
}

} // namespace
} // namespace onnxinfer::test
