#include "engine/vision/decoders/grid.h"

#include <cmath>

namespace onnxinfer::vision {

Box Cell::box(const float *values) const
{
    return boxAround(point(values), std::exp(values[2]) * float(stride),
                     std::exp(values[3]) * float(stride));
}

// A padded convolution with a stride rounds its output's size up.
Grid::Grid(const ModelDescription &model, int stride)
    : stride(stride), columns((model.inputWidth + stride - 1) / stride),
      rows((model.inputHeight + stride - 1) / stride)
{
}

int64_t pyramidCells(const ModelDescription &model, int coarsestStride)
{
    int64_t cells = 0;
    for (int stride = 8; stride <= coarsestStride; stride *= 2)
        cells += Grid(model, stride).count();
    return cells;
}

} // namespace onnxinfer::vision
