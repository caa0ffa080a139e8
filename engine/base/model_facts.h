// What a model's file says about the model, apart from how to compute it.
#pragma once

#include "engine/base/tensor_type.h"

#include <array>
#include <map>
#include <optional>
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

    /// What the graph does to pixels before anything else: it may reverse the channels, and then
    /// makes each `gain` times its value, plus `offset`.
    struct PixelSteps {
        bool reverses = false;
        std::array<float, 3> gain{1, 1, 1};
        std::array<float, 3> offset{};

        bool normalises() const
        {
            return gain != PixelSteps().gain || offset != PixelSteps().offset;
        }
    };
    PixelSteps pixelSteps;

    /// For each output, those that come after its last layers of weights.
    std::vector<OperatorNames> heads;
    /// For each output, how many channels those layers put out, which can betray a count of
    /// classes.
    std::vector<std::set<int64_t>> headWidths;

    /// How an output's values were last computed, before they were only moved or converted.
    struct Ending {
        OperatorNames operators;
        /// Between the values that it can have. 0 unless it was quantised.
        float step = 0;
        /// Of the one layer of weights before it: the squared sum of the channels' weights, over
        /// the sum of their squares. Training with a softmax drives it from 1 towards 0.
        std::optional<float> commonWeight;
    };
    std::vector<Ending> endings;

    /// How many nodes each operator has.
    std::map<std::string, int, std::less<>> counts;
    int layersOfWeights = 0;
    /// Whether a convolution splits its channels into groups.
    bool hasGroups = false;
    /// Whether a layer shrinks the height more than the width, as for lines of text.
    bool hasUnevenStrides = false;
};

} // namespace onnxinfer
