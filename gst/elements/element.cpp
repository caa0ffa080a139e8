#include "gst/elements/element.h"

#include "engine/base/device_bytes.h"

namespace onnxinfer::gst {
namespace {

struct Instance {
    GstElement parent;
    Element *implementation;
};

struct Class {
    GstElementClass parent;
    const ElementDefinition *definition;
    GstDebugCategory *category;
};

// Upstream answers GST_FLOW_ERROR with a second, vaguer error ("Internal data stream error"), and
// both that and GST_FLOW_EOS with an end of stream. With this, it only stops.
constexpr GstFlowReturn kFlowAfterOwnError = GST_FLOW_FLUSHING;

GstElementClass *parentClass()
{
    return GST_ELEMENT_CLASS(g_type_class_peek(GST_TYPE_ELEMENT));
}

GstPad *addPad(GstElement *element, const char *name)
{
    GstPad *pad = gst_pad_new_from_template(gst_element_get_pad_template(element, name), name);
    gst_element_add_pad(element, pad);
    return pad;
}

void addTemplate(GstElementClass *klass, const char *name, GstPadDirection direction, CapsPtr caps)
{
    GST_MINI_OBJECT_FLAG_SET(caps.get(), GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
    gst_element_class_add_pad_template(
        klass, gst_pad_template_new(name, direction, GST_PAD_ALWAYS, caps.get()));
}

void postMessage(GstElement *element, GstMessageType type, GQuark domain, int code,
                 const char *text)
{
    // Names from a model or the file system need not be UTF-8, but a GError's text must be.
    gst_element_message_full(element, type, domain, code, g_utf8_make_valid(text, -1), nullptr,
                             "gst-onnxinfer", G_OBJECT_TYPE_NAME(element), 0);
}

} // namespace

/// The functions that C calls.
struct ElementGlue {
    static Element &self(void *object) { return *static_cast<Instance *>(object)->implementation; }

    static GstFlowReturn chain(GstPad * /*pad*/, GstObject *parent, GstBuffer *data)
    {
        Element &element = self(parent);
        BufferPtr buffer(data);
        GST_CAT_LOG_OBJECT(element.category_, parent, "takes %" GST_PTR_FORMAT, data);
        GstFlowReturn flow = kFlowAfterOwnError;
        if (!element.failed())
            element.guard([&] { flow = element.chain(std::move(buffer)); });
        return flow;
    }

    template <bool (Element::*Handler)(EventPtr)>
    static gboolean event(GstPad *pad, GstObject *parent, GstEvent *data)
    {
        Element &element = self(parent);
        GST_CAT_LEVEL_LOG(element.category_,
                          GST_EVENT_TYPE(data) == GST_EVENT_CAPS ? GST_LEVEL_INFO : GST_LEVEL_DEBUG,
                          pad, "takes %" GST_PTR_FORMAT, data);
        if (GST_EVENT_TYPE(data) == GST_EVENT_FLUSH_STOP)
            element.failed_ = false;
        // After an exception the event counts as handled: refusing it would make upstream add a
        // bare "not-negotiated" to our error.
        bool handled = true;
        element.guard([&] { handled = (element.*Handler)(EventPtr(data)); });
        return handled;
    }

    static GstFlowReturn sinkEvent(GstPad *pad, GstObject *parent, GstEvent *data)
    {
        const bool caps = GST_EVENT_TYPE(data) == GST_EVENT_CAPS;
        if (event<&Element::sinkEvent>(pad, parent, data))
            return GST_FLOW_OK;
        // An event that is lost to a flush or a stop is no reason for upstream to post an error.
        if (GST_PAD_IS_FLUSHING(pad) || GST_PAD_IS_FLUSHING(self(parent).srcPad_))
            return GST_FLOW_FLUSHING;
        return caps ? GST_FLOW_NOT_NEGOTIATED : GST_FLOW_ERROR;
    }

    template <bool (Element::*Handler)(GstQuery *)>
    static gboolean query(GstPad *pad, GstObject *parent, GstQuery *data)
    {
        // Unlike buffers and events, queries reach a stopped element, which has no stream state.
        if (isSerialized(data) && GST_PAD_IS_FLUSHING(pad))
            return FALSE;
        Element &element = self(parent);
        bool answered = false;
        element.guard([&] { answered = (element.*Handler)(data); });
        return answered;
    }

    /// A stream that has failed must not look complete.
    static GstPadProbeReturn withholdEnd(GstPad *pad, GstPadProbeInfo *info, void * /*data*/)
    {
        const bool isEnd = GST_EVENT_TYPE(gst_pad_probe_info_get_event(info)) == GST_EVENT_EOS;
        return isEnd && self(GST_PAD_PARENT(pad)).failed() ? GST_PAD_PROBE_DROP : GST_PAD_PROBE_OK;
    }

    static gboolean activateSource(GstPad * /*pad*/, GstObject *parent, GstPadMode mode,
                                   gboolean active)
    {
        Element &element = self(parent);
        return mode == GST_PAD_MODE_PUSH && element.guard([&] { element.activateSource(active); });
    }

    static GstStateChangeReturn changeState(GstElement *object, GstStateChange transition)
    {
        Element &element = self(object);
        const auto run = [&](GstStateChange when, void (Element::*hook)()) {
            if (transition != when)
                return true;
            element.failed_ = false;
            element.warned_.clear();
            return element.guard([&] { (element.*hook)(); });
        };
        if (!run(GST_STATE_CHANGE_NULL_TO_READY, &Element::open) ||
            !run(GST_STATE_CHANGE_READY_TO_PAUSED, &Element::start))
            return GST_STATE_CHANGE_FAILURE;
        const GstStateChangeReturn result = parentClass()->change_state(object, transition);
        run(GST_STATE_CHANGE_PAUSED_TO_READY, &Element::stop);
        run(GST_STATE_CHANGE_READY_TO_NULL, &Element::close);
        return result;
    }

    static void setProperty(GObject *object, guint /*id*/, const GValue *value, GParamSpec *spec)
    {
        Element &element = self(object);
        element.guard([&] { element.properties_.store(spec, value); });
    }

    static void getProperty(GObject *object, guint /*id*/, GValue *value, GParamSpec *spec)
    {
        Element &element = self(object);
        if ((spec->flags & G_PARAM_WRITABLE) != 0)
            element.properties_.load(spec, value);
        else
            element.guard([&] { element.readProperty(spec->name, value); });
    }

    static void finalize(GObject *object)
    {
        delete &self(object);
        G_OBJECT_CLASS(parentClass())->finalize(object);
    }

    // Like GObject itself, these two treat a failed small allocation as fatal.
    static void initInstance(GTypeInstance *instance, void *klass) noexcept
    {
        auto *element = reinterpret_cast<Instance *>(instance);
        element->implementation =
            static_cast<Class *>(klass)->definition->create(&element->parent).release();
    }

    static void initClass(void *pointer, void *data) noexcept
    {
        const auto &definition = *static_cast<const ElementDefinition *>(data);
        auto *klass = static_cast<Class *>(pointer);
        klass->definition = &definition;
        GST_DEBUG_CATEGORY_INIT(klass->category, definition.name, 0, definition.longName);

        GObjectClass *objectClass = G_OBJECT_CLASS(pointer);
        objectClass->set_property = setProperty;
        objectClass->get_property = getProperty;
        objectClass->finalize = finalize;
        if (definition.properties) {
            guint id = 0;
            for (GParamSpec *spec : definition.properties())
                g_object_class_install_property(objectClass, ++id, spec);
        }

        klass->parent.change_state = changeState;
        gst_element_class_set_static_metadata(&klass->parent, definition.longName,
                                              definition.classification, definition.description,
                                              "The gst-onnxinfer authors");
        addTemplate(&klass->parent, "sink", GST_PAD_SINK, definition.sinkCaps());
        addTemplate(&klass->parent, "src", GST_PAD_SRC, definition.srcCaps());
    }
};

bool registerElement(GstPlugin *plugin, const ElementDefinition &definition)
{
    const GTypeInfo info = {.class_size = sizeof(Class),
                            .class_init = ElementGlue::initClass,
                            .class_data = &definition,
                            .instance_size = sizeof(Instance),
                            .instance_init = ElementGlue::initInstance};
    const GType type = g_type_register_static(GST_TYPE_ELEMENT, definition.typeName, &info, {});
    if (definition.interface) {
        const GInterfaceInfo noMethods = {};
        g_type_add_interface_static(type, definition.interface(), &noMethods);
    }
    return gst_element_register(plugin, definition.name, GST_RANK_NONE, type);
}

Element::Element(GstElement *element)
    : element_(element), sinkPad_(addPad(element, "sink")), srcPad_(addPad(element, "src")),
      category_(reinterpret_cast<Class *>(G_OBJECT_GET_CLASS(element))->category)
{
    gst_pad_set_chain_function(sinkPad_, ElementGlue::chain);
    gst_pad_set_event_full_function(sinkPad_, ElementGlue::sinkEvent);
    gst_pad_set_event_function(srcPad_, ElementGlue::event<&Element::srcEvent>);
    gst_pad_set_query_function(sinkPad_, ElementGlue::query<&Element::sinkQuery>);
    gst_pad_set_query_function(srcPad_, ElementGlue::query<&Element::srcQuery>);
    gst_pad_set_activatemode_function(srcPad_, ElementGlue::activateSource);
    gst_pad_add_probe(srcPad_, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, ElementGlue::withholdEnd,
                      nullptr, nullptr);
}

bool Element::sinkEvent(EventPtr event)
{
    return gst_pad_event_default(sinkPad_, GST_OBJECT(element_), event.release());
}

bool Element::srcEvent(EventPtr event)
{
    return gst_pad_event_default(srcPad_, GST_OBJECT(element_), event.release());
}

bool Element::sinkQuery(GstQuery *query)
{
    return gst_pad_query_default(sinkPad_, GST_OBJECT(element_), query);
}

bool Element::srcQuery(GstQuery *query)
{
    return gst_pad_query_default(srcPad_, GST_OBJECT(element_), query);
}

void Element::passNegotiationThrough()
{
    for (GstPad *pad : {sinkPad_, srcPad_}) {
        GST_PAD_SET_PROXY_CAPS(pad);
        GST_PAD_SET_PROXY_ALLOCATION(pad);
    }
}

std::optional<bool> Element::isUpstreamLive() const
{
    const QueryPtr query(gst_query_new_latency());
    gboolean live = FALSE;
    if (!gst_pad_peer_query(sinkPad_, query.get()))
        return std::nullopt;
    gst_query_parse_latency(query.get(), &live, nullptr, nullptr);
    return live != FALSE;
}

bool Element::pushCaps(GstCaps *caps, std::string_view remedy)
{
    const CapsPtr current(gst_pad_get_current_caps(srcPad_));
    if (current && gst_caps_is_equal(current.get(), caps))
        return true;
    // No answer, as from a pad that is shutting down, is no refusal.
    const QueryPtr query(gst_query_new_accept_caps(caps));
    gboolean accepted = TRUE;
    if (gst_pad_peer_query(srcPad_, query.get()))
        gst_query_parse_accept_caps_result(query.get(), &accepted);
    if (!accepted) {
        const CapsPtr wanted(gst_pad_peer_query_caps(srcPad_, nullptr));
        fail("the next element refuses our caps; {}.\nWe give {}\nIt takes {}", remedy,
             toString(caps), toString(wanted.get()));
    }
    return push(EventPtr(gst_event_new_caps(caps)));
}

void Element::inform(const std::string &message) const
{
    GST_CAT_INFO_OBJECT(category_, element_, "%s", message.c_str());
}

void Element::warn(const Warning &warning)
{
    GST_CAT_WARNING_OBJECT(category_, element_, "%s", warning.text.c_str());
    postMessage(element_, GST_MESSAGE_WARNING, warningDomain(), warning.code, warning.text.c_str());
}

void Element::warnOnce(const Warning &warning)
{
    if (warned_.insert(warning.text).second)
        warn(warning);
}

bool Element::guard(const std::function<void()> &action) noexcept
{
    const auto report = [this](GQuark domain, int code, const char *text) {
        GST_CAT_WARNING_OBJECT(category_, element_, "%s", text);
        if (!failed_.exchange(true))
            postMessage(element_, GST_MESSAGE_ERROR, domain, code, text);
    };
    try {
        action();
        return true;
    } catch (const FileError &error) {
        report(GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_OPEN_READ, error.what());
    } catch (const Error &error) {
        report(GST_STREAM_ERROR, GST_STREAM_ERROR_FAILED, error.what());
    } catch (const DeviceFailure &failure) {
        report(GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_FAILED, failure.what());
    } catch (const std::bad_alloc &) {
        report(GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NO_SPACE_LEFT, "out of memory");
    } catch (const std::exception &error) {
        report(GST_CORE_ERROR, GST_CORE_ERROR_FAILED, error.what());
    }
    return false;
}

} // namespace onnxinfer::gst
