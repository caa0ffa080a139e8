#include "engine/runtime/job.h"

#include "engine/base/interruption.h"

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

bool isFirstStageFor(const PlannedStage &stage, TypeList inputs, Layout layout)
{
    return stage.layout == layout && std::ranges::equal(stage.inputTypes, inputs);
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

template <typename Action>
auto Job::asModel(const Action &action) const
{
    const MemoryQuota::InForce quota(model_->quota());
    return withContext(errorContext_, action);
}

Job::Job(std::shared_ptr<const OnnxModel> model, TypeList inputs, Layout layout, Backend backend,
         std::shared_ptr<PlanCache::User> plans)
    : model_(std::move(model)), backend_(std::move(backend)),
      errorContext_(fmt::format("cannot run the model '{}'", model_->file().string())),
      plans_(plans ? std::move(plans) : std::make_shared<PlanCache::User>())
{
    std::vector<TensorType> meant(inputs.begin(), inputs.end());
    if (layout == Layout::Quantised && !meant.empty())
        meant[0].element = DataType::Float32;
    // Where the caller chose the shapes, they may be what is wrong.
    if (model_->accepts(meant) && !std::ranges::equal(meant, typesOf(model_->inputs())))
        errorContext_ += " on " + toString(withTypes(model_->inputs(), inputs));
    const auto plan = [&] {
        model_->requireAccepts(meant);
        importer::Stage stage = importer::lowerFirstStage(model_->source(), inputs, layout);
        std::vector<TensorType> outputs = foreseenOutputs(*model_, stage);
        const Extent extent = stage.isBlocked ? Extent::Part : Extent::Whole;
        auto planned = std::make_shared<PlannedStage>(std::move(stage), backend_, extent);
        planned->inputTypes = {inputs.begin(), inputs.end()};
        planned->layout = layout;
        planned->outputTypes = std::move(outputs);
        return planned;
    };
    first_ = asModel([&] {
        return plans_->get(
            nullptr,
            [&](const PlannedStage &kept) { return isFirstStageFor(kept, inputs, layout); }, plan);
    });
    resume();
}

bool Job::isFor(TypeList inputs, Layout layout) const
{
    return isFirstStageFor(*first_, inputs, layout);
}

void Job::resume()
{
    if (!loan_)
        asModel([&] { loan_.emplace(*first_, backend_); });
}

Session &Job::session() const
{
    if (!loan_)
        throw std::logic_error("a job was used while it rested");
    return loan_->session();
}

bool Job::dependsOnData() const
{
    return first_->stage.isBlocked;
}

const std::vector<TensorType> &Job::outputTypes() const
{
    return first_->outputTypes;
}

const std::vector<std::string> &Job::warnings() const
{
    return first_->stage.warnings;
}

const Plan &Job::firstPlan() const
{
    return session().plan();
}

std::unique_ptr<Session> Job::keepingSession(const PictureInput &picture) const
{
    return asModel([&] { return session().keeping(picture, dependsOnData()); });
}

std::optional<std::vector<Tensor>> Job::run(TensorList inputs, const std::stop_token &stop,
                                            const Observer &observer, Session *own)
{
    if (!dependsOnData()) {
        auto outputs = asModel(
            [&] { return std::vector<Tensor>(outputTypes().begin(), outputTypes().end()); });
        return runInto(inputs, outputs, stop, observer, own) ? std::optional(std::move(outputs))
                                                             : std::nullopt;
    }
    try {
        const Interruptible interruptible(stop);
        return asModel([&] {
            std::vector<Tensor> outputs =
                StagedRun(*plans_, later_, backend_, observer)
                    .run(model_->source().graph, first_->stage, own ? *own : session(), inputs);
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
                  const Observer &observer, Session *own)
{
    assert(!dependsOnData());
    if (observer.beginPlan)
        observer.beginPlan(firstPlan());
    return asModel(
        [&] { return (own ? *own : session()).run(inputs, outputs, stop, observer.step); });
}

} // namespace onnxinfer
