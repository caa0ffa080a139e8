// Dividing a stream's threads between its frames.
#pragma once

#include <optional>
#include <vector>

namespace onnxinfer {

/// A lane runs one frame at a time. While the model keeps up, the first lane alone does, with all
/// threads, which gives the soonest result. Once frames pile up, the lanes run side by side on a
/// share each, which gives the most results: no thread then waits for another within a frame.
///
/// It only keeps count, under its caller's lock.
class LaneScheduler {
public:
    /// Each holds a frame and a model's working memory.
    static constexpr int kMostLanes = 8;
    /// For each lane: how many frames must arrive with a lane free before all threads are tried on
    /// one frame again.
    static constexpr int kCalmFrames = 16;

    /// `independent` is false where a frame needs the result of the one before. Unless the frames
    /// are `live`, two at once are a pile already: their source can use what the model spares.
    LaneScheduler(int threads, bool independent, bool live = true);
    /// For a model on a device, where a lane's thread mostly waits. However many `threads` there
    /// are, one frame runs while another is fetched or given, and more would only take memory.
    static LaneScheduler forDevice(int threads, bool independent);

    int threads() const { return threads_; }
    int lanes() const { return static_cast<int>(taken_.size()); }
    bool isIdle() const { return freeThreads_ == threads_; }

    /// From now on, only the next `runs` are independent of those before them.
    void allowSideBySide(int runs) { allowance_ = runs; }

    /// A frame has come, and `unfinished` earlier ones are running or waiting.
    void arrive(int unfinished);
    /// What an idle lane would get for the next frame; 0 if it must wait.
    int threadsFor(int lane) const;
    /// Takes threadsFor(lane), and returns it.
    int begin(int lane);
    /// Lanes open one after another, each once the one before has left `memoryToSpare`.
    void finish(int lane, bool memoryToSpare);

private:
    int threads_;
    int freeThreads_;
    std::vector<int> taken_; // By each lane.
    int pile_;
    int openLanes_ = 1;
    int framesToCalm_ = 0; // Side by side while above 0.
    std::optional<int> allowance_;
};

} // namespace onnxinfer
