// What onnxinfer quantize says of the model that it has written.
#pragma once

#include "engine/quantise/quantise.h"
#include "tools/agreement.h"

namespace onnxinfer::tools {

struct QuantizeReport {
    std::filesystem::path model;
    std::filesystem::path out;
    size_t calibrationPictures = 0;
    size_t heldOutPictures = 0;
    std::vector<std::string> skippedPictures;
    quantise::Summary layers;
    std::vector<Agreement::Measure> measures;
    /// These two are of the original, and of the new one.
    std::array<size_t, 2> bytes{};
    std::array<double, 2> milliseconds{};
    int threads = 0;
    std::vector<std::string> warnings;

    bool isPoor() const;
    bool isFaster() const;

    Json toJson() const;
    void print() const;
};

} // namespace onnxinfer::tools
