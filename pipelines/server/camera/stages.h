// The elements that a camera's frames and sound pass, in order.
#pragma once

#include "pipelines/server/config/config.h"

namespace onnxinfer::server {

struct Stage {
    /// Those of its own that `other` lacks, or has with another value.
    ElementSettings settingsBeyond(const Stage &other) const;
    /// Those of its own that `next` lacks.
    ElementSettings settingsDroppedBy(const Stage &next) const;

    std::string element;
    /// Those that are for other elements are passed over.
    ElementSettings settings;
    /// The name of the [model] group that it belongs to, if any.
    std::string model;
};

std::vector<Stage> stagesOf(const AnalysisConfig &config);
/// Those of each model of sound, which all hear it side by side.
std::vector<Stage> soundStagesOf(const AnalysisConfig &config);

/// Whether running elements can go from one to the other, and so keep their tracks.
bool canAdjust(const AnalysisConfig &from, const AnalysisConfig &to);

} // namespace onnxinfer::server
