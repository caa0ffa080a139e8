// What an OnnxInferResults is.
#pragma once

#include "engine/vision/results/results.h"
#include "gst/library/boxed.h"

#include <onnxinfer/results.h>

struct OnnxInferResults {
    onnxinfer::vision::Results value;
    /// In the buffer. Nothing if only another detector's boxes tell of it.
    std::optional<onnxinfer::vision::Rect> picture;
    std::optional<uint64_t> pts;
    int nextId = 0;
    bool isChanged = false;

    /// Throws unless `id` is an object's or ONNX_INFER_FRAME.
    onnxinfer::vision::Findings &findings(int id)
    {
        auto *found = findingsOf(value, id == ONNX_INFER_FRAME ? std::nullopt : std::optional(id));
        onnxinfer::require(found != nullptr, "there is no object {}", id);
        return *found;
    }

    /// With room for any box where the picture is not known.
    onnxinfer::vision::Rect bounds() const
    {
        return picture.value_or(onnxinfer::vision::Rect{0, 0, 1 << 24, 1 << 24});
    }
};
