#include "gst/library/metas/analytics_meta.h"

#include "gst/core/handles.h"
#include "gst/library/metas/class_map.h"
#include "gst/library/metas/meta_values.h"
#include "gst/library/metas/track_times.h"

#include <gst/analytics/analytics.h>
#include <gst/video/video.h>

#include <numeric>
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

int64_t trackIdOf(Entry track)
{
    guint64 id = 0;
    GstClockTime first = 0, last = 0;
    gboolean lost = FALSE;
    gst_analytics_tracking_mtd_get_info(&track, &id, &first, &last, &lost);
    return int64_t(id);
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
    for (const Entry &track : related(detection, gst_analytics_tracking_mtd_get_mtd_type()))
        object.trackId = trackIdOf(track);
    return object;
}

/// Where an object's detection lies: before 1.26, no box is turned.
vision::Rect placeOf(const vision::Object &object, const vision::Rect &picture)
{
    return wholePixels(GST_CHECK_VERSION(1, 26, 0) ? object.box : boundsOf(object), picture);
}

/// Whether every detection on record is still there, and still has its object's place and track.
bool isCurrent(GstAnalyticsRelationMeta *meta, const AnalyticsRecord &record,
               const vision::Results &results, const vision::Rect &picture)
{
    const auto inPlace = std::ranges::count_if(results.objects, [&](const vision::Object &object) {
        const auto id = record.detections.find(object.id);
        Entry entry{};
        if (id == record.detections.end() ||
            !gst_analytics_relation_meta_get_od_mtd(meta, id->second, &entry))
            return false;
        const vision::Object written = readDetection(entry);
        return wholePixels(written.box, {}) == placeOf(object, picture) &&
               (!written.trackId || written.trackId == object.trackId);
    });
    return inPlace == std::ssize(record.detections);
}

class AnalyticsWriter {
public:
    AnalyticsWriter(GstBuffer *frame, GstAnalyticsRelationMeta *meta, const vision::Rect &picture)
        : times_(trackTimesOn(frame)), meta_(meta), picture_(picture)
    {
    }

    void write(const vision::Results &results, AnalyticsRecord &record)
    {
        for (const vision::Object &object : results.objects) {
            if (!record.detections.contains(object.id))
                record.detections[object.id] = addDetection(object);
        }
        if (results.findings.mask && !record.frameMask)
            record.frameMask = addFrameMask(*results.findings.mask, results, record);
        for (const vision::Object &object : results.objects)
            addFindings({record.detections[object.id], meta_}, object);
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
        if (results.liveTracks)
            addLostTracks();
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
        if (object.trackId && !written.trackId)
            relate(detection.id, GST_ANALYTICS_REL_TYPE_RELATE_TO, addTrack(*object.trackId));
        if (findings.mask)
            addMask(*findings.mask, object.kind, detection);
    }

    unsigned addTrack(int64_t id)
    {
        const TrackTime time = times_ && times_->contains(id) ? times_->at(id) : TrackTime();
        Entry track{};
        gst_analytics_relation_meta_add_tracking_mtd(meta_, id, time.firstSeen, &track);
        gst_analytics_tracking_mtd_update_last_seen(&track, time.lastSeen);
        if (time.isLost)
            gst_analytics_tracking_mtd_set_lost(&track);
        return track.id;
    }

    void addLostTracks()
    {
        const auto isLost = [](const auto &entry) { return entry.second.isLost; };
        if (!times_ || std::ranges::none_of(*times_, isLost))
            return;
        std::set<int64_t> written;
        void *state = nullptr;
        for (Entry track{}; gst_analytics_relation_meta_iterate(
                 meta_, &state, gst_analytics_tracking_mtd_get_mtd_type(), &track);)
            written.insert(trackIdOf(track));
        for (const auto &[id, time] : *times_) {
            if (time.isLost && !written.contains(id))
                addTrack(id);
        }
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

#if GST_CHECK_VERSION(1, 26, 0)
    vision::Bitmap bitmapOf(const vision::Mask &mask) const
    {
        return rasterise(mask, picture_.width, picture_.height);
    }

    unsigned addMap(ClassMap &map, GstSegmentationType type)
    {
        std::vector<guint> regionIds(map.labels.size());
        std::iota(regionIds.begin(), regionIds.end(), 0);
        const auto [x, y, width, height] = map.area();
        Entry regions{}, classes{};
        gst_analytics_relation_meta_add_segmentation_mtd(
            meta_, map.toBuffer().release(), type, regionIds.size(), regionIds.data(),
            picture_.x + x, picture_.y + y, width, height, &regions);
        gst_analytics_relation_meta_add_cls_mtd(meta_, map.labels.size(), map.confidences.data(),
                                                map.labels.data(), &classes);
        // The overlay follows the first, and the library's manual tells readers to follow the
        // other.
        relate(
            regions.id,
            GstAnalyticsRelTypes(GST_ANALYTICS_REL_TYPE_N_TO_N | GST_ANALYTICS_REL_TYPE_RELATE_TO),
            classes.id);
        return regions.id;
    }

    static bool hasMask(const Entry &detection)
    {
        return !related(detection, gst_analytics_segmentation_mtd_get_mtd_type()).empty();
    }

    void addMask(const vision::Mask &mask, const vision::Classification &kind,
                 const Entry &detection)
    {
        const vision::Bitmap bitmap = hasMask(detection) ? vision::Bitmap() : bitmapOf(mask);
        if (bitmap.pixels.empty())
            return;
        ClassMap map(bitmap.area);
        map.paint(bitmap, labelQuark(kind), kind.score);
        relate(detection.id, GST_ANALYTICS_REL_TYPE_RELATE_TO,
               addMap(map, GST_SEGMENTATION_TYPE_INSTANCE));
    }

    /// Whether it stands for all of one class, in a semantic segmentation of the frame.
    static bool isClassOfMap(const vision::Object &object, const vision::Findings &frame)
    {
        return !object.parentId &&
               std::ranges::any_of(frame.classes, [&](const vision::Classification &kind) {
                   return kind.sharesStageWith(object.kind) && kind.classId == object.kind.classId;
               });
    }

    /// One map of all classes, which their detections share, or else of the foreground.
    unsigned addFrameMask(const vision::Mask &foreground, const vision::Results &results,
                          const AnalyticsRecord &record)
    {
        ClassMap map({0, 0, picture_.width, picture_.height});
        std::vector<unsigned> detections;
        for (const vision::Object &object : results.objects) {
            if (!object.findings.mask || !isClassOfMap(object, results.findings))
                continue;
            map.paint(bitmapOf(*object.findings.mask), labelQuark(object.kind), 0);
            detections.push_back(record.detections.at(object.id));
        }
        if (detections.empty())
            map.paint(bitmapOf(foreground), g_quark_from_string("foreground"), 0);
        const unsigned id = addMap(map, GST_SEGMENTATION_TYPE_SEMANTIC);
        for (const unsigned detection : detections)
            relate(detection, GST_ANALYTICS_REL_TYPE_RELATE_TO, id);
        return id;
    }
#else
    // Masks came with 1.26.
    static void addMask(const vision::Mask &, const vision::Classification &, const Entry &) {}
    static std::optional<unsigned> addFrameMask(const vision::Mask &, const vision::Results &,
                                                const AnalyticsRecord &)
    {
        return std::nullopt;
    }
#endif

    const TrackTimes *times_;
    GstAnalyticsRelationMeta *meta_;
    vision::Rect picture_;
};

#if GST_CHECK_VERSION(1, 26, 0)
/// Tried on a mask of our own, since no version number tells whether a distribution has mended it.
bool leaksMasks(GQuark type, void *data)
{
    const BufferPtr mask = ClassMap({0, 0, 1, 1}).toBuffer();
    {
        const BufferPtr from(gst_buffer_new()), to(gst_buffer_new());
        GstAnalyticsRelationMeta *meta = gst_buffer_add_analytics_relation_meta(from.get());
        guint regionId = 0;
        Entry entry{};
        gst_analytics_relation_meta_add_segmentation_mtd(meta, gst_buffer_ref(mask.get()),
                                                         GST_SEGMENTATION_TYPE_SEMANTIC, 1,
                                                         &regionId, 0, 0, 1, 1, &entry);
        auto *header = reinterpret_cast<GstMeta *>(meta);
        header->info->transform_func(to.get(), header, from.get(), type, data);
    }
    const bool leaks = GST_MINI_OBJECT_REFCOUNT_VALUE(mask.get()) > 1;
    if (leaks)
        gst_buffer_unref(mask.get());
    return leaks;
}
#endif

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

AnalyticsRecord renumbered(const AnalyticsRecord &record, GstBuffer *source, GstBuffer *frame)
{
    GstAnalyticsRelationMeta *from = gst_buffer_get_analytics_relation_meta(source);
    GstAnalyticsRelationMeta *to = gst_buffer_get_analytics_relation_meta(frame);
    if (!from || !to)
        return record;
    const auto isAlive = [](GstAnalyticsRelationMeta *meta, size_t id) {
        Entry entry{unsigned(id), meta};
        return gst_analytics_mtd_get_mtd_type(&entry) != 0;
    };
    // The living have been appended in their order.
    const size_t count = gst_analytics_relation_get_length(from);
    std::vector<std::optional<unsigned>> ids(count);
    size_t next = gst_analytics_relation_get_length(to);
    for (size_t id = count; id-- > 0 && next > 0;) {
        if (isAlive(from, id) && isAlive(to, --next))
            ids[id] = unsigned(next);
    }
    const auto idNow = [&](unsigned id) { return id < count ? ids[id] : std::nullopt; };

    AnalyticsRecord now{.entriesAdded = record.entriesAdded == count
                                            ? gst_analytics_relation_get_length(to) - next
                                            : 0,
                        .frameClasses = record.frameClasses,
                        .frameMask = record.frameMask ? idNow(*record.frameMask) : std::nullopt};
    for (const auto &[objectId, id] : record.detections) {
        if (const auto moved = idNow(id))
            now.detections.emplace_hint(now.detections.end(), objectId, *moved);
    }
    return now;
}

void releaseTurnedMasks([[maybe_unused]] GstBuffer *source, [[maybe_unused]] GQuark type,
                        [[maybe_unused]] void *data)
{
#if GST_CHECK_VERSION(1, 26, 0)
    GstAnalyticsRelationMeta *meta = gst_buffer_get_analytics_relation_meta(source);
    if (!meta || !leaksMasks(type, data))
        return;
    void *state = nullptr;
    for (Entry entry{}; gst_analytics_relation_meta_iterate(
             meta, &state, gst_analytics_segmentation_mtd_get_mtd_type(), &entry);) {
        const BufferPtr mask(
            gst_analytics_segmentation_mtd_get_mask(&entry, nullptr, nullptr, nullptr, nullptr));
        // The entry's, this one, and the stray one.
        if (mask && GST_MINI_OBJECT_REFCOUNT_VALUE(mask.get()) >= 3)
            gst_buffer_unref(mask.get());
    }
#endif
}

void removeAnalytics(GstBuffer *frame, AnalyticsRecord &record)
{
    GstAnalyticsRelationMeta *meta = gst_buffer_get_analytics_relation_meta(frame);
    if (meta && gst_analytics_relation_get_length(meta) == record.entriesAdded &&
        gst_buffer_remove_meta(frame, reinterpret_cast<GstMeta *>(meta)))
        record = {};
}

void writeAnalytics(GstBuffer *frame, const vision::Results &results, const vision::Rect &picture,
                    AnalyticsRecord &record)
{
    GstAnalyticsRelationMeta *meta = gst_buffer_get_analytics_relation_meta(frame);
    if (meta && !isCurrent(meta, record, results, picture)) {
        removeAnalytics(frame, record);
        meta = gst_buffer_get_analytics_relation_meta(frame);
    }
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
