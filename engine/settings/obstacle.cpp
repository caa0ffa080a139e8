#include "engine/settings/obstacle.h"

#include "engine/base/error.h"

#include <fmt/format.h>

namespace onnxinfer {
namespace {

/// Itself, or by another that does its job.
bool isSettled(std::string_view key, const Settings &stated)
{
    return stated.has(*findSetting(key)) ||
           (key == "scale" && (stated.has("mean") || stated.has("std"))) ||
           (key == "width" &&
            (stated.has("height") || stated.has("short-side") || stated.has("long-side")));
}

} // namespace

void requireWayAround(std::span<const Obstacle> obstacles, Setting::Owner owner,
                      const Settings &stated)
{
    for (const auto &[reason, keys] : obstacles) {
        std::vector<std::string_view> missing;
        std::ranges::copy_if(keys, std::back_inserter(missing), [&](std::string_view key) {
            return findSetting(key)->owner == owner && !isSettled(key, stated);
        });
        if (missing.empty())
            continue;
        const std::string others =
            fmt::format("{}", fmt::join(missing.begin(), missing.end() - 1, ", "));
        fail("{}, or state {}{}{} yourself", reason, others, others.empty() ? "" : " and ",
             missing.back());
    }
}

} // namespace onnxinfer
