#include "pipelines/server/config/group_reader.h"

#include "engine/base/edit_distance.h"
#include "engine/base/error.h"
#include "engine/base/file.h"
#include "engine/settings/documents/text.h"
#include "engine/vision/events/rules_file.h"
#include "pipelines/server/support/secrets.h"

#include <glib.h>

#include <algorithm>
#include <charconv>
#include <cstdint>

namespace onnxinfer::server {
namespace {

/// What other formats would take off a value, and a key file keeps. Null if there is nothing.
const char *trimmingOf(const std::string &value)
{
    if (g_regex_match_simple(R"(\s[#;](\s|$))", value.c_str(), {}, {}) ||
        g_regex_match_simple(R"(\s#\pL)", value.c_str(), {}, {}))
        return "a comment needs a line of its own";
    if (g_regex_match_simple(R"(^(["']).*\1$)", value.c_str(), {}, {}))
        return "values are written without quotes";
    return nullptr;
}

} // namespace

void Problems::add(int line, const std::string &text)
{
    const auto [first, last] = texts_.equal_range(line);
    if (std::none_of(first, last, [&](const auto &known) { return known.second == text; }))
        texts_.emplace(line, text);
}

std::string Problems::report() const
{
    std::string lines;
    for (const auto &[line, text] : texts_)
        lines += fmt::format("{}{}:{}: {}", lines.empty() ? "" : "\n", file_.string(), line, text);
    return lines;
}

void Problems::raise() const
{
    require(texts_.empty(), "{}", report());
}

std::vector<Group> readGroups(std::string_view text, Problems &problems)
{
    const KeyFile file = readKeyFile(text, KeyFile::Dialect::ServerConfig, vision::isRuleHeading);
    for (const auto &[line, mistake] : file.mistakes)
        problems.add(line, mistake);
    std::vector<Group> groups;
    for (const KeyFile::Group &group : file.groups) {
        const size_t space = group.heading.find(' ');
        groups.push_back({group, group.heading.substr(0, space),
                          space == std::string::npos ? "" : group.heading.substr(space + 1)});
    }
    return groups;
}

std::optional<int> parseInteger(std::string_view text, int least, int most)
{
    int number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    const bool isWhole = error == std::errc() && end == text.data() + text.size();
    return isWhole && number >= least && number <= most ? std::optional(number) : std::nullopt;
}

std::string suggestion(std::string_view word, const std::vector<std::string> &known)
{
    // As "username" is for "user".
    const auto distance = [&](const std::string &other) {
        return std::min<size_t>(editDistance(word, other), word.starts_with(other) ? 2 : SIZE_MAX);
    };
    const auto nearest = std::ranges::min_element(known, {}, distance);
    if (nearest == known.end() || distance(*nearest) > std::max<size_t>(1, (word.size() + 1) / 3))
        return "";
    return fmt::format("; did you mean '{}'?", *nearest);
}

void GroupReader::read(const std::string &key, const std::function<void(const std::string &)> &use)
{
    known_.push_back(key);
    const Entry *entry = group_.find(key);
    if (!entry)
        return;
    try {
        require(!entry->value.empty(), "the value is missing");
        use(entry->value);
    } catch (const Error &error) {
        const char *hint = trimmingOf(entry->value);
        problems_.add(entry->line, fmt::format("{}: {}{}{}", key, error.what(), hint ? "; " : "",
                                               hint ? hint : ""));
    }
}

void GroupReader::readVerbatim(const std::string &key,
                               const std::function<void(const std::string &)> &use)
{
    read(key, [&](const std::string &value) {
        require(!trimmingOf(value), "the whole value would be used as it stands{}",
                key.ends_with("password") ? fmt::format(" (if that is meant, use {}-file)", key)
                                          : "");
        use(value);
    });
}

void GroupReader::text(const std::string &key, std::string &target)
{
    readVerbatim(key, [&](const std::string &value) { target = value; });
}

void GroupReader::flag(const std::string &key, bool &target)
{
    read(key, [&](const std::string &value) {
        const auto isOneOf = [&](std::initializer_list<const char *> words) {
            return std::ranges::any_of(
                words, [&](auto word) { return g_ascii_strcasecmp(word, value.c_str()) == 0; });
        };
        const bool isTrue = isOneOf({"true", "yes", "on", "1"});
        require(isTrue || isOneOf({"false", "no", "off", "0"}), "expected true or false");
        target = isTrue;
    });
}

void GroupReader::integer(const std::string &key, int &target, int least, int most)
{
    read(key, [&](const std::string &value) {
        const auto number = parseInteger(value, least, most);
        if (!number)
            fail("expected a whole number from {} to {}", least, most);
        target = *number;
    });
}

void GroupReader::file(const std::string &key, std::string &target)
{
    read(key, [&](const std::string &value) { target = resolveFile(value); });
}

void GroupReader::password(const std::string &key, std::string &target)
{
    text(key, target);
    read(key + "-file", [&](const std::string &value) {
        constexpr size_t kLongestFile = 4096;
        require(!group_.find(key), "'{}' is set too; keep one of them", key);
        const std::string contents =
            decodeText(readFile(resolve(value), "password file", kLongestFile));
        target = contents.substr(0, contents.find_first_of("\r\n"));
        require(!target.empty(), "the file's first line is empty");
    });
    rememberSecret(target);
}

void GroupReader::demand(const std::string &key, std::string_view example)
{
    if (!group_.find(key))
        problems_.add(group_.line, fmt::format("this group needs a line {}={}", key, example));
}

void GroupReader::forbid(const std::vector<std::string> &keys, std::string_view reason)
{
    for (const std::string &key : keys) {
        if (const Entry *entry = group_.find(key))
            problems_.add(entry->line, fmt::format("{}: {}", key, reason));
    }
}

void GroupReader::finish()
{
    for (const Entry &entry : group_.entries) {
        if (std::ranges::find(known_, entry.key) == known_.end()) {
            problems_.add(entry.line, fmt::format("a [{}] group has no key '{}'{}", group_.kind,
                                                  entry.key, suggestion(entry.key, known_)));
        }
    }
}

std::filesystem::path GroupReader::resolveFile(const std::string &path) const
{
    try {
        openFile(resolve(path), "file", SIZE_MAX);
    } catch (const Error &error) {
        // It may be a mistyped address.
        fail("{}", redact(error.what()));
    }
    return resolve(path);
}

} // namespace onnxinfer::server
