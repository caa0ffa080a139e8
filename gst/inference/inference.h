// A model applied to buffers of tensors.
#pragma once

#include "engine/runtime/runner.h"
#include "gst/link/buffer_pool.h"
#include "gst/link/model_event.h"
#include "gst/link/staging.h"

namespace onnxinfer::gst {

/// The caps that a model takes, best first. The last admit any tensors, so that wrong ones get as
/// far as an error that names both shapes.
CapsPtr inputCaps(const Model &model);

/// What a stream of buffers gives to the model.
struct Feed {
    std::vector<TensorInfo> tensors;
    Layout layout = Layout::Model;

    bool operator==(const Feed &) const = default;
};

/// One thread at a time, apart from model().
class Inference {
public:
    explicit Inference(Runner runner) : runner_(std::move(runner)) {}

    const Model &model() const { return runner_.model(); }

    /// Gets ready to run on `feed`, and returns the outputs. Where the feed has free axes, those
    /// are as the model declares them. Throws if the model cannot take the feed.
    std::vector<TensorInfo> prepare(const Feed &feed);
    /// The same, with false for a refusal.
    bool tryPrepare(const Feed &feed);
    ModelAnnouncement announcement() const;

    /// `input` has a payload. Returns null if stopped.
    BufferPtr run(BufferPtr input, const std::stop_token &stop);

private:
    Runner runner_;
    /// For each of the model's inputs, its place in the feed.
    std::vector<size_t> order_;
    /// Where the input is a picture.
    std::optional<vision::ImageFormat> picture_;
    BufferPool pool_;
    Staging inputs_;
    Staging outputs_;
};

} // namespace onnxinfer::gst
