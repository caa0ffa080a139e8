#include "engine/vision/track/track.h"

#include <algorithm>
#include <cmath>

namespace onnxinfer::vision {
namespace {

/// Boxes that overlap this much may be of one object, however else they differ.
constexpr double kSufficientOverlap = 0.27;
/// Boxes that overlap less must be of about one size.
constexpr double kLargestSizeRatio = 1.9;

/// A box that scores under this share of the track's mean is more often a stray one than its own...
constexpr double kWeakShare = 0.6;
/// ...so it must overlap this much, as a candidate must.
constexpr double kOverlapOfWeakBox = 0.5;
constexpr double kOverlapOfWeakBoxWhenLost = 0.67;
constexpr float kNewScoreWeight = 0.06f;

// Reach, in sizes of the box.
constexpr double kReachOfNewTrack = 4;
constexpr double kReachOfSteadyTrack = 0.5;
constexpr double kReachPerSecond = 2;
constexpr double kLongestReach = 6;
/// A lost object is only looked for near its course, or it would take the next newcomer.
constexpr double kReachOfLostTrack = 0.9;

// Terms of the affinity, which is a log-likelihood ratio against the object being new.
constexpr double kContinuityOdds = 14;
constexpr double kOverlapOdds = 3.5;
constexpr double kOtherLabelOdds = -5;
constexpr double kLostOdds = -0.4;
constexpr double kTentativeOdds = -4.5;
/// Enough for a lost track to win its object back from one that looks unlike it.
constexpr double kLikenessOdds = 8;
/// For a pair that is possible but unlikely: better than a new id, and worse than any other pair.
constexpr double kFaintestAffinity = 0.01;

/// An object that looks this much like a track may continue it anywhere in the frame.
constexpr float kRecognisedLikeness = 0.7f;
constexpr float kStrangerLikeness = -0.9f;

/// Under confident-score, a detection's worth towards confirming falls with this power of its
/// score.
constexpr double kWorthPower = 5;
/// Under this score, one that lies in a better box is likely a part of that object.
constexpr double kScoreBeyondSuspicion = 0.75;
constexpr double kSuspectCover = 0.67;
constexpr double kWorthWhenCovered = 0.05;
/// So what is found less than a third of the time is never confirmed.
constexpr double kCostOfMiss = 0.5;

/// In sizes of the box: within this, it has stayed in its place.
constexpr float kRestingRoom = 0.15f;
constexpr double kSecondsToRest = 1;
/// How many times max-lost-ms an object at rest is waited for while another hides it.
constexpr double kPatienceWhileHidden = 15;
/// The same while something that no model reports moves over it, which may be only a tree.
constexpr double kPatienceWhileStirred = 4;
/// A doubtful object may be a bush, which will always look the same. Its place alone carries it
/// this many times as long as it has been seen.
constexpr double kLifeOnLooks = 200;
/// A box with this share in that of a track at rest may be of a part of its object.
constexpr double kNestedShare = 0.8;
/// Candidates alone may carry a track this many times as long as it has been seen.
constexpr double kLifeOnCandidates = 10;
/// An object has left the frame once less than this of its width or height would be in it.
constexpr double kLeastShareInFrame = 0.67;

/// Sums of frame periods fall a little short.
constexpr double kRounding = 1e-6;

bool touchesEdge(const Box &box, const Rect &frame)
{
    // Detectors stop a little short of it.
    const float margin = (box.w + box.h) / 20;
    return box.x < margin || box.y < margin || box.x + box.w > float(frame.width) - margin ||
           box.y + box.h > float(frame.height) - margin;
}

bool hasMoved(const Box &from, const Box &to)
{
    // When a part of it is hidden one side moves, so both must have.
    const auto haveShifted = [room = kRestingRoom * std::sqrt(from.w * from.h)](float start,
                                                                                float end) {
        return start * end > 0 && std::min(std::abs(start), std::abs(end)) > room;
    };
    return haveShifted(to.x - from.x, to.x + to.w - from.x - from.w) ||
           haveShifted(to.y - from.y, to.y + to.h - from.y - from.h) || overlapOf(from, to) < 0.5f;
}

/// From 0 to 1: how much the time until this sighting counts towards confirming its track.
double worthOf(const Sighting &sighting, double confidentScore)
{
    const double worth = sighting.score < confidentScore
                             ? std::pow(sighting.score / confidentScore, kWorthPower)
                             : 1;
    return sighting.score < kScoreBeyondSuspicion
               ? worth * std::max(1 - sighting.covered / kSuspectCover, kWorthWhenCovered)
               : worth;
}

} // namespace

Sighting::Sighting(Object &seen, const Rect &frame)
    : object(&seen), pose(seen), score(seen.kind.score > 0 ? std::min(seen.kind.score, 1.0f) : 0),
      appearance(seen.findings.embedding), cutOff(touchesEdge(boundsOf(seen), frame))
{
}

Track::Track(int64_t id, const Sighting &sighting, const TrackerSettings &settings, bool isBack)
    : id_(id), motion_(sighting.pose), appearance_(sighting.appearance), cutOff_(sighting.cutOff),
      meanScore_(sighting.score), isConfirmed_(settings.confirmSeconds <= 0),
      restingPlace_(motion_.box()), isBack_(isBack)
{
}

void Track::advance(double seconds)
{
    motion_.predict(seconds, isAtRest());
    reach_ = reach();
    unreportedSeconds_ += seconds;
    unsoughtSeconds_ += seconds;
    watch_.advance(seconds);
    if (!isLost())
        return;
    missedSeconds_ += seconds;
    if (excuse_ == Excuse::Covered || (isHidden_ && excuse_ != Excuse::Superseded))
        hiddenSeconds_ += seconds;
    else if (excuse_ == Excuse::Stirred)
        stirredSeconds_ += seconds;
}

void Track::shift(Point offset, double pace)
{
    if (!isHeld_)
        motion_.shift(offset, pace);
}

void Track::interrupt()
{
    motion_.stay();
    watch_.dropVerdict();
    isUnreported_ = isInterrupted_ = true;
    isHeld_ = false;
    misses_ = std::max(misses_, 1);
    missedSeconds_ += kBridgedSeconds;
}

void Track::forgetPlace()
{
    watch_ = {};
    isHeld_ = false;
}

void Track::scale(float across, float down)
{
    const Affine scaling{.xx = across, .yy = down};
    motion_.scale(across, down);
    recollection_.transform(scaling);
    restingPlace_ = scaling(restingPlace_);
    watch_.transform(scaling);
}

bool Track::isAtRest() const
{
    return restSeconds_ > kSecondsToRest;
}

bool Track::isStationary(const TrackerSettings &settings) const
{
    return restSeconds_ + kRounding >= settings.stillSeconds;
}

double Track::reach() const
{
    const double seconds = motion_.secondsUnseen();
    const double travelled = motion_.speed() * seconds;
    if (isLost())
        return kReachOfLostTrack * motion_.size() + travelled / 3;
    const double sizes = motion_.knowsSpeed() ? kReachOfSteadyTrack : kReachOfNewTrack;
    // An object that turned back is twice its way from the prediction.
    return std::min(sizes + kReachPerSecond * seconds, kLongestReach) * motion_.size() +
           2 * travelled;
}

Object Track::expected() const
{
    const Object &latest = recollection_.latest();
    return {.id = latest.id,
            .box = motion_.box(),
            .angle = latest.angle ? std::optional(motion_.angle()) : std::nullopt};
}

double Track::farthest() const
{
    const Box &box = recollection_.latest().box;
    return reach_ + box.w + box.h;
}

double Track::overlapOfWeakBox() const
{
    return isLost() ? kOverlapOfWeakBoxWhenLost : kOverlapOfWeakBox;
}

bool Track::isRuledOut(const BoxMotion::Fit &fit) const
{
    const bool isPart = fit.overlap >= kSufficientOverlap &&
                        fit.overlap * fit.widthRatio * fit.heightRatio >= kNestedShare;
    return fit.overlap >= kOverlapInPlace || isPart ? refusesInPlace_ : refusesBeside_;
}

float Track::affinity(const Sighting &sighting, const LikenessScale &scale) const
{
    const Classification &seen = sighting.object->kind;
    const double distance = motion_.squaredDistance(sighting.pose);
    const std::optional<float> unlikeness = appearance_.distanceTo(sighting.appearance);
    const float likeness = unlikeness ? scale.likeness(*unlikeness) : 0;
    const bool recognised = likeness >= kRecognisedLikeness;
    if (seen.stage != kind().stage || (!recognised && distance > farthest() * farthest()))
        return 0;

    const BoxMotion::Fit fit = motion_.fit(sighting.pose);
    if (isRuledOut(fit) && !recognised)
        return 0;
    const bool stranger = likeness <= kStrangerLikeness;
    // Whatever turns up where a track was lost would be voted into its class.
    const bool isWeak =
        sighting.score < kWeakShare * meanScore_ || (isLost() && !isSameClass(kind(), seen));
    const bool overlaps = fit.overlap >= (isWeak ? overlapOfWeakBox() : kSufficientOverlap) &&
                          !(stranger && isLost());
    const double sizeRatio = cutOff_ || sighting.cutOff ? std::min(fit.widthRatio, fit.heightRatio)
                                                        : std::max(fit.widthRatio, fit.heightRatio);
    const bool near =
        distance <= reach_ * reach_ && sizeRatio <= kLargestSizeRatio && !stranger && !isWeak;
    // The filters lag behind a box that grows quickly.
    const bool follows =
        !isLost() && !isWeak && !sighting.object->angle &&
        overlapOf(recollection_.latest().box, sighting.object->box) >= kOverlapOfWeakBox;
    const bool returns = isHeld_ && fit.overlap >= kOverlapInPlace;
    if (!overlaps && !near && !follows && !recognised && !returns)
        return 0;
    const double odds = kContinuityOdds + fit.logLikelihood + kOverlapOdds * fit.overlap +
                        kLikenessOdds * likeness + (isLost() ? kLostOdds : 0) +
                        (isConfirmed_ ? 0 : kTentativeOdds) +
                        (isSameClass(kind(), seen) ? 0 : kOtherLabelOdds);
    // Softplus keeps unlikely pairs in their order.
    return float(kFaintestAffinity + std::log1p(std::exp(odds)));
}

float Track::affinityToCandidate(const Sighting &candidate) const
{
    const Classification &seen = candidate.object->kind;
    if (seen.stage != kind().stage ||
        motion_.squaredDistance(candidate.pose) > farthest() * farthest())
        return 0;
    const BoxMotion::Fit fit = motion_.fit(candidate.pose);
    const double least = isSameClass(kind(), seen) ? overlapOfWeakBox() : kOverlapOfWeakBoxWhenLost;
    return fit.overlap >= least && !isRuledOut(fit) ? float(fit.overlap + candidate.score / 2) : 0;
}

void Track::follow(const Sighting &sighting, LikenessScale &scale, const TrackerSettings &settings)
{
    seenSeconds_ +=
        (isConfirmed_ ? 1 : worthOf(sighting, settings.confidentScore)) * unsoughtSeconds_;
    isConfirmed_ |= seenSeconds_ + kRounding >= settings.confirmSeconds;
    meanScore_ = std::lerp(meanScore_, sighting.score, kNewScoreWeight);
    unreportedSeconds_ = 0;

    if (const auto distance = appearance_.distanceTo(sighting.appearance))
        scale.learnSame(*distance);
    appearance_.blend(sighting.appearance);
    // Where it was recognised far off its course, the way there says nothing about its speed.
    const double offCourse = reach_ + motion_.size();
    if (isLost() && motion_.squaredDistance(sighting.pose) > offCourse * offCourse)
        motion_ = BoxMotion(sighting.pose);
    followCandidate(sighting);
    watch_.dropVerdict();
    isUnreported_ = isHeld_ = false;
}

void Track::followCandidate(const Sighting &candidate)
{
    restSeconds_ += motion_.secondsUnseen();
    motion_.correct(candidate.pose, candidate.score);
    if (hasMoved(restingPlace_, motion_.box())) {
        restingPlace_ = motion_.box();
        restSeconds_ = 0;
        hasEverMoved_ = true;
        forgetPlace();
    }
    cutOff_ = candidate.cutOff;
    misses_ = 0;
    missedSeconds_ = hiddenSeconds_ = stirredSeconds_ = unsoughtSeconds_ = 0;
    isUnreported_ = true;
    isInterrupted_ = false;
    excuse_ = Excuse::None;
    refusesInPlace_ = refusesBeside_ = false;
}

void Track::miss(bool isCovered)
{
    if (misses_++ == 0)
        motion_.coast(isAtRest());
    isUnreported_ = true;
    isHidden_ = isCovered && isAtRest();
    if (!isConfirmed_)
        seenSeconds_ = std::max(seenSeconds_ - kCostOfMiss * unsoughtSeconds_, 0.0);
    unsoughtSeconds_ = 0;
}

bool Track::mayBeHeld(const TrackerSettings &settings) const
{
    const bool isSure = watch_.isProven() && meanScore_ >= settings.confidentScore &&
                        seenSeconds_ + kRounding >= settings.stillSeconds;
    return settings.maxLostSeconds > 0 &&
           (isSure || unreportedSeconds_ <= kPatienceWhileHidden * settings.maxLostSeconds +
                                                kLifeOnLooks * seenSeconds_);
}

Track::Excuse Track::excuseFromWatch(const TrackerSettings &settings) const
{
    // Whoever has only paused has more likely walked on.
    if (!isStationary(settings) || !watch_.isProven())
        return Excuse::None;
    switch (watch_.verdict()) {
    case PlaceWatch::Verdict::Covered: return Excuse::Covered;
    case PlaceWatch::Verdict::Stirring: return Excuse::Stirred;
    default: return Excuse::None;
    }
}

void Track::weighEvidence(bool isSuperseded, const TrackerSettings &settings)
{
    isHeld_ = watch_.verdict() == PlaceWatch::Verdict::Same && !isSuperseded && mayBeHeld(settings);
    if (!isLost())
        return;
    if (isHeld_) {
        restSeconds_ += motion_.secondsUnseen();
        motion_.stay();
        hiddenSeconds_ = stirredSeconds_ = 0;
        isInterrupted_ = false;
    }
    excuse_ = isSuperseded ? Excuse::Superseded : excuseFromWatch(settings);
    // Without its place it would have ended by now, so it must not take just any box.
    const bool isOverdue = isInterrupted_ || unreportedSeconds_ > settings.maxLostSeconds;
    const bool mayHaveJustLeft = watch_.verdict() == PlaceWatch::Verdict::Moved ||
                                 (watch_.showsAnother() && !isInterrupted_ &&
                                  motion_.secondsUnseen() <= settings.maxLostSeconds);
    refusesInPlace_ = isOverdue && watch_.showsAnother() && watch_.isProven();
    refusesBeside_ = isHeld_ || (isOverdue && !mayHaveJustLeft);
}

void Track::mark(Object &object, const TrackerSettings &settings) const
{
    object.trackId = id_;
    object.tentative = !isConfirmed_;
    object.stationary = isStationary(settings);
}

void Track::report(const Sighting &sighting, Revision &revision, const TrackerSettings &settings)
{
    mark(*sighting.object, settings);
    recollection_.revise(*sighting.object, revision, sighting.secondKind);
}

void Track::predict(const Sighting *candidate, Revision &revision, const TrackerSettings &settings)
{
    const double bridged = std::min(kBridgedSeconds, settings.maxLostSeconds);
    if (isLost() && (!isConfirmed_ || (!isHeld_ && missedSeconds_ + kRounding >= bridged)))
        return;
    Object &object = revision.addPredicted(candidate ? *candidate->object : expected());
    object.kind = kind();
    // Its place bears the box out, as a candidate would.
    object.fromCandidate = candidate || isHeld_;
    if (candidate)
        object.kind.score = candidate->object->kind.score;
    mark(object, settings);
    recollection_.revise(object, revision);
}

bool Track::wantsCandidates(const TrackerSettings &settings) const
{
    // A track must not live for ever on what may be a shadow.
    return unreportedSeconds_ <= settings.maxLostSeconds + kLifeOnCandidates * seenSeconds_;
}

bool Track::hasExpired(const Rect &frame, const TrackerSettings &settings) const
{
    if (!isLost() || isHeld_)
        return false;
    // Whoever comes in where it went out is someone else, unless an embedding can tell.
    const Box box = motion_.box();
    const Box inside = clip(box, frame);
    const bool left =
        inside.w < box.w * kLeastShareInFrame || inside.h < box.h * kLeastShareInFrame;
    const double limit = settings.maxLostSeconds;
    const double unseen = motion_.secondsUnseen() -
                          std::min(hiddenSeconds_, kPatienceWhileHidden * limit) -
                          std::min(stirredSeconds_, kPatienceWhileStirred * limit);
    // Where inferences are far apart, one miss must not use up all the time.
    const bool forgiven = misses_ == 1 && unseen <= 2 * limit;
    return (left && !appearance_.known()) || (unseen > limit && !forgiven);
}

} // namespace onnxinfer::vision
