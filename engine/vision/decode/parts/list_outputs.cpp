#include "engine/vision/decode/parts/list_outputs.h"

#include "engine/base/error.h"
#include "engine/settings/labels/labels.h"
#include "engine/vision/decode/parts/detector_clues.h"

#include <map>

namespace onnxinfer::vision {
namespace {

constexpr std::string_view kOrdersOfSix[] = {
    "x1,y1,x2,y2,score,class",
    "class,score,x1,y1,x2,y2", // PaddleDetection
    "x1,y1,x2,y2,class,score",
};
constexpr std::string_view kOrdersOfSeven[] = {
    "batch,class,score,x1,y1,x2,y2",      // Caffe, OpenVINO and PINTO's models
    "batch,x1,y1,x2,y2,class,score",      // YOLOv7
    "batch,x1,y1,x2,y2,score,class",      // EfficientDet, with y first
    "x1,y1,x2,y2,objectness,score,class", // YOLOX's own post-processing
};

bool isFromTensorFlow(const ModelDescription &model)
{
    return model.profile->facts.producer.starts_with("tf2onnx") || takesChannelsLast(model);
}

/// From a name such as "batchno_classid_score_x1y1x2y2".
std::vector<std::string> columnsInName(std::string name)
{
    static const std::map<std::string, std::string_view> meanings = {
        {"batchno", "batch"},        {"classid", "class"},        {"score", "score"},
        {"x1y1x2y2", "x1,y1,x2,y2"}, {"y1x1y2x2", "y1,x1,y2,x2"}, {"cxcywh", "cx,cy,w,h"}};
    std::ranges::replace(name, '_', ',');
    std::string columns;
    for (const std::string &word : splitList(name)) {
        if (const auto meaning = meanings.find(word); meaning != meanings.end())
            columns += fmt::format("{}{}", columns.empty() ? "" : ",", meaning->second);
    }
    return splitList(columns);
}

/// For rows that hold everything.
std::vector<ListLayout> layoutsOfRows(const ModelDescription &model, const Table &rows)
{
    const Settings &settings = model.profile->settings;
    const bool isStated = settings.has("columns");
    const auto named =
        isStated ? settings.list("columns") : columnsInName(model.outputs[rows.output].name);
    if (const auto layout = layoutOfColumns(rows, named);
        layout && std::ssize(named) == rows.rowStep)
        return {*layout};
    if (isStated) {
        settings.refuse("columns",
                        fmt::format("but must name each of the {} columns, among them score and "
                                    "either x1,y1,x2,y2 or x1,y1,w,h or cx,cy,w,h",
                                    rows.rowStep));
    }

    std::span<const std::string_view> orders;
    if (rows.rowStep == 6)
        orders = kOrdersOfSix;
    else if (rows.rowStep == 7)
        orders = kOrdersOfSeven;
    std::vector<ListLayout> layouts;
    layouts.reserve(orders.size());
    for (const std::string_view order : orders) {
        layouts.push_back(layoutOfColumns(rows, order));
        if (order == kOrdersOfSeven[2] && isFromTensorFlow(model))
            layouts.back().encoding = BoxEncoding::Yxyx;
    }
    return layouts;
}

/// For boxes beside `vectors`, which have a value for each.
std::vector<ListLayout> layoutsOfVectors(const ModelDescription &model, const ListOutputs &list,
                                         std::span<const int> vectors)
{
    const Table rows{list.boxes, list.columns};
    const auto layout = [&](const Table &score, int classes) {
        return ListLayout{{rows, rows.from(1), rows.from(2), rows.from(3)},
                          list.isTensorFlow ? BoxEncoding::Yxyx : BoxEncoding::Xyxy,
                          score,
                          Table{classes}};
    };
    // MMDetection keeps the score with the box.
    if (list.columns == 5 && vectors.size() == 1)
        return {layout(rows.from(4), vectors[0])};

    // A detector of one class needs no list of classes.
    if (list.columns == 4 && vectors.size() == 1 && usesAny(model, {"NonMaxSuppression"}) &&
        isCalled(model, vectors[0], {"score", "conf"})) {
        ListLayout ofOneClass = layout({vectors[0]}, vectors[0]);
        ofOneClass.classId.reset();
        return {ofOneClass};
    }

    std::vector<ListLayout> layouts;
    for (const int classes : vectors) {
        for (const int scores : vectors) {
            if (list.columns != 4 || classes == scores ||
                !isFloat(model.outputs[scores].type.element))
                continue;
            if (isCalled(model, scores, {"score", "conf"}) &&
                isCalled(model, classes, {"class", "label"}))
                return {layout({scores}, classes)};
            layouts.push_back(layout({scores}, classes));
        }
    }
    return vectors.size() == 2 ? layouts : std::vector<ListLayout>();
}

std::optional<ListOutputs> listAround(const ModelDescription &model, int boxes)
{
    Shape shape = model.outputs[boxes].type.shape;
    if (shape.size() == 2 && shape.back() == kFreeAxis && model.outputs.size() > 1 &&
        isCalled(model, boxes, {"boxes"}))
        shape.back() = 4;
    const auto isOne = [](int64_t length) { return length == 1; };
    if (shape.size() < 2 || shape.back() < 4 || !isFloat(model.outputs[boxes].type.element) ||
        !std::all_of(shape.begin(), shape.end() - 2, isOne) || isCalled(model, boxes, {"raw_"}))
        return std::nullopt;
    ListOutputs list{boxes, shape[shape.size() - 2], shape.back()};

    const Shape flat(shape.begin(), shape.end() - 1);
    Shape column = flat;
    column.push_back(1);
    std::vector<int> vectors;
    bool hasOthers = false;
    for (int i = 0; i < std::ssize(model.outputs); ++i) {
        const Shape &other = model.outputs[i].type.shape;
        const bool isSingle = std::ranges::all_of(other, isOne);
        if ((other == flat || other == column) && !(isSingle && isCalled(model, i, {"num"})))
            vectors.push_back(i);
        else if (isSingle && !list.count && !isCalled(model, i, {"label", "class"}))
            list.count = i;
        else if (i != boxes)
            hasOthers = true;
    }
    // Such as masks, or the boxes before suppression.
    if (hasOthers && !usesAny(model, {"NonMaxSuppression"}) && !isCalled(model, boxes, {"boxes"}) &&
        outputStatedBy(model, "output") != boxes)
        return std::nullopt;

    // TensorFlow counts in floats.
    list.isTensorFlow =
        list.count && (isFloat(model.outputs[*list.count].type.element) || isFromTensorFlow(model));
    list.layouts = vectors.empty() ? layoutsOfRows(model, {boxes, list.columns})
                                   : layoutsOfVectors(model, list, vectors);
    return list.layouts.empty() ? std::nullopt : std::optional(list);
}

std::optional<ListOutputs> firstList(const ModelDescription &model)
{
    if (const auto stated = outputStatedBy(model, "output"))
        return listAround(model, *stated);
    // A vector [1,N] could pass for a single row, so outputs with more axes go first.
    for (const int rank : {4, 3, 2}) {
        for (int i = 0; i < std::ssize(model.outputs); ++i) {
            if (model.outputs[i].type.rank() != rank)
                continue;
            if (auto list = listAround(model, i))
                return list;
        }
    }
    return std::nullopt;
}

} // namespace

std::optional<ListOutputs> findListOutputs(const ModelDescription &model)
{
    // A free first axis is more often the rows than a batch.
    const auto list = firstList(model);
    return list ? list : firstList(withBatchOfOne(model));
}

} // namespace onnxinfer::vision
