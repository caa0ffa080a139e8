#include "engine/vision/results/json.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <span>
#include <utility>

namespace onnxinfer::vision {
namespace {

using Json = nlohmann::ordered_json;

double rounded(double value, double steps)
{
    // Adding zero turns -0 into 0.
    return std::round(value * steps) / steps + 0.0;
}

double pixels(double value)
{
    return rounded(value, 100);
}

double score(double value)
{
    return rounded(value, 10000);
}

/// The distance between rounded edges, so that a box that ends at the frame's edge still does.
double extent(double start, double length)
{
    return pixels(pixels(start + length) - pixels(start));
}

/// The double with the fewest digits that still give back `value`.
double shortest(float value)
{
    char digits[32];
    double result = value;
    std::from_chars(digits, std::to_chars(digits, std::end(digits), value).ptr, result);
    return result;
}

/// COCO's: column by column over the whole frame, beginning with the pixels outside the mask.
std::vector<int64_t> runLengths(const Bitmap &bitmap, int width, int height)
{
    // A run ends where a pixel differs from the one above it, so the rows can be read in order.
    const Rect &area = bitmap.area;
    const std::vector<uint8_t> outside(area.width);
    const auto rowAt = [&](int y) {
        return y < 0 || y == area.height ? outside.data() : &bitmap.pixels[size_t(y) * area.width];
    };
    std::vector<int64_t> edges;
    for (int y = 0; y <= area.height; ++y) {
        const uint8_t *above = rowAt(y - 1);
        const uint8_t *row = rowAt(y);
        for (int x = 0; x < area.width; ++x) {
            if (row[x] != above[x])
                edges.push_back(int64_t(area.x + x) * height + area.y + y);
        }
    }
    std::ranges::sort(edges);

    std::vector<int64_t> counts;
    int64_t start = 0;
    for (size_t i = 0; i < edges.size(); ++i) {
        // A run that ends one column and begins the next is one run.
        if (i + 1 < edges.size() && edges[i] == edges[i + 1])
            ++i;
        else
            counts.push_back(edges[i] - std::exchange(start, edges[i]));
    }
    if (const int64_t rest = int64_t(width) * height - start; rest > 0)
        counts.push_back(rest);
    return counts;
}

void addText(Json &json, const char *key, std::string_view text)
{
    if (!text.empty())
        json[key] = text;
}

/// A frame's results, with what they do not say themselves.
struct Line {
    const FrameRecord &frame;
    std::span<const Stage> stages;
};

void addKind(Json &json, const Classification &kind, const Line &line)
{
    addText(json, "model", kind.model);
    if (kind.stage >= 0 && std::ranges::count(line.stages, kind.model, &Stage::model) > 1)
        json["stage"] = kind.stage;
    addText(json, "label", kind.label);
    if (kind.classId >= 0)
        json["class_id"] = kind.classId;
    json["score"] = score(kind.score);
}

void addFindings(Json &json, const Findings &findings, const Line &line)
{
    const FrameRecord &frame = line.frame;
    for (const Keypoint &point : findings.keypoints) {
        json["keypoints"].push_back(
            {pixels(point.position.x), pixels(point.position.y), score(point.score)});
    }
    for (const Classification &kind : findings.classes)
        addKind(json["classes"].emplace_back(), kind, line);
    if (findings.text) {
        json["text"] = *findings.text;
        json["text_score"] = score(findings.textScore);
    }
    if (!findings.embedding.empty()) {
        Json &embedding = json["embedding"];
        for (const float value : findings.embedding)
            embedding.push_back(shortest(value));
    }
    // JSON writes one that is not finite as null.
    for (const float value : findings.values)
        json["values"].push_back(shortest(value));
    if (findings.mask) {
        const Bitmap bitmap = rasterise(*findings.mask, frame.width, frame.height);
        Json &mask = json["mask"];
        mask["size"] = {frame.height, frame.width};
        mask["counts"] = runLengths(bitmap, frame.width, frame.height);
    }
    for (const Findings &earlier : findings.earlier)
        addFindings(json["earlier"].emplace_back(), earlier, line);
    if (!findings.skipped.empty())
        json["skipped"] = findings.skipped;
}

void addObject(Json &json, const Object &object, const Line &line)
{
    json["id"] = object.id;
    if (object.parentId)
        json["parent_id"] = *object.parentId;
    addKind(json, object.kind, line);
    json["x"] = pixels(object.box.x);
    json["y"] = pixels(object.box.y);
    json["w"] = extent(object.box.x, object.box.w);
    json["h"] = extent(object.box.y, object.box.h);
    if (object.angle)
        json["angle"] = rounded(*object.angle, 10000);
    if (object.trackId)
        json["track_id"] = *object.trackId;
    if (object.predicted)
        json["predicted"] = true;
    if (object.tentative)
        json["tentative"] = true;
    if (object.stationary)
        json["stationary"] = true;
    if (!object.zones.empty())
        json["zones"] = object.zones;
    addFindings(json, object.findings, line);
}

void addEvent(Json &json, const Event &event)
{
    json["type"] = nameOf(event.type);
    json["track_id"] = event.trackId;
    addText(json, "label", event.label);
    addText(json, "rule", event.rule);
    if (event.direction)
        json["direction"] = nameOf(*event.direction);
    if (event.dwellMs)
        json["dwell_ms"] = *event.dwellMs;
}

void addCounts(Json &json, const RuleCounts &counts)
{
    const Rule &rule = *counts.rule;
    if (rule.kind == Rule::Kind::Line)
        json["counts"][rule.name] = {{"forward", counts.forward}, {"backward", counts.backward}};
    else if (rule.kind == Rule::Kind::Zone)
        json["counts"][rule.name] = {{"inside", counts.inside}, {"entered", counts.entered}};
}

} // namespace

std::string toJson(const FrameRecord &frame, const Results &results, const StreamRecord &stream)
{
    const Line line{frame, results.stages};
    Json json;
    addText(json, "source", stream.source);
    addText(json, "run", stream.run);
    if (frame.number)
        json["frame"] = *frame.number;
    json["pts"] = frame.pts ? Json(*frame.pts) : Json();
    addText(json, "time", frame.time);
    if (frame.width > 0) {
        json["width"] = frame.width;
        json["height"] = frame.height;
    }
    addText(json, "orientation", frame.orientation);
    json["inferred"] = results.inferred;
    json["objects"] = Json::array();
    for (const Object &object : results.objects)
        addObject(json["objects"].emplace_back(), object, line);
    addFindings(json, results.findings, line);
    for (const Event &event : results.events)
        addEvent(json["events"].emplace_back(), event);
    for (const RuleCounts &counts : results.rules)
        addCounts(json, counts);
    // A model's name comes from a file name, which need not be UTF-8.
    return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

} // namespace onnxinfer::vision
