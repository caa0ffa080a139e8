// What has been stated of the settings, each with where it came from.
#pragma once

#include "engine/settings/statement.h"
#include "engine/settings/table.h"

#include <map>

namespace onnxinfer {

/// Whether it is the property's value for "decide for me".
bool leavesOpen(const Setting &setting, std::string_view text);

/// The readers give nothing for a setting that nobody has stated, and throw, naming its source, for
/// one that the table does not allow.
class Settings {
public:
    using Entries = std::map<std::string_view, Statement>;
    using enum Setting::Type;

    Settings() = default;
    /// From "color-order=bgr scale=1", whose values have no spaces.
    Settings(std::string_view pairs, std::string_view source);

    /// Does nothing if it is set already, or if `text` leaves the choice open, as "auto" does.
    void offer(Key<> key, std::string_view text, std::string_view source);
    /// These settings, and those of `lower` that these leave open.
    Settings over(const Settings &lower) const;

    const Entries &entries() const { return entries_; }
    const Statement *find(Key<> key) const;
    bool has(Key<> key) const { return find(key) != nullptr; }

    std::optional<std::string> text(Key<Text> key) const;
    std::optional<int> integer(Key<Integer> key) const;
    std::optional<double> number(Key<Number, Rate, Unsigned> key) const;
    /// These two are empty when absent.
    std::vector<float> numbers(Key<Numbers> key) const;
    std::vector<std::string> list(Key<List> key) const;

    template <typename Enum>
    std::optional<Enum> choice(Key<Choice> key) const
    {
        const auto index = indexOf(key);
        return index ? std::optional(static_cast<Enum>(*index)) : std::nullopt;
    }

    /// For a text whose choices depend on who reads it.
    template <typename Enum>
    std::optional<Enum> among(Key<Text> key, std::initializer_list<std::string_view> names) const
    {
        const Statement *statement = find(*key);
        return statement ? std::optional(static_cast<Enum>(statement->placeAmong(names)))
                         : std::nullopt;
    }

    /// What is stated, or else the table's usual value.
    template <typename Value>
    Value inForce(Key<Flag, Integer, Unsigned, Number, Rate> key) const
    {
        return static_cast<Value>(numberIn(*key).value_or(key->usual));
    }

    /// What is in force, in the one spelling that a property takes for it.
    std::string spelling(Key<> key) const;

    /// As Statement::refuse(), for a setting that is there.
    [[noreturn]] void refuse(Key<> key, std::string_view reason) const;

    bool operator==(const Settings &) const = default;

private:
    std::optional<size_t> indexOf(Key<Choice> key) const;
    std::optional<double> numberIn(const Setting &setting) const;

    Entries entries_;
};

} // namespace onnxinfer
