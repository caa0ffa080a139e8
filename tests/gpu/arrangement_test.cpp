// Branches run side by side, unless that would take much more memory.
#include "accelerators/gpu/arrangement.h"
#include "tests/gpu/gpu_harness.h"

#include <gmock/gmock.h>

namespace onnxinfer::test {
namespace {

/// Each branch widens the input, and narrows it again.
ModelBuilder branches(int count, int64_t width)
{
    Random random(0);
    ModelBuilder model;
    model.input("x", floats({16, 16}));
    for (int i = 0; i < count; ++i) {
        const std::string name = "y" + std::to_string(i);
        model.constant(name + "in", random.tensor({16, width}))
            .constant(name + "out", random.tensor({width, 16}))
            .node("MatMul", {"x", name + "in"}, {name + "wide"})
            .node("Relu", {name + "wide"}, {name + "bent"})
            .node("MatMul", {name + "bent", name + "out"}, {name})
            .output(name);
    }
    return model;
}

std::vector<size_t> orderOf(const ModelBuilder &model)
{
    return gpu::arrange(gpu::lower(optimised(*load(model)), {1 << 20, false, 4096, 4, 2})).order;
}

TEST(Arrangement, BranchesAdvanceTogether)
{
    EXPECT_THAT(orderOf(branches(3, 16)), testing::ElementsAre(0, 2, 4, 1, 3, 5));
    expectRightOnGpu(branches(3, 16));
}

TEST(Arrangement, BranchesThatHoldMuchTakeTurns)
{
    EXPECT_THAT(orderOf(branches(3, 1024)), testing::ElementsAre(0, 1, 2, 3, 4, 5));
}

} // namespace
} // namespace onnxinfer::test
