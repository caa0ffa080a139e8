#include "gst/library/metas/roi_meta.h"

#include "gst/core/handles.h"
#include "gst/library/metas/meta_values.h"
#include "gst/library/metas/region_text.h"

#include <set>

namespace onnxinfer::gst {
namespace {

/// DL Streamer's GVA_PRECISION_FP32.
constexpr int kFloatPrecision = 10;

using ClaimedRegion = std::pair<RegionMeta *, std::optional<RegionClaim>>;

/// All of the frame's regions, in order, each with the one of `claims` that is about it.
std::vector<ClaimedRegion> matchClaims(GstBuffer *frame, std::span<const RegionClaim> claims)
{
    std::map<int, RegionClaim> open;
    for (const RegionClaim &claim : claims)
        open[claim.objectId] = claim;

    std::vector<ClaimedRegion> regions;
    void *state = nullptr;
    while (GstMeta *meta = gst_buffer_iterate_meta_filtered(
               frame, &state, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE)) {
        auto *region = reinterpret_cast<RegionMeta *>(meta);
        const GstStructure *mark = gst_video_region_of_interest_meta_get_param(region, kMark);
        int objectId = 0;
        const auto found =
            mark && gst_structure_get_int(mark, "object", &objectId)
                ? open.find(objectId)
                : std::ranges::find_if(open, [&](const auto &entry) {
                      return entry.second.id == region->id && entry.second.type == region->roi_type;
                  });
        regions.emplace_back(region, std::nullopt);
        if (found != open.end())
            regions.back().second = open.extract(found).mapped();
    }
    return regions;
}

template <typename... Fields>
GstStructure *addParameter(RegionMeta *region, const char *name, Fields... fields)
{
    GstStructure *parameter =
        gst_structure_new(name, kMark, G_TYPE_BOOLEAN, TRUE, fields..., nullptr);
    gst_video_region_of_interest_meta_add_param(region, parameter);
    return parameter;
}

/// Removes the parameters that we added, and ties it to an object.
void resetRegion(RegionMeta *region, int objectId)
{
    for (GList *link = region->params, *next = nullptr; link; link = next) {
        next = link->next;
        if (auto *parameter = GST_STRUCTURE(link->data);
            gst_structure_has_field(parameter, kMark)) {
            gst_structure_free(parameter);
            region->params = g_list_delete_link(region->params, link);
        }
    }
    addParameter(region, kMark, "object", G_TYPE_INT, objectId);
}

void setText(GstStructure *parameter, const char *field, const std::string &text)
{
    gst_structure_set(parameter, field, G_TYPE_STRING,
                      StringPtr(g_utf8_make_valid(text.c_str(), -1)).get(), nullptr);
}

void addFloats(RegionMeta *region, const char *name, std::span<const std::byte> bytes)
{
    if (bytes.empty())
        return;
    addParameter(region, name, "precision", G_TYPE_INT, kFloatPrecision, "data_buffer",
                 G_TYPE_VARIANT,
                 g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, bytes.data(), bytes.size(), 1));
}

void writeDetection(RegionMeta *region, const vision::Object &object, const vision::Rect &picture)
{
    const vision::Box box = clip(boundsOf(object), {0, 0, picture.width, picture.height});
    const vision::Rect pixels = wholePixels(box, picture);
    region->roi_type = labelQuark(object.kind);
    region->x = std::min(pixels.x, picture.x + picture.width - 1);
    region->y = std::min(pixels.y, picture.y + picture.height - 1);
    region->w = pixels.width;
    region->h = pixels.height;

    const double width = picture.width;
    const double height = picture.height;
    GstStructure *detection =
        addParameter(region, "detection", "x_min", G_TYPE_DOUBLE, box.x / width, "x_max",
                     G_TYPE_DOUBLE, (box.x + box.w) / width, "y_min", G_TYPE_DOUBLE, box.y / height,
                     "y_max", G_TYPE_DOUBLE, (box.y + box.h) / height, "confidence", G_TYPE_DOUBLE,
                     double{object.kind.score}, "label_id", G_TYPE_INT, object.kind.classId);
    setText(detection, "model_name", object.kind.model);
}

/// Adds what the region's other parameters do not say.
void writeFindings(RegionMeta *region, const vision::Object &object)
{
    const vision::Object written = objectOf(region);
    if (object.trackId && !written.trackId)
        addParameter(region, "object_id", "id", G_TYPE_INT, int(*object.trackId & G_MAXINT));

    const vision::Findings &findings = object.findings;
    std::set<std::pair<std::string, int>> stages;
    for (const vision::Classification &kind : without(findings.classes, written.findings.classes)) {
        // Readers expect one parameter from each classifier: its best class.
        if (!stages.emplace(kind.model, kind.stage).second)
            continue;
        GstStructure *parameter =
            addParameter(region, "classification", "confidence", G_TYPE_DOUBLE, double{kind.score},
                         "label_id", G_TYPE_INT, kind.classId);
        setText(parameter, "label", g_quark_to_string(labelQuark(kind)));
        setText(parameter, "model_name", kind.model);
    }
    if (findings.text && !written.findings.text) {
        setText(addParameter(region, kTextParameter, "confidence", G_TYPE_DOUBLE,
                             double{findings.textScore}),
                "label", *findings.text);
    }
    static_assert(sizeof(vision::Keypoint) == 3 * sizeof(float));
    addFloats(region, "keypoints", std::as_bytes(std::span(findings.keypoints)));
    addFloats(region, "embedding", std::as_bytes(std::span(findings.embedding)));
    addFloats(region, "values", std::as_bytes(std::span(findings.values)));
}

vision::Classification classOf(const GstStructure *parameter, const char *label)
{
    double confidence = 1;
    gst_structure_get_double(parameter, "confidence", &confidence);
    vision::Classification kind = foreignClass(label, confidence);
    if (int id = 0; gst_structure_get_int(parameter, "label_id", &id) && id >= 0)
        kind.classId = id;
    return kind;
}

} // namespace

std::vector<RegionMeta *> unclaimedRegions(GstBuffer *frame, std::span<const RegionClaim> claims)
{
    std::vector<RegionMeta *> regions;
    for (const auto &[region, claim] : matchClaims(frame, claims)) {
        if (!claim)
            regions.push_back(region);
    }
    return regions;
}

vision::Object objectOf(RegionMeta *region)
{
    const char *type = g_quark_to_string(region->roi_type);
    vision::Object object{
        .kind = foreignClass(type, 1),
        .box = {float(region->x), float(region->y), float(region->w), float(region->h)}};
    for (const GList *link = region->params; link; link = link->next) {
        const GstStructure *parameter = GST_STRUCTURE(link->data);
        const char *label = gst_structure_get_string(parameter, "label");
        if (gst_structure_has_name(parameter, "detection")) {
            object.kind = classOf(parameter, type);
        } else if (int id = 0; gst_structure_has_name(parameter, "object_id") &&
                               gst_structure_get_int(parameter, "id", &id)) {
            object.trackId = id;
        } else if (label && gst_structure_has_name(parameter, kTextParameter)) {
            object.findings.text = label;
            object.findings.textScore = classOf(parameter, label).score;
        } else if (label) {
            const char *model = gst_structure_get_string(parameter, "model_name");
            object.findings.classes.push_back(classOf(parameter, label));
            object.findings.classes.back().model = model ? model : "";
        }
    }
    return object;
}

RegionMeta *parentOf(const RegionMeta *region, std::span<RegionMeta *const> regions)
{
    // Both ids are 0 until someone sets them.
    if (region->parent_id == region->id || region->parent_id < 0)
        return nullptr;
    const auto found = std::ranges::find(regions, region->parent_id, &RegionMeta::id);
    if (found == regions.end())
        return nullptr;
    const RegionMeta &parent = **found;
    const bool inside = region->x + region->w / 2 - parent.x < parent.w &&
                        region->y + region->h / 2 - parent.y < parent.h;
    return region->parent_id > 0 || inside ? *found : nullptr;
}

RegionClaim claimRegion(RegionMeta *region, int objectId)
{
    resetRegion(region, objectId);
    return {objectId, false, region->id, region->roi_type};
}

void removeRegions(GstBuffer *frame, std::vector<RegionClaim> &claims)
{
    for (const auto &[region, claim] : matchClaims(frame, claims)) {
        if (claim && claim->made)
            gst_buffer_remove_meta(frame, &region->meta);
    }
    std::erase_if(claims, [](const RegionClaim &claim) { return claim.made; });
}

void writeRegions(GstBuffer *frame, const vision::Results &results, const vision::Rect &picture,
                  const std::map<int, unsigned> &wantedIds, std::vector<RegionClaim> &claims)
{
    struct Target {
        RegionMeta *region = nullptr;
        bool made = true;
    };
    std::map<int, Target> targets;
    for (const vision::Object &object : results.objects)
        targets[object.id] = {};

    std::set<int> takenIds;
    for (const auto &[region, claim] : matchClaims(frame, claims)) {
        const bool kept = claim && targets.contains(claim->objectId);
        if (claim && kept)
            targets[claim->objectId] = {region, claim->made};
        if (claim && !kept && claim->made)
            gst_buffer_remove_meta(frame, &region->meta);
        else
            takenIds.insert(region->id);
    }

    for (auto &[objectId, target] : targets) {
        if (target.region)
            continue;
        target.region = gst_buffer_add_video_region_of_interest_meta_id(frame, 0, 0, 0, 0, 0);
        const auto wanted = wantedIds.find(objectId);
        target.region->id = wanted != wantedIds.end() ? int(wanted->second) : objectId;
        while (!takenIds.insert(target.region->id).second)
            ++target.region->id;
    }

    std::erase_if(claims, [&](const RegionClaim &claim) {
        return claim.made || targets.contains(claim.objectId) ||
               std::ranges::count(results.withheld, claim.objectId, &vision::Object::id) == 0;
    });
    for (const vision::Object &object : results.objects) {
        const auto [region, made] = targets[object.id];
        resetRegion(region, object.id);
        if (made) {
            writeDetection(region, object, picture);
            const auto parent = object.parentId ? targets.find(*object.parentId) : targets.end();
            region->parent_id = parent != targets.end() ? parent->second.region->id : -1;
        }
        writeFindings(region, object);
        claims.push_back({object.id, made, region->id, region->roi_type});
    }
}

} // namespace onnxinfer::gst
