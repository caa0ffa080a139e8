#include "engine/vision/events/monitor.h"

#include "engine/settings/labels/labels.h"
#include "engine/settings/table.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

namespace onnxinfer::vision {
namespace {

/// How long a track is waited for where tensortrack does not say: behind a mask, or from another
/// tracker.
constexpr double kPatienceSeconds = Key<>("max-lost-ms")->usual / 1000;
/// Of a tentative track. A longer one is thinned out.
constexpr size_t kLongestWay = 64;

int64_t millisecondsOf(double seconds)
{
    return std::llround(std::max(seconds, 0.0) * 1000);
}

bool appliesTo(const Rule &rule, const std::string &label)
{
    return rule.labels.empty() || anySelects(rule.labels, label);
}

template <typename T>
void thinOut(std::vector<T> &items)
{
    for (size_t i = 1; i < items.size() / 2; ++i)
        items[i] = items[2 * i];
    items.resize(items.size() / 2);
}

} // namespace

void Monitor::setRules(std::vector<Rule> rules)
{
    std::vector<ActiveRule> next;
    std::vector<std::optional<size_t>> earlierPlaces;
    for (Rule &rule : rules) {
        const auto earlier = std::ranges::find_if(rules_, [&](const ActiveRule &active) {
            return active.rule().kind == rule.kind && active.rule().name == rule.name;
        });
        const bool isNew = earlier == rules_.end();
        earlierPlaces.push_back(isNew ? std::nullopt
                                      : std::optional<size_t>(earlier - rules_.begin()));
        next.push_back({isNew ? RuleCounts() : earlier->counts,
                        Outline(rule.points, rule.kind != Rule::Kind::Line)});
        next.back().counts.rule = std::make_shared<const Rule>(std::move(rule));
    }
    for (Subject &subject : std::views::values(subjects_)) {
        for (size_t i = 0; i < rules_.size(); ++i) {
            if (std::ranges::count(earlierPlaces, i) == 0)
                exitZone(subject, i, subject.lastSeen);
        }
        std::vector<Progress> progress(next.size());
        for (size_t i = 0; i < next.size(); ++i) {
            const std::optional<size_t> place = earlierPlaces[i];
            if (!place)
                continue;
            progress[i] = subject.progress[*place];
            // A line that moves past someone has not been crossed.
            if (next[i].rule() != rules_[*place].rule())
                progress[i].line = {};
        }
        subject.progress = std::move(progress);
    }
    rules_ = std::move(next);
    for (Subject &subject : std::views::values(subjects_))
        matchLabel(subject);
}

void Monitor::update(Results &results, const Affine &toFrame, double seconds)
{
    time_ += seconds;
    toFrame_ = toFrame;
    const Affine toRules = toFrame.inverse();
    const std::set<int64_t> masked = applyMasks(results, toRules);
    for (Object &object : results.objects) {
        if (object.trackId && !object.parentId)
            follow(object, toRules);
    }

    const auto isGone = [&](const Subject &subject) {
        const bool isOverdue = time_ - subject.lastSeen > kPatienceSeconds;
        return hasEnded(results, subject.trackId) ||
               (isOverdue &&
                ((!results.liveTracks && results.inferred) || masked.contains(subject.trackId)));
    };
    for (auto each = subjects_.begin(); each != subjects_.end();) {
        if (isGone(each->second)) {
            end(each->second, true);
            each = subjects_.erase(each);
        } else {
            ++each;
        }
    }
    report(results);
}

void Monitor::endTracks(const std::vector<int64_t> &kept)
{
    const auto isEnding = [&](const auto &entry) {
        return std::ranges::count(kept, entry.first) == 0;
    };
    for (auto &entry : subjects_) {
        if (isEnding(entry))
            end(entry.second, false);
    }
    std::erase_if(subjects_, isEnding);
}

void Monitor::report(Results &results)
{
    for (Event &event : std::exchange(unreported_, {})) {
        // An earlier tensorevents has told of the same tracks.
        if (!event.rule.empty() || std::ranges::count(results.events, event) == 0)
            results.events.push_back(std::move(event));
    }
    for (ActiveRule &active : rules_) {
        active.counts.toFrame = toFrame_;
        const auto earlier = std::ranges::find_if(results.rules, [&](const RuleCounts &counts) {
            return counts.rule == active.counts.rule;
        });
        (earlier != results.rules.end() ? *earlier : results.rules.emplace_back()) = active.counts;
    }
}

bool Monitor::isMasked(const Object &object, const Affine &toRules) const
{
    return std::ranges::any_of(rules_, [&](const ActiveRule &active) {
        const Rule &rule = active.rule();
        return rule.kind == Rule::Kind::Mask &&
               active.outline.contains(anchorOf(toRules(boundsOf(object)), rule.anchor)) &&
               appliesTo(rule, object.kind.label);
    });
}

std::set<int64_t> Monitor::applyMasks(Results &results, const Affine &toRules) const
{
    std::set<int> objects;
    std::set<int64_t> tracks;
    for (const Object &object : results.objects) {
        if (!isMasked(object, toRules))
            continue;
        objects.insert(object.id);
        if (object.trackId)
            tracks.insert(*object.trackId);
    }
    withhold(results, std::move(objects));
    return tracks;
}

void Monitor::follow(Object &object, const Affine &toRules)
{
    const int64_t id = object.trackId.value_or(0);
    const TimedBox seen{toRules(boundsOf(object)), time_};
    // A box that the tracker has only moved on may cross a line at which its object stopped.
    const bool isSeen = (!object.predicted || object.fromCandidate) &&
                        std::isfinite(seen.box.x + seen.box.y + seen.box.w + seen.box.h);
    if (!isSeen && !subjects_.contains(id))
        return;
    const auto [entry, isNew] = subjects_.try_emplace(id);
    Subject &subject = entry->second;
    if (isNew)
        subject = {
            .trackId = id, .firstSeen = time_, .progress = std::vector<Progress>(rules_.size())};
    if (isNew || subject.label != object.kind.label) {
        subject.label = object.kind.label;
        matchLabel(subject);
    }
    if (isSeen) {
        subject.lastSeen = time_;
        if (subject.way.size() == kLongestWay)
            thinOut(subject.way);
        subject.way.push_back(seen);
    }
    if (!object.tentative && !std::exchange(subject.isConfirmed, true))
        announce(Event::Type::Appear, subject);
    if (!subject.isConfirmed)
        return;

    for (const TimedBox &each : subject.way)
        step(subject, each);
    subject.way.clear();
    for (size_t i = 0; i < rules_.size(); ++i) {
        if (subject.progress[i].enteredAt)
            object.zones.push_back(rules_[i].rule().name);
    }
}

void Monitor::matchLabel(Subject &subject)
{
    for (size_t i = 0; i < rules_.size(); ++i) {
        subject.progress[i].isOfLabel = appliesTo(rules_[i].rule(), subject.label);
        settleZone(subject, i, time_);
    }
}

void Monitor::step(Subject &subject, const TimedBox &seen)
{
    const float aspect =
        std::hypot(toFrame_.xx, toFrame_.yx) / std::hypot(toFrame_.xy, toFrame_.yy);
    const auto strideOf = [&](Rule::Anchor anchor) {
        return subject.paths[size_t(anchor)].strideTo(seen.box, anchor, seen.time, aspect);
    };
    const std::array strides{strideOf(Rule::Anchor::Bottom), strideOf(Rule::Anchor::Centre)};
    for (size_t i = 0; i < rules_.size(); ++i) {
        const ActiveRule &active = rules_[i];
        const Rule &rule = active.rule();
        const Stride &stride = strides[size_t(rule.anchor)];
        Progress &progress = subject.progress[i];
        if (rule.kind == Rule::Kind::Line)
            countCrossing(subject, i, progress.line.take(stride, active.outline));
        if (rule.kind != Rule::Kind::Zone)
            continue;

        const auto settle = [&](double time) { settleZone(subject, i, time); };
        progress.zone.take(stride, active.outline, std::ref(settle));
        if (!rule.loiterMs || !progress.enteredAt || progress.hasLoitered ||
            !progress.zone.isWithin())
            continue;
        if (const int64_t dwell = millisecondsOf(seen.time - *progress.enteredAt);
            dwell >= *rule.loiterMs) {
            progress.hasLoitered = true;
            announce(Event::Type::Loiter, subject, &active).dwellMs = dwell;
        }
    }
}

void Monitor::settleZone(Subject &subject, size_t rule, double time)
{
    Progress &progress = subject.progress[rule];
    if (!progress.zone.isInside() || !progress.isOfLabel) {
        exitZone(subject, rule, time);
    } else if (!progress.enteredAt) {
        progress.enteredAt = time;
        RuleCounts &counts = rules_[rule].counts;
        ++counts.entered;
        announce(Event::Type::Enter, subject, &rules_[rule]);
        if (++counts.inside == counts.rule->crowd)
            announce(Event::Type::Crowd, subject, &rules_[rule]);
    }
}

void Monitor::exitZone(Subject &subject, size_t rule, double time)
{
    Progress &progress = subject.progress[rule];
    if (const std::optional<double> enteredAt = std::exchange(progress.enteredAt, std::nullopt)) {
        progress.hasLoitered = false;
        --rules_[rule].counts.inside;
        announce(Event::Type::Exit, subject, &rules_[rule]).dwellMs =
            millisecondsOf(time - *enteredAt);
    }
}

void Monitor::countCrossing(const Subject &subject, size_t rule,
                            std::optional<Event::Direction> direction)
{
    if (!direction || !subject.progress[rule].isOfLabel)
        return;
    RuleCounts &counts = rules_[rule].counts;
    ++(direction == Event::Direction::Forward ? counts.forward : counts.backward);
    announce(Event::Type::Cross, subject, &rules_[rule]).direction = direction;
}

void Monitor::end(Subject &subject, bool hasLeft)
{
    if (!subject.isConfirmed)
        return;
    for (size_t i = 0; i < rules_.size(); ++i) {
        const Stride &last = subject.paths[size_t(rules_[i].rule().anchor)].lastStride();
        countCrossing(subject, i, subject.progress[i].line.end(last, rules_[i].outline, hasLeft));
        exitZone(subject, i, subject.lastSeen);
    }
    announce(Event::Type::Disappear, subject).dwellMs =
        millisecondsOf(subject.lastSeen - subject.firstSeen);
}

Event &Monitor::announce(Event::Type type, const Subject &subject, const ActiveRule *active)
{
    return unreported_.emplace_back(
        Event{type, subject.trackId, subject.label, active ? active->rule().name : ""});
}

} // namespace onnxinfer::vision
