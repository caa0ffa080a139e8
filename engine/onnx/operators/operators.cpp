#include "engine/onnx/operators/operators.h"

namespace onnxinfer::importer {

Lowering findLowering(const SourceNode &node)
{
    static const auto lowerings = [] {
        std::map<std::string_view, Lowering> all;
        for (const auto table :
             {activationOperators, arithmeticOperators, constantOperators, matrixOperators,
              normalisationOperators, reductionOperators, resizeOperators, shapeOperators,
              slicingOperators, windowOperators}) {
            for (const OperatorRow &row : table())
                all.emplace(row.type, row.lower);
        }
        return all;
    }();
    const auto found = lowerings.find(node.type);
    return node.domain.empty() && found != lowerings.end() ? found->second : nullptr;
}

} // namespace onnxinfer::importer
