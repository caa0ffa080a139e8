#include "engine/vision/decode/parts/levels.h"

namespace onnxinfer::vision {
namespace {

enum class PartLayout : uint8_t { Rows, PairsOfRows, Planes, Pixels };

std::optional<Matrix> partOn(const ModelDescription &model, int output, const Grid &grid,
                             PartLayout layout)
{
    if (layout == PartLayout::Rows || layout == PartLayout::PairsOfRows) {
        const auto rows = Matrix::of(model, output);
        const int anchors = layout == PartLayout::Rows ? 1 : 2;
        return rows && rows->rows == anchors * grid.count() ? rows : std::nullopt;
    }
    const Shape &shape = model.outputs[output].type.shape;
    if (shape.size() != 4 || grid.count() > INT32_MAX)
        return std::nullopt;
    const int64_t columns = shape[layout == PartLayout::Planes ? 1 : 3];
    if (columns < 1 || columns > INT32_MAX)
        return std::nullopt;
    if (layout == PartLayout::Planes && shape == Shape{1, columns, grid.rows, grid.columns})
        return Matrix{{output, 1, grid.count()}, int(grid.count()), int(columns)};
    if (layout == PartLayout::Pixels && shape == Shape{1, grid.rows, grid.columns, columns})
        return Matrix{{output, columns}, int(grid.count()), int(columns)};
    return std::nullopt;
}

std::vector<Level> levelsIn(const ModelDescription &model, PartLayout layout)
{
    std::vector<Level> levels;
    std::vector<bool> isPlaced(model.outputs.size());
    for (const int stride : possibleStrides(model)) {
        Level level{Grid(model, stride)};
        for (int i = 0; i < std::ssize(model.outputs); ++i) {
            if (const auto part =
                    isPlaced[i] ? std::nullopt : partOn(model, i, level.grid, layout)) {
                level.parts.push_back(*part);
                isPlaced[i] = true;
            }
        }
        if (!level.parts.empty())
            levels.push_back(std::move(level));
    }
    return std::ranges::count(isPlaced, false) == 0 ? levels : std::vector<Level>();
}

} // namespace

std::vector<Level> levelsOf(const ModelDescription &model)
{
    using enum PartLayout;
    for (const PartLayout layout : {Rows, PairsOfRows, Planes, Pixels}) {
        if (auto levels = levelsIn(model, layout); !levels.empty())
            return levels;
    }
    return {};
}

} // namespace onnxinfer::vision
