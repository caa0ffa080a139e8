#include "engine/vision/settings.h"

#include "engine/base/error.h"
#include "engine/vision/labels.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace onnxinfer::vision {
namespace {

/// In any locale.
std::optional<double> parseNumber(std::string_view word)
{
    double number = 0;
    const auto [stop, error] =
        std::from_chars(word.begin() + word.starts_with('+'), word.end(), number);
    const bool whole = error == std::errc() && stop == word.end();
    return whole && std::isfinite(float(number)) ? std::optional(number) : std::nullopt;
}

/// Such as 1/255. Where one number is expected, a comma can only be a decimal one.
std::optional<double> parseQuotient(std::string text)
{
    std::ranges::replace(text, ',', '.');
    const std::string_view word = text;
    const size_t slash = word.find('/');
    const auto numerator = parseNumber(word.substr(0, slash));
    const auto denominator =
        slash == std::string_view::npos ? 1 : parseNumber(word.substr(slash + 1));
    if (!numerator || !denominator || *denominator == 0)
        return std::nullopt;
    return *numerator / *denominator;
}

/// Whether it is the property's value for "decide for me".
bool leavesOpen(std::string_view name, std::string_view text)
{
    if (name == "color-order" || name == "fit" || name == "decoder")
        return text.empty() || text == "auto";
    if (name == "threshold" || name == "iou-threshold" || name == "max-detections")
        return text.empty() || parseNumber(text).value_or(0) < 0;
    return text.empty() || ((name == "width" || name == "height") && text == "0");
}

} // namespace

Settings::Settings(std::string_view pairs, std::string_view source)
{
    while (!pairs.empty()) {
        const std::string_view pair = pairs.substr(0, pairs.find(' '));
        pairs.remove_prefix(std::min(pair.size() + 1, pairs.size()));
        if (const size_t equals = pair.find('='); equals != std::string_view::npos)
            offer(pair.substr(0, equals), pair.substr(equals + 1), source);
    }
}

void Settings::offer(std::string_view name, std::string_view text, std::string_view source)
{
    if (!leavesOpen(name, text))
        entries_.emplace(name, Entry{std::string(text), std::string(source)});
}

Settings Settings::over(const Settings &lower) const
{
    Settings merged = *this;
    merged.entries_.insert(lower.entries_.begin(), lower.entries_.end());
    return merged;
}

std::optional<std::string> Settings::text(std::string_view name) const
{
    const auto entry = entries_.find(name);
    return entry != entries_.end() ? std::optional(entry->second.text) : std::nullopt;
}

std::optional<double> Settings::number(std::string_view name, double lowest, double highest) const
{
    const auto word = text(name);
    if (!word)
        return std::nullopt;
    const auto value = parseQuotient(*word);
    if (!value)
        refuse(name, "which is not a number such as 0.5");
    if (*value < lowest || *value > highest)
        refuse(name, fmt::format("but must be from {:g} to {:g}", lowest, highest));
    return value;
}

std::optional<int> Settings::integer(std::string_view name, int lowest, int highest) const
{
    const auto value = number(name, lowest, highest);
    if (value && *value != std::trunc(*value))
        refuse(name, "but must be a whole number");
    return value ? std::optional(int(*value)) : std::nullopt;
}

std::optional<bool> Settings::flag(std::string_view name) const
{
    constexpr const char *words[] = {"false", "true"};
    return choice<bool>(name, words);
}

std::vector<float> Settings::numbers(std::string_view name) const
{
    std::vector<float> values;
    std::string words = text(name).value_or("");
    // A key file's own separator leaves the comma free for decimals.
    if (words.find(';') != std::string::npos) {
        std::ranges::replace(words, ',', '.');
        std::ranges::replace(words, ';', ',');
    }
    for (const std::string &word : splitList(words)) {
        const auto value = parseQuotient(word);
        if (!value)
            refuse(name, fmt::format("and '{}' is not a number; write one number, or several with "
                                     "commas, such as 0.485,0.456,0.406",
                                     word));
        values.push_back(float(*value));
    }
    return values;
}

std::vector<std::string> Settings::list(std::string_view name) const
{
    return splitList(text(name).value_or(""));
}

std::optional<size_t> Settings::indexIn(std::string_view name,
                                        std::span<const char *const> names) const
{
    auto word = text(name);
    if (!word)
        return std::nullopt;
    for (char &letter : *word)
        letter = letter >= 'A' && letter <= 'Z' ? char(letter - 'A' + 'a') : letter;
    const auto found = std::ranges::find(names, *word);
    if (found == names.end())
        refuse(name, fmt::format("but must be one of {}", fmt::join(names, ", ")));
    return found - names.begin();
}

void Settings::refuse(std::string_view name, std::string_view reason) const
{
    const Entry &entry = entries_.find(name)->second;
    fail("{} is '{}'{}, {}", name, entry.text,
         entry.source == kUserSource ? "" : " in " + entry.source, reason);
}

} // namespace onnxinfer::vision
