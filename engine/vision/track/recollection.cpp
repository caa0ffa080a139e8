#include "engine/vision/track/recollection.h"

#include "engine/vision/track/assignment.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <utility>

namespace onnxinfer::vision {
namespace {

/// Takes what lies in `from` along to `to`, without stretching it.
Affine displacement(const Object &from, const Object &to)
{
    const float turn = to.angle.value_or(0) - from.angle.value_or(0);
    const Affine centred{.x0 = -from.box.x - from.box.w / 2, .y0 = -from.box.y - from.box.h / 2};
    return Affine{std::cos(turn), -std::sin(turn), to.box.x + to.box.w / 2,
                  std::sin(turn), std::cos(turn),  to.box.y + to.box.h / 2}(centred);
}

Object withoutFindings(const Object &object)
{
    return {.id = object.id, .kind = object.kind, .box = object.box, .angle = object.angle};
}

/// Above 0 if one child could be the other.
float resemblance(const Object &known, const Object &found)
{
    const Box a = boundsOf(known), b = boundsOf(found);
    if (known.kind.stage != found.kind.stage)
        return 0;
    if (!isSameClass(known.kind, found.kind))
        return overlapOf(a, b) > 0.5f ? overlapOf(a, b) : 0;
    // A small child may move by its whole size as its parent's box changes.
    const auto widened = [](const Box &box) {
        return Box{box.x - box.w, box.y - box.h, 3 * box.w, 3 * box.h};
    };
    return overlapOf(a, b) + overlapOf(widened(a), widened(b));
}

} // namespace

Revision::Revision(Results &results, const Rect &frame, double time, int firstStage)
    : results_(results), frame_(frame), time_(time), firstStage_(firstStage),
      nextId_(nextId(results))
{
    for (Object &object : results.objects) {
        if (object.parentId && *object.parentId != object.id)
            children_.emplace(*object.parentId, &object);
    }
}

Object &Revision::addPredicted(Object object)
{
    object.id = nextId_++;
    object.predicted = true;
    return added_.emplace_back(std::move(object));
}

void Revision::finish()
{
    if (!results_.mayPredict)
        return;
    std::set<int> outside;
    for (Object &object : std::exchange(added_, {})) {
        if ((object.parentId && outside.contains(*object.parentId)) || !clip(object, frame_))
            outside.insert(object.id);
        else
            results_.objects.push_back(std::move(object));
    }
}

bool Revision::hasLooked(int stage, const Object &object) const
{
    // What is not ours leaves no note.
    if (stage < 0 || stage >= std::ssize(results_.stages))
        return !object.predicted;
    const Stage &noted = results_.stages[stage];
    return (noted.sawWholeFrame && !object.predicted) ||
           std::ranges::binary_search(noted.sawObjects, object.id);
}

void Recollection::revise(Object &object, Revision &revision, const Classification *secondKind)
{
    const Affine move = displacement(latest_, object);
    const bool wasLookedAt = noteLooks(object, revision);
    if (!object.predicted && object.kind.stage >= revision.firstStage_)
        voteOnLabel(object, revision, secondKind);
    voteOnClasses(object, revision);
    voteOnText(object.findings, wasLookedAt, revision.time_);
    if (!wasLookedAt)
        fillIn(object.findings, move);
    reviseChildren(object, move, revision);

    latest_ = withoutFindings(object);
    // An embedding measures pixels, and a repeat would pass for a new measurement.
    latest_.findings = {.keypoints = object.findings.keypoints,
                        .values = object.findings.values,
                        .mask = object.findings.mask};
}

bool Recollection::noteLooks(const Object &object, const Revision &revision)
{
    bool haveAllLooked = !object.predicted;
    lookingStages_.resize(revision.results_.stages.size());
    for (int stage = 0; stage < std::ssize(lookingStages_); ++stage) {
        if (revision.hasLooked(stage, object))
            lookingStages_[stage] = true;
        else if (lookingStages_[stage])
            haveAllLooked = false;
    }
    return haveAllLooked;
}

void Recollection::voteOnLabel(Object &object, Revision &revision, const Classification *secondKind)
{
    if (secondKind)
        label_.cast(std::array{object.kind, *secondKind}, revision.time_);
    else
        label_.cast({&object.kind, 1}, revision.time_);
    const Classification &winner = label_.leaders().front();
    if (isSameClass(winner, object.kind))
        return;
    revision.results_.withheld.push_back(object);
    object.kind.label = winner.label;
    object.kind.classId = winner.classId;
}

void Recollection::voteOnClasses(Object &object, const Revision &revision)
{
    std::vector<Classification> &classes = object.findings.classes;
    if (classes.empty() && classes_.empty())
        return;
    std::map<std::pair<int, std::string>, std::vector<Classification>> votes;
    for (Classification &kind : std::exchange(classes, {})) {
        if (kind.stage < revision.firstStage_)
            classes.push_back(std::move(kind));
        else
            votes[{kind.stage, kind.model}].push_back(std::move(kind));
    }
    for (const auto &source : std::views::keys(votes)) {
        // The model of that stage may have been swapped.
        std::erase_if(classes_, [&](const auto &known) {
            return known.first.first == source.first && !votes.contains(known.first) &&
                   source.first >= 0;
        });
        classes_.try_emplace(source, kClassMemorySeconds);
    }
    for (auto &[source, ballot] : classes_) {
        if (votes.contains(source) || revision.hasLooked(source.first, object))
            ballot.cast(votes[source], revision.time_);
        std::ranges::copy(ballot.leaders(), std::back_inserter(classes));
    }
}

void Recollection::voteOnText(Findings &findings, bool wasLookedAt, double time)
{
    if (findings.text)
        text_.cast(std::array{Classification{.label = *findings.text, .score = findings.textScore}},
                   time);
    else if (wasLookedAt && !text_.leaders().empty())
        text_.cast({}, time);
    if (const auto leaders = text_.leaders(); !leaders.empty()) {
        findings.text = leaders.front().label;
        findings.textScore = leaders.front().score;
    }
}

void Recollection::fillIn(Findings &findings, const Affine &move) const
{
    Findings known = latest_.findings;
    vision::transform(known, move);
    // A later model's points take the place of the detector's few.
    if (known.keypoints.size() > findings.keypoints.size())
        findings.keypoints = std::move(known.keypoints);
    if (known.values.size() > findings.values.size())
        findings.values.insert(findings.values.end(),
                               known.values.begin() + std::ssize(findings.values),
                               known.values.end());
    if (!findings.mask && known.mask) {
        known.mask->isRecalled = true;
        findings.mask = std::move(known.mask);
    }
}

void Recollection::reviseChildren(const Object &object, const Affine &move, Revision &revision)
{
    std::vector<Object *> found;
    const auto [first, last] = revision.children_.equal_range(object.id);
    std::transform(first, last, std::back_inserter(found),
                   [](const auto &child) { return child.second; });
    if (found.empty() && children_.empty())
        return;

    std::vector<Recollection> known =
        std::exchange(children_, std::vector<Recollection>(found.size()));
    std::vector<Object> expected;
    std::vector<Pairing> offers;
    for (int row = 0; row < std::ssize(known); ++row) {
        vision::transform(expected.emplace_back(withoutFindings(known[row].latest_)), move);
        for (int column = 0; column < std::ssize(found); ++column) {
            if (const float gain = resemblance(expected.back(), *found[column]); gain > 0)
                offers.push_back({row, column, gain});
        }
    }
    std::vector<bool> isFound(known.size());
    for (const auto &[row, column, gain] : bestPairings(offers)) {
        children_[column] = std::move(known[row]);
        children_[column].missedSince_.reset();
        isFound[row] = true;
    }
    for (size_t i = 0; i < found.size(); ++i)
        children_[i].revise(*found[i], revision);

    for (size_t i = 0; i < known.size(); ++i) {
        const int stage = expected[i].kind.stage;
        if (isFound[i] || stage < revision.firstStage_)
            continue;
        Recollection &child = known[i];
        if (!child.missedSince_ && revision.hasLooked(stage, object))
            child.missedSince_ = revision.time_;
        if (revision.time_ - child.missedSince_.value_or(revision.time_) >= kBridgedSeconds)
            continue;
        expected[i].parentId = object.id;
        child.revise(revision.addPredicted(std::move(expected[i])), revision);
        children_.push_back(std::move(child));
    }
}

void Recollection::transform(const Affine &affine)
{
    vision::transform(latest_, affine);
    for (Recollection &child : children_)
        child.transform(affine);
}

void StageMemory::revise(Results &results, int width, int height, double seconds)
{
    if (!results.liveTracks || results.stages.empty() || !results.stages.back().regionLabels)
        return;
    std::erase_if(tracks_, [&](const auto &track) { return hasEnded(results, track.first); });
    if (const Rect frame{0, 0, width, height}; frame != frame_) {
        for (Recollection &track : std::views::values(tracks_))
            track.transform({.xx = float(width) / float(frame_.width),
                             .yy = float(height) / float(frame_.height)});
        frame_ = frame;
    }
    time_ += seconds;
    Revision revision(results, frame_, time_, int(results.stages.size()) - 1);
    for (Object &object : results.objects) {
        if (object.trackId && !object.parentId)
            tracks_[*object.trackId].revise(object, revision);
    }
    revision.finish();
}

} // namespace onnxinfer::vision
