#include "pipelines/server/camera/rule_keeper.h"

#include <fmt/core.h>

#include <algorithm>

namespace onnxinfer::server {

RuleKeeper::RuleKeeper(const std::vector<vision::Rule> &rules, std::shared_ptr<Tally> tally)
    : tally_(std::move(tally))
{
    setRules(rules);
}

void RuleKeeper::setRules(const std::vector<vision::Rule> &rules)
{
    const std::scoped_lock lock(mutex_);
    labels_.clear();
    for (const vision::Rule &rule : rules)
        labels_.emplace_back(fmt::format("the rule '{}'", rule.name), rule.labels);
    monitor_.setRules(rules);
}

std::vector<std::string> RuleKeeper::update(vision::Results &results, const vision::Affine &toFrame,
                                            double seconds)
{
    const std::scoped_lock lock(mutex_);
    std::vector<std::string> fresh;
    for (vision::LabelFilter &labels : labels_) {
        for (const std::string &warning : labels.review(results)) {
            if (warnings_.insert(warning).second)
                fresh.push_back(warning);
        }
    }
    monitor_.update(results, toFrame, seconds);
    count(results);
    stationary_.clear();
    for (const vision::Object &object : results.objects) {
        if (object.trackId && object.stationary)
            stationary_.push_back(*object.trackId);
    }
    return fresh;
}

vision::Results RuleKeeper::endTracks(bool keepsStationary)
{
    const std::scoped_lock lock(mutex_);
    if (!keepsStationary)
        stationary_.clear();
    std::ranges::sort(stationary_);
    vision::Results results{.liveTracks = stationary_};
    monitor_.endTracks(stationary_);
    monitor_.report(results);
    count(results);
    return results;
}

void RuleKeeper::count(vision::Results &results)
{
    for (const vision::Event &event : results.events) {
        if (!event.rule.empty())
            tally_->add(event.rule, nameOf(event.type),
                        event.direction ? nameOf(*event.direction) : "");
    }
    tally_->fill(results.rules);
}

} // namespace onnxinfer::server
