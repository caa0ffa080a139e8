// One object over time, and how well a detection would continue it.
#pragma once

#include "engine/settings/table.h"
#include "engine/vision/track/appearance.h"
#include "engine/vision/track/motion.h"
#include "engine/vision/track/place_watch.h"
#include "engine/vision/track/recollection.h"

namespace onnxinfer::vision {

struct TrackerSettings {
    /// Detections that score at least this are matched first.
    double confidentScore = Key<>("confident-score")->usual;
    /// How long an object that is no longer found keeps its id.
    double maxLostSeconds = Key<>("max-lost-ms")->usual / 1000;
    double confirmSeconds = Key<>("confirm-ms")->usual / 1000;
    double stillSeconds = Key<>("still-ms")->usual / 1000;
    /// Whether to add the objects that no model has reported.
    bool predict = Key<>("predict")->usual != 0;
};

/// A box that overlaps that of a track at rest this much is in its place.
constexpr float kOverlapInPlace = 0.5f;

/// A top-level object of the frame at hand, or a candidate under the threshold.
struct Sighting {
    Sighting(Object &seen, const Rect &frame);

    Object *object;
    BoxPose pose;
    float score; ///< From 0 to 1, whatever the object's is.
    Appearance appearance;
    /// It touches the frame's edge, so it may be larger than its box.
    bool cutOff;
    /// The share of it that a better box of its class has too.
    float covered = 0;
    /// Another label that the same box was given.
    const Classification *secondKind = nullptr;
};

class Track {
public:
    /// It `isBack` if such an object has stood in that place before.
    Track(int64_t id, const Sighting &sighting, const TrackerSettings &settings,
          bool isBack = false);

    void advance(double seconds);
    /// For a frame that was resized.
    void scale(float across, float down);
    /// For a camera that has moved unforeseen; see BoxMotion::shift().
    void shift(Point offset, double pace);
    /// Frames were missing, so it goes on only if its place looks the same.
    void interrupt();
    /// Its place no longer vouches for it, until the model has seen it there again.
    void forgetPlace();

    /// Its box as it should be by now, with the id that the object had in its last frame.
    Object expected() const;
    /// How far from there a sighting's centre may be, unless its embedding is recognised.
    double farthest() const;
    /// Above 0 if the sighting could be of this object, and higher the likelier that is.
    float affinity(const Sighting &sighting, const LikenessScale &scale) const;
    /// The same for a candidate, which must lie where the object is expected.
    float affinityToCandidate(const Sighting &candidate) const;
    BoxMotion::Surprise surpriseAt(const Sighting &sighting) const
    {
        return motion_.surpriseAt(sighting.pose);
    }

    /// After a model has looked, one of these three is called.
    void follow(const Sighting &sighting, LikenessScale &scale, const TrackerSettings &settings);
    void followCandidate(const Sighting &candidate);
    /// It is covered if another object lies over its place.
    void miss(bool isCovered);

    PlaceWatch &watch() { return watch_; }
    const PlaceWatch &watch() const { return watch_; }
    /// Whether only its place can tell if it is still there.
    bool needsEvidence() const { return isUnreported_ && watch_.hasLikeness(); }
    /// After each inspection. It is superseded if another track has the better claim to its place.
    void weighEvidence(bool isSuperseded, const TrackerSettings &settings);

    /// Gives the object that it has just followed its id and state, and what has been voted.
    void report(const Sighting &sighting, Revision &revision, const TrackerSettings &settings);
    /// For a frame in which it has no such object: adds one, unless it has been lost for too long.
    void predict(const Sighting *candidate, Revision &revision, const TrackerSettings &settings);

    int64_t id() const { return id_; }
    const Classification &kind() const { return recollection_.latest().kind; }
    bool isConfirmed() const { return isConfirmed_; }
    double secondsUnseen() const { return motion_.secondsUnseen(); }
    bool isAtRest() const;
    bool seemsAtRest() const { return isAtRest() || (isBack_ && !hasEverMoved_); }
    bool hasEverMoved() const { return hasEverMoved_; }
    const Box &restingPlace() const { return restingPlace_; }
    bool isJustReported() const { return unreportedSeconds_ == 0; }
    /// It lives on because its place looks the same.
    bool isHeld() const { return isHeld_; }
    bool isLost() const { return misses_ > 0; }
    /// Whether it is known where it should be.
    bool isReliable() const { return !isLost() && motion_.knowsSpeed(); }
    bool wantsCandidates(const TrackerSettings &settings) const;
    bool hasExpired(const Rect &frame, const TrackerSettings &settings) const;

private:
    /// What its place says about why it does not show. One that is superseded has no excuse, not
    /// even that it is hidden.
    enum class Excuse : uint8_t { None, Covered, Stirred, Superseded };

    bool isStationary(const TrackerSettings &settings) const;
    Excuse excuseFromWatch(const TrackerSettings &settings) const;
    double reach() const;
    double overlapOfWeakBox() const;
    bool mayBeHeld(const TrackerSettings &settings) const;
    bool isRuledOut(const BoxMotion::Fit &fit) const;
    void mark(Object &object, const TrackerSettings &settings) const;

    int64_t id_;
    BoxMotion motion_;
    double reach_ = 0; ///< How far from the prediction the object may be, in pixels.
    Appearance appearance_;
    Recollection recollection_;
    bool cutOff_ = false;
    float meanScore_ = 0;

    /// How long it has been seen, where a weak detection counts for less.
    double seenSeconds_ = 0;
    bool isConfirmed_ = false;
    /// Since a model last reported it, whatever candidates there were.
    double unreportedSeconds_ = 0;
    double unsoughtSeconds_ = 0; ///< Since a model last looked for it.
    int misses_ = 0;
    double missedSeconds_ = 0; ///< Since the first of them.
    /// It is at rest behind another object, and how long it has been.
    bool isHidden_ = false;
    double hiddenSeconds_ = 0;

    /// Where it has stayed, and for how long.
    Box restingPlace_;
    double restSeconds_ = 0;
    bool hasEverMoved_ = false;
    bool isBack_;

    PlaceWatch watch_;
    /// Its model's last look did not report it.
    bool isUnreported_ = false;
    /// Nothing has shown it since frames were missing.
    bool isInterrupted_ = false;
    bool isHeld_ = false;
    Excuse excuse_ = Excuse::None;
    /// What its place shows of the boxes that lie in it, and of those beside it.
    bool refusesInPlace_ = false;
    bool refusesBeside_ = false;
    /// How long something unknown has been moving over its place.
    double stirredSeconds_ = 0;
};

} // namespace onnxinfer::vision
