#include "engine/vision/decode/parts/rearranged.h"

#include "engine/vision/decode/parts/levels.h"

#include <map>

namespace onnxinfer::vision {
namespace {

/// By their rows, the most first. Empty if an output is neither rows nor a map on a grid.
std::vector<std::vector<Matrix>> setsOfOutputs(const ModelDescription &model)
{
    std::map<int, std::vector<Matrix>, std::greater<>> byRows;
    for (const Level &level : levelsOf(model))
        byRows[level.parts[0].rows] = level.parts;
    // The strides may have different numbers of anchors.
    for (int i = byRows.empty() ? 0 : INT32_MAX; i < std::ssize(model.outputs); ++i) {
        const auto rows = Matrix::of(model, i);
        if (!rows)
            return {};
        byRows[rows->rows].push_back(*rows);
    }
    std::vector<std::vector<Matrix>> sets;
    for (auto &[rows, set] : byRows) {
        std::ranges::sort(
            set, {}, [](const Matrix &part) { return std::pair(part.columns, part.table.output); });
        sets.push_back(std::move(set));
    }
    return sets;
}

} // namespace

ModelDescription withBatchAxes(ModelDescription model)
{
    for (TensorInfo &output : model.outputs) {
        if (Shape &shape = output.type.shape; shape.size() > 1 && shape[0] > 1)
            shape.insert(shape.begin(), 1);
    }
    return model;
}

void JoinedOutputs::gather(Outputs outputs, std::vector<std::vector<float>> &joined) const
{
    joined.resize(parts.size());
    for (size_t i = 0; i < parts.size(); ++i) {
        joined[i].resize(model.outputs[i].type.count());
        float *next = joined[i].data();
        for (const Matrix &part : parts[i]) {
            for (int index = 0; index < part.rows; ++index) {
                const TableRow row = part.table.row(outputs, index);
                for (int column = 0; column < part.columns; ++column)
                    *next++ = row[column];
            }
        }
    }
}

std::optional<JoinedOutputs> joinStrides(const ModelDescription &model)
{
    const auto sets = setsOfOutputs(model);
    const auto isLikeFirst = [&](const std::vector<Matrix> &set) {
        return std::ranges::equal(set, sets[0], {}, &Matrix::columns, &Matrix::columns);
    };
    if (sets.size() < 2 || !std::ranges::all_of(sets, isLikeFirst) ||
        model.profile->settings.has("output"))
        return std::nullopt;

    // What the graph shows of the finest set holds for all.
    const auto profile = std::make_shared<ModelProfile>(*model.profile);
    const auto pick = [&]<typename Fact>(std::vector<Fact> &facts) {
        std::vector<Fact> picked;
        for (const Matrix &part : sets[0])
            picked.push_back(facts.empty() ? Fact() : facts[part.table.output]);
        facts = std::move(picked);
    };
    pick(profile->facts.heads);
    pick(profile->facts.headWidths);
    pick(profile->facts.endings);
    profile->trial = nullptr;

    JoinedOutputs joined{{model.name, model.inputWidth, model.inputHeight, {}, profile}};
    for (size_t i = 0; i < sets[0].size(); ++i) {
        TensorInfo output = model.outputs[sets[0][i].table.output];
        output.type.shape = {1, 0, sets[0][i].columns};
        std::vector<Matrix> &parts = joined.parts.emplace_back();
        for (const std::vector<Matrix> &set : sets) {
            parts.push_back(set[i]);
            output.type.shape[1] += set[i].rows;
        }
        joined.model.outputs.push_back(std::move(output));
    }
    return joined;
}

} // namespace onnxinfer::vision
