// How much care a view takes over a change, and when that is checked.
#pragma once

#include <cstddef>

namespace onnxinfer {

/// A check runs a frame both ways. Where they differ, the halo widens and fainter changes count.
/// Past the most care, reuse pauses. Checks that pass come ever more seldom, and undo all that.
class Care {
public:
    /// Streams that begin together have different values of `phase`, or their checks would all come
    /// at once.
    explicit Care(size_t phase) : sinceCheck_(-int(phase % kPhases)) {}

    /// In cells, at each layer's own scale.
    double halo() const;
    /// As a ChangeDetector takes it.
    float leastChange() const;

    /// For each frame that has changed. While this is false, they run in full.
    bool admit();
    /// For each frame that runs in part. Returns whether to check it, and then record() must
    /// follow.
    bool countPartialRun();
    /// For each frame with no change since one that did. The same, for results that would otherwise
    /// stand for long with nobody to check them.
    bool countStillFrame();
    /// `difference` is a Judge's.
    void record(double difference);

private:
    // In frames.
    static constexpr int kShortestInterval = 5;
    static constexpr int kPhases = 16;
    static constexpr int kShortestPause = 64;

    size_t level_ = 0;
    int interval_ = kShortestInterval;
    /// Of the runs in part.
    int sinceCheck_;
    int stillFrames_ = 0;
    int framesUntilSettling_ = 0;
    /// In a row, at this level.
    int passes_ = 0;
    int pause_ = kShortestPause;
    int pauseLeft_ = 0;
};

} // namespace onnxinfer
