// An element's GObject properties, which also remember whether the user set them.
#pragma once

#include <gst/gst.h>

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace onnxinfer::vision {
class Settings;
}

namespace onnxinfer::gst {

/// For a property that takes effect at the next start.
constexpr auto kMutableReady = static_cast<GParamFlags>(G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS |
                                                        static_cast<int>(GST_PARAM_MUTABLE_READY));
/// For a property that takes effect at the next buffer.
constexpr auto kMutablePlaying = static_cast<GParamFlags>(
    G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | static_cast<int>(GST_PARAM_MUTABLE_PLAYING));
/// For one that Element::readProperty() gives.
constexpr auto kReadOnly = static_cast<GParamFlags>(G_PARAM_READABLE | G_PARAM_STATIC_STRINGS);

/// Registers the type of a property. Call it once for each name.
GType registerEnum(const char *typeName, std::vector<GEnumValue> values);

struct Fraction {
    int numerator = 0;
    int denominator = 1;
};

/// Safe to use from any thread.
class Properties {
public:
    /// Each setting of a property makes a new value, so equal pointers mean untouched.
    using Snapshot = std::map<std::string_view, std::shared_ptr<const GValue>>;

    void store(const GParamSpec *spec, const GValue *value);
    void load(GParamSpec *spec, GValue *value) const;

    /// The value that the user set, if any. T is bool, int (also for an enumeration), unsigned,
    /// double, Fraction or std::string; a null or empty string counts as not set.
    template <typename T>
    std::optional<T> get(std::string_view name) const;

    Snapshot snapshot() const;
    /// All that the user set, as in a launch line.
    static vision::Settings asSettings(const Snapshot &snapshot);
    vision::Settings asSettings() const;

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
