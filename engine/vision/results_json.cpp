#include "engine/vision/results_json.h"

#include <nlohmann/json.hpp>

#include <cmath>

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

void addText(Json &json, const char *key, const std::string &text)
{
    if (!text.empty())
        json[key] = text;
}

void addKind(Json &json, const Classification &kind)
{
    addText(json, "model", kind.model);
    addText(json, "label", kind.label);
    json["class_id"] = kind.classId;
    json["score"] = score(kind.score);
}

void addClasses(Json &json, const std::vector<Classification> &classes)
{
    for (const Classification &kind : classes)
        addKind(json["classes"].emplace_back(), kind);
}

void addObject(Json &json, const Object &object)
{
    json["id"] = object.id;
    if (object.parentId)
        json["parent_id"] = *object.parentId;
    addKind(json, object.kind);
    json["x"] = pixels(object.box.x);
    json["y"] = pixels(object.box.y);
    json["w"] = extent(object.box.x, object.box.w);
    json["h"] = extent(object.box.y, object.box.h);
    for (const Keypoint &point : object.findings.keypoints) {
        json["keypoints"].push_back(
            {pixels(point.position.x), pixels(point.position.y), score(point.score)});
    }
    addClasses(json, object.findings.classes);
}

} // namespace

std::string toJson(const FrameRecord &frame, const Results &results)
{
    Json json;
    json["frame"] = frame.number;
    json["pts"] = frame.pts ? Json(*frame.pts) : Json();
    addText(json, "time", frame.time);
    json["width"] = frame.width;
    json["height"] = frame.height;
    addText(json, "orientation", frame.orientation);
    json["inferred"] = results.inferred;
    json["objects"] = Json::array();
    for (const Object &object : results.objects)
        addObject(json["objects"].emplace_back(), object);
    addClasses(json, results.findings.classes);
    // A model's name comes from a file name, which need not be UTF-8.
    return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

} // namespace onnxinfer::vision
