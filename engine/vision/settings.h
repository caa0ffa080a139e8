// Settings by the names of the elements' properties, each with where it came from.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace onnxinfer::vision {

/// The source of what the user set on an element, or with a flag.
constexpr std::string_view kUserSource = "property";

/// Values are text, as in a launch line. The typed readers give nothing for a setting that is
/// absent, and throw, naming its source, for one that makes no sense.
class Settings {
public:
    struct Entry {
        std::string text;
        /// "property", a file's name, "metadata", "the family yolox".
        std::string source;

        bool operator==(const Entry &) const = default;
    };
    using Entries = std::map<std::string, Entry, std::less<>>;

    Settings() = default;
    /// From "color-order=bgr scale=1", whose values have no spaces.
    Settings(std::string_view pairs, std::string_view source);

    /// Does nothing if it is set already, or if `text` leaves the choice open, as "auto" does.
    void offer(std::string_view name, std::string_view text, std::string_view source);
    /// These settings, and those of `lower` that these leave open.
    Settings over(const Settings &lower) const;

    const Entries &entries() const { return entries_; }
    bool has(std::string_view name) const { return entries_.contains(name); }

    std::optional<std::string> text(std::string_view name) const;
    std::optional<double> number(std::string_view name, double lowest, double highest) const;
    std::optional<int> integer(std::string_view name, int lowest, int highest) const;
    std::optional<bool> flag(std::string_view name) const;
    /// These two are separated by commas, and empty when absent.
    std::vector<float> numbers(std::string_view name) const;
    std::vector<std::string> list(std::string_view name) const;

    /// `names` are in the order of the enumeration.
    template <typename Enum>
    std::optional<Enum> choice(std::string_view name, std::span<const char *const> names) const
    {
        const auto index = indexIn(name, names);
        return index ? std::optional(static_cast<Enum>(*index)) : std::nullopt;
    }

    /// Throws "NAME is 'TEXT' in SOURCE, REASON", for a setting that is there.
    [[noreturn]] void refuse(std::string_view name, std::string_view reason) const;

    bool operator==(const Settings &) const = default;

private:
    std::optional<size_t> indexIn(std::string_view name, std::span<const char *const> names) const;

    Entries entries_;
};

} // namespace onnxinfer::vision
