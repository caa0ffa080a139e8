#include "pipelines/server/camera/key_frame_filter.h"

#include "pipelines/server/support/parameter_sets.h"

namespace onnxinfer::server {
namespace {

bool isVideoDecoder(GstElement *element)
{
    GstElementFactory *factory = gst_element_get_factory(element);
    return factory &&
           gst_element_factory_list_is_type(factory, GST_ELEMENT_FACTORY_TYPE_DECODER |
                                                         GST_ELEMENT_FACTORY_TYPE_MEDIA_VIDEO);
}

/// Theora's come in buffers of their own, which are not marked as key frames.
bool holdsOnlyHeaders(const GstBuffer *coded)
{
    return GST_BUFFER_FLAG_IS_SET(coded, GST_BUFFER_FLAG_HEADER) &&
           !GST_CLOCK_TIME_IS_VALID(presentationTimeOf(coded)) &&
           !GST_BUFFER_DURATION_IS_VALID(coded);
}

/// In this mode a decoder gives up each picture at once. Otherwise it would hold several, to put
/// them in order and to keep its threads busy.
GstEvent *inKeyFrameMode(gst::EventPtr original)
{
    GstSegment segment;
    gst_event_copy_segment(original.get(), &segment);
    segment.flags = GstSegmentFlags(segment.flags | GST_SEGMENT_FLAG_TRICKMODE |
                                    GST_SEGMENT_FLAG_TRICKMODE_KEY_UNITS);
    GstEvent *marked = gst_event_new_segment(&segment);
    gst_event_set_seqnum(marked, gst_event_get_seqnum(original.get()));
    return marked;
}

/// Not through the decoder, which would drain for each gap, and make up caps if it had none yet.
void sendGapPast(GstElement *decoder, const GstBuffer *skipped)
{
    const GstClockTime time = presentationTimeOf(skipped);
    const ObjectPtr<GstPad> output(gst_element_get_static_pad(decoder, "src"));
    if (GST_CLOCK_TIME_IS_VALID(time) && output &&
        gst::EventPtr(gst_pad_get_sticky_event(output.get(), GST_EVENT_SEGMENT, 0)))
        gst_pad_push_event(output.get(), gst_event_new_gap(time, GST_BUFFER_DURATION(skipped)));
}

/// The filter at one decoder, whose input owns it.
class DecoderGate {
public:
    static void attachTo(GstElement *decoder, const KeyFrameFilter &filter)
    {
        const ObjectPtr<GstPad> input(gst_element_get_static_pad(decoder, "sink"));
        if (!input)
            return;
        const GstPadProbeCallback probe = [](GstPad *, GstPadProbeInfo *info, void *data) {
            auto &self = *static_cast<DecoderGate *>(data);
            bool passes = true;
            guarded([&] {
                if (info->type & GST_PAD_PROBE_TYPE_BUFFER)
                    passes = self.admits(info);
                else
                    self.takeEvent(info);
            });
            return passes ? GST_PAD_PROBE_OK : GST_PAD_PROBE_DROP;
        };
        gst_pad_add_probe(
            input.get(),
            GstPadProbeType(GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM), probe,
            new DecoderGate(decoder, filter),
            [](void *gate) { delete static_cast<DecoderGate *>(gate); });
    }

private:
    DecoderGate(GstElement *decoder, KeyFrameFilter filter)
        : decoder_(decoder), filter_(std::move(filter))
    {
    }

    void takeEvent(GstPadProbeInfo *info)
    {
        GstEvent *event = gst_pad_probe_info_get_event(info);
        if (GST_EVENT_TYPE(event) == GST_EVENT_SEGMENT) {
            info->data = inKeyFrameMode(gst::EventPtr(event));
        } else if (GST_EVENT_TYPE(event) == GST_EVENT_CAPS) {
            GstCaps *caps = nullptr;
            gst_event_parse_caps(event, &caps);
            parameterSets_.setFormat(caps);
        }
    }

    bool admits(GstPadProbeInfo *info)
    {
        GstBuffer *coded = gst_pad_probe_info_get_buffer(info);
        if (isKeyFrame(coded)) {
            filter_.admitted();
            info->data = coded = gst_buffer_make_writable(coded);
            // The decoder's own guess would put the key frames side by side.
            GST_BUFFER_PTS(coded) = presentationTimeOf(coded);
            parameterSets_.prependTo(coded);
            return true;
        }
        if (holdsOnlyHeaders(coded))
            return true;
        filter_.skipped();
        parameterSets_.saveFrom(coded);
        if (filter_.keepsPace)
            sendGapPast(decoder_, coded);
        return false;
    }

    GstElement *const decoder_;
    const KeyFrameFilter filter_;
    ParameterSets parameterSets_;
};

} // namespace

void decodeOnlyKeyFrames(GstElement *decodebin, KeyFrameFilter filter)
{
    const auto attach = [](GstBin *, GstElement *element, const KeyFrameFilter *stored) {
        if (isVideoDecoder(element))
            guarded([&] { DecoderGate::attachTo(element, *stored); });
    };
    g_signal_connect_data(
        decodebin, "element-added", G_CALLBACK(+attach), new KeyFrameFilter(std::move(filter)),
        [](void *stored, GClosure *) { delete static_cast<KeyFrameFilter *>(stored); }, {});
}

} // namespace onnxinfer::server
