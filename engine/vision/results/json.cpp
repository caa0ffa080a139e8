#include "engine/vision/results/json.h"

#include "engine/base/error.h"
#include "engine/settings/labels/labels.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <functional>
#include <span>
#include <utility>

namespace onnxinfer::vision {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view kLineKeys[] = {
    "source",      "run",      "frame",      "pts",       "time",       "width",    "height",
    "orientation", "inferred", "objects",    "id",        "parent_id",  "model",    "stage",
    "label",       "class_id", "score",      "x",         "y",          "w",        "h",
    "angle",       "track_id", "predicted",  "tentative", "stationary", "zones",    "keypoints",
    "classes",     "text",     "text_score", "embedding", "values",     "mask",     "earlier",
    "skipped",     "events",   "type",       "rule",      "direction",  "dwell_ms", "counts",
    "forward",     "backward", "inside",     "entered",   "file",       "duration"};
static_assert(std::size(kLineKeys) < 64);

/// 0 for a name that is no key.
constexpr uint64_t bitOfKey(std::string_view name)
{
    const auto *key = std::ranges::find(kLineKeys, name);
    return key == std::end(kLineKeys) ? 0 : uint64_t{1} << (key - kLineKeys);
}

/// One that the list lacks does not compile, so whatever is written can be omitted.
struct LineKey {
    consteval LineKey(const char *text) : name(text), bit(bitOfKey(text))
    {
        if (bit == 0)
            throw Error("add the key to kLineKeys");
    }

    const char *name;
    uint64_t bit;
};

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

class LineWriter {
public:
    LineWriter(const FrameRecord &frame, const Results &results, JsonKeys omitted)
        : frame_(frame), results_(results), omitted_(omitted)
    {
    }

    Json line(const StreamRecord &stream) const
    {
        Json json = Json::object();
        addText(json, "source", stream.source);
        addText(json, "run", stream.run);
        addText(json, "file", stream.file);
        add(json, "frame", frame_.number);
        add(json, "pts", frame_.pts ? Json(*frame_.pts) : Json());
        add(json, "duration", results_.duration);
        addText(json, "time", frame_.time);
        if (frame_.width > 0) {
            add(json, "width", frame_.width);
            add(json, "height", frame_.height);
        }
        addText(json, "orientation", frame_.orientation);
        add(json, "inferred", results_.inferred);
        add(json, "objects", Json::array());
        addList(json, "objects", results_.objects,
                [&](const Object &one) { return describe(one); });
        addFindings(json, results_.findings);
        addList(json, "events", results_.events, [&](const Event &one) { return describe(one); });
        for (const RuleCounts &counts : results_.rules) {
            if (wants("counts") && counts.rule->kind != Rule::Kind::Mask)
                json["counts"][counts.rule->name] = describe(counts);
        }
        return json;
    }

private:
    bool wants(LineKey key) const { return (omitted_.bits() & key.bit) == 0; }

    template <typename Value>
    void add(Json &json, LineKey key, const Value &value) const
    {
        if (wants(key))
            json[key.name] = value;
    }

    template <typename Value>
    void add(Json &json, LineKey key, const std::optional<Value> &value) const
    {
        if (value)
            add(json, key, *value);
    }

    void addText(Json &json, LineKey key, std::string_view text) const
    {
        if (!text.empty())
            add(json, key, text);
    }

    void addFlag(Json &json, LineKey key, bool isSet) const
    {
        if (isSet)
            add(json, key, true);
    }

    template <typename Item, typename Convert = std::identity>
    void addList(Json &json, LineKey key, const std::vector<Item> &items,
                 Convert convert = {}) const
    {
        if (items.empty() || !wants(key))
            return;
        Json &list = json[key.name];
        for (const Item &item : items)
            list.emplace_back(convert(item));
    }

    void addKind(Json &json, const Classification &kind) const
    {
        addText(json, "model", kind.model);
        if (kind.stage >= 0 && std::ranges::count(results_.stages, kind.model, &Stage::model) > 1)
            add(json, "stage", kind.stage);
        addText(json, "label", kind.label);
        if (kind.classId >= 0)
            add(json, "class_id", kind.classId);
        add(json, "score", score(kind.score));
    }

    void addFindings(Json &json, const Findings &findings) const
    {
        addList(json, "keypoints", findings.keypoints, [](const Keypoint &point) {
            return Json{pixels(point.position.x), pixels(point.position.y), score(point.score)};
        });
        addList(json, "classes", findings.classes, [&](const Classification &kind) {
            Json one = Json::object();
            addKind(one, kind);
            return one;
        });
        if (findings.text) {
            add(json, "text", *findings.text);
            add(json, "text_score", score(findings.textScore));
        }
        addList(json, "embedding", findings.embedding, shortest);
        // JSON writes one that is not finite as null.
        addList(json, "values", findings.values, shortest);
        if (findings.mask && wants("mask")) {
            const Bitmap bitmap = rasterise(*findings.mask, frame_.width, frame_.height);
            Json &mask = json["mask"];
            mask["size"] = {frame_.height, frame_.width};
            mask["counts"] = runLengths(bitmap, frame_.width, frame_.height);
        }
        if (wants("earlier"))
            addEarlier(json, findings.earlier);
        addList(json, "skipped", findings.skipped);
    }

    /// Without those of which everything is omitted.
    void addEarlier(Json &json, const std::vector<Findings> &earlier) const
    {
        for (const Findings &findings : earlier) {
            Json one;
            addFindings(one, findings);
            if (!one.empty())
                json["earlier"].push_back(std::move(one));
        }
    }

    Json describe(const Object &object) const
    {
        Json json = Json::object();
        add(json, "id", object.id);
        add(json, "parent_id", object.parentId);
        addKind(json, object.kind);
        add(json, "x", pixels(object.box.x));
        add(json, "y", pixels(object.box.y));
        add(json, "w", extent(object.box.x, object.box.w));
        add(json, "h", extent(object.box.y, object.box.h));
        if (object.angle)
            add(json, "angle", rounded(*object.angle, 10000));
        add(json, "track_id", object.trackId);
        addFlag(json, "predicted", object.predicted);
        addFlag(json, "tentative", object.tentative);
        addFlag(json, "stationary", object.stationary);
        addList(json, "zones", object.zones);
        addFindings(json, object.findings);
        return json;
    }

    Json describe(const Event &event) const
    {
        Json json = Json::object();
        add(json, "type", nameOf(event.type));
        add(json, "track_id", event.trackId);
        addText(json, "label", event.label);
        addText(json, "rule", event.rule);
        if (event.direction)
            add(json, "direction", nameOf(*event.direction));
        add(json, "dwell_ms", event.dwellMs);
        return json;
    }

    Json describe(const RuleCounts &counts) const
    {
        Json json = Json::object();
        if (counts.rule->kind == Rule::Kind::Line) {
            add(json, "forward", counts.forward);
            add(json, "backward", counts.backward);
        } else {
            add(json, "inside", counts.inside);
            add(json, "entered", counts.entered);
        }
        return json;
    }

    const FrameRecord &frame_;
    const Results &results_;
    JsonKeys omitted_;
};

} // namespace

JsonKeys::JsonKeys(std::span<const std::string> names)
{
    for (const std::string &name : names) {
        if (bitOfKey(name) == 0) {
            fail("a line has no key '{}'; the nearest are {}", name,
                 nearestLabels(name, {std::begin(kLineKeys), std::end(kLineKeys)}));
        }
        bits_ |= bitOfKey(name);
    }
}

std::string toJson(const FrameRecord &frame, const Results &results, const StreamRecord &stream,
                   JsonKeys omitted)
{
    const Json json = LineWriter(frame, results, omitted).line(stream);
    // A model's name comes from a file name, which need not be UTF-8.
    return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

} // namespace onnxinfer::vision
