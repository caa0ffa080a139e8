// Running edited copies of a model, to see the values inside them.
#pragma once

#include "engine/quantise/editing.h"
#include "engine/runtime/job.h"

namespace onnxinfer::quantise {

/// Copies run on `backend`, and within the limits of `original`.
struct Workbench {
    const OnnxModel &original;
    Backend backend;
};

/// The part of a model that computes some values, which it gives as float32.
class Watch {
public:
    Watch(const Workbench &bench, SourceModel model, std::span<const std::string> values);

    /// An empty shape for a value whose shape only a run can tell.
    std::vector<TensorType> foresee(TensorList inputs) const;
    /// The next run may overwrite them.
    const std::vector<Tensor> &run(TensorList inputs);

private:
    Backend backend_;
    std::shared_ptr<const OnnxModel> model_;
    std::unique_ptr<Job> job_;
    std::vector<Tensor> values_;
};

/// Without those that only a run can tell.
Shapes foreseeShapes(const Workbench &bench, const SourceModel &model, const Names &values,
                     TensorList inputs);

/// A series of inputs, each of which is made when it is needed.
struct Samples {
    size_t count = 0;
    /// All of the model's inputs, in its order.
    std::function<std::vector<Tensor>(size_t index)> inputs;

    /// Spread evenly over these.
    Samples atMost(size_t most) const;
};

/// Hears how much of a task is done, from 0 to 1.
using Advance = std::function<void(double done)>;

/// Shows `visit` each of `values` for each sample. It holds only as many at a time as fit a bound
/// on memory, and runs the samples again for the rest.
void observe(const Workbench &bench, const SourceModel &model, const Names &values,
             const Samples &samples,
             const std::function<void(const std::string &name, const Tensor &value)> &visit,
             const Advance &advance = {});

} // namespace onnxinfer::quantise
