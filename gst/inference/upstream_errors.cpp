#include "gst/inference/upstream_errors.h"

#include "gst/core/neighbours.h"

namespace onnxinfer::gst {
namespace {

constexpr const char *kFinishQuery = "onnxinfer-finish";

/// Each passes the query on to the stages after it.
void finishStagesAfter(GstElement *source) noexcept
try {
    for (const auto &pad : collect<GstPad>(gst_element_iterate_src_pads(source))) {
        walk(pad.get(), [](const Neighbour &later) {
            const bool isStage = factoryNameOf(later.element) == "onnxinfer";
            if (isStage)
                gst_pad_query(later.pad, namedQuery(kFinishQuery).get());
            return isStage;
        });
    }
} catch (const std::bad_alloc &) {
    GST_WARNING_OBJECT(source, "no memory to look for frames in flight");
}

/// In place of a bin's own handler for its children's messages, which does only the second half.
/// The application's bus would be too late: gst-launch quits from its synchronous handler.
GstBusSyncReply passToBin(GstBus * /*bus*/, GstMessage *message, void *bin) noexcept
{
    if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR && GST_IS_ELEMENT(message->src))
        finishStagesAfter(GST_ELEMENT(message->src));
    GST_BIN_GET_CLASS(bin)->handle_message(GST_BIN(bin), message);
    return GST_BUS_DROP;
}

} // namespace

void finishBeforeErrors(GstElement *element)
{
    const ObjectPtr<GstElement> pipeline = pipelineOf(element);
    if (GST_IS_PIPELINE(pipeline.get()))
        gst_bus_set_sync_handler(GST_BIN(pipeline.get())->child_bus, passToBin, pipeline.get(),
                                 nullptr);
}

bool isRequestToFinish(GstQuery *query)
{
    return isQueryNamed(query, kFinishQuery);
}

} // namespace onnxinfer::gst
