// The elements that a camera's frames pass, in order.
#pragma once

#include "pipelines/server/config/config.h"

namespace onnxinfer::server {

struct Stage {
    std::string element;
    /// Those that are for other elements are passed over.
    ElementSettings settings;
    /// The name of the [model] group that it belongs to, if any.
    std::string model;
};

std::vector<Stage> stagesOf(const AnalysisConfig &config);

} // namespace onnxinfer::server
