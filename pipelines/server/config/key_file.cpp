#include "pipelines/server/config/key_file.h"

#include "engine/base/edit_distance.h"
#include "pipelines/server/support/glib.h"

#include <algorithm>
#include <charconv>

namespace onnxinfer::server {
namespace {

using KeyFilePtr = Handle<GKeyFile, g_key_file_unref>;

// No message here quotes its line, as GKeyFile's do, because a line may hold a password.
KeyFilePtr loadKeyFile(const std::string &text)
{
    require(g_utf8_validate(text.data(), gssize(text.size()), nullptr),
            "this line is not UTF-8 text");
    KeyFilePtr file(g_key_file_new());
    require(g_key_file_load_from_data(file.get(), text.data(), text.size(),
                                      G_KEY_FILE_KEEP_TRANSLATIONS, nullptr),
            "expected [group], key=value, or a comment that begins with #");
    return file;
}

Group parseHeading(std::string_view text, int line)
{
    const StringPtr heading(g_key_file_get_start_group(loadKeyFile(std::string(text)).get()));
    const std::string_view words = trimmed(heading ? heading.get() : "");
    const size_t space = std::min(words.find(' '), words.size());
    return {std::string(words.substr(0, space)), std::string(trimmed(words.substr(space))), line};
}

Entry parseEntry(std::string_view text, int line)
{
    const KeyFilePtr file = loadKeyFile(fmt::format("[line]\n{}", text));
    const StringsPtr keys(g_key_file_get_keys(file.get(), "line", nullptr, nullptr));
    const char *key = keys ? *keys : nullptr;
    require(key && g_regex_match_simple("^[\\w-]+$", key, {}, {}),
            "expected key=value, with a key of letters, digits and dashes");
    ErrorSlot error;
    const StringPtr value(g_key_file_get_string(file.get(), "line", key, error.out()));
    require(value && !error, "{}: write a backslash as \\\\", key);
    return {key, value.get(), line};
}

class KeyFileParser {
public:
    void read(std::string_view text, int line)
    {
        if (text.starts_with('['))
            beginGroup(text, line);
        else if (!text.empty() && !text.starts_with('#'))
            addEntry(parseEntry(text, line));
    }

    std::vector<Group> groups;

private:
    void beginGroup(std::string_view text, int line)
    {
        isInBadGroup_ = true;
        Group group = parseHeading(text, line);
        for (const Group &earlier : groups) {
            require(earlier.kind != group.kind || earlier.name != group.name,
                    "this group is already on line {}", earlier.line);
        }
        groups.push_back(std::move(group));
        isInBadGroup_ = false;
    }

    void addEntry(Entry entry)
    {
        if (isInBadGroup_)
            return;
        require(!groups.empty(), "'{}' must follow a heading such as [camera NAME]", entry.key);
        if (const Entry *earlier = groups.back().find(entry.key))
            fail("'{}' is already set on line {}", entry.key, earlier->line);
        groups.back().entries.push_back(std::move(entry));
    }

    bool isInBadGroup_ = false;
};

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

const Entry *Group::find(std::string_view key) const
{
    const auto found = std::ranges::find(entries, key, &Entry::key);
    return found == entries.end() ? nullptr : &*found;
}

std::vector<Group> parseKeyFile(std::string_view text, Problems &problems)
{
    if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
        problems.add(1, "the file is UTF-16; save it as UTF-8");
        return {};
    }
    if (constexpr std::string_view kMark = "\xef\xbb\xbf"; text.starts_with(kMark))
        text.remove_prefix(kMark.size());

    KeyFileParser parser;
    for (int line = 1; !text.empty(); ++line) {
        const size_t end = std::min(text.find_first_of("\r\n"), text.size());
        try {
            parser.read(trimmed(text.substr(0, end)), line);
        } catch (const Error &error) {
            problems.add(line, error.what());
        }
        text.remove_prefix(end);
        text.remove_prefix(text.starts_with("\r\n") ? 2 : !text.empty());
    }
    return std::move(parser.groups);
}

std::string_view trimmed(std::string_view text)
{
    while (!text.empty() && g_ascii_isspace(text.front()))
        text.remove_prefix(1);
    while (!text.empty() && g_ascii_isspace(text.back()))
        text.remove_suffix(1);
    return text;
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
    const auto distance = [&](const std::string &other) { return editDistance(word, other); };
    const auto nearest = std::ranges::min_element(known, {}, distance);
    if (nearest == known.end() || distance(*nearest) > std::max<size_t>(1, (word.size() + 1) / 3))
        return "";
    return fmt::format("; did you mean '{}'?", *nearest);
}

} // namespace onnxinfer::server
