// What the four numbers of a box mean, by the head keys `box-encoding` and `box-units`.
#pragma once

#include "engine/vision/decode/parts/table.h"

#include <array>

namespace onnxinfer::vision {

enum class BoxEncoding : uint8_t { Xyxy, Yxyx, Xywh, Cxcywh };
enum class BoxUnits : uint8_t { Pixels, Normalized };

class BoxFormat {
public:
    /// The arguments hold where the model's settings say nothing. With no units, the first
    /// boxes show them.
    BoxFormat(const ModelDescription &model, BoxEncoding encoding, std::optional<BoxUnits> units);

    /// In the model's units.
    Box read(const std::array<float, 4> &values) const;
    Box read(TableRow row) const { return read({row[0], row[1], row[2], row[3]}); }

    /// Scales the boxes to input pixels, and returns the factors.
    Point toPixels(std::span<Candidate> candidates);
    /// Gives each candidate the box at the start of its row, in pixels, and returns the factors.
    Point fill(Outputs outputs, const Table &boxes, std::span<Candidate> candidates);

private:
    BoxEncoding encoding_;
    std::optional<BoxUnits> units_;
    Point inputSize_;
};

} // namespace onnxinfer::vision
