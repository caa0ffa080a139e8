// The pyramid of grids on which dense detectors predict.
#pragma once

#include "engine/vision/decode/decoder.h"

namespace onnxinfer::vision {

struct Cell {
    int column = 0;
    int row = 0;
    int stride = 0;

    /// The input pixel at `offset`: x and y in cells, from this cell's corner.
    Point point(const float *offset) const
    {
        return {(float(column) + offset[0]) * float(stride),
                (float(row) + offset[1]) * float(stride)};
    }

    /// `values` are the centre's offset, then the logarithms of width and height, all in cells.
    Box box(const float *values) const;
};

/// Cells are numbered row by row.
struct Grid {
    /// `roundsDown` is for a network that shrinks its maps without padding them.
    Grid(const ModelDescription &model, int stride, bool roundsDown = false);

    int64_t count() const { return int64_t{columns} * rows; }
    Cell cell(int index) const { return {index % columns, index / columns, stride}; }

    int stride;
    int columns;
    int rows;
};

/// Grids whose cells are numbered one after another.
struct Pyramid {
    std::vector<Grid> grids;

    int64_t count() const;
    Cell cell(int index) const;
};

/// By the head key `strides`. Empty if it is not there.
std::vector<int> statedStrides(const Settings &settings);

/// The stated strides, or else the powers of two that a single grid may have.
std::vector<int> possibleStrides(const ModelDescription &model);

/// The one with this many cells: of the stated strides, or else of three or more that double.
std::optional<Pyramid> findPyramid(const ModelDescription &model, int64_t cells);

/// By the head key `cell-offset`: where in its cell an anchor lies, from 0 to 1.
float cellOffsetOr(const Settings &settings, float usual);

/// The number of cells at the strides 8, 16, ... up to `coarsestStride`.
int64_t pyramidCells(const ModelDescription &model, int coarsestStride);

inline Box boxAround(Point centre, float width, float height)
{
    return {centre.x - width / 2, centre.y - height / 2, width, height};
}

} // namespace onnxinfer::vision
