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
/// Of a tentative track.
constexpr size_t kLongestWay = 64;

int64_t millisecondsOf(double seconds)
{
    return std::llround(std::max(seconds, 0.0) * 1000);
}

bool appliesTo(const Rule &rule, const std::string &label)
{
    return rule.labels.empty() || anySelects(rule.labels, label);
}

} // namespace

void Monitor::setRules(std::vector<Rule> rules)
{
    std::vector<Watch> watches;
    std::vector<std::optional<size_t>> earlierPlaces;
    for (Rule &rule : rules) {
        const auto earlier = std::ranges::find_if(watches_, [&](const Watch &watch) {
            return watch.rule().kind == rule.kind && watch.rule().name == rule.name;
        });
        const bool isNew = earlier == watches_.end();
        earlierPlaces.push_back(isNew ? std::nullopt
                                      : std::optional<size_t>(earlier - watches_.begin()));
        watches.push_back({isNew ? RuleCounts() : earlier->counts,
                           Outline(rule.points, rule.kind != Rule::Kind::Line)});
        watches.back().counts.rule = std::make_shared<const Rule>(std::move(rule));
    }
    for (Subject &subject : std::views::values(subjects_)) {
        for (size_t i = 0; i < watches_.size(); ++i) {
            if (std::ranges::count(earlierPlaces, i) == 0)
                exitZone(subject, i, subject.lastSeen);
        }
        std::vector<Standing> standings(watches.size());
        for (size_t i = 0; i < watches.size(); ++i) {
            const std::optional<size_t> place = earlierPlaces[i];
            if (!place)
                continue;
            standings[i] = subject.standings[*place];
            // A line that moves past someone has not been crossed.
            if (watches[i].rule() != watches_[*place].rule())
                standings[i].line = {};
        }
        subject.standings = std::move(standings);
    }
    watches_ = std::move(watches);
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
        const bool isOverdue = results.inferred && time_ - subject.lastSeen > kPatienceSeconds;
        return hasEnded(results, subject.trackId) ||
               (isOverdue && (!results.liveTracks || masked.contains(subject.trackId)));
    };
    for (auto each = subjects_.begin(); each != subjects_.end();) {
        if (isGone(each->second)) {
            end(each->second);
            each = subjects_.erase(each);
        } else {
            ++each;
        }
    }
    report(results);
}

void Monitor::endTracks()
{
    for (Subject &subject : std::views::values(subjects_))
        end(subject);
    subjects_.clear();
}

void Monitor::report(Results &results)
{
    for (Event &event : std::exchange(unreported_, {})) {
        // An earlier tensorevents has told of the same tracks.
        if (!event.rule.empty() || std::ranges::count(results.events, event) == 0)
            results.events.push_back(std::move(event));
    }
    for (Watch &watch : watches_) {
        watch.counts.toFrame = toFrame_;
        const auto earlier = std::ranges::find_if(results.rules, [&](const RuleCounts &counts) {
            return counts.rule == watch.counts.rule;
        });
        (earlier != results.rules.end() ? *earlier : results.rules.emplace_back()) = watch.counts;
    }
}

bool Monitor::isMasked(const Object &object, const Affine &toRules) const
{
    return std::ranges::any_of(watches_, [&](const Watch &watch) {
        const Rule &rule = watch.rule();
        return rule.kind == Rule::Kind::Mask &&
               watch.outline.contains(anchorOf(toRules(boundsOf(object)), rule.anchor)) &&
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
    const Sight sight{toRules(boundsOf(object)), time_};
    // A box that the tracker has only moved on may cross a line at which its object stopped.
    const bool isSeen = (!object.predicted || object.glimpsed) &&
                        std::isfinite(sight.box.x + sight.box.y + sight.box.w + sight.box.h);
    if (!isSeen && !subjects_.contains(id))
        return;
    const auto [entry, isNew] = subjects_.try_emplace(id);
    Subject &subject = entry->second;
    if (isNew)
        subject = {
            .trackId = id, .firstSeen = time_, .standings = std::vector<Standing>(watches_.size())};
    if (isNew || subject.label != object.kind.label) {
        subject.label = object.kind.label;
        matchLabel(subject);
    }
    if (isSeen) {
        subject.lastSeen = time_;
        if (subject.way.size() == kLongestWay)
            subject.way.erase(subject.way.begin());
        subject.way.push_back(sight);
    }
    if (!object.tentative && !std::exchange(subject.isConfirmed, true))
        announce(Event::Type::Appear, subject);
    if (!subject.isConfirmed)
        return;

    for (const Sight &each : subject.way)
        step(subject, each);
    subject.way.clear();
    for (size_t i = 0; i < watches_.size(); ++i) {
        if (subject.standings[i].enteredAt)
            object.zones.push_back(watches_[i].rule().name);
    }
}

void Monitor::matchLabel(Subject &subject)
{
    for (size_t i = 0; i < watches_.size(); ++i) {
        subject.standings[i].isOfLabel = appliesTo(watches_[i].rule(), subject.label);
        settleZone(subject, i, time_);
    }
}

void Monitor::step(Subject &subject, const Sight &sight)
{
    const auto strideOf = [&](Rule::Anchor anchor) {
        return subject.pacers[size_t(anchor)].strideTo(sight.box, anchor, sight.time);
    };
    const std::array strides{strideOf(Rule::Anchor::Bottom), strideOf(Rule::Anchor::Centre)};
    for (size_t i = 0; i < watches_.size(); ++i) {
        const Watch &watch = watches_[i];
        const Rule &rule = watch.rule();
        const Stride &stride = strides[size_t(rule.anchor)];
        Standing &standing = subject.standings[i];
        if (rule.kind == Rule::Kind::Line)
            countCrossing(subject, i, standing.line.take(stride, watch.outline));
        if (rule.kind != Rule::Kind::Zone)
            continue;

        const auto settle = [&](double time) { settleZone(subject, i, time); };
        standing.zone.take(stride, watch.outline, std::ref(settle));
        if (!rule.loiterMs || !standing.enteredAt || standing.hasLoitered)
            continue;
        if (const int64_t dwell = millisecondsOf(sight.time - *standing.enteredAt);
            dwell >= *rule.loiterMs) {
            standing.hasLoitered = true;
            announce(Event::Type::Loiter, subject, &watch).dwellMs = dwell;
        }
    }
}

void Monitor::settleZone(Subject &subject, size_t watch, double time)
{
    Standing &standing = subject.standings[watch];
    if (!standing.zone.isInside() || !standing.isOfLabel) {
        exitZone(subject, watch, time);
    } else if (!standing.enteredAt) {
        standing.enteredAt = time;
        RuleCounts &counts = watches_[watch].counts;
        ++counts.entered;
        announce(Event::Type::Enter, subject, &watches_[watch]);
        if (++counts.inside == counts.rule->crowd)
            announce(Event::Type::Crowd, subject, &watches_[watch]);
    }
}

void Monitor::exitZone(Subject &subject, size_t watch, double time)
{
    Standing &standing = subject.standings[watch];
    if (const std::optional<double> enteredAt = std::exchange(standing.enteredAt, std::nullopt)) {
        standing.hasLoitered = false;
        --watches_[watch].counts.inside;
        announce(Event::Type::Exit, subject, &watches_[watch]).dwellMs =
            millisecondsOf(time - *enteredAt);
    }
}

void Monitor::countCrossing(const Subject &subject, size_t watch,
                            std::optional<Event::Direction> direction)
{
    if (!direction || !subject.standings[watch].isOfLabel)
        return;
    RuleCounts &counts = watches_[watch].counts;
    ++(direction == Event::Direction::Forward ? counts.forward : counts.backward);
    announce(Event::Type::Cross, subject, &watches_[watch]).direction = direction;
}

void Monitor::end(Subject &subject)
{
    if (!subject.isConfirmed)
        return;
    for (size_t i = 0; i < watches_.size(); ++i) {
        const Stride &last = subject.pacers[size_t(watches_[i].rule().anchor)].lastStride();
        countCrossing(subject, i, subject.standings[i].line.end(last, watches_[i].outline));
        exitZone(subject, i, subject.lastSeen);
    }
    announce(Event::Type::Disappear, subject).dwellMs =
        millisecondsOf(subject.lastSeen - subject.firstSeen);
}

Event &Monitor::announce(Event::Type type, const Subject &subject, const Watch *watch)
{
    return unreported_.emplace_back(
        Event{type, subject.trackId, subject.label, watch ? watch->rule().name : ""});
}

} // namespace onnxinfer::vision
