// A model, planned for one set of input shapes.
#pragma once

#include "engine/onnx/model.h"
#include "engine/runtime/staged_run.h"

namespace onnxinfer {

std::vector<TensorType> typesOf(TensorList tensors);

/// What a Job's outputTypes() would be, without the cost of compiling one.
std::vector<TensorType> foreseeOutputs(const OnnxModel &model, TypeList inputs);

/// One run at a time. Inputs are followed by kTensorSlack readable bytes, or lie on a device; if
/// that is lost, a run throws DeviceFailure. Errors name the model.
class Job {
public:
    /// Throws if the model cannot run on these concrete types, as far as shapes alone can tell.
    /// `plans` are null, or shared by jobs of this model on the same accelerators.
    Job(std::shared_ptr<const OnnxModel> model, TypeList inputs, Layout layout, Backend backend,
        std::shared_ptr<PlanCache::User> plans = nullptr);

    bool isFor(TypeList inputs, Layout layout) const;
    /// Leaves its working memory to whichever job next needs it, until resume().
    void rest() { loan_.reset(); }
    void resume();

    /// Whether some of the model's shapes are known only in a run.
    bool dependsOnData() const;
    /// An output whose shape only a run can tell is as the model declares it.
    const std::vector<TensorType> &outputTypes() const;
    /// About parts of the model that would fail if the data led to them.
    const std::vector<std::string> &warnings() const;
    /// All of the model, unless it dependsOnData().
    const Plan &firstPlan() const;

    /// A session of that plan for the caller alone, as Session::keeping() gives. It holds its
    /// outputs if the job dependsOnData().
    std::unique_ptr<Session> keepingSession(const PictureInput &picture) const;

    /// Returns nothing if `stop` interrupted it. An output may share an input's memory. The first
    /// plan runs in `own`, unless that is null.
    std::optional<std::vector<Tensor>> run(TensorList inputs, const std::stop_token &stop = {},
                                           const Observer &observer = {}, Session *own = nullptr);
    /// The same, allocating no tensor memory, for a job that does not depend on data. The outputs
    /// have outputTypes(), and slack as the inputs do.
    bool runInto(TensorList inputs, TensorList outputs, const std::stop_token &stop = {},
                 const Observer &observer = {}, Session *own = nullptr);

private:
    template <typename Action>
    auto asModel(const Action &action) const;
    Session &session() const;

    std::shared_ptr<const OnnxModel> model_;
    Backend backend_;
    std::string errorContext_;
    std::shared_ptr<PlanCache::User> plans_;
    PlanCache::Held first_;
    StagesInUse later_;
    /// Of the first stage.
    std::optional<PlannedStage::Loan> loan_;
};

} // namespace onnxinfer
