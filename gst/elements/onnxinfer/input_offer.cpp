#include "gst/elements/onnxinfer/input_offer.h"

#include "gst/core/caps_features.h"

namespace onnxinfer::gst {
namespace {

bool canFollow(const Domain &frames, const Domain &own)
{
    return frames && own && frames->canStandInFor(*own);
}

} // namespace

void InputOffer::make(const Inference *inference)
{
    Domain domain = inference ? inference->stream().inputDomain() : nullptr;
    const CapsPtr plain = inference ? inference->inputCaps() : anyTensorCaps();
    CapsPtr all =
        domain ? inMemory(plain.get(), domain->capsFeature()) : CapsPtr(gst_caps_new_empty());
    gst_caps_append(all.get(), gst_caps_copy(plain.get()));
    // Every memory is always taken, so that a caps filter for one outlasts a fallback.
    for (const char *feature : tensorFeatures()) {
        if (!domain || std::string_view(feature) != domain->capsFeature())
            gst_caps_append(all.get(), inMemory(plain.get(), feature).release());
    }

    const std::scoped_lock lock(mutex_);
    caps_ = std::move(all);
    pictureModel_ = inference ? inference->pictureModel() : nullptr;
    soundModel_ = inference ? std::optional(inference->stream().soundModel()) : std::nullopt;
    inputDomain_ = std::move(domain);
}

bool InputOffer::holdsFor(const Inference &inference) const
{
    const std::scoped_lock lock(mutex_);
    return inputDomain_ == inference.stream().inputDomain();
}

CapsPtr InputOffer::caps() const
{
    const std::scoped_lock lock(mutex_);
    return ref(caps_.get());
}

std::shared_ptr<const PictureModel> InputOffer::pictureModel() const
{
    const std::scoped_lock lock(mutex_);
    return pictureModel_;
}

std::optional<audio::SoundModel> InputOffer::soundModel() const
{
    const std::scoped_lock lock(mutex_);
    return soundModel_;
}

Domain InputOffer::chooseInputDomain(const Domain &frames)
{
    const std::scoped_lock lock(mutex_);
    framesDomain_ = frames;
    return canFollow(frames, inputDomain_) ? frames : inputDomain_;
}

Domain InputOffer::betterDomainFor(const Inference &inference) const
{
    const Domain own = inference.stream().inputDomain();
    const std::scoped_lock lock(mutex_);
    return framesDomain_ != own && canFollow(framesDomain_, own) ? framesDomain_ : nullptr;
}

} // namespace onnxinfer::gst
