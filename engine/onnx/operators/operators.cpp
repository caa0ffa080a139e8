#include "engine/onnx/operators/operators.h"

namespace onnxinfer::importer {

Lowering findLowering(std::string_view qualifiedType)
{
    static const auto lowerings = [] {
        std::map<std::string_view, Lowering> all;
        for (const auto table :
             {activationOperators, arithmeticOperators, constantOperators, convTransposeOperators,
              experimentalOperators, matrixOperators, normalisationOperators, quantisationOperators,
              reductionOperators, resizeOperators, shapeOperators, slicingOperators,
              windowOperators}) {
            for (const OperatorRow &row : table())
                all.emplace(row.type, row.lower);
        }
        return all;
    }();
    const auto found = lowerings.find(qualifiedType);
    return found != lowerings.end() ? found->second : nullptr;
}

} // namespace onnxinfer::importer
