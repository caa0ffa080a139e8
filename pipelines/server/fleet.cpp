#include "pipelines/server/fleet.h"

#include "pipelines/server/recording/camera_recorder.h"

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
    journal_.configure(wanted);
    Changes changes;
    for (auto at = members_.begin(); at != members_.end();) {
        if (std::ranges::find(wanted, at->first, &CameraConfig::name) != wanted.end()) {
            ++at;
            continue;
        }
        board_.remove(at->first);
        dismiss(at->second);
        at = members_.erase(at);
        ++changes.removed;
    }
    for (const CameraConfig &config : wanted) {
        const auto [at, isNew] = members_.try_emplace(config.name, config);
        Member &member = at->second;
        const bool isLockedOut = member.camera && member.camera->isLockedOut();
        if (isNew) {
            if (video_)
                video_->mount(config.name, member.feed);
            renewView(member);
            ++changes.added;
        } else if (member.config != config || isLockedOut) {
            if (!isLockedOut && adjust(member, config)) {
                ++changes.adjusted;
            } else {
                stopCamera(member);
                member.config = config;
                renewView(member);
            }
            ++changes.changed;
        }
    }
    tend();
    return changes;
}

void Fleet::stopAll()
{
    for (auto &[name, member] : members_)
        dismiss(member);
    members_.clear();
}

bool Fleet::adjust(Member &member, const CameraConfig &config)
{
    // A file that has ended plays again.
    if (!member.camera || member.camera->hasStopped() || member.config.source != config.source ||
        !canAdjust(member.config.analysis, config.analysis))
        return false;
    // The frames that it holds for snapshots and clips may show what is now to be hidden.
    if (redactionOf(member.config.analysis) != redactionOf(config.analysis))
        return false;
    member.config = config;
    member.camera->adjust(config.analysis);
    member.view->setRules(config.analysis.rules);
    return true;
}

// The camera that is stopping keeps the old one, since it may not be redacted yet.
void Fleet::renewView(Member &member)
{
    const CameraConfig &config = member.config;
    member.view = std::make_shared<CameraView>(config.name, config.analysis.isRedacted(),
                                               journal_.tallyOf(config.name));
    member.view->setRules(config.analysis.rules);
    board_.put(member.view);
}

void Fleet::startCamera(Member &member)
{
    if (journal_.archive() && !member.config.analysis.track && !member.config.analysis.hears())
        say("camera '{}' has track=false, so it has no events to record", member.config.name);
    const auto recorder = std::make_shared<CameraRecorder>(
        journal_, member.view, redactionOf(member.config.analysis), bitrateKbps_);
    const auto takeResults =
        [this, recorder, view = member.view, sees = member.config.analysis.sees()](
            const Frame &frame, const std::shared_ptr<const CameraResults> &results) {
            recorder->takeFrame(frame, *results);
            if (sees)
                results_.send(*results);
            view->show(frame, results);
        };
    const auto takeClosing = [this, recorder](const CameraResults &results) {
        recorder->takeClosing(results);
        // Without rules, every line is a frame's.
        if (!results.results.rules.empty())
            results_.send(results);
    };
    const auto takeSound = [this, recorder](const CameraResults &results) {
        recorder->takeSound(results);
        results_.send(results);
    };
    const auto setUp = [feed = member.feed, view = member.view](bool isUp) {
        feed->setLive(isUp);
        view->setUp(isUp);
    };
    member.camera = std::make_unique<Camera>(
        member.config, journal_.tallyOf(member.config.name), recorder->cameraTape(),
        Camera::Listener{std::bind_front(&VideoFeed::push, member.feed), takeResults, takeClosing,
                         takeSound, setUp});
}

void Fleet::tend()
{
    std::erase_if(stopping_,
                  [](const StoppingCamera &stopping) { return stopping.camera->hasStopped(); });
    for (auto &[name, member] : members_) {
        member.lostVideo.update(member.feed->dropped());
        if (!member.camera && !mustWait(name))
            startCamera(member);
    }
}

void Fleet::stopCamera(Member &member)
{
    if (!member.camera)
        return;
    member.camera->requestStop();
    member.feed->setLive(false);
    member.view->setUp(false);
    stopping_.push_back({std::move(member.camera), Clock::now()});
}

void Fleet::dismiss(Member &member)
{
    stopCamera(member);
    if (video_)
        video_->unmount(member.config.name);
    member.feed->end();
}

// A device opens only once, and a camera's results should stay in order. The files that a removed
// camera has open count as free.
bool Fleet::mustWait(const std::string &name) const
{
    return std::ranges::any_of(stopping_, [&](const StoppingCamera &stopping) {
        const std::string &other = stopping.camera->name();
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
