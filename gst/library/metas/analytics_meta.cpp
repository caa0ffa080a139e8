#include "gst/library/metas/analytics_meta.h"

#include "gst/core/handles.h"
#include "gst/library/metas/meta_values.h"

#include <gst/analytics/analytics.h>
#include <gst/video/video.h>

#include <set>
#include <utility>

namespace onnxinfer::gst {
namespace {

using Entry = GstAnalyticsMtd;

std::vector<Entry> related(const Entry &entry, GstAnalyticsMtdType type,
                           GstAnalyticsRelTypes relation = GST_ANALYTICS_REL_TYPE_ANY)
{
    std::vector<Entry> entries;
    void *state = nullptr;
    for (Entry next{}; gst_analytics_relation_meta_get_direct_related(
             entry.meta, entry.id, relation, type, &state, &next);)
        entries.push_back(next);
    return entries;
}

vision::Object readDetection(Entry detection)
{
    int x = 0, y = 0, w = 0, h = 0;
    float angle = 0, score = 0;
#if GST_CHECK_VERSION(1, 26, 0)
    gst_analytics_od_mtd_get_oriented_location(&detection, &x, &y, &w, &h, &angle, &score);
#else
    gst_analytics_od_mtd_get_location(&detection, &x, &y, &w, &h, &score);
#endif
    const char *label = g_quark_to_string(gst_analytics_od_mtd_get_obj_type(&detection));
    // A negative confidence stands for an unknown one.
    vision::Object object{.kind = foreignClass(label, score < 0 ? 1 : score),
                          .box = {float(x), float(y), float(w), float(h)}};
    if (std::isnormal(angle))
        object.angle = angle;

    for (Entry classes : related(detection, gst_analytics_cls_mtd_get_mtd_type())) {
        for (gsize i = 0; i < gst_analytics_cls_mtd_get_length(&classes); ++i) {
            object.findings.classes.push_back(
                foreignClass(g_quark_to_string(gst_analytics_cls_mtd_get_quark(&classes, i)),
                             gst_analytics_cls_mtd_get_level(&classes, i)));
        }
    }
    for (Entry track : related(detection, gst_analytics_tracking_mtd_get_mtd_type())) {
        guint64 id = 0;
        GstClockTime first = 0, last = 0;
        gboolean lost = FALSE;
        if (gst_analytics_tracking_mtd_get_info(&track, &id, &first, &last, &lost))
            object.trackId = int64_t(id);
    }
    return object;
}

/// Where an object's detection lies: before 1.26, no box is turned.
vision::Rect placeOf(const vision::Object &object, const vision::Rect &picture)
{
    return wholePixels(GST_CHECK_VERSION(1, 26, 0) ? object.box : boundsOf(object), picture);
}

/// Whether every detection on record is still there, and still in its object's place.
bool isCurrent(GstAnalyticsRelationMeta *meta, const AnalyticsRecord &record,
               const vision::Results &results, const vision::Rect &picture)
{
    const auto inPlace = std::ranges::count_if(results.objects, [&](const vision::Object &object) {
        const auto id = record.detections.find(object.id);
        Entry entry{};
        return id != record.detections.end() &&
               gst_analytics_relation_meta_get_od_mtd(meta, id->second, &entry) &&
               wholePixels(readDetection(entry).box, {}) == placeOf(object, picture);
    });
    return inPlace == std::ssize(record.detections);
}

class AnalyticsWriter {
public:
    AnalyticsWriter(GstBuffer *frame, GstAnalyticsRelationMeta *meta, const vision::Rect &picture)
        : time_(GST_BUFFER_PTS(frame)), meta_(meta), picture_(picture)
    {
    }

    void write(const vision::Results &results, AnalyticsRecord &record)
    {
        for (const vision::Object &object : results.objects) {
            if (!record.detections.contains(object.id))
                record.detections[object.id] = addDetection(object);
            addFindings({record.detections[object.id], meta_}, object);
        }
        for (const vision::Object &object : results.objects) {
            if (!object.parentId || !record.detections.contains(*object.parentId))
                continue;
            const unsigned child = record.detections[object.id];
            const unsigned parent = record.detections[*object.parentId];
            relate(parent, GST_ANALYTICS_REL_TYPE_CONTAIN, child);
            relate(child, GST_ANALYTICS_REL_TYPE_IS_PART_OF, parent);
        }

        const auto &classes = results.findings.classes;
        addClasses(std::span(classes).subspan(std::min(record.frameClasses, classes.size())));
        record.frameClasses = classes.size();
        if (results.findings.mask && !std::exchange(record.frameMask, true))
            addMask(*results.findings.mask, nullptr);
    }

private:
    void relate(unsigned from, GstAnalyticsRelTypes relation, unsigned to)
    {
        if (gst_analytics_relation_meta_get_relation(meta_, from, to) ==
            GST_ANALYTICS_REL_TYPE_NONE)
            gst_analytics_relation_meta_set_relation(meta_, relation, from, to);
    }

    unsigned addDetection(const vision::Object &object)
    {
        const auto [x, y, w, h] = placeOf(object, picture_);
        Entry entry{};
#if GST_CHECK_VERSION(1, 26, 0)
        gst_analytics_relation_meta_add_oriented_od_mtd(meta_, labelQuark(object.kind), x, y, w, h,
                                                        object.angle.value_or(0), object.kind.score,
                                                        &entry);
#else
        gst_analytics_relation_meta_add_od_mtd(meta_, labelQuark(object.kind), x, y, w, h,
                                               object.kind.score, &entry);
#endif
        return entry.id;
    }

    void addFindings(const Entry &detection, const vision::Object &object)
    {
        const vision::Findings &findings = object.findings;
        if (findings.classes.empty() && !object.trackId && !findings.mask)
            return;
        const vision::Object written = readDetection(detection);
        for (const unsigned id : addClasses(without(findings.classes, written.findings.classes)))
            relate(detection.id, GST_ANALYTICS_REL_TYPE_RELATE_TO, id);
        if (Entry track{};
            object.trackId && !written.trackId &&
            gst_analytics_relation_meta_add_tracking_mtd(meta_, *object.trackId, time_, &track))
            relate(detection.id, GST_ANALYTICS_REL_TYPE_RELATE_TO, track.id);
        if (findings.mask)
            addMask(*findings.mask, &detection);
    }

    /// One entry for each model's classes. Returns their ids.
    std::vector<unsigned> addClasses(std::span<const vision::Classification> classes)
    {
        std::vector<unsigned> ids;
        std::vector<float> scores;
        std::vector<GQuark> labels;
        for (size_t i = 0; i < classes.size(); ++i) {
            scores.push_back(classes[i].score);
            labels.push_back(labelQuark(classes[i]));
            if (i + 1 < classes.size() && classes[i + 1].sharesStageWith(classes[i]))
                continue;
            if (Entry entry{}; gst_analytics_relation_meta_add_cls_mtd(
                    meta_, scores.size(), scores.data(), labels.data(), &entry))
                ids.push_back(entry.id);
            scores.clear();
            labels.clear();
        }
        return ids;
    }

    /// For the frame, or for a detection unless it has one.
    void addMask([[maybe_unused]] const vision::Mask &mask, [[maybe_unused]] const Entry *detection)
    {
#if GST_CHECK_VERSION(1, 26, 0)
        if (detection &&
            !related(*detection, gst_analytics_segmentation_mtd_get_mtd_type()).empty())
            return;
        auto [area, pixels] = rasterise(mask, picture_.width, picture_.height);
        if (pixels.empty())
            return;
        // A pixel holds its region's id.
        guint regionIds[] = {0, 1};
        for (uint8_t &pixel : pixels)
            pixel &= 1;
        GstBuffer *buffer = gst_buffer_new_memdup(pixels.data(), pixels.size());
        gsize offsets[GST_VIDEO_MAX_PLANES] = {};
        gint strides[GST_VIDEO_MAX_PLANES] = {area.width};
        gst_buffer_add_video_meta_full(buffer, GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_FORMAT_GRAY8,
                                       area.width, area.height, 1, offsets, strides);
        Entry entry{};
        gst_analytics_relation_meta_add_segmentation_mtd(
            meta_, buffer,
            detection ? GST_SEGMENTATION_TYPE_INSTANCE : GST_SEGMENTATION_TYPE_SEMANTIC,
            std::size(regionIds), regionIds, picture_.x + area.x, picture_.y + area.y, area.width,
            area.height, &entry);
        if (detection)
            relate(detection->id, GST_ANALYTICS_REL_TYPE_RELATE_TO, entry.id);
#endif
    }

    GstClockTime time_;
    GstAnalyticsRelationMeta *meta_;
    vision::Rect picture_;
};

} // namespace

std::optional<std::vector<ForeignDetection>> unclaimedDetections(GstBuffer *frame,
                                                                 const AnalyticsRecord &record)
{
    GstAnalyticsRelationMeta *meta = gst_buffer_get_analytics_relation_meta(frame);
    // A pooled buffer keeps an emptied meta.
    if (!meta || gst_analytics_relation_get_length(meta) == 0)
        return std::nullopt;
    std::set<unsigned> claimed;
    for (const auto &[objectId, id] : record.detections)
        claimed.insert(id);

    const GstAnalyticsMtdType type = gst_analytics_od_mtd_get_mtd_type();
    std::vector<ForeignDetection> detections;
    std::map<unsigned, unsigned> parents;
    void *state = nullptr;
    for (Entry entry{}; gst_analytics_relation_meta_iterate(meta, &state, type, &entry);) {
        if (claimed.contains(entry.id))
            continue;
        detections.push_back({.id = entry.id, .object = readDetection(entry)});
        for (const Entry &parent : related(entry, type, GST_ANALYTICS_REL_TYPE_IS_PART_OF))
            parents[entry.id] = parent.id;
        for (const Entry &child : related(entry, type, GST_ANALYTICS_REL_TYPE_CONTAIN))
            parents[child.id] = entry.id;
    }
    for (ForeignDetection &detection : detections) {
        if (parents.contains(detection.id))
            detection.parentId = parents[detection.id];
    }
    return detections;
}

void writeAnalytics(GstBuffer *frame, const vision::Results &results, const vision::Rect &picture,
                    AnalyticsRecord &record)
{
    GstAnalyticsRelationMeta *meta = gst_buffer_get_analytics_relation_meta(frame);
    if (meta && gst_analytics_relation_get_length(meta) == record.entriesAdded &&
        !isCurrent(meta, record, results, picture) &&
        gst_buffer_remove_meta(frame, reinterpret_cast<GstMeta *>(meta)))
        meta = nullptr;
    if (!meta) {
        // It grows by these amounts, and each time copies a matrix of all relations.
        const size_t entries = results.objects.size() + 4;
        GstAnalyticsRelationMetaInitParams sizes{entries, 128 * entries};
        meta = gst_buffer_add_analytics_relation_meta_full(frame, &sizes);
        record = {};
    }
    const size_t before = gst_analytics_relation_get_length(meta);
    AnalyticsWriter(frame, meta, picture).write(results, record);
    record.entriesAdded += gst_analytics_relation_get_length(meta) - before;
}

} // namespace onnxinfer::gst
