#include "pipelines/server/camera/board.h"

namespace onnxinfer::server {
namespace {

/// A frame that is on loan must be copied, so while nobody looks only few are kept.
constexpr std::chrono::seconds kStalestScene(1);
constexpr std::chrono::seconds kAttention(5);
/// Without a tracker, a frame that was not inferred has no boxes, and showing it makes them
/// flicker.
constexpr std::chrono::seconds kLongestWaitForBoxes(2);

} // namespace

void CameraView::setRules(const std::vector<vision::Rule> &rules)
{
    const std::scoped_lock lock(mutex_);
    rules_.clear();
    for (const vision::Rule &rule : rules)
        rules_.push_back({std::make_shared<const vision::Rule>(rule)});
}

void CameraView::setUp(bool isUp)
{
    const std::scoped_lock lock(mutex_);
    isUp_ = isUp;
    if (!isUp) {
        results_.reset();
        scene_.reset();
    }
}

void CameraView::show(const Frame &frame, std::shared_ptr<const CameraResults> results)
{
    const Clock::time_point now = Clock::now();
    const std::scoped_lock lock(mutex_);
    results_ = results;
    const vision::Results &found = results->results;
    if (!found.inferred && !found.liveTracks && scene_ && now - lastKept_ < kLongestWaitForBoxes &&
        scene_->results->results.inferred)
        return;
    if (isOnLoan(frame.buffer) && scene_ && now - lastAsked_ > kAttention &&
        now - lastKept_ < kStalestScene)
        return;
    lastKept_ = now;
    Picture picture(frame, orientationOf(frame, results->results));
    scene_ = std::make_shared<const Scene>(Scene{std::move(picture), std::move(results)});
}

void CameraView::setSnapshot(std::shared_ptr<const std::string> jpeg)
{
    const std::scoped_lock lock(mutex_);
    snapshot_ = std::move(jpeg);
}

bool CameraView::isUp() const
{
    const std::scoped_lock lock(mutex_);
    return isUp_;
}

std::vector<vision::RuleCounts> CameraView::rules() const
{
    const std::scoped_lock lock(mutex_);
    std::vector<vision::RuleCounts> rules = rules_;
    tally_->fill(rules);
    if (!isUp_ || !results_)
        return rules;
    for (const vision::RuleCounts &newest : results_->results.rules) {
        const auto same = std::ranges::find_if(rules, [&](const vision::RuleCounts &counts) {
            return counts.rule->name == newest.rule->name;
        });
        if (same != rules.end())
            same->inside = newest.inside;
    }
    return rules;
}

std::shared_ptr<const CameraResults> CameraView::results() const
{
    const std::scoped_lock lock(mutex_);
    return isUp_ ? results_ : nullptr;
}

std::shared_ptr<const Scene> CameraView::scene()
{
    const std::scoped_lock lock(mutex_);
    lastAsked_ = Clock::now();
    return isUp_ ? scene_ : nullptr;
}

std::shared_ptr<const std::string> CameraView::snapshot() const
{
    const std::scoped_lock lock(mutex_);
    return snapshot_;
}

void Board::put(const std::shared_ptr<CameraView> &view)
{
    const std::scoped_lock lock(mutex_);
    views_[view->name] = view;
}

void Board::remove(const std::string &name)
{
    const std::scoped_lock lock(mutex_);
    views_.erase(name);
}

Board::Views Board::views() const
{
    const std::scoped_lock lock(mutex_);
    return views_;
}

std::shared_ptr<CameraView> Board::find(const std::string &name) const
{
    const std::scoped_lock lock(mutex_);
    const auto found = views_.find(name);
    return found != views_.end() ? found->second : nullptr;
}

} // namespace onnxinfer::server
