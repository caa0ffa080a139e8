#include "gst/elements/onnxinfer/upstream_errors.h"

#include "gst/core/neighbours.h"

#include <thread>

namespace onnxinfer::gst {
namespace {

constexpr const char *kFinishQuery = "onnxinfer-finish";

/// Until it has handed on all that it holds, or has got no emptier for a second.
void awaitQueue(GstElement *queue)
{
    using namespace std::chrono_literals;
    using Clock = std::chrono::steady_clock;
    const ObjectPtr<GstPad> output(gst_element_get_static_pad(queue, "src"));
    const ObjectPtr<GstPad> next(gst_pad_get_peer(output.get()));
    guint fewest = G_MAXUINT;
    for (auto deadline = Clock::now() + 1s; next && Clock::now() < deadline;) {
        std::this_thread::sleep_for(2ms);
        guint held = 0;
        g_object_get(queue, "current-level-buffers", &held, nullptr);
        if (fewest == 0 && GST_PAD_STREAM_TRYLOCK(next.get())) {
            GST_PAD_STREAM_UNLOCK(next.get());
            return;
        }
        if (held < fewest)
            std::tie(fewest, deadline) = std::pair(held, Clock::now() + 1s);
    }
}

void finishStagesAfter(GstElement *source) noexcept
try {
    // In the order that frames pass them.
    std::vector<ObjectPtr<GstElement>> holders;
    bool hasStage = false;
    for (const auto &pad : collect<GstPad>(gst_element_iterate_src_pads(source))) {
        walk(pad.get(), [&](const Neighbour &later) {
            const std::string_view factory = factoryNameOf(later.element);
            hasStage |= factory == "onnxinfer";
            if (factory == "onnxinfer" || factory == "queue")
                holders.emplace_back(GST_ELEMENT(gst_object_ref(later.element)));
            return false;
        });
    }
    for (size_t i = 0; hasStage && i < holders.size(); ++i) {
        GstElement *holder = holders[i].get();
        if (factoryNameOf(holder) == "queue")
            awaitQueue(holder);
        else
            gst_pad_query(ObjectPtr<GstPad>(gst_element_get_static_pad(holder, "sink")).get(),
                          namedQuery(kFinishQuery).get());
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
