// The rows of a frame that a model is shown. Of an interlaced one, that is only the first field:
// the other would put a comb on all that moves.
#pragma once

#include "engine/vision/convert/placement.h"

namespace onnxinfer::vision::convert {

class Field {
public:
    explicit Field(const Frame &frame);

    /// Of each component: its first row that is shown, and how far it is to the next.
    int firstRow() const { return firstRow_; }
    int rowStep() const { return rowStep_; }

    /// These rows alone, as a progressive frame.
    Frame of(Frame frame) const;
    /// The same stretch of the picture, counted in these rows.
    Axis along(Axis frameRows) const;

private:
    int firstRow_ = 0;
    int rowStep_ = 1;
    int height_;
};

} // namespace onnxinfer::vision::convert
