#include "engine/settings/settings.h"

#include "engine/base/error.h"

#include <fmt/format.h>

#include <cmath>

namespace onnxinfer {

bool leavesOpen(const Setting &setting, std::string_view text)
{
    if (text.empty() || !setting.mayBeOpen)
        return text.empty();
    if (setting.type == Setting::Type::Text || setting.type == Setting::Type::Choice)
        return inLowerCase(text) == kAuto;
    const auto number = parseQuotient(std::string(text));
    return number && (*number == setting.usual || (setting.isOpenIfNegative && *number < 0));
}

Settings::Settings(std::string_view pairs, std::string_view source)
{
    while (!pairs.empty()) {
        const std::string_view pair = pairs.substr(0, pairs.find(' '));
        pairs.remove_prefix(std::min(pair.size() + 1, pairs.size()));
        const size_t equals = pair.find('=');
        if (equals == std::string_view::npos)
            continue;
        const Setting *setting = findSetting(pair.substr(0, equals));
        require(setting != nullptr, "'{}' in {} is no setting", pair, source);
        offer(*setting, pair.substr(equals + 1), source);
    }
}

void Settings::offer(Key<> key, std::string_view text, std::string_view source)
{
    if (!leavesOpen(*key, text))
        entries_.emplace(key->name, Statement{key->name, std::string(text), std::string(source)});
}

Settings Settings::over(const Settings &lower) const
{
    Settings merged = *this;
    merged.entries_.insert(lower.entries_.begin(), lower.entries_.end());
    return merged;
}

const Statement *Settings::find(Key<> key) const
{
    const auto entry = entries_.find(key->name);
    return entry != entries_.end() ? &entry->second : nullptr;
}

std::optional<std::string> Settings::text(Key<Text> key) const
{
    const Statement *statement = find(*key);
    return statement ? std::optional(statement->text) : std::nullopt;
}

std::optional<double> Settings::numberIn(const Setting &setting) const
{
    const Statement *statement = find(setting);
    if (!statement)
        return std::nullopt;
    if (setting.type == Flag)
        return statement->placeAmong(std::array<std::string_view, 2>{"false", "true"});
    const double value = statement->number(setting.lowest, setting.highest);
    if (setting.type == Integer && value != std::trunc(value))
        statement->refuse("but must be a whole number");
    return value;
}

std::optional<int> Settings::integer(Key<Integer> key) const
{
    return std::optional<int>(numberIn(*key));
}

std::optional<double> Settings::number(Key<Number, Rate, Unsigned> key) const
{
    return numberIn(*key);
}

std::vector<float> Settings::numbers(Key<Numbers> key) const
{
    const Statement *statement = find(*key);
    return statement ? statement->numbers() : std::vector<float>();
}

std::vector<std::string> Settings::list(Key<List> key) const
{
    const Statement *statement = find(*key);
    return statement ? splitList(statement->text) : std::vector<std::string>();
}

std::optional<size_t> Settings::indexOf(Key<Choice> key) const
{
    const Statement *statement = find(*key);
    if (!statement)
        return std::nullopt;
    std::vector<std::string_view> names(key->choices.size());
    std::ranges::transform(key->choices, names.begin(), &Setting::Option::name);
    const size_t place = statement->placeAmong(names);
    return names[0] == kAuto ? place - 1 : place;
}

std::string Settings::spelling(Key<> key) const
{
    const Statement *statement = find(key);
    switch (key->type) {
    case Flag: return inForce<bool>(*key) ? "true" : "false";
    case Integer:
    case Unsigned: return std::to_string(inForce<int64_t>(*key));
    case Number: return fmt::format("{:.9g}", inForce<double>(*key));
    case Rate: return statement ? statement->text : "0/1";
    case Choice:
        return indexOf(*key) ? inLowerCase(statement->text) : key->choices[size_t(key->usual)].name;
    default: return statement ? statement->text : std::string(key->mayBeOpen ? kAuto : "");
    }
}

void Settings::refuse(Key<> key, std::string_view reason) const
{
    entries_.at(key->name).refuse(reason);
}

} // namespace onnxinfer
