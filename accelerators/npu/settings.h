// What the user has said about a provider.
#pragma once

#include "accelerators/npu/profile.h"

#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <vector>

namespace onnxinfer::npu {

using Options = std::map<std::string, std::string>;

/// The properties of these names.
struct Request {
    std::string provider;
    std::string providerOptions;
    std::string runtimeLibrary;
    int deviceIndex = -1;
    int threads = 0;
    /// Hears of nodes that the runtime has kept on its own CPU provider.
    std::function<void(const std::string &)> warn;
};

struct Configuration : Request {
    /// Throws for an unknown provider, or options that make no sense.
    explicit Configuration(Request request);

    /// "the provider qnn".
    std::string subject() const { return "the provider " + provider; }

    const Profile &profile;
    /// For the provider: the profile's and the user's, without those below, which are ours.
    Options options;
    /// Holds a file or a folder for each partition that has been compiled.
    std::filesystem::path cacheFolder;
    std::vector<std::string> environment;
    /// Also for a partition's first run, which is when some providers compile.
    std::chrono::milliseconds loadTimeout = std::chrono::minutes(10);
    /// Unless it is set, it follows the time that runs take.
    std::optional<std::chrono::milliseconds> runTimeout;
    int restarts = 3;
    int optimisationLevel;
    std::optional<double> tolerance;
};

} // namespace onnxinfer::npu
