// The key file beside a model: GStreamer's .modelinfo, with our group [onnxinfer].
#pragma once

#include "engine/settings/profile.h"

namespace onnxinfer {

/// MODEL.onnx.modelinfo and MODEL.modelinfo.
std::vector<std::filesystem::path> modelInfoPaths(const std::filesystem::path &model);
/// The first of those that is there.
std::optional<std::filesystem::path> findModelInfo(const std::filesystem::path &model);

/// Whether `path` lies in the model's folder. In Hugging Face's cache, each file there is a link
/// into one folder called blobs, which counts too.
bool liesWithModel(const std::filesystem::path &model, const std::filesystem::path &path);

/// A file that the user has named, with its `settings` and `tensorIds`. Throws if it is unreadable,
/// has an unknown key, or could load a library.
ModelProfile readModelInfo(const std::filesystem::path &file);

/// The same for the file beside `model`, if there is one. That may have come with a download, so it
/// also throws if it raises a limit or reaches outside the model's folder.
ModelProfile readModelInfoBeside(const std::filesystem::path &model);

/// The text of a file beside `model` that states `settings`, each with its source in a comment.
/// Guesses, and what such a file may not state, are only comments.
std::string writeModelInfo(const std::filesystem::path &model, std::span<const TensorInfo> inputs,
                           std::span<const TensorInfo> outputs, const Settings &settings);

} // namespace onnxinfer
