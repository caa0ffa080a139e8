// What models have said of one tracked object and of those inside it, kept steady over time.
#pragma once

#include "engine/vision/track/ballot.h"

#include <deque>
#include <map>

namespace onnxinfer::vision {

/// How long an object that a model no longer finds is still reported.
constexpr double kBridgedSeconds = 0.4;

/// One frame's results, while recollections revise them. Its objects stay where they are in memory.
class Revision {
public:
    /// What stages before `firstStage` found is left as it is. `time` is in seconds, and only
    /// grows.
    Revision(Results &results, const Rect &frame, double time, int firstStage = -1);

    /// Gives it an id, and marks it as predicted.
    Object &addPredicted(Object object);
    /// Moves what was added to the results, as far as it lies in the frame.
    void finish();

private:
    friend class Recollection;

    bool hasLooked(int stage, const Object &object) const;

    Results &results_;
    Rect frame_;
    double time_;
    int firstStage_;
    int nextId_;
    std::multimap<int, Object *> children_; ///< By their parents' ids.
    std::deque<Object> added_;
};

class Recollection {
public:
    /// Learns from the object and its descendants, and gives them what has won the votes so far.
    /// What a model has missed or not looked for is filled in. `secondKind` is another label that
    /// the object's box was given.
    void revise(Object &object, Revision &revision, const Classification *secondKind = nullptr);

    /// For a frame that was resized.
    void transform(const Affine &affine);

    /// As it was last revised.
    const Object &latest() const { return latest_; }

private:
    void voteOnLabel(Object &object, Revision &revision, const Classification *secondKind);
    void voteOnClasses(Object &object, const Revision &revision);
    void voteOnText(Findings &findings, bool wasLookedAt, double time);
    /// Notes who has looked, and returns whether all did who ever have.
    bool noteLooks(const Object &object, const Revision &revision);
    void fillIn(Findings &findings, const Affine &move) const;
    void reviseChildren(const Object &object, const Affine &move, Revision &revision);

    static constexpr double kLabelMemorySeconds = 3;
    /// Shorter, since what a later model says may well change, as a traffic light does.
    static constexpr double kClassMemorySeconds = 1;

    Object latest_;
    Ballot label_{kLabelMemorySeconds};
    Ballot text_{kClassMemorySeconds};
    /// By stage and model.
    std::map<std::pair<int, std::string>, Ballot> classes_;
    std::vector<bool> lookingStages_;
    std::vector<Recollection> children_;
    /// For a child: when its model first failed to find it.
    std::optional<double> missedSince_;
};

/// For a stage that follows the tracker: the same steadiness for what that stage finds.
class StageMemory {
public:
    /// For the frame's last stage. It does nothing unless that is a cascade, and the frame has been
    /// tracked.
    void revise(Results &results, int width, int height, double seconds);

private:
    std::map<int64_t, Recollection> tracks_;
    Rect frame_;
    double time_ = 0;
};

} // namespace onnxinfer::vision
