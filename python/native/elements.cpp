#include "python/native/elements.h"

#include "accelerators/providers.h"
#include "gst/core/registered_names.h"
#include "gst/elements/elements.h"

#include <mutex>

namespace onnxinfer::python {
namespace {

int numberOfChoice(const Statement &statement, const GEnumClass &choices)
{
    std::vector<std::string_view> names(choices.n_values);
    std::ranges::transform(std::span(choices.values, choices.n_values), names.begin(),
                           &GEnumValue::value_nick);
    return choices.values[statement.placeAmong(names)].value;
}

/// GObject would only log a value that it refuses, so the table judges each first.
void setProperty(GstElement *element, GParamSpec *spec, const Setting &setting,
                 const Settings &settings)
{
    const Statement &statement = *settings.find(setting);
    if (G_IS_PARAM_SPEC_ENUM(spec)) {
        g_object_set(element, spec->name,
                     numberOfChoice(statement, *G_PARAM_SPEC_ENUM(spec)->enum_class), nullptr);
    } else if (G_IS_PARAM_SPEC_STRING(spec)) {
        g_object_set(element, spec->name, statement.text.c_str(), nullptr);
    } else if (setting.type == Settings::Rate) {
        int numerator = 0;
        int denominator = 1;
        gst_util_double_to_fraction(settings.inForce<double>(setting), &numerator, &denominator);
        g_object_set(element, spec->name, numerator, denominator, nullptr);
    } else {
        gst_util_set_object_arg(G_OBJECT(element), spec->name, settings.spelling(setting).c_str());
    }
}

} // namespace

void startGStreamer()
{
    static std::mutex mutex;
    static bool isStarted = false;
    const std::scoped_lock lock(mutex);
    if (isStarted)
        return;
    GError *error = nullptr;
    if (!gst_init_check(nullptr, nullptr, &error))
        fail("cannot start GStreamer: {}", Handle<GError, g_error_free>(error)->message);
    gst::prefixRegisteredNames("python-");
    require(gst::registerElements(nullptr, builtInProviders()), "cannot register the elements");
    isStarted = true;
}

GstElement *addElement(GstElement *bin, const char *factory, std::string_view package)
{
    GstElement *element = gst_element_factory_make(factory, nullptr);
    require(element != nullptr, "GStreamer lacks the element {}; install the Debian package {}",
            factory, package);
    gst_bin_add(GST_BIN(bin), element);
    return element;
}

GstElement *addOwnElement(GstElement *bin, const char *factory, const Settings &settings)
{
    GstElement *element = gst_element_factory_make(gst::registeredName(factory), factory);
    require(element != nullptr, "cannot make the element {}", factory);
    gst_bin_add(GST_BIN(bin), element);
    for (const auto &[name, statement] : settings.entries()) {
        const Setting &setting = *findSetting(name);
        GParamSpec *spec =
            g_object_class_find_property(G_OBJECT_GET_CLASS(element), setting.property);
        // Properties of two elements may share a name, but not a nick.
        if (spec && g_param_spec_get_nick(spec) == name)
            setProperty(element, spec, setting, settings);
    }
    return element;
}

} // namespace onnxinfer::python
