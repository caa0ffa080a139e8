#include "python/native/pipeline.h"

#include "python/native/elements.h"
#include "python/native/missing_plugins.h"

#include <utility>

namespace onnxinfer::python {
namespace {

gst::ObjectPtr<GstElement> newPipeline()
{
    startGStreamer();
    return gst::ObjectPtr<GstElement>(GST_ELEMENT(gst_object_ref_sink(gst_pipeline_new(nullptr))));
}

/// The way that frames take is fixed, so no caps need be asked for yet.
void linkInTurn(GstElement *first, GstElement *second)
{
    require(gst_element_link_pads_full(first, "src", second, "sink", GST_PAD_LINK_CHECK_NOTHING),
            "cannot link {} to {}", GST_ELEMENT_NAME(first), GST_ELEMENT_NAME(second));
}

} // namespace

Pipeline::Pipeline(const PipelineRequest &request) : name_(request.name), pipeline_(newPipeline())
{
    const Source &source = source_.emplace(pipeline_.get(), request.uri, request.isLive,
                                           std::bind_front(&Pipeline::expectLive, this));
    const Outlet &outlet = outlet_.emplace(pipeline_.get(), mailbox_);
    GstElement *last = source.exit();
    for (const std::string &factory : request.elements) {
        GstElement *next = addOwnElement(pipeline_.get(), factory.c_str(), request.settings);
        linkInTurn(std::exchange(last, next), next);
    }
    linkInTurn(last, outlet.entrance());

    const gst::ObjectPtr<GstBus> bus(gst_element_get_bus(pipeline_.get()));
    gst_bus_set_sync_handler(bus.get(), onMessage, this, nullptr);
    play();
}

Pipeline::~Pipeline()
{
    stop();
}

void Pipeline::expectLive()
{
    mailbox_.keepNewest();
    if (outlet_)
        outlet_->expectLive();
}

void Pipeline::play()
{
    if (gst_element_set_state(pipeline_.get(), GST_STATE_PLAYING) != GST_STATE_CHANGE_FAILURE)
        return;
    mailbox_.end(fmt::format("cannot read '{}'", name_));
    Mailbox::Item item;
    while (!std::holds_alternative<Mailbox::End>(item))
        item = mailbox_.take({});
    stop();
    throw Error(std::get<Mailbox::End>(item).error.value_or(""));
}

void Pipeline::stop()
{
    // The streaming thread may be waiting for room.
    mailbox_.close();
    if (pipeline_)
        gst_element_set_state(pipeline_.get(), GST_STATE_NULL);
}

void Pipeline::close()
{
    const std::scoped_lock lock(closing_);
    stop();
    pipeline_.reset();
    source_.reset();
    // A camera stays busy for as long as any of its buffers is held.
    if (outlet_)
        outlet_->finish();
    outlet_.reset();
}

GstBusSyncReply Pipeline::onMessage(GstBus * /*bus*/, GstMessage *message, void *self) noexcept
{
    try {
        static_cast<Pipeline *>(self)->report(message);
    } catch (const std::bad_alloc &) {
        static_cast<Pipeline *>(self)->mailbox_.end("out of memory");
    }
    gst_message_unref(message);
    return GST_BUS_DROP;
}

void Pipeline::report(GstMessage *message)
{
    const std::scoped_lock lock(missingMutex_);
    if (!missingPlugin_)
        missingPlugin_ = missingPluginIn(message);

    const bool isError = GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR;
    if (!isError && GST_MESSAGE_TYPE(message) != GST_MESSAGE_WARNING)
        return;
    // The details for developers are left out, since they may hold a URL's password.
    GError *parsed = nullptr;
    (isError ? gst_message_parse_error : gst_message_parse_warning)(message, &parsed, nullptr);
    const Handle<GError, g_error_free> error(parsed);

    if (!source_ || !source_->hasPosted(message)) {
        isError ? mailbox_.end(error->message) : mailbox_.warn(error->message);
    } else if (isError) {
        const std::string reason =
            isLackOfDecoder(*error) ? missingPlugin_.value_or("it has no video") : error->message;
        mailbox_.end(fmt::format("cannot read '{}': {}", name_, reason));
    } else if (!isLackOfDecoder(*error)) {
        mailbox_.warn(fmt::format("'{}': {}", name_, error->message));
    }
}

} // namespace onnxinfer::python
