#include "engine/vision/track/track.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace onnxinfer::vision {
namespace {

/// Boxes that overlap this much may be of one object, however else they differ.
constexpr double kSufficientOverlap = 0.25;
/// Boxes that overlap less must be of about one size.
constexpr double kLargestSizeRatio = 2.2;
constexpr double kDuplicateOverlap = 0.7;

// Reach, in sizes of the box.
constexpr double kReachOfNewTrack = 4;
constexpr double kReachOfSteadyTrack = 1;
constexpr double kReachPerSecond = 3;
constexpr double kLongestReach = 6;
/// A lost object is only looked for near its course, or it would take the next newcomer.
constexpr double kReachOfLostTrack = 0.75;

// Terms of the affinity, which is a log-likelihood ratio against the object being new.
constexpr double kContinuityOdds = 18;
constexpr double kOverlapOdds = 4;
constexpr double kOtherLabelOdds = -2.5;
constexpr double kLostOdds = -2;
/// Enough for a lost track to win its object back from one that looks unlike it.
constexpr double kLikenessOdds = 8;
/// For a pair that is possible but unlikely: better than a new id, and worse than any other pair.
constexpr double kFaintestAffinity = 0.01;

/// An object that looks this much like a track may continue it anywhere in the frame.
constexpr float kRecognisedLikeness = 0.7f;
constexpr float kStrangerLikeness = -0.9f;

bool sameKind(const Classification &a, const Classification &b)
{
    return a.classId == b.classId && a.label == b.label;
}

bool touchesEdge(const Box &box, const Rect &frame)
{
    // Detectors stop a little short of it.
    const float margin = (box.w + box.h) / 20;
    return box.x < margin || box.y < margin || box.x + box.w > float(frame.width) - margin ||
           box.y + box.h > float(frame.height) - margin;
}

/// Takes what lies in `from` along to `to`, without stretching it.
Affine displacement(const Object &from, const Object &to)
{
    const float turn = to.angle.value_or(0) - from.angle.value_or(0);
    const Affine centred{.x0 = -from.box.x - from.box.w / 2, .y0 = -from.box.y - from.box.h / 2};
    return Affine{std::cos(turn), -std::sin(turn), to.box.x + to.box.w / 2,
                  std::sin(turn), std::cos(turn),  to.box.y + to.box.h / 2}(centred);
}

} // namespace

Sighting::Sighting(Object &seen, const Rect &frame)
    : object(&seen), pose(seen), appearance(seen.findings.embedding),
      cutOff(touchesEdge(boundsOf(seen), frame))
{
}

Track::Track(int64_t id, const Sighting &sighting) : id_(id), motion_(sighting.pose)
{
    remember(sighting);
}

void Track::advance(double seconds)
{
    motion_.predict(seconds);
    reach_ = reach();
}

void Track::scale(float across, float down)
{
    motion_.scale(across, down);
    for (Object &object : family_)
        transform(object, {.xx = across, .yy = down});
}

double Track::reach() const
{
    const double seconds = motion_.secondsUnseen();
    const double travelled = motion_.speed() * seconds;
    if (lost())
        return kReachOfLostTrack * motion_.size() + travelled / 2;
    const double sizes = motion_.knowsSpeed() ? kReachOfSteadyTrack : kReachOfNewTrack;
    // An object that turned back is twice its way from the prediction.
    return std::min(sizes + kReachPerSecond * seconds, kLongestReach) * motion_.size() +
           2 * travelled;
}

Object Track::expected() const
{
    return {.id = lastSeen().id,
            .box = motion_.box(),
            .angle = lastSeen().angle ? std::optional(motion_.angle()) : std::nullopt};
}

double Track::farthest() const
{
    return reach_ + lastSeen().box.w + lastSeen().box.h;
}

float Track::affinity(const Sighting &sighting, const LikenessScale &scale) const
{
    const double distance = motion_.squaredDistance(sighting.pose);
    const std::optional<float> unlikeness = appearance_.distanceTo(sighting.appearance);
    const float likeness = unlikeness ? scale.likeness(*unlikeness) : 0;
    const bool recognised = likeness >= kRecognisedLikeness;
    if (!recognised && distance > farthest() * farthest())
        return 0;

    const BoxMotion::Fit fit = motion_.fit(sighting.pose);
    const bool stranger = likeness <= kStrangerLikeness;
    const bool overlaps = fit.overlap >= kSufficientOverlap && !(stranger && lost());
    const double sizeRatio = cutOff_ || sighting.cutOff ? std::min(fit.widthRatio, fit.heightRatio)
                                                        : std::max(fit.widthRatio, fit.heightRatio);
    const bool near = distance <= reach_ * reach_ && sizeRatio <= kLargestSizeRatio && !stranger;
    if (!overlaps && !near && !recognised)
        return 0;
    const double odds = kContinuityOdds + fit.logLikelihood + kOverlapOdds * fit.overlap +
                        kLikenessOdds * likeness + (lost() ? kLostOdds : 0) +
                        (sameKind(kind(), sighting.object->kind) ? 0 : kOtherLabelOdds);
    // Softplus keeps unlikely pairs in their order.
    return float(kFaintestAffinity + std::log1p(std::exp(odds)));
}

void Track::follow(const Sighting &sighting, LikenessScale &scale)
{
    if (const auto distance = appearance_.distanceTo(sighting.appearance))
        scale.learnSame(*distance);
    // Where it was recognised far off its course, the way there says nothing about its speed.
    const double offCourse = reach_ + motion_.size();
    if (lost() && motion_.squaredDistance(sighting.pose) > offCourse * offCourse)
        motion_ = BoxMotion(sighting.pose);
    else
        motion_.correct(sighting.pose);
    remember(sighting);
}

void Track::remember(const Sighting &sighting)
{
    sighting.object->trackId = id_;
    misses_ = 0;
    cutOff_ = sighting.cutOff;
    appearance_.blend(sighting.appearance);
    family_.assign(1, *sighting.object);
    for (const Object *descendant : sighting.descendants)
        family_.push_back(*descendant);
    // An embedding measures pixels, and a repeat would pass for a new measurement.
    for (Object &object : family_) {
        object.findings.embedding = {};
        object.findings.earlier = {};
    }
}

void Track::predict(const Rect &frame, int &nextId, std::vector<Object> &objects) const
{
    const Object now = expected();
    const Affine move = displacement(lastSeen(), now);

    std::map<int, int> newIds;
    for (const Object &member : family_) {
        if (member.parentId && !newIds.contains(*member.parentId))
            continue;
        Object object = member;
        transform(object, move);
        if (member.parentId) {
            object.parentId = newIds[*member.parentId];
        } else {
            object.box = now.box;
            object.angle = now.angle;
        }
        if (!clip(object, frame))
            continue;
        object.id = newIds[member.id] = nextId++;
        object.predicted = true;
        objects.push_back(std::move(object));
    }
}

bool Track::expired(const Rect &frame, double maxLostSeconds) const
{
    if (!lost())
        return false;
    // Whoever comes in where it went out is someone else, unless an embedding can tell.
    const Box box = motion_.box();
    const Box inside = clip(box, frame);
    const bool left = inside.w < box.w / 2 || inside.h < box.h / 2;
    // Where inferences are far apart, one miss must not use up all the time.
    const bool forgiven = misses_ == 1 && motion_.secondsUnseen() <= 2 * maxLostSeconds;
    return (left && !appearance_.known()) ||
           (motion_.secondsUnseen() > maxLostSeconds && !forgiven);
}

bool Track::coincidesWith(const Track &other) const
{
    const Box &ours = family_.front().box;
    const Box &theirs = other.family_.front().box;
    return std::abs(ours.x - theirs.x) < ours.w && std::abs(ours.y - theirs.y) < ours.h &&
           !lost() && !other.lost() && !sameKind(kind(), other.kind()) &&
           BoxMotion(BoxPose(family_.front())).fit(BoxPose(other.family_.front())).overlap >=
               kDuplicateOverlap;
}

} // namespace onnxinfer::vision
