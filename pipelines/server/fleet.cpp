#include "pipelines/server/fleet.h"

#include <algorithm>

namespace onnxinfer::server {
namespace {

/// After this, a camera that is stuck no longer holds up its successor.
constexpr std::chrono::seconds kHandOverPatience(5);

} // namespace

Fleet::Member::Member(const CameraConfig &config)
    : config(config), lostVideo(fmt::format("the video of camera '{}'", config.name), "frames",
                                "the encoder has no time for them, or no viewer takes them")
{
}

Fleet::Changes Fleet::apply(const std::vector<CameraConfig> &wanted)
{
    Changes changes;
    for (auto at = members_.begin(); at != members_.end();) {
        auto &[name, member] = *at;
        if (std::ranges::find(wanted, name, &CameraConfig::name) != wanted.end()) {
            ++at;
            continue;
        }
        stopCamera(member);
        if (video_)
            video_->unmount(name);
        member.feed->end();
        at = members_.erase(at);
        ++changes.removed;
    }
    for (const CameraConfig &config : wanted) {
        const auto [at, isNew] = members_.try_emplace(config.name, config);
        Member &member = at->second;
        if (isNew) {
            if (video_)
                video_->mount(config.name, member.feed);
            ++changes.added;
        } else if (member.config != config || (member.camera && member.camera->isLockedOut())) {
            stopCamera(member);
            member.config = config;
            ++changes.changed;
        }
    }
    tend();
    return changes;
}

void Fleet::tend()
{
    std::erase_if(stopping_,
                  [](const StoppingCamera &stopping) { return stopping.camera->hasStopped(); });
    for (auto &[name, member] : members_) {
        member.lostVideo.update(member.feed->dropped());
        if (member.camera || mustWait(name))
            continue;
        member.camera = std::make_unique<Camera>(
            member.config, Camera::Listener{std::bind_front(&VideoFeed::push, member.feed),
                                            std::bind_front(&ResultOutputs::send, &results_),
                                            std::bind_front(&VideoFeed::setLive, member.feed)});
    }
}

void Fleet::stopCamera(Member &member)
{
    if (!member.camera)
        return;
    member.camera->requestStop();
    member.feed->setLive(false);
    stopping_.push_back({std::move(member.camera), Clock::now()});
}

// A device opens only once, and a camera's results should stay in order. The files that a removed
// camera has open count as free.
bool Fleet::mustWait(const std::string &name) const
{
    return std::ranges::any_of(stopping_, [&](const StoppingCamera &stopping) {
        const std::string &other = stopping.camera->config().name;
        return (other == name || !members_.contains(other)) &&
               Clock::now() - stopping.since < kHandOverPatience;
    });
}

std::vector<AnalysisConfig> Fleet::analyses() const
{
    std::vector<AnalysisConfig> all;
    all.reserve(members_.size());
    for (const auto &[name, member] : members_)
        all.push_back(member.config.analysis);
    return all;
}

void Fleet::describe(Status &status) const
{
    for (const auto &[name, member] : members_) {
        status.cameras.push_back({member.camera ? member.camera->stats() : CameraStats{name},
                                  video_ ? video_->viewersOf(name) : 0, member.feed->encoded(),
                                  member.feed->dropped()});
    }
}

} // namespace onnxinfer::server
