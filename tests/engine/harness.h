// Running models in tests, and judging their outputs.
#pragma once

#include "engine/runtime/job.h"
#include "tests/support/model_builder.h"

namespace onnxinfer::test {

using Tensors = std::vector<Tensor>;

/// Gives the same numbers everywhere, which the standard's distributions do not.
class Random {
public:
    explicit Random(uint64_t seed) : state_(seed) {}

    /// Both ends are included.
    int64_t between(int64_t lowest, int64_t highest);
    bool oneIn(int64_t count) { return between(1, count) == 1; }
    /// Floats in lowest..highest.
    Tensor tensor(Shape shape, float lowest = -1, float highest = 1);

    template <typename T>
    T pick(std::initializer_list<T> choices)
    {
        return choices.begin()[between(0, std::ssize(choices) - 1)];
    }

private:
    uint64_t state_;
};

TensorType floats(Shape shape);
Tensor scalar(float value);
/// An int64 tensor of one axis.
Tensor list(const Shape &values);

std::shared_ptr<const OnnxModel> load(const ModelBuilder &builder, const Limits &limits = {});
/// Optimised for the inputs that the model declares.
Graph optimised(const OnnxModel &model, Layout layout = Layout::Model);
/// The names of the operators that are left to run with channels last, in order.
std::string operatorsOf(const OnnxModel &model);

Accelerators cpuOnly();
/// The device "picky". It runs the nodes that `takes` accepts, on their reference kernels.
std::shared_ptr<const Accelerator> pickyAccelerator(std::function<bool(const Node &)> takes);

/// The graph as it is, on the reference kernels, with memory of its own for every value.
Tensors evaluate(const Graph &graph, TensorList inputs);
/// Runs with NaNs around every tensor. Throws std::logic_error if they or the inputs change.
Tensors runGuarded(Session &session, TensorList inputs);
Tensors runOn(const Accelerators &accelerators, const OnnxModel &model, TensorList inputs,
              const Observer &observer = {});
Tensors runOnCpu(const OnnxModel &model, TensorList inputs);
/// With no pass, on the reference kernels. Unlike evaluate(), for models that depend on data too.
Tensors runOnReference(const OnnxModel &model, TensorList inputs);

/// For floats, |got - expected| <= absolute + relative |expected|. Other types must be equal.
struct Tolerance {
    double relative = 0;
    double absolute = 0;
};

/// The largest finite magnitude, and at least 1.
double largestIn(const Tensors &tensors);
/// Rounding errors follow the size of the terms, not that of a sum in which they cancel.
Tolerance roundingTolerance(const Tensors &expected);

/// The first way in which the tensors differ, or "".
std::string difference(TensorList got, TensorList expected, Tolerance tolerance = {});

/// The first way in which the optimised model on `accelerators` differs from the plain one on the
/// reference kernels, or "". Tries both layouts, one and two threads, and two random inputs.
std::string differenceFromReference(const OnnxModel &model,
                                    const Accelerators &accelerators = cpuOnly());

/// Devices are slow to compile a model, so their tests take one in `usual` of the cases, or one in
/// as many as ONNXINFER_TEST_ONE_IN says.
int thinning(int usual);

} // namespace onnxinfer::test
