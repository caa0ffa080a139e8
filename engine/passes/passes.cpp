#include "engine/passes/passes.h"

namespace onnxinfer::passes {

Graph optimise(Graph graph)
{
    // Constants are already folded: GraphBuilder does that for the importer and for each pass.
    for (const auto pass :
         {foldSpaceToDepth, sinkTransposes, narrowToBytes, keepStepsAsFloats, recogniseActivations,
          recogniseAttention, fuseIntoConvolutions, convolveWhereSmaller, rejoinSlices})
        graph = pass(graph);
    return graph;
}

} // namespace onnxinfer::passes
