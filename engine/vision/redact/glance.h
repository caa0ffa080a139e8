// A frame's rough colours, to tell whether results from an earlier one can still hold.
#pragma once

#include "engine/vision/frame.h"
#include "engine/vision/geometry.h"

namespace onnxinfer::redaction {

class Glance {
public:
    /// It reads a few thousand samples, whatever the size.
    Glance(const vision::Frame &frame, const vision::Rect &picture);

    /// Whether so much differs as after a cut, or a swing of the camera.
    bool showsOtherSceneThan(const Glance &other) const;

private:
    static constexpr int kCells = 8;

    /// Means from 0 to 255, for each cell and component.
    std::array<std::array<uint8_t, 3>, size_t(kCells) * kCells> levels_{};
};

} // namespace onnxinfer::redaction
