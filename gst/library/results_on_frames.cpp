// OnnxInferResults on their way from a frame, and back to it or into JSON.
#include "engine/vision/results/json.h"
#include "gst/core/frame_sharing.h"
#include "gst/core/sound.h"
#include "gst/core/video.h"
#include "gst/library/metas/results_meta.h"
#include "gst/library/results_box.h"

using namespace onnxinfer;
using namespace onnxinfer::gst;

namespace {

std::optional<vision::Rect> pictureOf(GstBuffer *frame, const GstCaps *caps)
{
    if (isSound(caps))
        return vision::Rect();
    if (caps)
        return frameWindow(parseVideoSize(caps), frame).picture;
    if (const auto stored = pictureOfResults(frame))
        return stored;
    if (const GstVideoMeta *meta = gst_buffer_get_video_meta(frame))
        return vision::Rect{0, 0, int(meta->width), int(meta->height)};
    return std::nullopt;
}

struct Reading {
    BoxPtr<OnnxInferResults> results;
    bool wasSeenByDetector;
};

/// `caps` and `segment` may be null.
Reading readFrame(GstBuffer *frame, const GstCaps *caps, const GstSegment *segment)
{
    OnnxInferResults results{.picture = pictureOf(frame, caps)};
    const GstClockTime pts =
        segment && segment->format == GST_FORMAT_TIME
            ? gst_segment_to_stream_time(segment, GST_FORMAT_TIME, GST_BUFFER_PTS(frame))
            : GST_BUFFER_PTS(frame);
    if (GST_CLOCK_TIME_IS_VALID(pts))
        results.pts = pts;
    auto value = readResults(frame, results.bounds());
    if (value)
        results.value = std::move(*value);
    results.nextId = nextId(results.value);
    return {BoxPtr<OnnxInferResults>(newBox(std::move(results))), value.has_value()};
}

OnnxInferResults *unlessUnseen(Reading reading)
{
    return reading.wasSeenByDetector ? reading.results.release() : nullptr;
}

/// With the boxes that the application added clipped too.
vision::Results clipped(const OnnxInferResults &results)
{
    vision::Results value = results.value;
    crop(value, {0, 0, results.bounds().width, results.bounds().height});
    return value;
}

struct ResultsProbe {
    OnnxInferResultsFunc function;
    std::shared_ptr<void> userData;

    /// `frame` becomes a copy if its results change and it is not writable.
    void visit(GstPad *pad, GstBuffer *&frame) const
    {
        const CapsPtr caps(gst_pad_get_current_caps(pad));
        const EventPtr event(gst_pad_get_sticky_event(pad, GST_EVENT_SEGMENT, 0));
        const GstSegment *segment = nullptr;
        if (event)
            gst_event_parse_segment(event.get(), &segment);

        const BoxPtr<OnnxInferResults> results = readFrame(frame, caps.get(), segment).results;
        function(frame, results.get(), userData.get());
        if (results->isChanged) {
            frame = writableFrame(BufferPtr(frame)).release();
            writeResults(frame, clipped(*results), results->bounds(), pad);
        }
    }

    void handle(GstPad *pad, GstPadProbeInfo *info) const
    {
        auto visitOne = [&](GstBuffer *&frame) {
            complaining("onnx_infer_add_results_probe", [&] { visit(pad, frame); });
        };
        if (GST_IS_BUFFER(info->data)) {
            GstBuffer *frame = gst_pad_probe_info_get_buffer(info);
            visitOne(frame);
            info->data = frame;
            return;
        }
        GstBufferList *list =
            gst_buffer_list_make_writable(gst_pad_probe_info_get_buffer_list(info));
        info->data = list;
        const GstBufferListFunc each = [](GstBuffer **frame, guint /*index*/, void *action) {
            (*static_cast<decltype(visitOne) *>(action))(*frame);
            return gboolean{TRUE};
        };
        gst_buffer_list_foreach(list, each, &visitOne);
    }
};

} // namespace

OnnxInferResults *onnx_infer_results_from_buffer(GstBuffer *buffer)
{
    g_return_val_if_fail(GST_IS_BUFFER(buffer), nullptr);
    return complaining(__func__, [&] { return unlessUnseen(readFrame(buffer, nullptr, nullptr)); });
}

OnnxInferResults *onnx_infer_results_from_sample(GstSample *sample)
{
    g_return_val_if_fail(GST_IS_SAMPLE(sample) && gst_sample_get_buffer(sample), nullptr);
    return complaining(__func__, [&] {
        return unlessUnseen(readFrame(gst_sample_get_buffer(sample), gst_sample_get_caps(sample),
                                      gst_sample_get_segment(sample)));
    });
}

gchar *onnx_infer_results_to_json(OnnxInferResults *results)
{
    g_return_val_if_fail(results, nullptr);
    return complaining(__func__, [&] {
        const vision::Rect picture = results->picture.value_or(vision::Rect());
        const vision::FrameRecord record{.number = std::nullopt,
                                         .pts = results->pts,
                                         .width = picture.width,
                                         .height = picture.height};
        return (g_strdup)(toJson(record, clipped(*results)).c_str());
    });
}

gboolean onnx_infer_results_attach(OnnxInferResults *results, GstBuffer *buffer, GError **error)
{
    g_return_val_if_fail(results && GST_IS_BUFFER(buffer), FALSE);
    return reporting(error, [&] {
        require(
            gst_buffer_is_writable(buffer),
            "the buffer is not writable; attach the results to its copy_deep(), or change them in "
            "onnx_infer_add_results_probe()");
        require(results->picture.has_value(), "the size of the picture is not known; read the "
                                              "results with onnx_infer_results_from_sample()");
        writeResults(buffer, clipped(*results), results->bounds());
        return true;
    });
}

gulong onnx_infer_add_results_probe(GstPad *pad, OnnxInferResultsFunc func, gpointer user_data,
                                    GDestroyNotify destroy)
{
    g_return_val_if_fail(GST_IS_PAD(pad) && func, 0);
    const auto onBuffer = [](GstPad *pad, GstPadProbeInfo *info, void *probe) {
        static_cast<ResultsProbe *>(probe)->handle(pad, info);
        return GST_PAD_PROBE_OK;
    };
    return complaining(__func__, [&] {
        const auto types = GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_BUFFER_LIST;
        return gst_pad_add_probe(pad, GstPadProbeType(types), onBuffer,
                                 newBox(ResultsProbe{func, shareUserData(user_data, destroy)}),
                                 unrefBox<ResultsProbe>);
    });
}
