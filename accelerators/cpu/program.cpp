#include "accelerators/cpu/program.h"

#include "engine/base/error.h"
#include "engine/passes/storage.h"

namespace onnxinfer::cpu {
namespace {

Graph withNarrowValues(const Graph &graph, std::span<const KernelDefinition *const> kernels)
{
    const std::vector<bool> isNarrow = passes::chooseNarrowValues(
        graph, {[&](NodeId id) { return kernels[id] && kernels[id]->readsNarrow; },
                [&](NodeId id) { return kernels[id] && kernels[id]->writesNarrow; }});
    Graph result = graph;
    for (NodeId id = 0; id < graph.size(); ++id) {
        if (isNarrow[id])
            result.nodes[id].type.element = Operand::kNarrowBits;
    }
    return result;
}

} // namespace

Program::Program(const Graph &partition, const Narrowing &narrowing)
    : graph(partition), narrow(narrowing.factors), packed(partition)
{
    for (const Node &node : graph.nodes) {
        const KernelDefinition *kernel =
            narrowing.chosen ? chooseNarrowKernel(graph, node) : nullptr;
        if (!kernel || !narrowing.chosen(node))
            kernel = node.isComputed() ? &chooseKernel(graph, node) : nullptr;
        kernels.push_back(kernel);
    }
    if (narrowing.chosen)
        narrowed = withNarrowValues(graph, kernels);
}

Workspace::Workspace(const Program &program, const Storage &storage, int threads)
    : program_(program), storage_(storage), threads_(threads),
      arena_(allocateBytes(storage.arenaSize)), scratch_(threads)
{
}

Operand Workspace::operand(NodeId id) const
{
    return {program_.stored()[id].type, storage_.locations[id].pitch};
}

KernelRequest Workspace::requestFor(NodeId id)
{
    const Node &node = program_.graph[id];
    KernelRequest request{program_.graph, node,           {},
                          operand(id),    threads_,       program_.packed,
                          scratch_,       program_.narrow};
    for (const NodeId input : node.inputs)
        request.inputs.push_back(operand(input));
    return request;
}

std::unique_ptr<Kernel> Workspace::createKernel(NodeId id)
{
    return withContext(describe(program_.graph[id]),
                       [&] { return program_.kernels[id]->create(requestFor(id)); });
}

void Workspace::locate(NodeId id, TensorList inputs, TensorList outputs, Addresses &at) const
{
    at.inputs.clear();
    for (const NodeId input : program_.graph[id].inputs)
        at.inputs.push_back(address(input, inputs, outputs));
    at.output = address(id, inputs, outputs);
}

std::byte *Workspace::address(NodeId id, TensorList inputs, TensorList outputs) const
{
    const Location &location = storage_.locations[id];
    switch (location.space) {
    case Location::Space::Arena: break;
    case Location::Space::Constant:
        return program_.graph[location.index].constant()->bytes() + location.offset;
    case Location::Space::Input: return inputs[location.index].bytes() + location.offset;
    case Location::Space::Output: return outputs[location.index].bytes() + location.offset;
    }
    return arena_.get() + location.offset;
}

} // namespace onnxinfer::cpu
