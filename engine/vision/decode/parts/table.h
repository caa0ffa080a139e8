// Rows of numbers, wherever they lie in an output.
#pragma once

#include "engine/vision/decode/family.h"

namespace onnxinfer::vision {

struct TableRow {
    const float *values;
    int64_t step;

    float operator[](int64_t column) const { return values[column * step]; }
};

struct Table {
    int output = 0;
    int64_t rowStep = 1;
    int64_t columnStep = 1;
    int64_t first = 0;

    TableRow row(Outputs outputs, int64_t index) const
    {
        return {outputs[output].data() + first + index * rowStep, columnStep};
    }
    /// The same rows, from this column on.
    Table from(int64_t column) const
    {
        return {output, rowStep, columnStep, first + column * columnStep};
    }
};

/// An output [1,rows,columns], or its transpose.
struct Matrix {
    Table table;
    int rows = 0;
    int columns = 0;

    /// Nothing for any other shape.
    static std::optional<Matrix> of(const ModelDescription &model, int output)
    {
        Shape shape = model.outputs[output].type.shape;
        // YOLOv4's boxes have an axis for classes, which all share one.
        if (shape.size() == 4 && shape[2] == 1 && shape[3] == 4)
            shape.erase(shape.begin() + 2);
        const auto isLength = [](int64_t length) { return length > 0 && length <= INT32_MAX; };
        if (shape.size() != 3 || shape[0] != 1 || !std::ranges::all_of(shape, isLength))
            return std::nullopt;
        return Matrix{{output, shape[2]}, int(shape[1]), int(shape[2])};
    }

    Matrix transposed() const
    {
        return {{table.output, table.columnStep, table.rowStep}, columns, rows};
    }
};

} // namespace onnxinfer::vision
