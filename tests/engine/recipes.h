// The kinds of random model that every accelerator is judged on.
#pragma once

#include "tests/engine/random_model.h"

namespace onnxinfer::test {

using Recipe = std::function<void(RandomModel &model)>;

struct ModelKind {
    const char *name;
    /// How many of each recipe make a thorough test.
    int count;
    std::vector<Recipe> recipes;
};

std::ostream &operator<<(std::ostream &stream, const ModelKind &kind);

std::vector<ModelKind> convolutionKinds();
std::vector<ModelKind> otherKinds();
void growNetwork(RandomModel &model);

/// Fails the test at the first that differs from the plain graph on the reference kernels. The
/// seeds count up from --gtest_random_seed, so that flag repeats a failure or tries new models.
void checkModels(int count, const Recipe &recipe, const Accelerators &accelerators = cpuOnly());

} // namespace onnxinfer::test
