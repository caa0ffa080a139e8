#include "engine/passes/passes.h"

#include "engine/ops/conv.h"
#include "engine/ops/integer_conv.h"
#include "engine/ops/matmul.h"
#include "engine/ops/movement.h"
#include "engine/ops/reduce.h"

namespace onnxinfer::passes {
namespace {

struct Pass {
    Graph (*rewrite)(const Graph &graph);
    /// A pass copies the whole graph, so it is skipped if no node is of this kind.
    bool (*concerns)(const Node &node) = [](const Node & /*node*/) { return true; };
    bool hidesScales = false;
};

template <typename Kind>
bool isA(const Node &node)
{
    return node.as<Kind>() != nullptr;
}

bool slicesBytes(const Node &node)
{
    return node.as<ops::Slice>() && node.type.element == DataType::UInt8;
}

Graph applyPasses(Graph graph, bool narrows)
{
    // Constants are already folded: GraphBuilder does that for the importer and for each pass.
    const Pass passes[] = {
        {foldSpaceToDepth, isA<ops::Slice>},
        {sinkTransposes},
        {.rewrite = narrowToBytes, .concerns = isA<ops::IntegerConv>, .hidesScales = true},
        {keepStepsAsFloats},
        {recogniseActivations},
        {recogniseAttention, isA<ops::MatMul>},
        {fuseIntoConvolutions, isA<ops::Conv>},
        {convolveWhereSmaller, isA<ops::Conv>},
        {joinNarrowSiblings, isA<ops::Conv>},
        {rejoinSlices, isA<ops::Slice>},
        {roundEarly, isA<ops::ToBytes>},
        {.rewrite = fuseIntoIntegerLayers, .concerns = isA<ops::IntegerConv>, .hidesScales = true},
        // Again, now that no rounding stands between slices of bytes and their layer.
        {.rewrite = foldSpaceToDepth, .concerns = slicesBytes, .hidesScales = true},
    };
    for (const auto &[rewrite, concerns, hidesScales] : passes) {
        if ((narrows || !hidesScales) && std::ranges::any_of(graph.nodes, concerns))
            graph = rewrite(graph);
    }
    return graph;
}

} // namespace

Graph optimise(Graph graph)
{
    return applyPasses(std::move(graph), true);
}

Graph fuseTransformerSteps(Graph graph)
{
    if (std::ranges::any_of(graph.nodes, isA<ops::Reduce>))
        graph = recogniseLayerNorms(graph);
    if (std::ranges::any_of(graph.nodes, isA<ops::MatMul>))
        graph = recogniseMaskedAttention(graph);
    return graph;
}

Graph optimiseKeepingScales(Graph graph)
{
    return applyPasses(std::move(graph), false);
}

} // namespace onnxinfer::passes
