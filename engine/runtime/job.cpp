#include "engine/runtime/job.h"

#include "engine/base/interruption.h"
#include "engine/runtime/staged_run.h"

namespace onnxinfer {
namespace {

/// The declared types, with the shapes that the first stage settles.
std::vector<TensorType> foreseenOutputs(const OnnxModel &model, const importer::Stage &first)
{
    std::unordered_map<std::string_view, Shape> shapes;
    for (size_t i = 0; i < first.outputs.size(); ++i)
        shapes[*first.outputs[i]] = first.graph[first.graph.outputs[i]].type.shape;
    for (const auto &[name, value] : first.constants)
        shapes[*name] = value.shape();

    std::vector<TensorType> types;
    for (const auto &[name, type] : model.outputs()) {
        const auto settled = shapes.find(name);
        types.push_back({type.element, settled != shapes.end() ? settled->second : type.shape});
    }
    return types;
}

} // namespace

std::vector<TensorType> typesOf(TensorList tensors)
{
    std::vector<TensorType> types(tensors.size());
    std::ranges::transform(tensors, types.begin(), &Tensor::type);
    return types;
}

std::vector<TensorType> foreseeOutputs(const OnnxModel &model, TypeList inputs)
{
    const MemoryQuota::InForce quota(model.quota());
    model.requireAccepts(inputs);
    return foreseenOutputs(model, importer::lowerFirstStage(model.source(), inputs, Layout::Model));
}

struct Job::Plans {
    std::vector<TensorType> outputTypes;
    std::shared_ptr<const PlannedStage> first;
    SharedStages later;
};

template <typename Action>
auto Job::asModel(const Action &action) const
{
    const MemoryQuota::InForce quota(model_->quota());
    return withContext(errorContext_, action);
}

Job::Job(std::shared_ptr<const OnnxModel> model, TypeList inputs, Layout layout, Backend backend,
         std::shared_ptr<Plans> plans)
    : model_(std::move(model)), backend_(std::move(backend)),
      errorContext_(fmt::format("cannot run the model '{}'", model_->file().string())),
      plans_(plans ? std::move(plans) : std::make_shared<Plans>()),
      first_(std::make_unique<CompiledStage>()), later_(std::make_unique<StageCache>(plans_->later))
{
    std::vector<TensorType> meant(inputs.begin(), inputs.end());
    if (layout == Layout::Quantised && !meant.empty())
        meant[0].element = DataType::Float32;
    // Where the caller chose the shapes, they may be what is wrong.
    if (model_->accepts(meant) && !std::ranges::equal(meant, typesOf(model_->inputs())))
        errorContext_ += " on " + toString(withTypes(model_->inputs(), inputs));
    asModel([&] {
        if (!plans_->first) {
            model_->requireAccepts(meant);
            importer::Stage stage = importer::lowerFirstStage(model_->source(), inputs, layout);
            plans_->outputTypes = foreseenOutputs(*model_, stage);
            const Extent extent = stage.isBlocked ? Extent::Part : Extent::Whole;
            plans_->first =
                std::make_shared<const PlannedStage>(std::move(stage), backend_, extent);
        }
        *first_ = {plans_->first, backend_.sessionOn(plans_->first->plan)};
    });
}

Job::~Job() = default;

bool Job::dependsOnData() const
{
    return plans_->first->stage.isBlocked;
}

const std::vector<TensorType> &Job::outputTypes() const
{
    return plans_->outputTypes;
}

const std::vector<std::string> &Job::warnings() const
{
    return plans_->first->stage.warnings;
}

const Plan &Job::firstPlan() const
{
    return first_->session->plan();
}

std::optional<std::vector<Tensor>> Job::run(TensorList inputs, const std::stop_token &stop,
                                            const Observer &observer)
{
    if (!dependsOnData()) {
        auto outputs = asModel(
            [&] { return std::vector<Tensor>(outputTypes().begin(), outputTypes().end()); });
        return runInto(inputs, outputs, stop, observer) ? std::optional(std::move(outputs))
                                                        : std::nullopt;
    }
    try {
        const Interruptible interruptible(stop);
        return asModel([&] {
            std::vector<Tensor> outputs =
                StagedRun(*later_, backend_, observer).run(model_->source().graph, *first_, inputs);
            for (size_t i = 0; i < outputs.size(); ++i) {
                importer::requireDeclaredElement(model_->outputs()[i], outputs[i].element());
                outputs[i] = outputs[i].as(outputTypes()[i].element);
            }
            return outputs;
        });
    } catch (const Interrupted &) {
        return std::nullopt;
    }
}

bool Job::runInto(TensorList inputs, TensorList outputs, const std::stop_token &stop,
                  const Observer &observer)
{
    assert(!dependsOnData());
    if (observer.beginPlan)
        observer.beginPlan(firstPlan());
    return asModel([&] { return first_->session->run(inputs, outputs, stop, observer.step); });
}

} // namespace onnxinfer
