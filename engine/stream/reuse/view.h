// One part of a stream's frames that the model looks at, and what it last made of it.
#pragma once

#include "engine/runtime/job.h"
#include "engine/stream/reuse/care.h"
#include "engine/vision/change/change_detector.h"
#include "engine/vision/change/judge.h"
#include "engine/vision/change/watchlist.h"

#include <chrono>

namespace onnxinfer {

/// A model, ready for one type of picture, as a view runs it.
struct PictureJob {
    Job &job;
    /// All of the model's inputs, for a picture.
    std::function<std::vector<Tensor>(const Tensor &picture)> inputsWith;
    std::stop_token stop;
    const Observer &observer;

    /// Uses `outputs` again where it can. Throws Interrupted.
    void run(const Tensor &picture, std::vector<Tensor> &outputs, Session *own = nullptr) const;
};

/// What views use in turn.
struct ViewTools {
    vision::Converter converter;
    /// For those that keep no picture.
    Tensor picture;
};

/// One thread at a time.
class View {
public:
    using Time = std::chrono::nanoseconds;

    /// No cell goes longer without being computed.
    static constexpr std::chrono::seconds kOldest{10};

    /// The crop becomes a tensor of the type `picture`. `phase` is as Care takes it.
    View(const vision::Frame &frame, const vision::Crop &crop, TensorType picture, const Job &job,
         size_t phase);

    const vision::Crop &crop() const { return crop_; }
    /// Of the last run.
    const std::vector<Tensor> &outputs() const { return outputs_; }

    /// What keepLayers() would bring, and all that the view would then hold.
    static Keeping foresee(const PictureJob &model, const TensorType &picture,
                           const ImageFormat &format);
    /// From now on it computes only what changes, unless too little of the plan can. Throws if
    /// there is no memory for that.
    void keepLayers(const PictureJob &model, vision::Judge judge);
    /// So that the next run is like a first.
    void forget();
    /// Frames have gone by that it did not see.
    void fallBehind();

    /// Returns the share of a full run that it took.
    double run(const vision::Frame &frame, Time time, const PictureJob &model, ViewTools &tools);

private:
    struct Layers {
        std::unique_ptr<Session> session;
        Tensor picture;
        vision::Judge judge;
        /// For a check.
        std::vector<Tensor> otherOutputs;
        /// Whether they are those of `outputs_`.
        bool areCurrent = false;
        /// Whether a change has been computed in part since the last full run.
        bool arePatched = false;
    };

    struct Step;

    /// These four return the share of a full run that they took.
    double update(const Step &step, Layers &layers);
    double runInFull(const Step &step);
    double runInPart(const Step &step, Layers &layers, const Change &change, double share);
    /// Runs in full, and compares that with `outputs_`.
    double check(const Step &step, Layers &layers);

    /// Adds to the frame's changes the places where something is about to be found.
    BlockMask watch();
    BlockMask alteredObjects() const;
    void convert(const Step &step, const Tensor &picture, const BlockMask *wanted = nullptr) const;
    /// To the tensor's own pixels.
    vision::Mapping mappingOf(const Step &step) const;

    vision::Crop crop_;
    TensorType pictureType_;
    vision::ChangeDetector detector_;
    std::vector<Tensor> outputs_;
    bool hasOutputs_ = false;
    std::optional<Layers> layers_;
    size_t phase_;
    Care care_{phase_};
    vision::Watchlist watchlist_;
    /// Of the last run.
    Time computedAt_{};
    /// The share of the picture's height that the refresh has come to.
    double refreshed_ = 0;
    /// Frames in a row of which too much had changed.
    int busyFrames_ = 0;
};

} // namespace onnxinfer
