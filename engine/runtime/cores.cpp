#include "engine/runtime/cores.h"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <sched.h>
#include <sstream>
#include <thread>

namespace onnxinfer {
namespace {

using Path = std::filesystem::path;

bool listsCpu(const std::string &controllers)
{
    return ("," + controllers + ",").find(",cpu,") != std::string::npos;
}

/// From lines such as "4:cpu,cpuacct:/docker/12ab", or "0::/system.slice" in version 2.
std::optional<Path> ownControlGroup(const Path &root, bool version2)
{
    std::ifstream file(root / "proc/self/cgroup");
    std::string number, controllers, group;
    while (std::getline(file, number, ':') && std::getline(file, controllers, ':') &&
           std::getline(file, group)) {
        if (version2 ? controllers.empty() : listsCpu(controllers))
            return group;
    }
    return std::nullopt;
}

/// mountinfo writes a space as \040.
Path mountPath(std::string text)
{
    for (size_t at = 0; (at = text.find('\\', at)) != std::string::npos; ++at) {
        const long code = std::strtol(text.substr(at + 1, 3).c_str(), nullptr, 8);
        text.replace(at, 4, 1, static_cast<char>(code));
    }
    return text;
}

/// No limit is "max", or -1 in version 1.
std::optional<double> quotaIn(const Path &folder, bool version2)
{
    int64_t quota = 0, period = 0;
    if (version2) {
        std::ifstream(folder / "cpu.max") >> quota >> period;
    } else {
        std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
        std::ifstream(folder / "cpu.cfs_period_us") >> period;
    }
    return quota > 0 && period > 0 ? std::optional(double(quota) / double(period)) : std::nullopt;
}

} // namespace

std::optional<double> cpuQuota(const Path &root)
{
    std::optional<double> least;
    std::ifstream mounts(root / "proc/self/mountinfo");
    for (std::string line; std::getline(mounts, line);) {
        // 35 25 0:30 TOP MOUNT-POINT rw,nosuid shared:9 - TYPE cgroup OPTIONS
        std::istringstream fields(line);
        std::string word, top, mountPoint, type, options;
        fields >> word >> word >> word >> top >> mountPoint;
        while (fields >> word && word != "-") {
        }
        fields >> type >> word >> options;
        const bool version2 = type == "cgroup2";
        if (!version2 && !(type == "cgroup" && listsCpu(options)))
            continue;

        // A container sees only the groups from `top` down.
        Path group =
            ownControlGroup(root, version2).value_or("").lexically_relative(mountPath(top));
        if (group.empty() || *group.begin() == "..")
            continue;
        for (const Path mount = root / mountPath(mountPoint).relative_path();;
             group = group.parent_path()) {
            if (const auto quota = quotaIn(mount / group, version2))
                least = std::min(*quota, least.value_or(*quota));
            if (group.empty())
                break;
        }
    }
    return least;
}

int usableCores(const Path &root)
{
    cpu_set_t mask;
    const double cores = sched_getaffinity(0, sizeof mask, &mask) == 0
                             ? double(CPU_COUNT(&mask))
                             : double(std::max(std::thread::hardware_concurrency(), 1u));
    return static_cast<int>(std::min(cores, std::ceil(cpuQuota(root).value_or(cores))));
}

} // namespace onnxinfer
