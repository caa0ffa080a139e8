#include "gst/elements/onnxinfer/input_offer.h"

#include "gst/core/caps_features.h"

namespace onnxinfer::gst {
namespace {

bool canFollow(const Gpu &frames, const Gpu &own)
{
    return frames && own && canStandIn(*frames, *own);
}

} // namespace

void InputOffer::make(const Inference *inference)
{
    Gpu device = inference ? inference->inputGpu() : nullptr;
    const char *preferred = inference ? inference->inputMemory() : nullptr;
    const CapsPtr plain = inference ? inference->inputCaps() : anyTensorCaps();
    CapsPtr all = preferred ? inMemory(plain.get(), preferred) : CapsPtr(gst_caps_new_empty());
    gst_caps_append(all.get(), gst_caps_copy(plain.get()));
    // Every memory is always taken, so that a caps filter for one outlasts a fallback.
    for (const char *feature : {kVulkanTensorFeature, kSharedTensorFeature}) {
        if (!preferred || std::string_view(feature) != preferred)
            gst_caps_append(all.get(), inMemory(plain.get(), feature).release());
    }

    const std::scoped_lock lock(mutex_);
    caps_ = std::move(all);
    pictureModel_ = inference ? inference->pictureModel() : nullptr;
    inputGpu_ = std::move(device);
    inputMemory_ = preferred;
}

bool InputOffer::holdsFor(const Inference &inference) const
{
    const std::scoped_lock lock(mutex_);
    return inputGpu_ == inference.inputGpu() && inputMemory_ == inference.inputMemory();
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

Gpu InputOffer::chooseInputGpu(const Gpu &frames)
{
    const std::scoped_lock lock(mutex_);
    framesGpu_ = frames;
    return canFollow(frames, inputGpu_) ? frames : inputGpu_;
}

Gpu InputOffer::betterGpuFor(const Inference &inference) const
{
    const Gpu own = inference.inputGpu();
    const std::scoped_lock lock(mutex_);
    return framesGpu_ != own && canFollow(framesGpu_, own) ? framesGpu_ : nullptr;
}

} // namespace onnxinfer::gst
