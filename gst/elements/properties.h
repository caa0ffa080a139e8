// An element's GObject properties, which also remember whether the user set them.
#pragma once

#include "engine/settings/settings.h"

#include <gst/gst.h>

#include <atomic>
#include <memory>
#include <mutex>

namespace onnxinfer::gst {

/// For a property that Element::readProperty() gives.
constexpr auto kReadOnly = static_cast<GParamFlags>(G_PARAM_READABLE | G_PARAM_STATIC_STRINGS);

/// Registers the type of a setting's property. Call it once for each. The texts must last.
GType registerChoices(const Setting &setting, std::span<const Setting::Option> choices);

/// Those of the table's settings that are an element's. Call it once for each element. `enums` has
/// the types that the table cannot give, by the setting's name.
std::vector<GParamSpec *> propertiesOf(Setting::Owner owner,
                                       const std::map<std::string_view, GType> &enums = {});

struct Fraction {
    int numerator = 0;
    int denominator = 1;
};

/// Safe to use from any thread.
class Properties {
public:
    /// Each setting of a property makes a new value, so equal pointers mean untouched.
    using Snapshot = std::map<std::string_view, std::shared_ptr<const GValue>>;

    void store(GParamSpec *spec, const GValue *value);
    void load(GParamSpec *spec, GValue *value) const;

    Snapshot snapshot() const;
    /// All that the user set, as in a launch line.
    static Settings asSettings(const Snapshot &snapshot);
    Settings asSettings() const;

    /// Goes back to `kept`, except for those that have been set again since `refused`.
    void revert(const Snapshot &refused, const Snapshot &kept);

    /// Whether a property was set since the last call.
    bool takeChanged() { return changed_.exchange(false); }

private:
    mutable std::mutex mutex_; // Guards values_.
    Snapshot values_;
    std::atomic<bool> changed_ = false;
};

} // namespace onnxinfer::gst
