#include "engine/settings/statement.h"

#include "engine/base/error.h"

#include <fmt/format.h>
#include <glib.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace onnxinfer {
namespace {

std::optional<double> parseNumber(std::string_view word)
{
    double number = 0;
    const auto [stop, error] =
        std::from_chars(word.begin() + word.starts_with('+'), word.end(), number);
    const bool whole = error == std::errc() && stop == word.end();
    return whole && std::isfinite(float(number)) ? std::optional(number) : std::nullopt;
}

} // namespace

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

std::string_view trim(std::string_view text)
{
    constexpr std::string_view blanks = " \t";
    text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
    return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::vector<std::string> splitList(std::string_view list)
{
    std::vector<std::string> items;
    while (!list.empty()) {
        const std::string_view item = list.substr(0, list.find(','));
        if (!trim(item).empty())
            items.emplace_back(trim(item));
        list.remove_prefix(std::min(item.size() + 1, list.size()));
    }
    return items;
}

std::string inLowerCase(std::string_view text)
{
    std::string lower(text);
    std::ranges::transform(lower, lower.begin(), g_ascii_tolower);
    return lower;
}

size_t Statement::placeAmong(std::span<const std::string_view> names) const
{
    const auto found = std::ranges::find(names, inLowerCase(text));
    if (found == names.end())
        refuse(fmt::format("but must be one of {}", fmt::join(names, ", ")));
    return found - names.begin();
}

double Statement::number(double lowest, double highest) const
{
    const auto value = parseQuotient(text);
    if (!value)
        refuse("which is not a number such as 0.5");
    if (*value < lowest || *value > highest)
        refuse(fmt::format("but must be from {:.10g} to {:.10g}", lowest, highest));
    return *value;
}

std::vector<float> Statement::numbers() const
{
    std::vector<float> values;
    std::string words = text;
    // A key file's own separator leaves the comma free for decimals.
    if (words.find(';') != std::string::npos) {
        std::ranges::replace(words, ',', '.');
        std::ranges::replace(words, ';', ',');
    }
    for (const std::string &word : splitList(words)) {
        const auto value = parseQuotient(word);
        if (!value)
            refuse(fmt::format("and '{}' is not a number; write one number, or several with "
                               "commas, such as 0.485,0.456,0.406",
                               word));
        values.push_back(float(*value));
    }
    return values;
}

void Statement::refuse(std::string_view reason) const
{
    fail("{} is '{}'{}, {}", name, text, source == kUserSource ? "" : " in " + source, reason);
}

} // namespace onnxinfer
