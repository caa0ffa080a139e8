// The families that read maps, vectors and lines of text.
#include "tests/support/refusal.h"
#include "tests/vision/decoder_models.h"

#include <cmath>
#include <random>

namespace onnxinfer::test {
namespace {

using namespace ::testing;

/// With a graph whose first output ends in `head`, and the keys of a .modelinfo.
struct HeadedModel : FakeModel {
    HeadedModel(int width, int height, const std::vector<Shape> &shapes,
                const OperatorNames &head = {}, std::string_view keys = "")
        : FakeModel(width, height, shapes)
    {
        profile.facts.operators = {"Conv"};
        profile.facts.heads = {head};
        profile.settings = {keys, "test"};
    }

    vision::Decoder decoder(const vision::DecodeSettings &settings = {}) const
    {
        vision::ModelDescription model = description();
        model.profile = std::make_shared<ModelProfile>(profile);
        return {model, settings};
    }

    vision::Results read(const vision::DecodeSettings &settings = {}) const
    {
        vision::Results results;
        decoder(settings).decode(outputs, mapping, std::nullopt, results);
        return results;
    }

    /// Sets the first output, which is one channel, to `value` at x and y.
    template <typename Function>
    void paint(Function value) const
    {
        const int width = int(outputs[0].shape().back());
        for (int i = 0; float &cell : outputs[0].values<float>()) {
            cell = value(i % width, i / width);
            ++i;
        }
    }

    ModelProfile profile;
};

int64_t pixelsIn(const std::optional<vision::Mask> &mask)
{
    return mask ? std::ranges::count(rasterise(*mask, 1000, 1000).pixels, 255) : -1;
}

auto isPointAt(float x, float y, float score)
{
    return FieldsAre(FieldsAre(FloatNear(x, 0.01f), FloatNear(y, 0.01f)), FloatNear(score, 0.05f));
}

TEST(DenseFamilies, AreToldApart)
{
    const auto familyOf = [](const HeadedModel &model) {
        return std::string(model.decoder().family());
    };
    EXPECT_EQ(familyOf({192, 256, {{1, 17, 64, 48}}}), "heatmap");
    EXPECT_EQ(familyOf({192, 192, {{1, 1, 17, 3}}}), "heatmap");
    EXPECT_EQ(familyOf({128, 128, {{1, 150, 32, 32}}}), "semantic");
    EXPECT_EQ(familyOf({64, 64, {{1, 21, 64, 64}, {1, 21, 64, 64}}}), "semantic");
    EXPECT_EQ(familyOf({64, 64, {{1, 1, 64, 64}}, {"Sigmoid"}}), "matte");
    EXPECT_EQ(familyOf({112, 112, {{1, 512}}, {"BatchNormalization"}}), "embedding");
    EXPECT_EQ(familyOf({112, 112, {{1, 512}}}), "classes");
    EXPECT_EQ(familyOf({224, 224, {{1, 1000}}, {"Relu", "GlobalAveragePool"}}), "classes");
    EXPECT_EQ(familyOf({100, 32, {{26, 1, 37}}}), "ctc");

    HeadedModel db(64, 64, {{1, 1, 64, 64}}, {"Sigmoid"});
    db.profile.facts.operators = {"Conv", "ConvTranspose", "Concat", "Resize"};
    EXPECT_EQ(familyOf(db), "text-regions");
    EXPECT_THAT(refusal([&] { familyOf({256, 256, {{1, 21, 64, 64}}}); }),
                mentions("heatmap", "semantic"));
}

TEST(Heatmap, FindsAGaussiansCentreBetweenCells)
{
    const HeadedModel model(48, 64, {{1, 1, 16, 12}});
    model.paint(
        [](int x, int y) { return std::exp(-std::pow(std::hypot(x - 5.3f, y - 8.6f), 2.0f) / 8); });
    EXPECT_THAT(model.read({.decoder = "heatmap"}).findings.keypoints,
                ElementsAre(isPointAt(21.2f, 34.4f, 1)));
}

TEST(Heatmap, AddsOffsetsAndMasksThePerson)
{
    const HeadedModel model(65, 33, {{1, 3, 5, 17}, {1, 3, 5, 34}, {1, 3, 5, 1}});
    const int cell = 1 * 5 + 3;
    model.set(0, cell, {std::log(4.0f)});
    model.set(1, cell, {-2});
    model.outputs[1].values<float>()[cell * 34 + 17] = 5;
    std::ranges::fill(model.outputs[2].values<float>(), 3.0f);
    const vision::Findings findings = model.read().findings;
    EXPECT_THAT(findings.keypoints.at(0), isPointAt(53, 14, 0.8f));
    EXPECT_EQ(pixelsIn(findings.mask), 65 * 33);
}

TEST(Heatmap, ReadsPointsThatNeedNoMap)
{
    const HeadedModel moveNet(200, 100, {{1, 1, 17, 3}});
    moveNet.set(0, 2, {0.5f, 0.1f, 0.7f});
    EXPECT_THAT(moveNet.read().findings.keypoints.at(2), isPointAt(20, 50, 0.7f));

    const HeadedModel flat(200, 100, {{1, 6}}, {}, "point-format=xyz");
    flat.set(0, 0, {10, 20, 1, 30, 40, 2});
    EXPECT_THAT(flat.read({.decoder = "heatmap"}).findings.keypoints,
                ElementsAre(isPointAt(10, 20, 1), isPointAt(30, 40, 1)));

    const HeadedModel simcc(6, 8, {{1, 1, 12}, {1, 1, 16}});
    simcc.set(0, 0, {0, 0, 0, 0.9f});
    simcc.set(1, 0, {0, 0, 0, 0, 0.6f});
    EXPECT_THAT(simcc.read().findings.keypoints, ElementsAre(isPointAt(1.5f, 2, 0.6f)));
}

TEST(Semantic, LeavesOutThePadding)
{
    // The top and bottom four rows are padding. Class 2 has them, and a quarter of the rest.
    const auto classAt = [](int x, int y) { return y < 4 || y >= 12 || x < 4 ? 2 : 0; };
    HeadedModel planar(16, 16, {{1, 4, 16, 16}});
    HeadedModel interleaved(16, 16, {{1, 16, 16, 4}});
    HeadedModel ids(16, 16, {{1, 16, 16}}, {"ArgMax"});
    ids.paint(classAt);
    for (int i = 0; i < 256; ++i) {
        planar.outputs[0].values<float>()[classAt(i % 16, i / 16) * 256 + i] = 1;
        interleaved.outputs[0].values<float>()[i * 4 + classAt(i % 16, i / 16)] = 1;
    }
    for (HeadedModel *model : {&planar, &interleaved, &ids}) {
        model->mapping.toFrame = {.y0 = -4};
        model->mapping.region = {0, 0, 16, 8};
        const vision::Results results = model->read({.labels = {"none", "a", "b", "c"}});
        EXPECT_THAT(results.findings.classes,
                    ElementsAre(isKind("none", 0, 0.75f), isKind("b", 2, 0.25f)));
        EXPECT_EQ(pixelsIn(results.findings.mask), 32);
        ASSERT_THAT(results.objects, ElementsAre(isBox(0, 0, 4, 8)));
        EXPECT_EQ(pixelsIn(results.objects[0].findings.mask), 32);
    }
}

TEST(Matte, TakesProbabilitiesOrLogits)
{
    const HeadedModel model(16, 16, {{1, 1, 16, 16}});
    model.paint([](int x, int) { return x < 4 ? 0.6f : 0.4f; });
    EXPECT_EQ(pixelsIn(model.read({.decoder = "matte"}).findings.mask), 64);
    model.paint([](int x, int) { return x < 8 ? 0.4f : -5; });
    EXPECT_EQ(pixelsIn(model.read({.decoder = "matte"}).findings.mask), 128);
}

TEST(Classes, AfterASigmoidAllThatAreTrueAreReported)
{
    const HeadedModel model(8, 8, {{1, 9}}, {}, "activation=sigmoid");
    model.set(0, 0, {4, 3, 2, 2, 1, 1, 0.5f, -1, -4});
    const auto classes = model.read().findings.classes;
    ASSERT_EQ(classes.size(), 7);
    EXPECT_THAT(classes[0], isKind("", 0, 0.982f));
}

TEST(Values, AreTheOutputsAsTheyAre)
{
    HeadedModel model(8, 8, {{1, 1}, {1, 1}});
    model.profile.facts.layersOfWeights = 20;
    model.set(0, 0, {34.5f});
    model.set(1, 0, {-2});
    EXPECT_THAT(model.read().findings.values, ElementsAre(34.5f, -2));
}

TEST(Vectors, OfUnknownMeaningAreRefusedWithTheChoices)
{
    HeadedModel model(8, 8, {{1, 3}});
    model.profile.facts.layersOfWeights = 20;
    EXPECT_THAT(refusal([&] { model.read(); }), mentions("decoder=classes", "decoder=values"));
    model.profile.facts.endings = {{.commonWeight = 0.05f}};
    EXPECT_EQ(model.decoder().family(), "classes");
}

TEST(Semantic, ClassZeroOfCityscapesAndAde20kIsAnObject)
{
    for (const auto [classes, objects] : {std::pair{19, 1}, {150, 1}, {21, 0}}) {
        const HeadedModel model(8, 8, {{1, classes, 8, 8}});
        std::ranges::fill(model.outputs[0].values<float>().first(64), 5);
        EXPECT_EQ(model.read().objects.size(), objects) << classes;
    }
}

TEST(Semantic, MasksAfterASigmoidMayOverlap)
{
    const HeadedModel model(8, 8, {{1, 3, 8, 8}}, {}, "activation=sigmoid");
    model.paint([](int x, int y) { return y < 4 || (y >= 8 && y < 16 && x < 2) ? 3 : -3; });
    const auto objects = model.read().objects;
    ASSERT_THAT(objects, ElementsAre(isBox(0, 0, 8, 4), isBox(0, 0, 2, 8)));
    EXPECT_EQ(pixelsIn(objects[0].findings.mask), 32);
    EXPECT_EQ(pixelsIn(objects[1].findings.mask), 16);
    EXPECT_THAT(model.read({.threshold = 0.96f}).objects, IsEmpty());
}

TEST(Depth, GivesEachEarlierObjectItsMedian)
{
    const HeadedModel model(16, 16, {{1, 8, 8}});
    model.paint([](int x, int y) { return x == 1 && y == 1 ? 900 : float(x); });
    vision::Results results{.objects = {{.box = {0, 0, 6, 6}}, {.id = 1, .box = {12, 0, 40, 2}}}};
    model.decoder({.decoder = "depth"}).decode(model.outputs, model.mapping, std::nullopt, results);
    EXPECT_THAT(results.objects[0].findings.values, ElementsAre(1));
    EXPECT_THAT(results.objects[1].findings.values, ElementsAre(7));
}

TEST(Heatmap, MediaPipesHandIsInPixelsWithOneScore)
{
    const HeadedModel model(224, 224, {{1, 63}, {1, 1}, {1, 1}});
    model.set(0, 0, {1.5f, 2, -9, 100, 50, -9});
    const auto points = model.read().findings.keypoints;
    ASSERT_EQ(points.size(), 21);
    EXPECT_THAT(std::span(points).first(2),
                ElementsAre(isPointAt(1.5f, 2, 0.5f), isPointAt(100, 50, 0.5f)));
}

TEST(Embedding, OfATransformerIsItsFirstToken)
{
    HeadedModel model(28, 28, {{1, 5, 3}});
    model.profile.facts.operators = {"MatMul", "Softmax", "LayerNormalization"};
    model.set(0, 0, {1, 2, 3, 4});
    EXPECT_THAT(model.read().findings.embedding, ElementsAre(1, 2, 3));
}

TEST(Embedding, IsTheOutputThatTheKeyNames)
{
    const HeadedModel model(8, 8, {{1, 2}, {1, 3}}, {}, "output=out1");
    model.set(1, 0, {3, 0, -4});
    EXPECT_THAT(model.read({.decoder = "embedding"}).findings.embedding, ElementsAre(3, 0, -4));
    model.set(1, 0, {3, NAN, -4});
    EXPECT_THAT(model.read({.decoder = "embedding"}).findings.embedding, IsEmpty());
    EXPECT_THAT(refusal([] { HeadedModel(8, 8, {{1, 2}}, {}, "output=y").read(); }),
                mentions("output is 'y'", "out0"));
}

TEST(Classes, BelieveTheGraph)
{
    const auto bestOf = [](const HeadedModel &model) {
        model.set(0, 0, {0.9f, 0.6f});
        return model.read().findings.classes.at(0).score;
    };
    EXPECT_FLOAT_EQ(bestOf({8, 8, {{1, 2}}, {"Sigmoid"}}), 0.9f);
    EXPECT_NEAR(bestOf({8, 8, {{1, 2}}, {"Add"}}), 0.5744f, 1e-3);
    EXPECT_NEAR(bestOf({8, 8, {{1, 2}}, {"Add"}, "activation=sigmoid"}), 0.7109f, 1e-3);
}

TEST(TextRegions, AreUnclippedAndInReadingOrder)
{
    const HeadedModel model(128, 64, {{1, 1, 64, 128}}, {"Sigmoid"});
    // Cores of 40 by 10 between the centres of their cells grow by 1.5 x 400 / 100 on each side.
    model.paint([](int x, int y) {
        const auto isIn = [&](int left, int top) {
            return x >= left && x <= left + 40 && y >= top && y <= top + 10;
        };
        return isIn(10, 12)   ? 0.7f
               : isIn(70, 10) ? 0.8f
               : isIn(10, 40) ? 0.9f
               : isIn(70, 40) ? 0.5f
                              : 0;
    });
    EXPECT_THAT(model.read({.decoder = "text-regions"}).objects,
                ElementsAre(isBox(4.5f, 6.5f, 52, 22), isBox(64.5f, 4.5f, 52, 22),
                            isBox(4.5f, 34.5f, 52, 22)));
}

TEST(TextRegions, FollowATiltedLine)
{
    const HeadedModel model(128, 128, {{1, 1, 128, 128}}, {"Sigmoid"});
    for (const float angle : {0.3f, -0.5f}) {
        model.paint([&](int x, int y) {
            const float along = float(x - 64) * std::cos(angle) + float(y - 64) * std::sin(angle);
            const float across = float(y - 64) * std::cos(angle) - float(x - 64) * std::sin(angle);
            return std::abs(along) < 40 && std::abs(across) < 5 ? 1.0f : 0;
        });
        const auto lines = model.read({.decoder = "text-regions"}).objects;
        ASSERT_THAT(lines, SizeIs(1));
        EXPECT_THAT(lines[0].angle, Optional(FloatNear(angle, 0.02f)));
        EXPECT_NEAR(lines[0].box.w, 93, 2);
    }
}

TEST(Ctc, MergesRepeatsAndDropsBlanks)
{
    HeadedModel model(32, 8, {{1, 8, 4}}, {"Softmax"});
    for (int step = 0; const int best : {1, 1, 0, 1, 3, 2, 2, 3})
        model.outputs[0].values<float>()[4 * step++ + best] = 0.8f;
    const vision::Findings findings = model.read({.labels = {"a", "é"}}).findings;
    EXPECT_EQ(findings.text, "aa é");
    EXPECT_FLOAT_EQ(findings.textScore, 0.8f);
    EXPECT_THAT(refusal([&] { model.read(); }), mentions("alphabet", "labels-file"));
    EXPECT_THAT(refusal([&] { model.read({.labels = {"a"}}); }), mentions("1 characters", "has 3"));

    model.profile.facts.metadata["character"] = "x\ny\nz\n";
    EXPECT_EQ(model.read().findings.text, "xxzyz");
}

TEST(DenseFamilies, SurviveBrokenOutputs)
{
    const float choices[] = {NAN, INFINITY, -INFINITY, 3e38f, -3e38f, 0, 0.9f, 1, -1, 80};
    const std::pair<const char *, std::vector<Shape>> cases[] = {
        {"heatmap", {{1, 5, 16, 16}}},   {"heatmap", {{1, 4, 4, 17}, {1, 4, 4, 34}, {1, 4, 4, 1}}},
        {"heatmap", {{1, 1, 17, 3}}},    {"semantic", {{1, 5, 16, 16}}},
        {"semantic", {{1, 64, 64}}},     {"matte", {{1, 64, 64}}},
        {"text-regions", {{1, 64, 64}}}, {"ctc", {{1, 16, 37}}}};
    std::mt19937 random(1);
    for (const auto &[decoder, shapes] : cases) {
        const HeadedModel model(64, 64, shapes);
        model.scramble(choices, random);
        const vision::Findings findings = model.read({.decoder = decoder}).findings;
        for (const auto &[position, score] : findings.keypoints)
            EXPECT_TRUE(std::isfinite(position.x + position.y) && score >= 0 && score <= 1);
        EXPECT_THAT(findings.textScore, AllOf(Ge(0), Le(1)));
        EXPECT_LE(pixelsIn(findings.mask), 64 * 64);
    }
}

} // namespace
} // namespace onnxinfer::test
