// A detector's head on a stream of frames, for the tests of devices that get its scores wrong.
#pragma once

#include "engine/runtime/runner.h"
#include "tests/engine/harness.h"

#include <gtest/gtest.h>

#include <chrono>

namespace onnxinfer::test {

class DetectorStream {
public:
    static constexpr int64_t kCells = 64;
    static constexpr int64_t kCoordinates = 4 * kCells;
    static constexpr int64_t kScores = 80 * kCells;

    /// Its output is YOLOv8's: four rows of coordinates in the hundreds, and then 80 of scores, of
    /// which a few stand out.
    static ModelBuilder model(uint64_t seed = 0)
    {
        Random random(seed);
        ModelBuilder head;
        head.input("x", floats({8, kCells}))
            .constant("places", random.tensor({4, 8}, 0, 150))
            .constant("classes", random.tensor({80, 8}, -2, 2))
            .constant("prior", scalar(-6))
            .node("MatMul", {"places", "x"}, {"boxes"})
            .node("MatMul", {"classes", "x"}, {"evidence"})
            .node("Add", {"evidence", "prior"}, {"logits"})
            .node("Sigmoid", {"logits"}, {"scores"})
            .node("Concat", {"boxes", "scores"}, {"y"}, {{"axis", int64_t{0}}})
            .output("y");
        return head;
    }

    explicit DetectorStream(Runner runner)
        : runner_(std::move(runner)), reference_(runner_.sharedModel(), cpuOnly(), 1)
    {
    }

    /// Runs a new frame, and returns whether its result is right.
    bool next()
    {
        const Tensors inputs{random_.tensor({8, kCells}, 0, 1)};
        const auto resultOf = [&](Runner &runner) {
            return runner.jobFor(typesOf(inputs)).run(inputs).value_or(Tensors());
        };
        return difference(resultOf(runner_), resultOf(reference_), {1e-3, 1e-4}).empty();
    }

    bool isOnCpu() const { return runner_.accelerator()->device() == "cpu"; }

    void expectRightOnDevice(int frames)
    {
        for (int frame = 0; frame < frames; ++frame)
            ASSERT_TRUE(next() && !isOnCpu()) << frame;
    }

    /// Goes on until the CPU has taken over, and returns how many results were wrong until then.
    int wrongUntilCaught()
    {
        // Checks rest in proportion to their cost, which a sanitizer multiplies.
        const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
        int wrong = 0;
        while (!isOnCpu() && std::chrono::steady_clock::now() < deadline) {
            const bool isRight = next();
            EXPECT_TRUE(isRight || !isOnCpu()) << "the frame that shows the fault is redone";
            wrong += int(!isRight);
        }
        EXPECT_TRUE(isOnCpu() && next());
        return wrong;
    }

private:
    Runner runner_;
    Runner reference_;
    Random random_{1};
};

} // namespace onnxinfer::test
