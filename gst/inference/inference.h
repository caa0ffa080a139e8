// A model applied to buffers of tensors.
#pragma once

#include "engine/runtime/feedback.h"
#include "engine/runtime/runner.h"
#include "gst/link/buffer_pool.h"
#include "gst/link/model_event.h"
#include "gst/link/staging.h"

namespace onnxinfer::gst {

/// What a stream of buffers gives to the model.
struct Feed {
    std::vector<TensorInfo> tensors;
    Layout layout = Layout::Model;

    bool operator==(const Feed &) const = default;
};

/// One thread at a time, apart from model() and streamInputs().
class Inference {
public:
    /// `feedback` is the property's value.
    Inference(Runner runner, std::string_view feedback)
        : runner_(std::move(runner)), feedback_(model(), feedback)
    {
    }

    const Model &model() const { return runner_.model(); }
    /// The model's inputs, without those that are fed back.
    const std::vector<TensorInfo> &streamInputs() const { return feedback_.streamInputs(); }
    /// The caps that it takes, best first. The last admit any tensors, so that wrong ones get as
    /// far as an error that names both shapes.
    CapsPtr inputCaps() const;

    /// Gets ready to run on `feed`, and returns the outputs. Where the feed has free axes or the
    /// data decides, they are as the model declares them. Throws if the model cannot take the feed.
    std::vector<TensorInfo> prepare(const Feed &feed);
    /// The same, with false for a refusal.
    bool tryPrepare(const Feed &feed);
    ModelAnnouncement announcement() const;

    /// `input` has a payload. Returns null if stopped.
    BufferPtr run(BufferPtr input, const std::stop_token &stop);
    /// For a new stream.
    void forgetState() { feedback_.reset(); }

private:
    Job &jobFor(const Item &item, Layout layout);
    /// These two fill in the items' slots.
    BufferPtr runInPlace(const MappedBuffer &from, const Payload &given, std::vector<Item> &items,
                         const std::stop_token &stop);
    BufferPtr runAndCopy(const MappedBuffer &from, const Payload &given, std::vector<Item> &items,
                         const std::stop_token &stop);

    Runner runner_;
    Feedback feedback_;
    /// For each input that the stream gives, its place in the feed.
    std::vector<size_t> order_;
    /// Where the input is a picture.
    std::optional<vision::ImageFormat> picture_;
    BufferPool pool_;
    Staging inputs_;
    Staging outputs_;
    /// Outputs whose sizes were not known in time to choose a buffer.
    std::vector<std::byte> gathered_;
};

} // namespace onnxinfer::gst
