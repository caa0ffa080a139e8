#include "gst/elements/properties.h"

#include "gst/core/handles.h"
#include "gst/core/registered_names.h"

#include <algorithm>

namespace onnxinfer::gst {
namespace {

/// Its nick is the setting's name.
GParamSpec *specOf(const Setting &setting, GType enumeration)
{
    const auto flags = GParamFlags(
        G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS |
        int(setting.changesWhilePlaying ? GST_PARAM_MUTABLE_PLAYING : GST_PARAM_MUTABLE_READY));
    const auto make = [&](auto function, auto... values) {
        return function(setting.property, setting.name, setting.help, values..., flags);
    };
    if (enumeration != G_TYPE_INVALID)
        return make(g_param_spec_enum, enumeration, int(setting.usual));

    const double lowest = setting.lowestOfProperty();
    switch (setting.type) {
    case Settings::Flag: return make(g_param_spec_boolean, setting.usual != 0);
    case Settings::Choice: return specOf(setting, registerChoices(setting, setting.choices));
    case Settings::Integer:
        return make(g_param_spec_int, int(lowest), int(setting.highest), int(setting.usual));
    case Settings::Unsigned:
        return make(g_param_spec_uint, guint(lowest), guint(setting.highest), guint(setting.usual));
    case Settings::Number: return make(g_param_spec_double, lowest, setting.highest, setting.usual);
    case Settings::Rate:
        return make(gst_param_spec_fraction, int(lowest), 1, int(setting.highest), 1,
                    int(setting.usual), 1);
    default: return make(g_param_spec_string, nullptr);
    }
}

} // namespace

GType registerChoices(const Setting &setting, std::span<const Setting::Option> choices)
{
    // "color-order" -> "OnnxInferColorOrder".
    std::string typeName = "OnnxInfer";
    for (char before = '-'; const char letter : std::string_view(setting.name)) {
        if (letter != '-')
            typeName += before == '-' ? g_ascii_toupper(letter) : letter;
        before = letter;
    }
    // A static type keeps its table for good. The zeroed last entry ends it.
    auto *values = g_new0(GEnumValue, choices.size() + 1);
    for (size_t i = 0; i < choices.size(); ++i)
        values[i] = {int(i), choices[i].help, choices[i].name};
    return g_enum_register_static(registeredName(typeName), values);
}

std::vector<GParamSpec *> propertiesOf(Setting::Owner owner,
                                       const std::map<std::string_view, GType> &enums)
{
    std::vector<GParamSpec *> specs;
    for (const Setting &setting : kSettings) {
        const auto given = enums.find(setting.name);
        if (setting.owner == owner)
            specs.push_back(specOf(setting, given != enums.end() ? given->second : G_TYPE_INVALID));
    }
    return specs;
}

void Properties::store(GParamSpec *spec, const GValue *value)
{
    std::shared_ptr<const GValue> copy(static_cast<GValue *>(g_boxed_copy(G_TYPE_VALUE, value)),
                                       [](GValue *own) { g_boxed_free(G_TYPE_VALUE, own); });
    const std::scoped_lock lock(mutex_);
    values_[g_param_spec_get_nick(spec)] = std::move(copy);
    changed_ = true;
}

void Properties::load(GParamSpec *spec, GValue *value) const
{
    const std::scoped_lock lock(mutex_);
    if (const auto entry = values_.find(g_param_spec_get_nick(spec)); entry != values_.end())
        g_value_copy(entry->second.get(), value);
    else
        g_param_value_set_default(spec, value);
}

Properties::Snapshot Properties::snapshot() const
{
    const std::scoped_lock lock(mutex_);
    return values_;
}

Settings Properties::asSettings(const Snapshot &snapshot)
{
    Settings settings;
    for (const auto &[name, value] : snapshot) {
        const StringPtr text(G_VALUE_HOLDS_STRING(value.get()) ? g_value_dup_string(value.get())
                                                               : gst_value_serialize(value.get()));
        settings.offer(*findSetting(name), text ? text.get() : "", kUserSource);
    }
    return settings;
}

Settings Properties::asSettings() const
{
    return asSettings(snapshot());
}

void Properties::revert(const Snapshot &refused, const Snapshot &kept)
{
    const std::scoped_lock lock(mutex_);
    std::erase_if(values_, [&](const auto &entry) { return std::ranges::count(refused, entry); });
    values_.insert(kept.begin(), kept.end());
}

} // namespace onnxinfer::gst
