#include "engine/vision/geometry.h"

#include <gtest/gtest.h>

namespace onnxinfer::vision {
namespace {

TEST(Affine, ScalesAndMovesABox)
{
    EXPECT_EQ((Affine{2, 0, 10, 0, 3, 20}(Box{1, 2, 3, 4})), (Box{12, 26, 6, 12}));
}

TEST(Affine, KeepsATurnedBoxsSizePositive)
{
    EXPECT_EQ((Affine{0, 1, 0, -1, 0, 100}(Box{1, 2, 3, 4})), (Box{2, 96, 4, 3}));
    EXPECT_EQ((Affine{-1, 0, 50, 0, -1, 100}(Box{1, 2, 3, 4})), (Box{46, 94, 3, 4}));
}

TEST(Affine, SurroundsAllFourCorners)
{
    EXPECT_EQ((Affine{1, -1, 0, 1, 1, 0}(Box{0, 0, 2, 1})), (Box{-1, 0, 3, 3}));
}

} // namespace
} // namespace onnxinfer::vision
