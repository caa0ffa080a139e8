// Work on several queues. Validation reports any that is not ordered after what it reads.
#include "accelerators/gpu/convert/converter.h"
#include "engine/runtime/runner.h"
#include "tests/gpu/gpu_harness.h"

#include <gtest/gtest.h>

namespace onnxinfer::test {
namespace {

class GpuQueues : public testing::Test {
protected:
    GpuQueues()
    {
        gpuControls().pose = Pose::Discrete;
        accelerators = gpuOnly();
        converter = std::make_unique<gpu::Converter>(gpu::contextOf(accelerators[0]->domain()));
    }

    /// As tensorconvert hands it on: nobody has waited for the copy.
    Tensor uploaded(const Tensor &tensor)
    {
        const auto buffer = converter->upload({tensor.bytes(), tensor.byteSize()});
        queues.push_back(buffer->queue());
        return Tensor::onDevice(tensor.type(), std::make_shared<gpu::BufferBytes>(buffer, 0));
    }

    Tensors run(const std::shared_ptr<const OnnxModel> &model, TensorList inputs) const
    {
        return Runner(model, accelerators, 1)
            .jobFor(typesOf(inputs))
            .run(inputs)
            .value_or(Tensors());
    }

    Random random{0};
    Accelerators accelerators;
    std::unique_ptr<gpu::Converter> converter;
    std::vector<size_t> queues;
};

TEST_F(GpuQueues, FramesInFlightTakeOneEachAndTheirRunsFollow)
{
    const auto model = load(oneNode("MatMul", {floats({4, 8})}, {random.tensor({8, 8})}));
    const Tensors frames{random.tensor({4, 8}), random.tensor({4, 8}), random.tensor({4, 8})};
    Tensors onDevice;
    for (const Tensor &frame : frames)
        onDevice.push_back(uploaded(frame));
    EXPECT_EQ(queues, (std::vector<size_t>{0, 1, 2}));

    for (size_t i = frames.size(); i-- > 0;) {
        EXPECT_EQ(difference(run(model, Tensors{onDevice[i]}),
                             runOnReference(*model, Tensors{frames[i]}), {1e-5, 1e-5}),
                  "");
    }
    // Two uploads, and their two runs.
    EXPECT_EQ(gpuControls().submissionsToOtherQueues, 4u);

    onDevice.clear();
    uploaded(frames[0]);
    EXPECT_EQ(queues.back(), 0u);
}

TEST_F(GpuQueues, ARunWaitsForInputsFromSeveral)
{
    const Tensors inputs{random.tensor({4, 8}), random.tensor({8, 8})};
    const auto model = load(oneNode("MatMul", typesOf(inputs)));
    const Tensors onDevice{uploaded(inputs[0]), uploaded(inputs[1])};
    EXPECT_NE(queues[0], queues[1]);
    EXPECT_EQ(difference(run(model, onDevice), runOnReference(*model, inputs), {1e-5, 1e-5}), "");
}

TEST_F(GpuQueues, ReadingBackFollowsTheWriter)
{
    const Tensor values = random.tensor({4, 8});
    const Tensors onDevice{uploaded(values), uploaded(values)};
    EXPECT_EQ(difference(Tensors{onDevice[1].onHost()}, Tensors{values}, {}), "");
    EXPECT_EQ(gpuControls().submissionsToOtherQueues, 2u);
}

} // namespace
} // namespace onnxinfer::test
