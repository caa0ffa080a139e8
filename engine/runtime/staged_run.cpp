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

std::vector<Tensor> StagedRun::run(const SourceGraph &graph, CompiledStage &first,
                                   TensorList inputs)
{
    Scope scope(graph, nullptr);
    return runFrom(scope, runStage(scope, first, inputs));
}

std::vector<Tensor> StagedRun::runFrom(Scope &scope, size_t position)
{
    const SourceGraph &graph = scope.graph();
    while (position < graph.nodes.size()) {
        CompiledStage &compiled = cache_.stageAt(scope, position, backend_);
        position = runStage(scope, compiled, inputsOf(compiled.planned->stage, scope));
    }
    std::vector<Tensor> outputs;
    outputs.reserve(graph.outputs.size());
    for (const TensorInfo &output : graph.outputs)
        outputs.push_back(tensorNamed(scope, output.name));
    return outputs;
}

size_t StagedRun::runStage(Scope &scope, CompiledStage &compiled, TensorList inputs)
{
    const Stage &stage = compiled.planned->stage;
    if (observer_.beginPlan)
        observer_.beginPlan(compiled.session->plan());
    runSession(scope, stage, *compiled.session, inputs, observer_.step);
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
