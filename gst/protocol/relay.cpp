#include "gst/protocol/relay.h"

#include "gst/core/caps_features.h"
#include "gst/core/tensor_groups.h"
#include "gst/core/video.h"
#include "gst/memory/memory.h"
#include "gst/protocol/buffer_pool.h"

#include <algorithm>

namespace onnxinfer::gst {
namespace {

constexpr const char *kCapsQueryName = "onnxinfer-source-caps";
constexpr const char *kSoundCapsQueryName = "onnxinfer-sound-caps";

CapsPtr capsField(GstQuery *query, const char *name)
{
    GstCaps *caps = nullptr;
    gst_structure_get(gst_query_get_structure(query), name, GST_TYPE_CAPS, &caps, nullptr);
    return CapsPtr(caps);
}

void copyMetasAndAllocators(GstQuery *from, GstQuery *to)
{
    for (guint i = 0; i < gst_query_get_n_allocation_metas(from); ++i) {
        const GstStructure *parameters = nullptr;
        const GType api = gst_query_parse_nth_allocation_meta(from, i, &parameters);
        gst_query_add_allocation_meta(to, api, parameters);
    }
    for (guint i = 0; i < gst_query_get_n_allocation_params(from); ++i) {
        GstAllocator *allocator = nullptr;
        GstAllocationParams parameters;
        gst_query_parse_nth_allocation_param(from, i, &allocator, &parameters);
        const ObjectPtr<GstAllocator> owner(allocator);
        gst_query_add_allocation_param(to, allocator, &parameters);
    }
}

/// Leaves out the pools that cannot spare `held` frames. Returns the most frames that one needs.
unsigned copyPools(GstQuery *from, GstQuery *to, unsigned held)
{
    unsigned most = held;
    for (guint i = 0; i < gst_query_get_n_allocation_pools(from); ++i) {
        GstBufferPool *pool = nullptr;
        guint size = 0, min = 0, max = 0;
        gst_query_parse_nth_allocation_pool(from, i, &pool, &size, &min, &max);
        const ObjectPtr<GstBufferPool> owner(pool);
        if (max == 0 || min + held <= max)
            gst_query_add_allocation_pool(to, pool, size, min + held, max);
        most = std::max(most, min + held);
    }
    return most;
}

void answerSource(GstQuery *query, GstCaps *readable, GstPad *tensorPad)
{
    GstCaps *offer = nullptr;
    gst_query_parse_caps(query, &offer);
    CapsPtr caps = offer ? intersection(offer, readable) : ref(readable);
    if (!offer || gst_caps_is_empty(caps.get())) {
        caps = joined(std::move(caps), offer ? intersection(offer, refusableVideoCaps().get())
                                             : refusableVideoCaps());
    } else {
        const CapsPtr tensors(gst_pad_peer_query_caps(tensorPad, nullptr));
        caps = easiestOf(caps.get(), welcomeVideoCaps(tensors.get()).get());
    }
    // Before GStreamer 1.24, caps could not say whether a device's memory is tiled.
    CapsPtr first = intersection(caps.get(), plainVideoCaps().get());
    gst_query_set_caps_result(query, joined(std::move(first), std::move(caps)).get());
}

} // namespace

void answerCapsQuery(GstQuery *query, GstCaps *caps)
{
    GstCaps *filter = nullptr;
    gst_query_parse_caps(query, &filter);
    gst_query_set_caps_result(query, filter ? intersection(filter, caps).get() : caps);
}

void relayCapsQuery(GstQuery *query, GstPad *tensorPad)
{
    const bool isOfSource = GST_PAD_IS_SRC(tensorPad);
    CapsPtr caps = sourceVideoCaps();
    const QueryPtr relayed = namedQuery(kCapsQueryName);
    gst_pad_peer_query(tensorPad, relayed.get());
    const CapsPtr far = capsField(relayed.get(), "caps");
    CapsPtr common = far ? intersection(far.get(), caps.get()) : nullptr;
    // With nothing in common, the caps are let in so that tensordecode can say what is wrong.
    if (common && !gst_caps_is_empty(common.get())) {
        // tensordecode makes any frame plain for an element that needs it so.
        CapsPtr more =
            isOfSource ? inEveryFrameForm(intersection(common.get(), plainVideoCaps().get()).get())
                       : plainFormsOf(common.get());
        caps = joined(std::move(common), std::move(more));
    }
    if (isOfSource)
        answerSource(query, caps.get(), tensorPad);
    else
        answerCapsQuery(query, caps.get());
}

bool isRelayedCapsQuery(GstQuery *query)
{
    return isQueryNamed(query, kCapsQueryName);
}

bool answerRelayedCapsQuery(GstQuery *query, GstPad *videoPad)
{
    if (!isRelayedCapsQuery(query))
        return false;
    // A decoder of GStreamer's asks for its tensors, which are not for the video's source to give.
    const CapsPtr caps =
        withoutTensorGroups(CapsPtr(gst_pad_peer_query_caps(videoPad, nullptr)).get());
    gst_structure_set(gst_query_writable_structure(query), "caps", GST_TYPE_CAPS, caps.get(),
                      nullptr);
    return true;
}

CapsPtr querySoundCaps(GstPad *tensorPad)
{
    const QueryPtr query = namedQuery(kSoundCapsQueryName);
    gst_pad_peer_query(tensorPad, query.get());
    return capsField(query.get(), "caps");
}

bool answerSoundCapsQuery(GstQuery *query, GstPad *soundPad)
{
    if (!isQueryNamed(query, kSoundCapsQueryName))
        return false;
    gst_structure_set(gst_query_writable_structure(query), "caps", GST_TYPE_CAPS,
                      CapsPtr(gst_pad_peer_query_caps(soundPad, nullptr)).get(), nullptr);
    return true;
}

void addToCapsAnswer(GstQuery *query, GstCaps *caps)
{
    GstCaps *filter = nullptr;
    GstCaps *earlier = nullptr;
    gst_query_parse_caps(query, &filter);
    gst_query_parse_caps_result(query, &earlier);
    CapsPtr added = filter ? intersection(caps, filter) : ref(caps);
    gst_query_set_caps_result(query,
                              earlier ? joined(ref(earlier), std::move(added)).get() : added.get());
}

FrameDemands queryFrameDemands(GstPad *tensorPad, bool needPool)
{
    const CapsPtr caps(gst_pad_get_current_caps(tensorPad));
    if (!caps)
        return {};
    const QueryPtr query(gst_query_new_allocation(caps.get(), needPool));
    gst_pad_peer_query(tensorPad, query.get());

    const GstStructure *fields = gst_query_get_structure(query.get());
    GstQuery *consumer = nullptr;
    gst_structure_get(fields, "frame-consumer", GST_TYPE_QUERY, &consumer, nullptr);
    // Even reading an allocation query needs it to be writable.
    FrameDemands demands{QueryPtr(consumer ? gst_query_make_writable(consumer) : nullptr)};
    gst_structure_get_uint(fields, "frames-held", &demands.held);
    gboolean convertsItself = FALSE;
    gst_structure_get_boolean(fields, "converts-itself", &convertsItself);
    demands.convertsItself = convertsItself != FALSE;
    return demands;
}

void answerFrameDemands(GstQuery *query, const FrameDemands &demands)
{
    // Tensors from a source that heeds this need no copy.
    const GstAllocationParams parameters = tensorAllocationParams();
    gst_query_add_allocation_param(query, nullptr, &parameters);
    gst_structure_set(gst_query_writable_structure(query), "frame-consumer", GST_TYPE_QUERY,
                      demands.consumer.get(), "frames-held", G_TYPE_UINT, demands.held,
                      "converts-itself", G_TYPE_BOOLEAN, gboolean{demands.convertsItself}, nullptr);
}

unsigned answerSourceAllocation(GstQuery *query, const FrameDemands &demands)
{
    GstCaps *caps = nullptr;
    gst_query_parse_allocation(query, &caps, nullptr);

    unsigned held = demands.held;
    if (demands.consumer) {
        copyMetasAndAllocators(demands.consumer.get(), query);
        held = copyPools(demands.consumer.get(), query, demands.held);
    } else {
        gst_query_add_allocation_meta(query, GST_VIDEO_CROP_META_API_TYPE, nullptr);
    }
    // tensordecode can copy only plain frames for a consumer that lacks it.
    const bool isForConsumer =
        demands.consumer && caps && isInSystemMemory(caps) && storedFormatOf(caps);
    if (!isForConsumer && !gst_query_find_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr))
        gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);
    if (GstVideoInfo stored; caps && gst_query_get_n_allocation_pools(query) == 0) {
        // Only its source knows the size of a device's own format.
        const size_t size = gst_video_info_from_caps(&stored, caps) ? stored.size : 0;
        gst_query_add_allocation_pool(query, nullptr, size, held, 0);
    }
    return held;
}

} // namespace onnxinfer::gst
