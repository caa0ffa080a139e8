// The figures that quantize reports, on results whose answers can be worked out by hand.
#include "tools/agreement.h"

#include <gtest/gtest.h>

namespace onnxinfer::test {
namespace {

vision::Object objectAt(vision::Box box, int classId, float score)
{
    return {.kind = {.classId = classId, .score = score}, .box = box};
}

tools::Agreement::Measure measureOf(const vision::Results &before, const vision::Results &after)
{
    tools::Agreement agreement;
    agreement.add(before, after, 4, 1, 0.5f);
    return agreement.measures().at(0);
}

TEST(Agreement, MatchesEachBoxOnceAndWithinItsClass)
{
    const auto measure = measureOf(
        {.objects = {objectAt({0, 0, 10, 10}, 0, 0.9f), objectAt({0, 0, 10, 9}, 0, 0.8f),
                     objectAt({50, 0, 10, 10}, 1, 0.8f)}},
        {.objects = {objectAt({0, 0, 10, 8}, 0, 0.7f), objectAt({50, 0, 10, 10}, 2, 0.8f)}});
    EXPECT_EQ(measure.sentence,
              "1 of 3 found again, and 1 new; mean IoU 0.80, mean change of score 0.200");
    EXPECT_TRUE(measure.isPoor);
}

TEST(Agreement, ForgivesAnObjectAtTheThreshold)
{
    const vision::Object sure = objectAt({0, 0, 10, 10}, 0, 0.9f);
    EXPECT_FALSE(
        measureOf({.objects = {sure, objectAt({50, 0, 9, 9}, 0, 0.51f)}}, {.objects = {sure}})
            .isPoor);
}

TEST(Agreement, CountsPixelsAndTakesCosines)
{
    const auto masked = [](std::vector<float> values) {
        return vision::Results{
            .findings = {.mask = vision::Mask{
                             .width = 4,
                             .height = 1,
                             .values = std::make_shared<std::vector<float>>(std::move(values)),
                             .threshold = 0.5f,
                             .limit = {0, 0, 4, 1}}}};
    };
    EXPECT_EQ(measureOf(masked({1, 1, 1, 0}), masked({0, 1, 1, 1})).figures["iou"], 0.5);
    EXPECT_EQ(measureOf({.findings = {.embedding = {3, 4}}}, {.findings = {.embedding = {2, 0}}})
                  .sentence,
              "mean cosine 0.6000");
}

TEST(Agreement, HasNothingToSayWhereNothingWasFound)
{
    tools::Agreement agreement;
    agreement.add({}, {}, 4, 1, 0.5f);
    EXPECT_TRUE(agreement.measures().empty());
}

} // namespace
} // namespace onnxinfer::test
