// The groups [line], [zone] and [mask].
#pragma once

#include "pipelines/server/config/config.h"

namespace onnxinfer::server {

/// Gives each rule to the camera that its key `camera` names.
void addRules(std::vector<Group> rules, std::vector<CameraConfig> &cameras, Problems &problems);

} // namespace onnxinfer::server
