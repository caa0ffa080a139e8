// What a model's publisher says of it: in its metadata, and in the files that come with it.
#pragma once

#include "engine/settings/profile.h"

namespace onnxinfer {

/// Adds it to a `profile` that has the facts of the model in `file`, under what that states
/// already. A file that cannot be used becomes one of the profile's obstacles.
void addPublished(ModelProfile &profile, const std::filesystem::path &file,
                  std::span<const TensorInfo> outputs);

/// Every path at which addPublished() may look for the model in `file`.
std::vector<std::filesystem::path> publishedPaths(const std::filesystem::path &file);

} // namespace onnxinfer
