// A model's outputs on a video buffer, for an application to decode: see docs/metadata.md.
#pragma once

#include "engine/vision/decode/decoder.h"
#include "gst/core/handles.h"

namespace onnxinfer::gst {

constexpr const char *kTensorsMetaName = "OnnxInferTensorsMeta";

using StructurePtr = Handle<GstStructure, gst_structure_free>;

/// A copy of one run's outputs, which holds neither their buffer nor the frame.
class RawOutputs {
public:
    RawOutputs(vision::ModelDescription model, std::span<const Tensor> outputs,
               const vision::Mapping &mapping, std::optional<int> objectId, bool isWholeFrame);

    /// As the meta lists them. The mapping leads to `picture`.
    StructurePtr toItem(const vision::Rect &picture) const;
    /// Adds them to any that the writable `frame` has.
    void attachTo(GstBuffer *frame, const vision::Rect &picture) const;

private:
    /// From the .modelinfo, or else its name.
    const std::string &idOf(size_t output) const;
    BufferPtr valuesForDecoders(size_t output, const vision::Rect &picture) const;
    void addTensorMeta(GstBuffer *frame, const vision::Rect &picture) const;

    vision::ModelDescription model_;
    vision::Mapping mapping_;
    std::optional<int> objectId_;
    bool isWholeFrame_;
    std::vector<Handle<GBytes, g_bytes_unref>> values_;
};

/// Whether this build knows GstTensorMeta, which came with GStreamer 1.26.
bool hasTensorMeta();

struct AttachedTensor {
    /// Its id is its name.
    TensorInfo info;
    BufferPtr values;
};

/// Those of the frame's last GstTensorMeta. Throws for a type that we lack.
std::vector<AttachedTensor> lastTensorsOn(GstBuffer *frame);

} // namespace onnxinfer::gst
