#include "engine/runtime/staged_run.h"

#include "engine/base/interruption.h"
#include "engine/base/memory_quota.h"

namespace onnxinfer {
namespace {

using importer::Scope;
using importer::SourceGraph;
using importer::Stage;

Tensor tensorNamed(const Scope &scope, const std::string &name)
{
    if (auto value = scope.find(name))
        return std::move(value->tensor);
    fail("'{}' cannot be computed", name);
}

std::vector<Tensor> inputsOf(const Stage &stage, const Scope &scope)
{
    std::vector<Tensor> inputs;
    inputs.reserve(stage.inputs.size());
    for (const std::string *name : stage.inputs)
        inputs.push_back(tensorNamed(scope, *name));
    return inputs;
}

void passOnAndRelease(const Stage &stage, TensorList inputs, Scope &scope)
{
    for (const auto &[name, input] : stage.passedOn)
        scope.define(*name, {inputs[input].onHost()});
    for (const std::string *name : stage.inputs)
        scope.release(*name, stage.end);
}

} // namespace

std::vector<Tensor> StagedRun::run(const SourceGraph &graph, const Stage &first, Session &session,
                                   TensorList inputs)
{
    Scope scope(graph, nullptr);
    return runFrom(scope, runStage(scope, first, session, inputs));
}

PlanCache::Held StagedRun::stageAt(const Scope &scope, size_t position)
{
    const PlanCache::Place place = &scope.graph().nodes[position];
    PlanCache::Held &last = inUse_[place];
    if (last && last->suits(scope))
        return last;
    // Its memory may be needed for the new one.
    last = nullptr;
    return last = cache_.get(
               place, [&](const PlannedStage &kept) { return kept.suits(scope); },
               [&] {
                   return std::make_shared<const PlannedStage>(
                       importer::lowerStage(scope, position), backend_, Extent::Part);
               });
}

std::vector<Tensor> StagedRun::runFrom(Scope &scope, size_t position)
{
    const SourceGraph &graph = scope.graph();
    while (position < graph.nodes.size()) {
        const PlanCache::Held planned = stageAt(scope, position);
        const PlannedStage::Loan loan(*planned, backend_);
        position = runStage(scope, planned->stage, loan.session(), inputsOf(planned->stage, scope));
    }
    std::vector<Tensor> outputs;
    outputs.reserve(graph.outputs.size());
    for (const TensorInfo &output : graph.outputs)
        outputs.push_back(tensorNamed(scope, output.name));
    return outputs;
}

size_t StagedRun::runStage(Scope &scope, const Stage &stage, Session &session, TensorList inputs)
{
    if (observer_.beginPlan)
        observer_.beginPlan(session.plan());
    runSession(scope, stage, session, inputs, observer_.step);
    for (const auto &[name, value] : stage.constants)
        scope.define(*name, {value, true});
    passOnAndRelease(stage, inputs, scope);
    if (!stage.isBlocked)
        return stage.end;
    runAlone(scope, stage.end);
    return stage.end + 1;
}

void StagedRun::runAlone(Scope &scope, size_t position)
{
    const importer::SourceNode &node = scope.graph().nodes[position];
    if (observer_.beginAlone)
        observer_.beginAlone(node);

    const auto runSubgraph = [&](const SourceGraph &graph, TensorList inputs, bool isTrip) {
        if (isTrip)
            countTrip();
        Scope inner(graph, &scope);
        for (size_t i = 0; i < inputs.size(); ++i)
            inner.define(graph.inputs[i].name, {inputs[i]});
        return runFrom(inner, 0);
    };
    Stage stage = importer::lowerAlone(scope, position, runSubgraph);
    const std::vector<Tensor> inputs = inputsOf(stage, scope);
    if (!stage.outputs.empty()) {
        const auto session = withContext(
            describe(node), [&] { return backend_.compileForOneRun(std::move(stage.graph)); });
        runSession(scope, stage, *session, inputs, {});
    }
    // Built into a later stage, they would outdate it with each run.
    for (const auto &[name, value] : stage.constants)
        scope.define(*name, {value, false});
    passOnAndRelease(stage, inputs, scope);

    if (observer_.endAlone)
        observer_.endAlone(node);
}

void StagedRun::runSession(Scope &scope, const Stage &stage, Session &session, TensorList inputs,
                           const Profiler &profiler)
{
    const std::vector<Tensor> outputs(session.outputTypes().begin(), session.outputTypes().end());
    throwIfInterrupted();
    if (!session.run(inputs, outputs, Interruptible::token(), profiler))
        throw Interrupted();
    for (size_t i = 0; i < outputs.size(); ++i)
        scope.define(*stage.outputs[i], {outputs[i]});
}

void StagedRun::countTrip()
{
    throwIfInterrupted();
    require(++trips_ <= MemoryQuota::limits().loopTrips,
            "the run has reached the limit of {} loop trips; if the loop does end, raise "
            "max-loop-trips",
            MemoryQuota::limits().loopTrips);
}

} // namespace onnxinfer
