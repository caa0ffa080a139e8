// What onnxinfer tells its neighbours that it takes, and in which memory.
#pragma once

#include "gst/elements/onnxinfer/inference.h"

namespace onnxinfer::gst {

/// Safe to use from any thread, so queries need not wait for the stream.
class InputOffer {
public:
    /// `inference` may be null.
    void make(const Inference *inference);
    /// False if the model now reads its input elsewhere.
    bool holdsFor(const Inference &inference) const;

    CapsPtr caps() const;
    std::shared_ptr<const PictureModel> pictureModel() const;
    std::optional<audio::SoundModel> soundModel() const;

    /// `frames` is the one that the frames lie in. The model is to follow them.
    Domain chooseInputDomain(const Domain &frames);
    /// That of the frames, if `inference` would do better there than where it is.
    Domain betterDomainFor(const Inference &inference) const;

private:
    mutable std::mutex mutex_; // Guards what follows.
    CapsPtr caps_ = tensorCapsInAnyMemory();
    std::shared_ptr<const PictureModel> pictureModel_;
    std::optional<audio::SoundModel> soundModel_;
    Domain inputDomain_;
    Domain framesDomain_;
};

} // namespace onnxinfer::gst
