#include "pipelines/server/config/element_settings.h"

#include "engine/settings/table.h"
#include "pipelines/server/support/pipeline.h"

#include <fmt/format.h>

namespace onnxinfer::server {
namespace {

class PropertyValue {
public:
    explicit PropertyValue(GParamSpec *spec) : spec_(spec)
    {
        g_value_init(&value_, spec->value_type);
    }
    ~PropertyValue() { g_value_unset(&value_); }
    PropertyValue(const PropertyValue &) = delete;
    PropertyValue &operator=(const PropertyValue &) = delete;

    /// Returns whether the property takes it.
    bool parse(const std::string &text)
    {
        // GStreamer's parser would read quotes and backslashes in a file's name.
        if (G_VALUE_HOLDS_STRING(&value_))
            g_value_set_string(&value_, text.c_str());
        else if (!gst_value_deserialize(&value_, text.c_str()))
            return false;
        const bool isWrappedRound = G_VALUE_HOLDS_UINT(&value_) && text.starts_with('-');
        return !isWrappedRound && !g_param_value_validate(spec_, &value_);
    }

    const GValue *get() const { return &value_; }

private:
    GParamSpec *spec_;
    GValue value_ = G_VALUE_INIT;
};

std::string describeValues(GParamSpec *spec)
{
    const auto range = [](const char *what, const auto *limits) {
        return fmt::format("{} from {} to {}", what, limits->minimum, limits->maximum);
    };
    if (G_IS_PARAM_SPEC_ENUM(spec)) {
        const GEnumClass *type = G_PARAM_SPEC_ENUM(spec)->enum_class;
        std::vector<std::string_view> names;
        for (const GEnumValue &value : std::span(type->values, type->n_values))
            names.emplace_back(value.value_nick);
        return fmt::format("one of {}", fmt::join(names, ", "));
    }
    if (G_IS_PARAM_SPEC_INT(spec))
        return range("a whole number", G_PARAM_SPEC_INT(spec));
    if (G_IS_PARAM_SPEC_UINT(spec))
        return range("a whole number", G_PARAM_SPEC_UINT(spec));
    if (G_IS_PARAM_SPEC_DOUBLE(spec))
        return range("a number", G_PARAM_SPEC_DOUBLE(spec));
    if (G_IS_PARAM_SPEC_BOOLEAN(spec))
        return "true or false";
    if (GST_IS_PARAM_SPEC_FRACTION(spec))
        return "a fraction such as 5/1";
    return fmt::format("a {}", g_type_name(spec->value_type));
}

std::vector<GParamSpec *> ownWritableProperties(GstElement *element)
{
    unsigned count = 0;
    const Handle<GParamSpec *, g_free> all(
        g_object_class_list_properties(G_OBJECT_GET_CLASS(element), &count));
    std::vector<GParamSpec *> specs(all.get(), all.get() + count);
    std::erase_if(specs, [](const GParamSpec *spec) {
        return !(spec->flags & G_PARAM_WRITABLE) || spec->owner_type == GST_TYPE_OBJECT;
    });
    return specs;
}

/// Null if the setting is for another kind of element.
GParamSpec *propertyFor(const ElementSetting &setting, GstElement *element)
{
    if (setting.element != GST_OBJECT_NAME(gst_element_get_factory(element)))
        return nullptr;
    return g_object_class_find_property(G_OBJECT_GET_CLASS(element), setting.property.c_str());
}

} // namespace

// Only tensorredact's have other names than their properties.
const Setting *ElementSetting::declaration() const
{
    return findSetting(element == "tensorredact" ? "redact-" + property : property);
}

ElementSettings readElementSettings(GroupReader &reader, const std::vector<std::string> &elements)
{
    ElementSettings settings;
    for (const std::string &name : elements) {
        const ObjectPtr<GstElement> element = makeElement(name.c_str());
        for (GParamSpec *spec : ownWritableProperties(element.get())) {
            ElementSetting setting{name, spec->name};
            const Setting *declared = setting.declaration();
            reader.read(declared ? declared->name : spec->name, [&](const std::string &value) {
                if (!PropertyValue(spec).parse(value))
                    fail("expected {}", describeValues(spec));
                setting.value = value;
                if (declared && declared->namesFile(value)) {
                    setting.value = reader.resolveFile(value);
                    setting.file.emplace(setting.value);
                }
                settings.push_back(setting);
            });
        }
    }
    return settings;
}

void applySettings(const ElementSettings &settings, GstElement *element)
{
    for (const ElementSetting &setting : settings) {
        GParamSpec *spec = propertyFor(setting, element);
        if (!spec)
            continue;
        if (PropertyValue value(spec); value.parse(setting.value))
            g_object_set_property(G_OBJECT(element), spec->name, value.get());
    }
}

void resetSettings(const ElementSettings &settings, GstElement *element)
{
    for (const ElementSetting &setting : settings) {
        if (GParamSpec *spec = propertyFor(setting, element))
            g_object_set_property(G_OBJECT(element), spec->name,
                                  g_param_spec_get_default_value(spec));
    }
}

} // namespace onnxinfer::server
