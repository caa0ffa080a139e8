// Puts lines of floats into a tensor, whatever its element type, and pads around them.
#pragma once

#include "engine/vision/convert/placement.h"

#include <vector>

namespace onnxinfer::vision::convert {

/// A line comes from one row of the frame. It is a row of the picture in the tensor or, when that
/// is transposed, a column.
class ImageWriter {
public:
    void start(const ImageFormat &format, const Placement &placement, std::byte *destination);

    /// Fills what lies around the picture with a value for each channel.
    void pad(const std::array<float, 3> &values);

    /// Where to put line `index`, for each plane. This is the tensor itself wherever it can be.
    std::array<float *, 3> line(int index);
    /// Call after filling each line, in rising order.
    void commit(int index);
    /// Lines may be left out only in groups of so many.
    int linesTogether() const;

private:
    std::byte *pixel(int plane, int x, int y) const;
    /// Where a line goes once it has the tensor's element type.
    std::byte *target(int plane, int index);
    void transposeBand(int firstLine, int lines);

    ImageFormat format_;
    Rect picture_;
    bool transposed_ = false;
    std::byte *destination_ = nullptr;
    int planes_ = 0;
    /// In one plane.
    size_t pixelValues_ = 0;
    size_t pixelBytes_ = 0;
    size_t linePixels_ = 0;

    /// A line that is yet to get its element type.
    std::vector<float> floats_;
    /// [plane][line][pixel]: columns wait here until they fill whole cache lines of the tensor.
    std::vector<std::byte> band_;
    std::vector<std::byte> padding_;
};

} // namespace onnxinfer::vision::convert
