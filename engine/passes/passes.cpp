#include "engine/passes/passes.h"

#include "engine/ops/conv.h"
#include "engine/ops/matmul.h"
#include "engine/ops/movement.h"

namespace onnxinfer::passes {
namespace {

struct Pass {
    Graph (*rewrite)(const Graph &graph);
    /// A pass copies the whole graph, so it is skipped if no node is of this kind.
    bool (*concerns)(const Node &node) = [](const Node & /*node*/) { return true; };
};

template <typename Kind>
bool isA(const Node &node)
{
    return node.as<Kind>() != nullptr;
}

Graph applyPasses(Graph graph, bool narrows)
{
    // Constants are already folded: GraphBuilder does that for the importer and for each pass.
    const Pass passes[] = {
        {foldSpaceToDepth, isA<ops::Slice>},
        {sinkTransposes},
        {narrowToBytes, [](const Node &node) { return sizeOf(node.type.element) == 1; }},
        {keepStepsAsFloats},
        {recogniseActivations},
        {recogniseAttention, isA<ops::MatMul>},
        {fuseIntoConvolutions, isA<ops::Conv>},
        {convolveWhereSmaller, isA<ops::Conv>},
        {rejoinSlices, isA<ops::Slice>},
    };
    for (const auto &[rewrite, concerns] : passes) {
        if ((narrows || rewrite != narrowToBytes) && std::ranges::any_of(graph.nodes, concerns))
            graph = rewrite(graph);
    }
    return graph;
}

} // namespace

Graph optimise(Graph graph)
{
    return applyPasses(std::move(graph), true);
}

Graph optimiseKeepingScales(Graph graph)
{
    return applyPasses(std::move(graph), false);
}

} // namespace onnxinfer::passes
