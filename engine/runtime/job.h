// A model, planned for one set of input shapes.
#pragma once

#include "engine/onnx/model.h"
#include "engine/runtime/backend.h"
#include "engine/runtime/observer.h"

namespace onnxinfer {

std::vector<TensorType> typesOf(TensorList tensors);

/// What a Job's outputTypes() would be, without the cost of compiling one.
std::vector<TensorType> foreseeOutputs(const OnnxModel &model, TypeList inputs);

struct CompiledStage;
class StageCache;

/// One run at a time. Inputs are followed by kTensorSlack readable bytes, or lie on a device; if
/// that is lost, a run throws DeviceFailure. Errors name the model.
class Job {
public:
    /// What jobs that run side by side share: the packed weights, above all.
    struct Plans;

    /// Throws if the model cannot run on these concrete types, as far as shapes alone can tell.
    /// `plans` are null, or those of a job that was given the same arguments.
    Job(std::shared_ptr<const OnnxModel> model, TypeList inputs, Layout layout, Backend backend,
        std::shared_ptr<Plans> plans = nullptr);
    ~Job();

    /// Whether some of the model's shapes are known only in a run.
    bool dependsOnData() const;
    /// An output whose shape only a run can tell is as the model declares it.
    const std::vector<TensorType> &outputTypes() const;
    /// About parts of the model that would fail if the data led to them.
    const std::vector<std::string> &warnings() const;
    /// All of the model, unless it dependsOnData().
    const Plan &firstPlan() const;
    const std::shared_ptr<Plans> &plans() const { return plans_; }

    /// Returns nothing if `stop` interrupted it. An output may share an input's memory.
    std::optional<std::vector<Tensor>> run(TensorList inputs, const std::stop_token &stop = {},
                                           const Observer &observer = {});
    /// The same, allocating no tensor memory, for a job that does not depend on data. The outputs
    /// have outputTypes(), and slack as the inputs do.
    bool runInto(TensorList inputs, TensorList outputs, const std::stop_token &stop = {},
                 const Observer &observer = {});

private:
    template <typename Action>
    auto asModel(const Action &action) const;

    std::shared_ptr<const OnnxModel> model_;
    Backend backend_;
    std::string errorContext_;
    std::shared_ptr<Plans> plans_;
    std::unique_ptr<CompiledStage> first_;
    std::unique_ptr<StageCache> later_;
};

} // namespace onnxinfer
