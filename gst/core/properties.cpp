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

void Properties::store(const GParamSpec *spec, const GValue *value)
{
    std::shared_ptr<const GValue> copy(static_cast<GValue *>(g_boxed_copy(G_TYPE_VALUE, value)),
                                       [](GValue *own) { g_boxed_free(G_TYPE_VALUE, own); });
    const std::scoped_lock lock(mutex_);
    values_[spec->name] = std::move(copy);
    changed_ = true;
}

void Properties::load(GParamSpec *spec, GValue *value) const
{
    const std::scoped_lock lock(mutex_);
    if (const auto entry = values_.find(spec->name); entry != values_.end())
        g_value_copy(entry->second.get(), value);
    else
        g_param_value_set_default(spec, value);
}

Properties::Snapshot Properties::snapshot() const
{
    const std::scoped_lock lock(mutex_);
    return values_;
}

vision::Settings Properties::asSettings(const Snapshot &snapshot)
{
    vision::Settings settings;
    for (const auto &[name, value] : snapshot) {
        const StringPtr text(G_VALUE_HOLDS_STRING(value.get()) ? g_value_dup_string(value.get())
                                                               : gst_value_serialize(value.get()));
        settings.offer(name, text ? text.get() : "", vision::kUserSource);
    }
    return settings;
}

vision::Settings Properties::asSettings() const
{
    return asSettings(snapshot());
}

void Properties::revert(const Snapshot &refused, const Snapshot &kept)
{
    const std::scoped_lock lock(mutex_);
    std::erase_if(values_, [&](const auto &entry) { return std::ranges::count(refused, entry); });
    values_.insert(kept.begin(), kept.end());
}

template <typename T>
std::optional<T> Properties::get(std::string_view name) const
{
    const std::scoped_lock lock(mutex_);
    const auto entry = values_.find(name);
    return entry == values_.end() ? std::nullopt : unbox<T>(entry->second.get());
}

template std::optional<bool> Properties::get(std::string_view) const;
template std::optional<int> Properties::get(std::string_view) const;
template std::optional<unsigned> Properties::get(std::string_view) const;
template std::optional<double> Properties::get(std::string_view) const;
template std::optional<Fraction> Properties::get(std::string_view) const;
template std::optional<std::string> Properties::get(std::string_view) const;

} // namespace onnxinfer::gst
