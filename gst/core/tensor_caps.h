// The caps application/x-tensors.
#pragma once

#include "engine/base/tensor_type.h"
#include "gst/core/handles.h"

namespace onnxinfer::gst {

struct TensorCaps {
    std::vector<TensorInfo> tensors;
    Layout layout = Layout::Model;
    /// The video or sound that the tensors come from, or null.
    CapsPtr source;
    /// For Layout::Quantised.
    Steps steps;
};

/// In system memory.
CapsPtr anyTensorCaps();

/// In system memory. `source` may be null.
CapsPtr makeTensorCaps(std::span<const TensorInfo> tensors, Layout layout,
                       const GstCaps *source = nullptr);

/// Writable caps of Layout::Quantised say what their bytes stand for.
CapsPtr withSteps(CapsPtr caps, Steps steps);

/// Reads the first structure. What it leaves out comes from `defaults`.
TensorCaps parseTensorCaps(const GstCaps *caps, std::span<const TensorInfo> defaults = {});

/// How many tensors the first structure lists, if it lists any.
std::optional<size_t> tensorCountOf(const GstCaps *caps);

/// The types of `tensors` that lie back to back in `size` bytes, which may fix one free axis.
std::vector<TensorType> typesThatFill(size_t size, std::span<const TensorInfo> tensors);

/// The field source-caps, or null.
CapsPtr sourceCapsOf(const GstCaps *caps);

} // namespace onnxinfer::gst
