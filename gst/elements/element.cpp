#include "gst/elements/element.h"

#include "engine/base/device_bytes.h"
#include "gst/core/registered_names.h"

namespace onnxinfer::gst {
namespace {

/// Under it, a type keeps its definition, and an instance its Element.
GQuark ownData()
{
    static const GQuark quark = g_quark_from_static_string("onnxinfer-element");
    return quark;
}

const ElementDefinition &definitionOf(GType type)
{
    return *static_cast<const ElementDefinition *>(g_type_get_qdata(type, ownData()));
}

GstElementClass *parentClassOf(void *object)
{
    return GST_ELEMENT_CLASS(g_type_class_peek_parent(G_OBJECT_GET_CLASS(object)));
}

GstDebugCategory *categoryOf(const ElementDefinition &definition)
{
    GstDebugCategory *category = nullptr;
    GST_DEBUG_CATEGORY_INIT(category, definition.name, 0, definition.longName);
    return category;
}

/// The element keeps it alive.
GstPad *padOf(GstElement *element, const char *name)
{
    GstPad *pad = gst_element_get_static_pad(element, name);
    gst_object_unref(pad);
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
    static Element &self(void *object) { return Element::of(object); }

    /// A stream that has failed must not look complete.
    static GstPadProbeReturn withholdEnd(GstPad *pad, GstPadProbeInfo *info, void * /*data*/)
    {
        const bool isEnd = GST_EVENT_TYPE(gst_pad_probe_info_get_event(info)) == GST_EVENT_EOS;
        return isEnd && self(GST_PAD_PARENT(pad)).failed() ? GST_PAD_PROBE_DROP : GST_PAD_PROBE_OK;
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
        const GstStateChangeReturn result = parentClassOf(object)->change_state(object, transition);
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
        G_OBJECT_CLASS(parentClassOf(object))->finalize(object);
    }

    // Like GObject itself, these two treat a failed small allocation as fatal.
    static void initInstance(GTypeInstance *instance, void *klass) noexcept
    {
        const ElementDefinition &definition = definitionOf(G_TYPE_FROM_CLASS(klass));
        g_object_set_qdata(G_OBJECT(instance), ownData(),
                           definition.kind.create(GST_ELEMENT(instance)).release());
    }

    static void initClass(void *pointer, void *data) noexcept
    {
        const auto &definition = *static_cast<const ElementDefinition *>(data);
        GstElementClass *klass = GST_ELEMENT_CLASS(pointer);
        categoryOf(definition);
        if (definition.kind.initClass)
            definition.kind.initClass(pointer);

        GObjectClass *objectClass = G_OBJECT_CLASS(pointer);
        objectClass->set_property = setProperty;
        objectClass->get_property = getProperty;
        objectClass->finalize = finalize;
        if (definition.properties) {
            guint id = 0;
            for (GParamSpec *spec : definition.properties())
                g_object_class_install_property(objectClass, ++id, spec);
        }

        klass->change_state = changeState;
        gst_element_class_set_static_metadata(klass, definition.longName, definition.classification,
                                              definition.description, "The gst-onnxinfer authors");
        addTemplate(klass, "sink", GST_PAD_SINK, definition.sinkCaps());
        addTemplate(klass, "src", GST_PAD_SRC, definition.srcCaps());
    }
};

bool registerElement(GstPlugin *plugin, const ElementDefinition &definition)
{
    GTypeQuery parent{};
    g_type_query(definition.kind.parentType(), &parent);
    const GTypeInfo info = {.class_size = guint16(parent.class_size),
                            .class_init = ElementGlue::initClass,
                            .class_data = &definition,
                            .instance_size = guint16(parent.instance_size),
                            .instance_init = ElementGlue::initInstance};
    const GType type =
        g_type_register_static(parent.type, registeredName(definition.typeName), &info, {});
    g_type_set_qdata(type, ownData(), const_cast<ElementDefinition *>(&definition));
    if (definition.interface) {
        const GInterfaceInfo noMethods = {};
        g_type_add_interface_static(type, definition.interface(), &noMethods);
    }
    return gst_element_register(plugin, registeredName(definition.name), GST_RANK_NONE, type);
}

Element::Element(GstElement *element)
    : element_(element), sinkPad_(padOf(element, "sink")), srcPad_(padOf(element, "src")),
      category_(categoryOf(definitionOf(G_OBJECT_TYPE(element))))
{
    gst_pad_add_probe(srcPad_, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, ElementGlue::withholdEnd,
                      nullptr, nullptr);
}

Element &Element::of(void *object)
{
    return *static_cast<Element *>(g_object_get_qdata(static_cast<GObject *>(object), ownData()));
}

void Element::note(GstBuffer *buffer) const
{
    GST_CAT_LOG_OBJECT(category_, element_, "takes %" GST_PTR_FORMAT, buffer);
}

void Element::note(GstPad *pad, GstEvent *event)
{
    GST_CAT_LEVEL_LOG(category_,
                      GST_EVENT_TYPE(event) == GST_EVENT_CAPS ? GST_LEVEL_INFO : GST_LEVEL_DEBUG,
                      pad, "takes %" GST_PTR_FORMAT, event);
    if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP)
        failed_ = false;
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
