// Finds what is wrong with a configuration that only running its models can show.
#pragma once

#include "pipelines/server/config/config.h"

#include <stop_token>

namespace onnxinfer::server {

/// Runs a grey frame and silence through each different chain of the cameras, except those in
/// `proven` whose files are unchanged, and notes what each chain's models are in `config`. Throws
/// as Config::load() does, and returns the warnings.
Problems tryModels(const std::filesystem::path &file, Config &config,
                   std::vector<AnalysisConfig> proven = {}, const std::stop_token &stop = {});

} // namespace onnxinfer::server
