#include "gst/library/metas/results_meta.h"

#include "gst/core/cpp_meta.h"
#include "gst/library/metas/analytics_meta.h"
#include "gst/library/metas/moved_results.h"
#include "gst/library/metas/roi_meta.h"
#include "gst/library/metas/scaler_borders.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace onnxinfer::gst {
namespace {

struct StoredResults {
    vision::Results results;
    vision::Rect picture;
    std::vector<RegionClaim> regions;
    AnalyticsRecord analytics;
    /// Where to look for the scalers that the frame meets.
    WeakPad pad;
    bool isDisplaced = false;

    /// Moves the results from a picture of this size into `place`.
    void fit(int width, int height, const vision::Rect &place)
    {
        transform(results, {.xx = float(place.width) / float(width),
                            .x0 = float(place.x),
                            .yy = float(place.height) / float(height),
                            .y0 = float(place.y)});
    }

    void writeStandardMetas(GstBuffer *frame)
    {
        writeAnalytics(frame, results, picture, analytics);
        writeRegions(frame, results, picture, analytics.detections, regions);
    }

    /// Takes in those of another picture in the same frame.
    void add(StoredResults other)
    {
        const int firstId = join(results, std::move(other.results));
        for (RegionClaim claim : other.regions) {
            claim.objectId += firstId;
            regions.push_back(claim);
        }
        for (const auto &[objectId, detection] : other.analytics.detections)
            analytics.detections[objectId + firstId] = detection;
        analytics.entriesAdded += other.analytics.entriesAdded;
        analytics.frameClasses += other.analytics.frameClasses;
        isDisplaced |= other.isDisplaced;
    }
};

struct ResultsTraits {
    using Value = StoredResults;

    static constexpr const char *kApiName = "OnnxInferResultsMetaAPI";
    static constexpr const char *kName = "OnnxInferResultsMeta";
    static constexpr const char *kTags[] = {GST_META_TAG_VIDEO_STR, GST_META_TAG_VIDEO_SIZE_STR,
                                            GST_META_TAG_VIDEO_ORIENTATION_STR, nullptr};

    static bool transform(Value &value, GstBuffer * /*source*/, GQuark type, void *data)
    {
        if (const auto move = pictureMoveOf(type, data)) {
            follow(value.results, std::exchange(value.picture, move->frame), *move);
            return true;
        }
        if (!GST_VIDEO_META_TRANSFORM_IS_SCALE(type))
            return GST_META_TRANSFORM_IS_COPY(type);
        const auto &[from, to] = *static_cast<GstVideoMetaTransform *>(data);
        value.picture = {0, 0, to->width, to->height};
        const auto place = placeAfterScaling(*from, *to, value.pad);
        value.isDisplaced |= !place;
        value.fit(from->width, from->height, place.value_or(value.picture));
        return true;
    }

    static void arrive(Value &value, GstBuffer *source, GstBuffer *frame, GQuark type, void *data);
};

/// It is kept behind the standard metas that it has written, and so is transformed after them.
using ResultsMeta = CppMeta<ResultsTraits>;

void ResultsTraits::arrive(Value &value, GstBuffer *source, GstBuffer *frame, GQuark type,
                           void *data)
{
    value.analytics = renumbered(value.analytics, source, frame);
    const auto move = pictureMoveOf(type, data);
    if (!move)
        return;
    if (move->turns())
        releaseTurnedMasks(source, type, data);
    // A compositor brings the results of its inputs one by one.
    if (auto earlier = ResultsMeta::take(frame)) {
        earlier->add(std::move(value));
        value = std::move(*earlier);
    }
    // GStreamer drops the regions that touch an edge and the parameters of the rest, and can
    // neither turn nor cut a mask.
    removeRegions(frame, value.regions);
    if (move->turns() || move->cuts)
        removeAnalytics(frame, value.analytics);
    value.writeStandardMetas(frame);
}

/// A box of another element's that our meta does not hold yet, and the entries that tell of it.
struct ForeignObject {
    vision::Object object;
    RegionMeta *region = nullptr;
    std::optional<unsigned> detection;
};

/// DL Streamer writes each box in both kinds of meta.
bool isSameBox(const vision::Object &a, const vision::Object &b)
{
    const vision::Box first = boundsOf(a), second = boundsOf(b);
    return a.kind.label == b.kind.label &&
           std::max({std::abs(first.x - second.x), std::abs(first.y - second.y),
                     std::abs(first.w - second.w), std::abs(first.h - second.h)}) <= 1;
}

/// In the buffer's pixels, with ids that follow the stored ones and are the same at every call.
/// Nothing if no other element has left results of any kind.
std::optional<std::vector<ForeignObject>> foreignObjects(GstBuffer *frame,
                                                         const StoredResults &stored)
{
    const std::vector<RegionMeta *> regions = unclaimedRegions(frame, stored.regions);
    const auto detections = unclaimedDetections(frame, stored.analytics);
    if (regions.empty() && !detections)
        return std::nullopt;

    const int firstId = nextId(stored.results);
    std::vector<ForeignObject> found;
    const auto add = [&](vision::Object object) -> ForeignObject & {
        object.id = firstId + int(found.size());
        found.push_back({std::move(object)});
        return found.back();
    };
    // A parent comes first, which also rules out cycles.
    const auto adopt = [](ForeignObject &child, auto &&candidates, auto key, auto member) {
        const auto parent = std::ranges::find(candidates, key, member);
        if (parent != candidates.end() && parent->object.id < child.object.id)
            child.object.parentId = parent->object.id;
    };

    for (RegionMeta *region : regions) {
        ForeignObject &entry = add(objectOf(region));
        entry.region = region;
        if (RegionMeta *parent = parentOf(region, regions))
            adopt(entry, found, parent, &ForeignObject::region);
    }
    for (size_t i = 0; detections && i < detections->size(); ++i) {
        const ForeignDetection &detection = (*detections)[i];
        const auto twin = std::ranges::find_if(found, [&](const ForeignObject &other) {
            return !other.detection && isSameBox(other.object, detection.object);
        });
        ForeignObject &entry = twin != found.end() ? *twin : add(detection.object);
        entry.detection = detection.id;
        if (!entry.object.trackId)
            entry.object.trackId = detection.object.trackId;
        if (detection.parentId)
            adopt(entry, found, detection.parentId, &ForeignObject::detection);
    }
    return found;
}

} // namespace

void writeResults(GstBuffer *frame, vision::Results results, const vision::Rect &picture,
                  GstPad *pad)
{
    StoredResults stored = ResultsMeta::take(frame).value_or(StoredResults());
    const auto foreign = foreignObjects(frame, stored);
    for (size_t i = 0; foreign && i < foreign->size(); ++i) {
        const auto &[read, region, detection] = (*foreign)[i];
        const auto kept = std::ranges::find(results.objects, read.id, &vision::Object::id);
        const bool isKept =
            kept != results.objects.end() && kept->kind.model.empty() && !kept->predicted;
        // Its entries stay, so without a claim it would be read as a new object.
        if (!isKept && std::ranges::count(results.withheld, read.id, &vision::Object::id) == 0)
            continue;
        if (region)
            stored.regions.push_back(claimRegion(region, read.id));
        if (detection)
            stored.analytics.detections[read.id] = *detection;
    }
    stored.results = std::move(results);
    stored.picture = picture;
    stored.isDisplaced = false;
    if (pad)
        stored.pad = WeakPad(pad);
    stored.writeStandardMetas(frame);
    ResultsMeta::ensure(frame) = std::move(stored);
}

void writeRemarks(GstBuffer *frame, vision::Results results, const vision::Rect &picture,
                  GstPad *pad)
{
    constexpr auto id = &vision::Object::id;
    StoredResults &stored = ResultsMeta::ensure(frame);
    if (stored.picture != picture || stored.results.withheld.size() != results.withheld.size() ||
        !std::ranges::equal(stored.results.objects, results.objects, {}, id, id)) {
        writeResults(frame, std::move(results), picture, pad);
        return;
    }
    stored.results = std::move(results);
    stored.pad = WeakPad(pad);
}

std::optional<vision::Results> readResults(GstBuffer *frame, const vision::Rect &picture)
{
    const StoredResults *stored = ResultsMeta::find(frame);
    StoredResults copy = stored ? *stored : StoredResults{{.inferred = true}, picture};
    auto foreign = foreignObjects(frame, copy);
    if (!stored && !foreign)
        return std::nullopt;

    require(!copy.isDisplaced, "a scaler has changed the picture's shape, but lies in another "
                               "pipeline or has a twin with another add-borders, so the results "
                               "have no place; keep the shape, or scale before tensorconvert");
    if (const vision::Rect &before = copy.picture; before != picture) {
        crop(copy.results,
             {picture.x - before.x, picture.y - before.y, picture.width, picture.height});
    }
    for (size_t i = 0; foreign && i < foreign->size(); ++i) {
        vision::Object &object = (*foreign)[i].object;
        transform(object, {.x0 = -float(picture.x), .y0 = -float(picture.y)});
        if (clip(object, {0, 0, picture.width, picture.height}))
            copy.results.objects.push_back(std::move(object));
    }
    return std::move(copy.results);
}

std::optional<vision::Rect> pictureOfResults(GstBuffer *frame)
{
    const StoredResults *stored = ResultsMeta::find(frame);
    return stored ? std::optional(stored->picture) : std::nullopt;
}

} // namespace onnxinfer::gst
