#include "pipelines/server/mqtt/headcounts.h"

namespace onnxinfer::server::mqtt {
namespace {

constexpr std::chrono::seconds kCountHold(3);

} // namespace

void Headcounts::observe(const CameraResults &line, Clock::time_point now)
{
    if (!line.results.inferred)
        return;
    const int64_t seen = std::ranges::count_if(line.results.objects, [](const auto &object) {
        return !object.parentId && !object.tentative;
    });
    const std::scoped_lock lock(mutex_);
    Count &count = counts_[line.camera];
    count.highestSince = std::max(count.highestSince, seen);
    if (seen >= count.shown || now - count.lastReached >= kCountHold)
        count = {count.highestSince, now};
}

void Headcounts::forget(const std::string &camera)
{
    const std::scoped_lock lock(mutex_);
    counts_.erase(camera);
}

int64_t Headcounts::of(const std::string &camera) const
{
    const std::scoped_lock lock(mutex_);
    const auto found = counts_.find(camera);
    return found != counts_.end() ? found->second.shown : 0;
}

} // namespace onnxinfer::server::mqtt
