#include "gst/memory/memory.h"

#include "gst/core/caps_features.h"
#include "gst/core/tensor_caps.h"
#include "gst/core/unpacking.h"

namespace onnxinfer::gst {

extern const FrameMemory kVulkanMemory;

namespace {

constexpr std::array kDmaBufFeatures{kDmaBufFeature};
/// It is mapped like system memory, unless a converter imports it.
constexpr FrameMemory kDmaBufMemory = {
    .features = []() -> std::span<const char *const> { return kDmaBufFeatures; },
};

/// In order of preference.
constexpr std::array kFrameMemories = {
#if ONNXINFER_GPU
    &kVulkanMemory,
#endif
    &kDmaBufMemory,
};

/// What the first kind to know an answer gives.
template <typename Result, typename... Parameters>
Result askEach(Result (*FrameMemory::*function)(Parameters...), const auto &...arguments)
{
    for (const FrameMemory *kind : kFrameMemories) {
        if (Result result = kind->*function ? (kind->*function)(arguments...) : nullptr)
            return result;
    }
    return nullptr;
}

CapsPtr inEveryFrameMemory(const GstCaps *caps)
{
    CapsPtr all(gst_caps_copy(caps));
    for (const FrameMemory *kind : kFrameMemories) {
        for (const char *feature : kind->features())
            all = joined(std::move(all), inMemory(caps, feature));
    }
    return all;
}

const Providers *providersInUse = nullptr;

} // namespace

void useProviders(const Providers &providers)
{
    providersInUse = &providers;
}

const Providers &providers()
{
    return *providersInUse;
}

std::vector<const char *> tensorFeatures()
{
    std::vector<const char *> features;
    for (const Provider &provider : providers().rows) {
        if (provider.capsFeature)
            features.push_back(provider.capsFeature);
    }
    return features;
}

CapsPtr tensorCapsInAnyMemory()
{
    CapsPtr caps = anyTensorCaps();
    for (const char *feature : tensorFeatures())
        caps = joined(std::move(caps), inMemory(anyTensorCaps().get(), feature));
    return caps;
}

Domain openDomain(std::string_view feature)
{
    for (const Provider &provider : providers().rows) {
        if (provider.capsFeature && provider.capsFeature == feature && provider.openDomain)
            return provider.openDomain();
    }
    fail("tensors in {} are only for a model; put onnxinfer next, or remove the caps filter",
         feature);
}

CapsPtr inEveryFrameForm(const GstCaps *plain)
{
    return joined(inEveryFrameMemory(plain), storedFormsOf(plain));
}

CapsPtr sourceVideoCaps()
{
    return inEveryFrameForm(plainVideoCaps().get());
}

CapsPtr welcomeVideoCaps(const GstCaps *tensors)
{
    // The CPU may find a decoder's dma-bufs uncached, and far slower than a copy by its driver.
    const auto imports = [&](const FrameMemory *kind) {
        return kind->importsDmaBufsFor && gst_caps_get_size(tensors) > 0 &&
               gst_caps_features_contains(gst_caps_get_features(tensors, 0),
                                          kind->importsDmaBufsFor);
    };
    CapsPtr caps = inEveryFrameMemory(plainVideoCaps().get());
    return std::ranges::any_of(kFrameMemories, imports)
               ? joined(std::move(caps), linearDmaBufCaps())
               : std::move(caps);
}

Domain domainOfFrames(GstPad *sinkPad, const GstCaps *caps)
{
    return askEach(&FrameMemory::domainOfFrames, sinkPad, caps);
}

BufferPtr mappable(const PlacedFrame &frame)
{
    BufferPtr copy = frame.domain ? askEach(&FrameMemory::readBack, frame) : nullptr;
    return copy ? std::move(copy) : unpacked(frame.info, frame.stored, frame.buffer);
}

std::unique_ptr<DeviceConverter> DeviceConverter::create(const Domain &domain)
{
    return askEach(&FrameMemory::createConverter, domain);
}

} // namespace onnxinfer::gst
