// What a model's file says about the model, apart from how to compute it.
#pragma once

#include "engine/base/tensor_type.h"

#include <map>
#include <set>

namespace onnxinfer {

using OperatorNames = std::set<std::string, std::less<>>;

struct ModelFacts {
    std::map<std::string, std::string, std::less<>> metadata;
    std::string producer;
    /// As declared.
    std::vector<TensorInfo> inputs;
    /// The ONNX operators in all of the graph, and in what comes before its first layer of weights.
    OperatorNames operators;
    OperatorNames stem;
    /// For each output, those that come after its last layers of weights.
    std::vector<OperatorNames> heads;
    /// For each output, how many channels those layers put out, which can betray a count of
    /// classes.
    std::vector<std::set<int64_t>> headWidths;
};

} // namespace onnxinfer
