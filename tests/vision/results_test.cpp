#include "engine/vision/results/json.h"

#include <gmock/gmock.h>

#include <cmath>

namespace onnxinfer::vision {
namespace {

using namespace ::testing;

TEST(Results, TransformMovesBoxesAndKeypoints)
{
    Results results{.objects = {{.box = {1, 2, 3, 4}, .findings = {.keypoints = {{{5, 6}, 1}}}}}};
    transform(results, {.xx = 2, .x0 = 1, .yy = 3});
    EXPECT_EQ(results.objects[0].box, (Box{3, 6, 6, 12}));
    EXPECT_THAT(results.objects[0].findings.keypoints[0].position, FieldsAre(11, 18));
}

TEST(ResultsJson, LeavesOutWhatDoesNotApply)
{
    EXPECT_EQ(toJson({.width = 4, .height = 3}, {}),
              R"({"frame":0,"pts":null,"width":4,"height":3,"inferred":false,"objects":[]})");
}

TEST(ResultsJson, WritesEveryKeyInShortNumbers)
{
    const Results results{.inferred = true,
                          .objects = {{.id = 1,
                                       .parentId = 0,
                                       .kind = {"m", "person", 0, 0.86f},
                                       .box = {642.7f, -0.001f, 40.904f, 83},
                                       .findings = {.classes = {{"age", "adult", 1, 0.7f}},
                                                    .keypoints = {{{1.234f, 2}, 0.123456f}}}}},
                          .findings = {.classes = {{"scene", "", 7, 1}}}};
    EXPECT_EQ(toJson({2, 5, "2026-01-02T03:04:05.000000Z", 768, 576, "rotate-90"}, results),
              R"({"frame":2,"pts":5,"time":"2026-01-02T03:04:05.000000Z","width":768,"height":576,)"
              R"("orientation":"rotate-90","inferred":true,"objects":[{"id":1,"parent_id":0,)"
              R"("model":"m","label":"person","class_id":0,"score":0.86,)"
              R"("x":642.7,"y":0.0,"w":40.9,"h":83.0,"keypoints":[[1.23,2.0,0.1235]],)"
              R"("classes":[{"model":"age","label":"adult","class_id":1,"score":0.7}]}],)"
              R"("classes":[{"model":"scene","class_id":7,"score":1.0}]})");
}

TEST(ResultsJson, WritesTracksAnglesTextAndEmbeddings)
{
    const Findings findings{.text = "a \"b\"", .textScore = 0.9f, .embedding = {0.1f, -2e-9f, NAN}};
    const std::string written =
        R"("text":"a \"b\"","text_score":0.9,"embedding":[0.1,-2e-09,null]})";
    const Object object{.angle = 0.5f, .trackId = 3, .predicted = true, .findings = findings};
    EXPECT_THAT(
        toJson({}, {.objects = {object}, .findings = findings}),
        EndsWith(R"("angle":0.5,"track_id":3,"predicted":true,)" + written + "]," + written));
}

TEST(ResultsJson, WritesAMaskAsCocoRunLengths)
{
    const auto lineWith = [](std::vector<float> cells, const Box &limit) {
        const Mask mask{3,    2,  std::make_shared<std::vector<float>>(std::move(cells)),
                        0.5f, {}, limit};
        return toJson({.width = 3, .height = 2}, {.findings = {.mask = mask}});
    };
    const Box all{0, 0, 3, 2};
    EXPECT_THAT(lineWith({0, 1, 0, 1, 0, 0}, all),
                EndsWith(R"("mask":{"size":[2,3],"counts":[1,2,3]}})"));
    EXPECT_THAT(lineWith({1, 1, 1, 1, 1, 1}, all), HasSubstr(":[0,6]"));
    EXPECT_THAT(lineWith({0, 0, 0, 0, 0, 0}, all), HasSubstr(":[6]"));
    EXPECT_THAT(lineWith({1, 1, 1, 1, 1, 1}, {1, 1, 2, 1}), HasSubstr(":[3,1,1,1]"));
    EXPECT_THAT(lineWith({1, 1, 1, 1, 1, 1}, {5, 5, 1, 1}), HasSubstr(":[6]"));
}

TEST(ResultsJson, RoundingKeepsABoxInsideTheFrame)
{
    EXPECT_THAT(toJson({}, {.objects = {{.box = {0.125f, 0, 99.875f, 1}}}}),
                HasSubstr(R"("x":0.13,"y":0.0,"w":99.87,)"));
}

TEST(ResultsJson, AnyNameStaysOneLineOfUtf8)
{
    EXPECT_THAT(toJson({}, {.findings = {.classes = {{"caf\xe9", "<b>\"é\"\n"}}}}),
                HasSubstr(R"("model":"caf�","label":"<b>\"é\"\n")"));
}

} // namespace
} // namespace onnxinfer::vision
