// The running elements of a camera's stages.
#pragma once

#include "pipelines/server/camera/stages.h"
#include "pipelines/server/support/pipeline.h"

#include <cstdint>

namespace onnxinfer::server {

/// The `stats` of one onnxinfer.
struct ModelStats {
    std::string name;
    std::string device;
    std::string hardware;
    uint64_t inferred = 0;
    uint64_t skipped = 0;
    uint64_t late = 0;
    uint64_t lateCrops = 0;
    uint64_t batched = 0;
    uint64_t repeated = 0;
    double computed = 0;
    double computedShare = 1;
    uint64_t fallbacks = 0;
    double latencyP50Ms = 0;
    double latencyP90Ms = 0;
    double latencyP99Ms = 0;
};

/// The pipeline owns the elements.
class Chain {
public:
    /// Appends the stage's element to the pipeline, and returns it.
    GstElement *add(Pipeline &pipeline, Stage stage);
    /// `wanted` has the same elements, with other settings.
    void adjust(std::vector<Stage> wanted);

    /// Empty if the message is from none of them.
    Stage stageOf(GstMessage *message) const;
    std::vector<ModelStats> stats() const;
    /// These two are of the models that have loaded.
    std::vector<FileStamp> files() const;
    std::set<std::string> modelsOfSound() const;

private:
    std::vector<std::pair<GstElement *, Stage>> stages_;
};

} // namespace onnxinfer::server
