// Frames and tensors in any kind of memory. Outside this folder, nothing in the plugin names one.
#pragma once

#include "engine/stream/provider.h"
#include "engine/vision/convert/crop.h"
#include "gst/core/video.h"

namespace onnxinfer::gst {

/// Once, before any element is registered. They must last.
void useProviders(const Providers &providers);
const Providers &providers();

/// The caps features of tensors that are not in system memory.
std::vector<const char *> tensorFeatures();
/// In system memory, and then in each device's.
CapsPtr tensorCapsInAnyMemory();
/// For one of the features, where no model has a domain to offer. May throw DeviceFailure.
Domain openDomain(std::string_view feature);

/// `plain`, which is in system memory, and then all else that is read as that.
CapsPtr inEveryFrameForm(const GstCaps *plain);
/// All frames that can be read.
CapsPtr sourceVideoCaps();
/// Those that cost nothing extra to convert, for a model that would like its `tensors` so.
CapsPtr welcomeVideoCaps(const GstCaps *tensors);
/// That of the frames that come to `sinkPad` under `caps`. Null if they can be mapped. Throws if
/// there is no way to read them.
Domain domainOfFrames(GstPad *sinkPad, const GstCaps *caps);

struct PlacedFrame {
    const GstVideoInfo &info;
    GstBuffer *buffer;
    const Domain &domain;
    /// Null if the caps' format is plain.
    const StoredFormat *stored;
};

/// The frame, or a plain copy in system memory if it is tiled, packed or on a device. May throw
/// DeviceFailure.
BufferPtr mappable(const PlacedFrame &frame);

/// Imports frames in any memory into its domain, and makes tensors of them there. One thread at a
/// time.
class DeviceConverter {
public:
    struct Result {
        DeviceTensors tensors;
        /// For each crop.
        std::vector<vision::Mapping> mappings;
    };

    /// Null if the domain leaves converting to the CPU.
    static std::unique_ptr<DeviceConverter> create(const Domain &domain);
    virtual ~DeviceConverter() = default;

    /// Nothing if it leaves this frame to the CPU. May throw DeviceFailure.
    virtual std::optional<Result> convert(const PlacedFrame &frame,
                                          std::span<const vision::Crop> crops) = 0;
};

/// A row in memory.cpp's table. A back end needs one only if it takes frames as well as tensors.
/// Each function gives null for what is of another kind, and all but the first may be null.
struct FrameMemory {
    std::span<const char *const> (*features)();
    Domain (*domainOfFrames)(GstPad *sinkPad, const GstCaps *caps) = nullptr;
    BufferPtr (*readBack)(const PlacedFrame &frame) = nullptr;
    std::unique_ptr<DeviceConverter> (*createConverter)(const Domain &domain) = nullptr;
    /// The caps feature of that converter's tensors, if it imports dma-bufs.
    const char *importsDmaBufsFor = nullptr;
};

} // namespace onnxinfer::gst
