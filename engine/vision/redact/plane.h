// One component of a frame, read and written a row at a time whatever its format.
#pragma once

#include "engine/vision/frame.h"
#include "engine/vision/geometry.h"

#include <span>

namespace onnxinfer::redaction {

/// A sample, moved up to fill 16 bits.
using Level = uint16_t;

class Plane {
public:
    static int countIn(const vision::Frame &frame)
    {
        return frame.model == vision::ColorModel::Gray ? 1 : 3;
    }

    /// To be written, the frame must be mapped for that.
    Plane(const vision::Frame &frame, int component);

    /// Log2 of the pixels to a sample.
    int subsampleX() const { return component_.subsampleX; }
    int subsampleY() const { return component_.subsampleY; }
    /// All the samples that these pixels touch.
    vision::Rect samplesOf(const vision::Rect &pixels) const;

    void read(int column, int row, std::span<Level> levels) const;
    void write(int column, int row, std::span<const Level> levels) const;

private:
    uint8_t *at(int column, int row) const;

    vision::Component component_;
    int depth_;
    int shift_;
    bool bigEndian_;
};

/// The levels of 0xRRGGBB in frames of this one's format.
std::array<Level, 3> levelsOf(uint32_t color, vision::Frame format);

} // namespace onnxinfer::redaction
