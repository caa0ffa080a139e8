// The weights of an antialiased resize along one axis, as Pillow has them.
#pragma once

#include "engine/vision/convert/kernels.h"
#include "engine/vision/convert/placement.h"

namespace onnxinfer::vision::convert {

/// How far from a tensor pixel's centre the stored pixels count, in stored pixels.
double filterReach(const Axis &axis, Resize resize);

class AxisFilter {
public:
    /// The tables are rebuilt only when the arguments have changed.
    void prepare(const Axis &axis, Resize resize);

    /// The stored pixels that count, at their own size and in the tensor's direction. Windows are
    /// positions along it. It goes on for as long as the table's padding reads.
    const Axis &source() const { return source_; }
    const FilterTable &table() const { return table_; }
    /// The most windows that share a pixel.
    int overlap() const { return overlap_; }

private:
    void findWindows();
    void weigh();
    void trimSource();
    /// Of tensor pixel `start + index`, from the edge at which the tensor's direction enters the
    /// pixels that may be read.
    double centreOf(int index) const;

    Axis axis_;
    Resize resize_ = Resize::Bilinear;
    Axis source_;
    FilterTable table_;
    int overlap_ = 0;
};

} // namespace onnxinfer::vision::convert
