#include "engine/vision/decode/parts/grid.h"

#include <cmath>

namespace onnxinfer::vision {

Box Cell::box(const float *values) const
{
    return boxAround(point(values), std::exp(values[2]) * float(stride),
                     std::exp(values[3]) * float(stride));
}

// A padded convolution with a stride rounds its output's size up.
Grid::Grid(const ModelDescription &model, int stride, bool roundsDown)
    : stride(stride), columns((model.inputWidth + (roundsDown ? 1 : stride - 1)) / stride),
      rows((model.inputHeight + (roundsDown ? 1 : stride - 1)) / stride)
{
}

int64_t Pyramid::count() const
{
    int64_t cells = 0;
    for (const Grid &grid : grids)
        cells += grid.count();
    return cells;
}

Cell Pyramid::cell(int index) const
{
    auto grid = grids.begin();
    for (; index >= grid->count(); ++grid)
        index -= int(grid->count());
    return grid->cell(index);
}

std::vector<int> statedStrides(const Settings &settings)
{
    constexpr float longest = 32768;
    std::vector<int> strides;
    for (const float stride : settings.numbers("strides")) {
        if (stride < 1 || stride > longest || stride != std::trunc(stride))
            settings.refuse("strides", "but must be whole numbers of pixels, such as 8,16,32");
        strides.push_back(int(stride));
    }
    return strides;
}

std::vector<int> possibleStrides(const ModelDescription &model)
{
    std::vector<int> stated = statedStrides(model.profile->settings);
    return stated.empty() ? std::vector{2, 4, 8, 16, 32, 64, 128, 256} : stated;
}

std::optional<Pyramid> findPyramid(const ModelDescription &model, int64_t cells)
{
    Pyramid pyramid;
    if (const auto strides = statedStrides(model.profile->settings); !strides.empty()) {
        for (const int stride : strides)
            pyramid.grids.emplace_back(model, stride);
        return pyramid.count() == cells ? std::optional(pyramid) : std::nullopt;
    }
    for (const int finest : {8, 4, 16}) {
        pyramid.grids.clear();
        for (int stride = finest; stride <= 128; stride *= 2) {
            pyramid.grids.emplace_back(model, stride);
            if (pyramid.grids.size() >= 3 && pyramid.count() == cells)
                return pyramid;
        }
    }
    return std::nullopt;
}

float cellOffsetOr(const Settings &settings, float usual)
{
    return float(settings.number("cell-offset").value_or(usual));
}

int64_t pyramidCells(const ModelDescription &model, int coarsestStride)
{
    int64_t cells = 0;
    for (int stride = 8; stride <= coarsestStride; stride *= 2)
        cells += Grid(model, stride).count();
    return cells;
}

} // namespace onnxinfer::vision
