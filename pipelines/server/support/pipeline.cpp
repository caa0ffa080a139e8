#include "pipelines/server/support/pipeline.h"

#include <utility>

namespace onnxinfer::server {

ObjectPtr<GstElement> makeElement(const char *factory)
{
    GstElement *element = gst_element_factory_make(factory, nullptr);
    require(element, "GStreamer has no element '{}'; install its plugin, or set GST_PLUGIN_PATH",
            factory);
    return ObjectPtr<GstElement>(GST_ELEMENT(gst_object_ref_sink(element)));
}

ObjectPtr<GstPad> sinkPadOf(GstElement *element)
{
    return ObjectPtr<GstPad>(gst_element_get_static_pad(element, "sink"));
}

void linkFirstPad(GstElement *element, GstElement *next)
{
    const auto link = [](GstElement *, GstPad *pad, GstElement *target) {
        gst_pad_link(pad, sinkPadOf(target).get());
    };
    connectSignal(element, "pad-added", +link, next);
}

void tapBuffers(GstPad *pad, std::function<void(GstPad *, GstBuffer *)> take)
{
    using Take = decltype(take);
    const GstPadProbeCallback probe = [](GstPad *tapped, GstPadProbeInfo *info, void *data) {
        const Take &show = *static_cast<Take *>(data);
        guarded([&] {
            if (info->type & GST_PAD_PROBE_TYPE_BUFFER)
                return show(tapped, gst_pad_probe_info_get_buffer(info));
            GstBufferList *list = gst_pad_probe_info_get_buffer_list(info);
            for (unsigned i = 0; i < gst_buffer_list_length(list); ++i)
                show(tapped, gst_buffer_list_get(list, i));
        });
        return GST_PAD_PROBE_OK;
    };
    gst_pad_add_probe(
        pad, GstPadProbeType(GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_BUFFER_LIST), probe,
        new Take(std::move(take)), [](void *data) { delete static_cast<Take *>(data); });
}

std::string describeMessage(GstMessage *message)
{
    ErrorSlot error;
    char *debug = nullptr;
    const bool isError = GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR;
    (isError ? gst_message_parse_error : gst_message_parse_warning)(message, error.out(), &debug);
    const StringPtr owner(debug);
    std::string text = error.message();
    // The first line of the detail is a place in GStreamer's source.
    const std::string_view detail = debug ? debug : "";
    if (const size_t end = detail.find('\n'); end != std::string_view::npos)
        text += fmt::format(" ({})", detail.substr(end + 1));
    text = redact(text);
    for (size_t at = 0; (at = text.find('\n', at)) != std::string::npos;)
        text.replace(at, 1, "; ");
    return text;
}

Pipeline::Pipeline()
    : pipeline_(makeElement("pipeline")), bus_(gst_element_get_bus(pipeline_.get()))
{
    // All pipelines share one clock, so that a time in one means something in another.
    gst_pipeline_use_clock(GST_PIPELINE(pipeline_.get()),
                           ObjectPtr<GstClock>(gst_system_clock_obtain()).get());
}

Pipeline::~Pipeline()
{
    gst_element_set_state(pipeline_.get(), GST_STATE_NULL);
    // Messages hold the pipeline, and one that never left NULL has not discarded them.
    gst_bus_set_flushing(bus_.get(), TRUE);
}

GstElement *Pipeline::adopt(GstElement *element, bool follows)
{
    gst_bin_add(GST_BIN(pipeline_.get()), element);
    GstElement *previous = std::exchange(last_, element);
    if (follows && !gst_element_link(previous, element))
        fail("cannot link {} to {}", GST_OBJECT_NAME(previous), GST_OBJECT_NAME(element));
    return element;
}

GstElement *Pipeline::add(const char *factory)
{
    return adopt(makeElement(factory).get(), false);
}

GstElement *Pipeline::append(const char *factory)
{
    return adopt(makeElement(factory).get(), true);
}

GstElement *Pipeline::appendLine(const std::string &line)
{
    ErrorSlot error;
    GstElement *bin = gst_parse_bin_from_description_full(line.c_str(), TRUE, nullptr,
                                                          GST_PARSE_FLAG_FATAL_ERRORS, error.out());
    require(bin, "{}", error.message());
    return adopt(bin, true);
}

void Pipeline::setState(GstState state)
{
    // It follows the element's own error, if there is one.
    if (gst_element_set_state(pipeline_.get(), state) == GST_STATE_CHANGE_FAILURE)
        GST_ELEMENT_ERROR(pipeline_.get(), CORE, STATE_CHANGE, ("cannot start"), (nullptr));
}

MessagePtr Pipeline::nextMessage(std::chrono::milliseconds patience)
{
    constexpr auto kWanted = GstMessageType(GST_MESSAGE_ERROR | GST_MESSAGE_WARNING |
                                            GST_MESSAGE_EOS | GST_MESSAGE_LATENCY);
    for (;;) {
        MessagePtr message(
            gst_bus_timed_pop_filtered(bus_.get(), patience.count() * GST_MSECOND, kWanted));
        if (!message || GST_MESSAGE_TYPE(message.get()) != GST_MESSAGE_LATENCY)
            return message;
        gst_bin_recalculate_latency(GST_BIN(pipeline_.get()));
    }
}

} // namespace onnxinfer::server
