// All that is known about a model before it runs.
#pragma once

#include "engine/base/model_facts.h"
#include "engine/settings/obstacle.h"
#include "engine/settings/settings.h"

#include <filesystem>
#include <memory>
#include <set>

namespace onnxinfer {

namespace vision {
class Trial;
}

struct ModelProfile {
    ModelFacts facts;
    /// From the .modelinfo, and under that from the files that came with the model. Besides
    /// properties, they describe the head.
    Settings settings;
    /// From the metadata or those files; `settings` may name a file or list others.
    std::vector<std::string> labels;
    /// The .modelinfo's tensor ids, such as "yolo-v8-out", by the output's name.
    std::map<std::string, std::string, std::less<>> tensorIds;
    /// Its `group-id`, and the outputs that it calls `col-major`. Only GStreamer's decoders care.
    std::string tensorGroup;
    std::set<std::string> columnMajorOutputs;
    /// How the metadata and those files say that pictures are prepared.
    Settings published;
    std::vector<Obstacle> obstacles;
    /// Null where the model cannot be run.
    std::shared_ptr<const vision::Trial> trial;
};

/// A copy, with `settings` over its own.
std::shared_ptr<ModelProfile> withSettings(const std::shared_ptr<const ModelProfile> &profile,
                                           const Settings &settings);

} // namespace onnxinfer
