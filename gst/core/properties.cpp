#include "gst/core/properties.h"

#include "engine/vision/settings.h"
#include "gst/core/handles.h"

#include <algorithm>
#include <type_traits>

namespace onnxinfer::gst {
namespace {

template <typename T>
std::optional<T> unbox(const GValue *value)
{
    if constexpr (std::is_same_v<T, bool>) {
        return g_value_get_boolean(value) != FALSE;
    } else if constexpr (std::is_same_v<T, int>) {
        return G_VALUE_HOLDS_ENUM(value) ? g_value_get_enum(value) : g_value_get_int(value);
    } else if constexpr (std::is_same_v<T, unsigned>) {
        return g_value_get_uint(value);
    } else if constexpr (std::is_same_v<T, double>) {
        return g_value_get_double(value);
    } else if constexpr (std::is_same_v<T, Fraction>) {
        return Fraction{gst_value_get_fraction_numerator(value),
                        gst_value_get_fraction_denominator(value)};
    } else {
        const char *text = g_value_get_string(value);
        return text && *text ? std::optional<T>(text) : std::nullopt;
    }
}

} // namespace

GType registerEnum(const char *typeName, std::vector<GEnumValue> values)
{
    // A static type keeps its table for good. The zeroed last entry ends it.
    auto *table = g_new0(GEnumValue, values.size() + 1);
    std::ranges::copy(values, table);
    return g_enum_register_static(typeName, table);
}

Properties::~Properties()
{
    for (auto &[name, value] : values_)
        g_value_unset(&value);
}

void Properties::store(const GParamSpec *spec, const GValue *value)
{
    const std::scoped_lock lock(mutex_);
    const auto [entry, added] = values_.try_emplace(spec->name);
    if (added)
        g_value_init(&entry->second, spec->value_type);
    g_value_copy(value, &entry->second);
    changed_ = true;
}

void Properties::load(GParamSpec *spec, GValue *value) const
{
    const std::scoped_lock lock(mutex_);
    if (const auto entry = values_.find(spec->name); entry != values_.end())
        g_value_copy(&entry->second, value);
    else
        g_param_value_set_default(spec, value);
}

vision::Settings Properties::asSettings() const
{
    const std::scoped_lock lock(mutex_);
    vision::Settings settings;
    for (const auto &[name, value] : values_) {
        const StringPtr text(G_VALUE_HOLDS_STRING(&value) ? g_value_dup_string(&value)
                                                          : gst_value_serialize(&value));
        settings.offer(name, text ? text.get() : "", vision::kUserSource);
    }
    return settings;
}

void Properties::revert(std::string_view name, std::string_view refused, const std::string &kept)
{
    const std::scoped_lock lock(mutex_);
    GValue *value = &values_.at(name);
    if (unbox<std::string>(value).value_or("") == refused)
        g_value_set_string(value, kept.c_str());
}

template <typename T>
std::optional<T> Properties::get(std::string_view name) const
{
    const std::scoped_lock lock(mutex_);
    const auto entry = values_.find(name);
    return entry == values_.end() ? std::nullopt : unbox<T>(&entry->second);
}

template std::optional<bool> Properties::get(std::string_view) const;
template std::optional<int> Properties::get(std::string_view) const;
template std::optional<unsigned> Properties::get(std::string_view) const;
template std::optional<double> Properties::get(std::string_view) const;
template std::optional<Fraction> Properties::get(std::string_view) const;
template std::optional<std::string> Properties::get(std::string_view) const;

} // namespace onnxinfer::gst
