// What a stream keeps of earlier frames, so as to compute only what has changed.
#pragma once

#include "engine/stream/frame_tensors.h"
#include "engine/stream/model.h"
#include "engine/stream/reuse/view.h"

#include <list>
#include <thread>

namespace onnxinfer {

/// It is used while it is locked, and runs with the model's quota in force.
class Reuse {
public:
    /// For a picture of this type.
    using JobFor = std::function<PictureJob(const TensorType &picture)>;

    explicit Reuse(std::shared_ptr<const Model> model);

    void lock();
    void unlock();

    /// Gives up all that it has, before frames of another kind. `decoding` has tensordecode's
    /// properties.
    void restart(const Settings &decoding);
    /// So that the next frame is like a first.
    void forget();

    /// Where nothing is gained, frames run without it for a while. Returns whether this one does.
    bool takeRest(const FrameTensors &frame);
    /// How many will.
    int restLeft() const { return restLeft_; }

    /// Gives the frame its outputs, and returns the share of a full run that they took. Nothing if
    /// there is no memory to remember them in, and then the frame must run without it.
    std::optional<double> run(const Scene &scene, FrameTensors &frame, const JobFor &jobFor);
    /// For tensors of no known picture, which only an exact copy repeats. `runPlainly` gives a
    /// frame's outputs, in memory that lasts for this call.
    double runUnlessCopy(const FrameTensors::Items &inputs, FrameTensors &frame,
                         const std::function<FrameTensors::Items()> &runPlainly);

    /// Why it has done without memory, once.
    std::optional<std::string> takeShortage() { return std::exchange(shortage_, {}); }

private:
    struct Entry {
        View view;
        uint64_t lastFrame;
        /// The frame from which it may ask to keep its layers.
        uint64_t asksFrom;
    };

    static constexpr uint64_t kNever = UINT64_MAX;

    /// For any thread that needs memory.
    void giveBack();
    void noteShortage();
    /// Returns false if the memory that `action` wants cannot be spared.
    bool ifSpared(const std::function<void()> &action);
    void advanceTo(const Scene &scene);
    /// Null if there is no memory for a new one.
    Entry *entryFor(const vision::Frame &frame, const Scene::Item &item, const PictureJob &job);
    void offerMemory(Entry &entry, const PictureJob &job);
    vision::Judge judgeFor(const View &view, const Job &job) const;
    /// A frame counts once, with its last part.
    void countRun(const FrameTensors &frame, bool hasGained);

    std::shared_ptr<const Model> model_;
    Settings decoding_;
    std::list<Entry> entries_;
    ViewTools tools_;
    std::weak_ptr<const void> frameIdentity_;
    uint64_t frame_ = 0;
    std::optional<View::Time> stamp_;
    /// It always goes forward, whatever the stamps do.
    View::Time now_{};
    /// No new view keeps its layers before this frame.
    uint64_t keepsFrom_ = 0;

    FrameTensors::Items lastInputs_;
    FrameTensors::Items lastOutputs_;

    bool hasFrameGained_ = false;
    int runsWithoutGain_ = 0;
    int rest_ = 0;
    int restLeft_ = 0;
    bool hasLacked_ = false;
    std::optional<std::string> shortage_;

    std::timed_mutex mutex_;
    std::atomic<std::thread::id> holder_;
    MemoryQuota::Borrower borrower_;
};

} // namespace onnxinfer
