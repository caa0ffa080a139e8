// Random models on the GPU, against the plain graph on the reference kernels.
#include "tests/engine/recipes.h"
#include "tests/gpu/gpu_harness.h"

#include <gtest/gtest.h>

namespace onnxinfer::test {
namespace {

using RandomKinds = testing::TestWithParam<ModelKind>;

TEST_P(RandomKinds, MatchTheReferenceOnTheGpu)
{
    const ModelKind &kind = GetParam();
    const Accelerators accelerators = eagerGpuThenCpu();
    const int count = (kind.count - 1) / thinning(30) + 1;
    for (const Recipe &recipe : kind.recipes)
        checkModels(count, recipe, accelerators);
    // Each model has eight runs, and a few have nothing for the GPU.
    EXPECT_GE(runsOn(accelerators), 8 * 0.6 * count * kind.recipes.size());
}

INSTANTIATE_TEST_SUITE_P(Layers, RandomKinds, testing::ValuesIn(convolutionKinds()),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Others, RandomKinds, testing::ValuesIn(otherKinds()),
                         testing::PrintToStringParamName());

} // namespace
} // namespace onnxinfer::test
