#include "engine/vision/decode/parts/detection_list.h"

#include "engine/settings/labels/labels.h"
#include "engine/vision/decode/parts/detector_clues.h"

namespace onnxinfer::vision {
namespace {

/// Past this, a float no longer holds every whole number.
constexpr float kClassIdLimit = 1 << 24;

float valueOr(Outputs outputs, const std::optional<Table> &column, int row, float absent)
{
    return column ? column->row(outputs, row)[0] : absent;
}

} // namespace

std::optional<ListLayout> layoutOfColumns(const Table &rows, std::span<const std::string> columns)
{
    const auto find = [&](std::string_view name) {
        const auto column = std::ranges::find(columns, name);
        return column != columns.end() ? std::optional(rows.from(column - columns.begin()))
                                       : std::nullopt;
    };
    struct Spelling {
        BoxEncoding encoding;
        const char *names[4];
    };
    constexpr Spelling spellings[] = {{BoxEncoding::Xyxy, {"x1", "y1", "x2", "y2"}},
                                      {BoxEncoding::Xywh, {"x1", "y1", "w", "h"}},
                                      {BoxEncoding::Cxcywh, {"cx", "cy", "w", "h"}}};
    const auto score = find("score");
    for (const auto &[encoding, names] : spellings) {
        const auto a = find(names[0]), b = find(names[1]), c = find(names[2]), d = find(names[3]);
        if (score && a && b && c && d) {
            return ListLayout{{*a, *b, *c, *d}, encoding,           *score,
                              find("class"),    find("objectness"), find("batch")};
        }
    }
    return std::nullopt;
}

ListLayout layoutOfColumns(const Table &rows, std::string_view columns)
{
    return layoutOfColumns(rows, splitList(columns)).value_or(ListLayout{});
}

DetectionList::DetectionList(const ModelDescription &model, std::span<const ListLayout> layouts,
                             std::optional<BoxUnits> units, std::optional<int> countOutput)
    : countOutput_(countOutput)
{
    readings_.reserve(layouts.size());
    for (const ListLayout &layout : layouts)
        readings_.push_back({layout, BoxFormat(model, layout.encoding, units)});
}

Box DetectionList::Reading::box(Outputs outputs, int row) const
{
    const auto value = [&](int i) { return layout.box[i].row(outputs, row)[0]; };
    return format.read({value(0), value(1), value(2), value(3)});
}

bool DetectionList::Reading::makesSense(Outputs outputs, int row) const
{
    const auto isScore = [](float value) { return value > 0 && value <= 1; };
    const float id = valueOr(outputs, layout.classId, row, 0);
    if (!isScore(layout.score.row(outputs, row)[0]) || id < 0 || id != std::trunc(id) ||
        !isScore(valueOr(outputs, layout.objectness, row, 1)) ||
        valueOr(outputs, layout.batch, row, 0) != 0)
        return false;
    const Box bounds = box(outputs, row);
    return bounds.w > 0 && bounds.h > 0;
}

int DetectionList::rowCount(Outputs outputs) const
{
    // The data decides the length of each output, and they need not agree.
    const ListLayout &layout = readings_[0].layout;
    size_t rows = INT32_MAX;
    for (const Table &table : {layout.box[0], layout.score, layout.classId.value_or(layout.score)})
        rows = std::min(rows, outputs[table.output].size() / size_t(table.rowStep));
    if (!countOutput_ || outputs[*countOutput_].empty())
        return int(rows);
    const double count = outputs[*countOutput_][0];
    return count > 0 ? int(std::min(count, double(rows))) : 0;
}

void DetectionList::dropSenseless(Outputs outputs, int rows)
{
    constexpr int enoughRows = 256;
    const auto sense = [&](const Reading &reading) {
        int sensible = 0;
        for (int row = 0; row < std::min(rows, enoughRows); ++row)
            sensible += reading.makesSense(outputs, row);
        return sensible;
    };
    const int most = sense(std::ranges::max(readings_, {}, sense));
    std::erase_if(readings_, [&](const Reading &reading) { return sense(reading) < most; });
}

Point DetectionList::propose(Outputs outputs, const Filter &filter,
                             std::vector<Candidate> &candidates)
{
    const int rows = rowCount(outputs);
    if (readings_.size() > 1)
        dropSenseless(outputs, rows);
    Reading &reading = readings_[0];
    const ListLayout &layout = reading.layout;
    for (int row = 0; row < rows; ++row) {
        const float score =
            layout.score.row(outputs, row)[0] * valueOr(outputs, layout.objectness, row, 1);
        if (!(score >= filter.threshold))
            continue;
        const float id = std::round(valueOr(outputs, layout.classId, row, 0));
        if (id >= 0 && id < kClassIdLimit && filter.accepts(int(id), score))
            candidates.push_back({row, int(id), score, reading.box(outputs, row)});
    }
    return reading.format.toPixels(candidates);
}

ListHead::ListHead(const ModelDescription &model, DetectionList list, Evidence evidence,
                   std::string inputSettings)
    : list_(std::move(list)), evidence_(evidence), input_(std::move(inputSettings)),
      classCount_(likelyClassCount(model)), isSure_(!hasTransformerBackbone(model))
{
}

} // namespace onnxinfer::vision
