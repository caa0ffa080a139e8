#include "engine/vision/results_json.h"

#include <gmock/gmock.h>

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
