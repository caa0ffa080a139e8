// Reading and changing what OnnxInferResults hold.
#include "engine/vision/decode/parts/landing.h"
#include "gst/library/results_box.h"

#include <algorithm>
#include <cmath>
#include <set>

using namespace onnxinfer;
using namespace onnxinfer::gst;

namespace {

/// Labels become quarks in the standard metas anyway, so this keeps hardly more.
const char *interned(const std::string &text)
{
    return g_intern_string(StringPtr(g_utf8_make_valid(text.c_str(), -1)).get());
}

OnnxInferObject toPublic(const vision::Object &object)
{
    const auto &[model, label, classId, score, stage] = object.kind;
    const auto [x, y, w, h] = object.box;
    return {.id = object.id,
            .parent_id = object.parentId.value_or(ONNX_INFER_FRAME),
            .model = interned(model),
            .label = interned(label),
            .class_id = classId,
            .score = score,
            .x = x,
            .y = y,
            .w = w,
            .h = h,
            .angle = object.angle.value_or(0),
            .track_id = object.trackId.value_or(-1),
            .predicted = object.predicted,
            .tentative = object.tentative,
            .stationary = object.stationary};
}

OnnxInferEvent toPublic(const vision::Event &event)
{
    return {.type = interned(nameOf(event.type)),
            .track_id = event.trackId,
            .label = interned(event.label),
            .rule = interned(event.rule),
            .direction = interned(event.direction ? nameOf(*event.direction) : ""),
            .dwell_ms = event.dwellMs.value_or(-1)};
}

OnnxInferCounts toPublic(const vision::RuleCounts &counts)
{
    return {.rule = interned(counts.rule->name),
            .is_zone = counts.rule->kind == vision::Rule::Kind::Zone,
            .forward = counts.forward,
            .backward = counts.backward,
            .inside = counts.inside,
            .entered = counts.entered};
}

char **toPublic(const std::vector<std::string> &texts)
{
    std::vector<const char *> names(texts.size() + 1);
    std::ranges::transform(texts, names.begin(), interned);
    return g_strdupv(const_cast<char **>(names.data()));
}

OnnxInferClassification toPublic(const vision::Classification &kind)
{
    return {interned(kind.model), interned(kind.label), kind.classId, kind.score};
}

OnnxInferKeypoint toPublic(const vision::Keypoint &keypoint)
{
    return {keypoint.position.x, keypoint.position.y, keypoint.score};
}

template <typename T>
GPtrArray *toPublic(const std::vector<T> &items)
{
    GPtrArray *array = g_ptr_array_new_full(items.size(), g_free);
    for (const T &item : items) {
        auto value = toPublic(item);
        g_ptr_array_add(array, copyPlain<decltype(value)>(&value));
    }
    return array;
}

float finiteOrZero(float number)
{
    return std::isfinite(number) ? number : 0;
}

vision::Classification classFrom(const char *label, int classId, float score)
{
    return {.label = label ? StringPtr(g_utf8_make_valid(label, -1)).get() : "",
            .classId = std::max(classId, -1),
            .score = finiteOrZero(score)};
}

vision::Object &objectWithId(OnnxInferResults &results, int id)
{
    const auto object = std::ranges::find(results.value.objects, id, &vision::Object::id);
    require(object != results.value.objects.end(), "there is no object {}", id);
    return *object;
}

template <typename Action>
auto inspecting(const char *function, OnnxInferResults *results, Action action)
{
    return complaining(function, [&] {
        require(results != nullptr, "the results are NULL");
        return action();
    });
}

template <typename Action>
auto changing(const char *function, OnnxInferResults *results, Action action)
{
    return inspecting(function, results, [&] {
        results->isChanged = true;
        return action();
    });
}

} // namespace

GType onnx_infer_object_get_type()
{
    return plainBoxType<OnnxInferObject>("OnnxInferObject");
}

GType onnx_infer_classification_get_type()
{
    return plainBoxType<OnnxInferClassification>("OnnxInferClassification");
}

GType onnx_infer_keypoint_get_type()
{
    return plainBoxType<OnnxInferKeypoint>("OnnxInferKeypoint");
}

GType onnx_infer_event_get_type()
{
    return plainBoxType<OnnxInferEvent>("OnnxInferEvent");
}

GType onnx_infer_counts_get_type()
{
    return plainBoxType<OnnxInferCounts>("OnnxInferCounts");
}

GType onnx_infer_results_get_type()
{
    return sharedBoxType<OnnxInferResults>("OnnxInferResults");
}

OnnxInferResults *onnx_infer_results_ref(OnnxInferResults *results)
{
    return refBox(results);
}

void onnx_infer_results_unref(OnnxInferResults *results)
{
    unrefBox<OnnxInferResults>(results);
}

gboolean onnx_infer_results_is_inferred(OnnxInferResults *results)
{
    return inspecting(__func__, results, [&] { return results->value.inferred; });
}

GPtrArray *onnx_infer_results_get_objects(OnnxInferResults *results)
{
    return inspecting(__func__, results, [&] { return toPublic(results->value.objects); });
}

GPtrArray *onnx_infer_results_get_events(OnnxInferResults *results)
{
    return inspecting(__func__, results, [&] { return toPublic(results->value.events); });
}

GPtrArray *onnx_infer_results_get_counts(OnnxInferResults *results)
{
    return inspecting(__func__, results, [&] {
        std::vector<vision::RuleCounts> rules = results->value.rules;
        std::erase_if(rules, [](const vision::RuleCounts &counts) {
            return counts.rule->kind == vision::Rule::Kind::Mask;
        });
        return toPublic(rules);
    });
}

gchar **onnx_infer_results_get_zones(OnnxInferResults *results, gint id)
{
    return inspecting(__func__, results,
                      [&] { return toPublic(objectWithId(*results, id).zones); });
}

GPtrArray *onnx_infer_results_get_classes(OnnxInferResults *results, gint id)
{
    return inspecting(__func__, results, [&] { return toPublic(results->findings(id).classes); });
}

GPtrArray *onnx_infer_results_get_keypoints(OnnxInferResults *results, gint id)
{
    return inspecting(__func__, results, [&] { return toPublic(results->findings(id).keypoints); });
}

gchar *onnx_infer_results_get_text(OnnxInferResults *results, gint id, gfloat *score)
{
    return inspecting(__func__, results, [&] {
        const vision::Findings &findings = results->findings(id);
        if (score)
            *score = findings.textScore;
        return findings.text ? g_utf8_make_valid(findings.text->c_str(), -1) : nullptr;
    });
}

gfloat *onnx_infer_results_get_embedding(OnnxInferResults *results, gint id, gsize *length)
{
    g_return_val_if_fail(length, nullptr);
    *length = 0;
    return inspecting(__func__, results, [&] {
        const std::span values = results->findings(id).embedding;
        *length = values.size();
        return static_cast<float *>(g_memdup2(values.data(), values.size_bytes()));
    });
}

gfloat *onnx_infer_results_get_values(OnnxInferResults *results, gint id, gsize *length)
{
    g_return_val_if_fail(length, nullptr);
    *length = 0;
    return inspecting(__func__, results, [&] {
        const std::span values = results->findings(id).values;
        *length = values.size();
        return static_cast<float *>(g_memdup2(values.data(), values.size_bytes()));
    });
}

gchar **onnx_infer_results_get_skipped(OnnxInferResults *results, gint id)
{
    return inspecting(__func__, results, [&] { return toPublic(results->findings(id).skipped); });
}

GBytes *onnx_infer_results_get_mask(OnnxInferResults *results, gint id, gint *x, gint *y,
                                    gint *width, gint *height)
{
    g_return_val_if_fail(x && y && width && height, nullptr);
    *x = *y = *width = *height = 0;
    return inspecting(__func__, results, [&]() -> GBytes * {
        const auto &mask = results->findings(id).mask;
        if (!mask)
            return nullptr;
        const auto [area, pixels] =
            rasterise(*mask, results->bounds().width, results->bounds().height);
        std::tie(*x, *y, *width, *height) = std::tie(area.x, area.y, area.width, area.height);
        return g_bytes_new(pixels.data(), pixels.size());
    });
}

gint onnx_infer_results_add_object(OnnxInferResults *results, const gchar *label, gint class_id,
                                   gfloat score, gfloat x, gfloat y, gfloat w, gfloat h)
{
    return changing(__func__, results, [&] {
        const int id = results->nextId++;
        const vision::Box box{x, y, w, h};
        results->value.objects.push_back({.id = id,
                                          .kind = classFrom(label, class_id, score),
                                          .box = vision::hasArea(box) ? box : vision::Box()});
        return id;
    });
}

void onnx_infer_results_remove_object(OnnxInferResults *results, gint id)
{
    changing(__func__, results, [&] {
        // A parent comes before its children.
        std::set<int> removed{objectWithId(*results, id).id};
        for (const vision::Object &object : results->value.objects) {
            if (object.parentId && removed.contains(*object.parentId))
                removed.insert(object.id);
        }
        std::erase_if(results->value.objects,
                      [&](const vision::Object &object) { return removed.contains(object.id); });
    });
}

void onnx_infer_results_set_angle(OnnxInferResults *results, gint id, gfloat angle)
{
    changing(__func__, results, [&] {
        vision::Object &object = objectWithId(*results, id);
        object.angle = finiteOrZero(angle);
        if (!std::isfinite(angle))
            object.box = {};
    });
}

void onnx_infer_results_add_class(OnnxInferResults *results, gint id, const gchar *label,
                                  gint class_id, gfloat score)
{
    changing(__func__, results, [&] {
        std::vector<vision::Classification> &classes = results->findings(id).classes;
        const vision::Classification added = classFrom(label, class_id, score);
        const auto isWorse = [&](const vision::Classification &kind) {
            return kind.model == added.model && kind.score < added.score;
        };
        classes.insert(std::ranges::find_if(classes, isWorse), added);
    });
}

void onnx_infer_results_add_keypoint(OnnxInferResults *results, gint id, gfloat x, gfloat y,
                                     gfloat score)
{
    changing(__func__, results, [&] {
        results->findings(id).keypoints.push_back(
            std::isfinite(x + y + score) ? vision::Keypoint{{x, y}, score} : vision::Keypoint());
    });
}

void onnx_infer_results_set_text(OnnxInferResults *results, gint id, const gchar *text,
                                 gfloat score)
{
    g_return_if_fail(text);
    changing(__func__, results, [&] {
        vision::Findings &findings = results->findings(id);
        findings.text = StringPtr(g_utf8_make_valid(text, -1)).get();
        findings.textScore = finiteOrZero(score);
    });
}

void onnx_infer_results_set_embedding(OnnxInferResults *results, gint id, const gfloat *values,
                                      gsize length)
{
    g_return_if_fail(values || length == 0);
    changing(__func__, results, [&] {
        std::vector<float> &embedding = results->findings(id).embedding;
        embedding.assign(values, values + length);
        if (!std::ranges::all_of(embedding, [](float value) { return std::isfinite(value); }))
            embedding.clear();
    });
}

void onnx_infer_results_set_values(OnnxInferResults *results, gint id, const gfloat *values,
                                   gsize length)
{
    g_return_if_fail(values || length == 0);
    changing(__func__, results,
             [&] { results->findings(id).values.assign(values, values + length); });
}

void onnx_infer_results_set_mask(OnnxInferResults *results, gint id, const guint8 *cells,
                                 gsize length, guint columns, gfloat x, gfloat y, gfloat w,
                                 gfloat h)
{
    changing(__func__, results, [&] {
        // OpenCV, which scales masks, takes no longer side.
        constexpr size_t longestSide = INT16_MAX - 1;
        require(cells && length > 0 && columns > 0 && length % columns == 0,
                "{} cells do not make rows of {}", length, columns);
        const size_t rows = length / columns;
        require(rows <= longestSide && columns <= longestSide,
                "a mask has at most {} cells each way, and not {}x{}", longestSide, columns, rows);
        require(results->picture.has_value(), "the size of the picture is not known");

        auto values = std::make_shared<std::vector<float>>(length);
        std::transform(cells, cells + length, values->begin(),
                       [](guint8 cell) { return cell != 0; });
        std::optional<vision::Mask> &mask = results->findings(id).mask;
        mask.reset();
        if (const vision::Box area{x, y, w, h}; vision::hasArea(area)) {
            mask = {.width = int(columns),
                    .height = int(rows),
                    .values = std::move(values),
                    .threshold = 0.5f,
                    .toFrame = {.xx = w / float(columns), .x0 = x, .yy = h / float(rows), .y0 = y},
                    .limit = area};
        }
    });
}
