// Masks as the pixels of a segmentation entry, each of which names a class.
#pragma once

#include "engine/vision/results/mask.h"
#include "gst/core/handles.h"

namespace onnxinfer::gst {

/// segmentationoverlay colours by a pixel's value, uses the same as an index into the classes, and
/// keeps its choice among them from one mask to the next. So a label has one value throughout the
/// process, as long as there are values left, and the classes are listed up to the highest in use.
class ClassMap {
public:
    /// All background.
    explicit ClassMap(const vision::Rect &area);

    /// The bitmap's area lies within ours.
    void paint(const vision::Bitmap &bitmap, GQuark label, float confidence);

    const vision::Rect &area() const { return area_; }
    /// GRAY8, without padding.
    BufferPtr toBuffer() const;

    /// By the pixels' values. A class that has no pixels has a confidence of 0.
    std::vector<GQuark> labels;
    std::vector<float> confidences;

private:
    uint8_t valueFor(GQuark label);

    vision::Rect area_;
    std::vector<uint8_t> pixels_;
};

} // namespace onnxinfer::gst
