#include "engine/settings/labels/builtin.h"

#include "engine/settings/labels/labels.h"
#include "tests/support/files.h"

#include <gtest/gtest.h>

namespace onnxinfer::vision {
namespace {

TEST(BuiltinLabels, AgreeWithPublishedLists)
{
    REQUIRE_TEST_DATA(labels, "corpus/labels", "coco80.txt", "imagenet1000.txt", "voc21.txt");
    EXPECT_EQ(cocoLabels(), readLabels(labels / "coco80.txt"));
    EXPECT_EQ(imageNetLabels(), readLabels(labels / "imagenet1000.txt"));
    EXPECT_EQ(vocLabels(), readLabels(labels / "voc21.txt"));
}

TEST(BuiltinLabels, SparseCocoHasTheDataSetsIds)
{
    const auto names = sparseCocoLabels();
    ASSERT_EQ(names.size(), 91u);
    const std::pair<int, const char *> afterEachGap[] = {
        {1, "person"},   {13, "stop sign"},  {27, "backpack"},
        {31, "handbag"}, {46, "wine glass"}, {67, "dining table"},
        {70, "toilet"},  {72, "tv"},         {84, "book"}};
    for (const auto &[id, name] : afterEachGap) {
        EXPECT_EQ(names[id - 1], "");
        EXPECT_EQ(names[id], name);
    }
    EXPECT_EQ(names.back(), "toothbrush");
}

} // namespace
} // namespace onnxinfer::vision
