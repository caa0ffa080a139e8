// How many threads the process can keep busy.
#pragma once

#include <filesystem>
#include <optional>

namespace onnxinfer {

/// The cores' worth of time that the process's control group and its ancestors allow, in version 1
/// or 2. Nothing if they set no limit or cannot be read. `root` is where /proc and the mounts are.
std::optional<double> cpuQuota(const std::filesystem::path &root = "/");

/// The cores in the calling thread's affinity mask, or the quota rounded up if that is less.
int usableCores(const std::filesystem::path &root = "/");

} // namespace onnxinfer
