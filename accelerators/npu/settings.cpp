#include "accelerators/npu/settings.h"

#include "engine/base/cache.h"
#include "engine/base/error.h"
#include "engine/settings/provider_options.h"

#include <charconv>
#include <cstdlib>

namespace onnxinfer::npu {
namespace {

/// The user's, if they have named one in the provider's own way.
std::filesystem::path cacheFolderOf(const Profile &profile, const Options &options)
{
    if (const auto named = options.find(std::string(profile.cacheOption)); named != options.end())
        return named->second;
    if (const char *named = std::getenv(std::string(profile.cacheVariable).c_str()))
        return named;
    return cachePath(std::filesystem::path("providers") / profile.name);
}

template <typename Number>
std::optional<Number> takeNumber(Options &options, const char *key)
{
    const auto entry = options.extract(key);
    if (!entry)
        return std::nullopt;
    const std::string &text = entry.mapped();
    Number number{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    require(error == std::errc() && *end == '\0' && number >= 0,
            "provider-options has {}={}, but that takes a number from 0 up", key, text);
    return number;
}

} // namespace

Configuration::Configuration(Request request)
    : Request(std::move(request)), profile(profileFor(provider)),
      options(parseProviderOptions(providerOptions)), cacheFolder(cacheFolderOf(profile, options)),
      optimisationLevel(profile.optimisationLevel)
{
    using std::chrono::milliseconds;
    if (const auto time = takeNumber<int>(options, "load-timeout-ms"))
        loadTimeout = milliseconds(*time);
    if (const auto time = takeNumber<int>(options, "run-timeout-ms"))
        runTimeout = milliseconds(*time);
    restarts = takeNumber<int>(options, "restarts").value_or(restarts);
    tolerance = takeNumber<double>(options, "tolerance");
    optimisationLevel = takeNumber<int>(options, "optimization-level").value_or(optimisationLevel);
    require(optimisationLevel <= 2 || optimisationLevel == 99,
            "provider-options has optimization-level={}, but that takes 0, 1, 2 or 99",
            optimisationLevel);

    const bool isReplaced = options.contains(std::string(profile.optionInstead));
    Options defaults = isReplaced ? Options() : parseProviderOptions(profile.options);
    if (deviceIndex >= 0 && profile.device == "gpu")
        defaults["device_id"] = std::to_string(deviceIndex);
    options.merge(defaults);
    for (const auto &[key, value] : parseProviderOptions(profile.environment))
        environment.push_back(fmt::format("{}={}", key, value));
    if (!profile.cacheVariable.empty())
        environment.push_back(fmt::format("{}={}", profile.cacheVariable, cacheFolder.string()));
    // TensorRT would look for it in the partition's own folder.
    if (const auto table = options.find("trt_int8_calibration_table_name");
        table != options.end() && !table->second.empty())
        table->second = absolute(cacheFolder / table->second);
}

} // namespace onnxinfer::npu
