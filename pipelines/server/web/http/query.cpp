#include "pipelines/server/web/http/query.h"

#include "pipelines/server/config/group_reader.h"
#include "pipelines/server/support/glib.h"
#include "pipelines/server/support/names.h"
#include "pipelines/server/web/http/messages.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

namespace onnxinfer::server {
namespace {

/// Empty unless `text` has the form of a date or a time.
std::string asIsoTime(const std::string &text)
{
    const StringsPtr split(g_regex_split_simple(
        R"(^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d(?:\.\d+)?)?(Z|[-+ ]\d\d(?::?\d\d)?)?)?\z)",
        StringPtr(g_ascii_strup(text.c_str(), -1)).get(), {}, {}));
    const unsigned count = g_strv_length(split.get());
    if (count < 2)
        return "";
    const auto part = [&](unsigned index, const char *usual) -> std::string {
        return index < count && *split.get()[index] ? split.get()[index] : usual;
    };
    // In a query, a plus that was not escaped arrives as a space.
    std::string offset = part(4, "");
    std::ranges::replace(offset, ' ', '+');
    return part(1, "") + 'T' + part(2, "00:00") + part(3, ":00") + offset;
}

} // namespace

std::string unescapedText(const std::string &text)
{
    const StringPtr decoded(g_uri_unescape_string(text.c_str(), nullptr));
    if (!decoded || !g_utf8_validate(decoded.get(), -1, nullptr))
        refuse(SOUP_STATUS_BAD_REQUEST, "'{:.80}' is not percent-encoded UTF-8", text);
    return decoded.get();
}

Query::Query(const std::string &text, std::initializer_list<std::string_view> known)
{
    for (const auto part : std::views::split(text, '&')) {
        std::string pair(part.begin(), part.end());
        if (pair.empty())
            continue;
        std::ranges::replace(pair, '+', ' ');
        const size_t mark = std::min(pair.find('='), pair.size());
        const std::string name = unescapedText(pair.substr(0, mark));
        if (std::ranges::find(known, name) == known.end()) {
            refuse(SOUP_STATUS_BAD_REQUEST, "there is no parameter '{:.80}'; this path takes {}",
                   name, known.size() > 0 ? fmt::format("{}", fmt::join(known, ", ")) : "none");
        }
        if (mark + 1 >= pair.size())
            refuse(SOUP_STATUS_BAD_REQUEST, "{}: the value is missing", name);
        values_[name].insert(unescapedText(pair.substr(mark + 1)));
    }
}

std::set<std::string> Query::all(const std::string &name) const
{
    const auto found = values_.find(name);
    return found != values_.end() ? found->second : std::set<std::string>();
}

std::optional<std::string> Query::one(const std::string &name) const
{
    const std::set<std::string> values = all(name);
    if (values.size() > 1)
        refuse(SOUP_STATUS_BAD_REQUEST, "{}: give it only once", name);
    return values.empty() ? std::nullopt : std::optional(*values.begin());
}

std::optional<int> Query::integer(const std::string &name, int least, int most) const
{
    const auto text = one(name);
    const auto number = text ? parseInteger(*text, least, most) : std::nullopt;
    if (text && !number) {
        refuse(SOUP_STATUS_BAD_REQUEST, "{}: '{:.80}' is not a whole number from {} to {}", name,
               *text, least, most);
    }
    return number;
}

std::optional<Time> Query::time(const std::string &name) const
{
    const auto text = one(name);
    if (!text)
        return std::nullopt;
    const Handle<GTimeZone, g_time_zone_unref> local(g_time_zone_new_local());
    const Handle<GDateTime, g_date_time_unref> date(
        g_date_time_new_from_iso8601(asIsoTime(*text).c_str(), local.get()));
    if (!date) {
        refuse(SOUP_STATUS_BAD_REQUEST,
               "{}: '{:.80}' is neither a time such as 2025-03-31T14:00:00Z nor a date such as "
               "2025-03-31",
               name, *text);
    }
    return Time(std::chrono::seconds(g_date_time_to_unix(date.get()))) +
           Time::duration(g_date_time_get_microsecond(date.get()));
}

std::string Query::with(const std::string &name, const std::string &value) const
{
    auto changed = values_;
    changed[name] = {value};
    std::string text;
    for (const auto &[key, values] : changed) {
        for (const std::string &each : values)
            text += fmt::format("{}{}={}", text.empty() ? "" : "&", key, asPathSegment(each));
    }
    return text;
}

} // namespace onnxinfer::server
