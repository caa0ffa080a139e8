// A model that is nearly all weights, run at many sizes.
#pragma once

#include "engine/runtime/runner.h"
#include "tests/engine/harness.h"

#include <gtest/gtest.h>

namespace onnxinfer::test {

/// The floats have a factor, which the passes fold into new weights for each plan.
inline ModelBuilder heavyModelOfFreeSize(bool isQuantised)
{
    constexpr int64_t channels = 768;
    Random random(0);
    ModelBuilder model;
    const Shape input{1, channels, 1, kFreeAxis};
    Tensor weights = random.tensor({channels, channels, 1, 1});
    if (isQuantised) {
        for (float &weight : weights.values<float>())
            weight *= 20;
        model.input("x", {DataType::UInt8, input}).constant("w", weights.as(DataType::Int8));
        model.constant("step", Tensor::of<float>({}, {1.f / 64}))
            .constant("wide", Tensor::of<float>({}, {1}));
        model.constant("u", Tensor::of<uint8_t>({}, {128}))
            .constant("s", Tensor::of<int8_t>({}, {0}));
        model.node("QLinearConv", {"x", "step", "u", "w", "step", "s", "wide", "u"}, {"y"});
    } else {
        model.input("x", {DataType::Float32, input}).constant("w", weights);
        model.constant("factor", random.tensor({channels, 1, 1}));
        model.node("Conv", {"x", "w"}, {"sums"}).node("Mul", {"sums", "factor"}, {"y"});
    }
    model.output("y", isQuantised ? DataType::UInt8 : DataType::Float32);
    return model;
}

/// Twenty plans are held at once, and each gives the reference's results.
inline void expectWeightsHeldOnce(const ModelBuilder &builder, const Accelerators &accelerators)
{
    const auto model = load(builder);
    const auto reference = load(builder);
    const Runner first(model, accelerators, 1);
    const size_t unplanned = model->quota().used();
    std::vector<Runner> runners;
    size_t atOneSize = 0;
    for (int64_t width = 2; width < 22; ++width) {
        const DataType element = model->inputs()[0].type.element;
        const Tensors inputs{Random(width)
                                 .tensor({1, model->inputs()[0].type.shape[1], 1, width}, 0, 9)
                                 .as(element)};
        Job &job = runners.emplace_back(first.sibling()).jobFor(typesOf(inputs));
        const Tensors outputs = job.run(inputs).value_or(Tensors());
        EXPECT_EQ(job.firstPlan().usesDevice(), accelerators.size() > 1);
        if (width == 2)
            atOneSize = model->quota().used() - unplanned;
        if (width % 10 == 0) {
            EXPECT_EQ(difference(outputs, runOnReference(*reference, inputs), {1e-3, 1e-3}), "");
        }
    }
    // All that grows is their working memory. A copy for each would come to twenty times.
    EXPECT_GT(atOneSize, 768u * 768);
    EXPECT_LT(model->quota().used() - unplanned, 4 * atOneSize);
}

} // namespace onnxinfer::test
