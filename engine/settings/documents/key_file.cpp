#include "engine/settings/documents/key_file.h"

#include "engine/base/error.h"
#include "engine/base/handle.h"
#include "engine/settings/documents/text.h"

#include <glib.h>

#include <algorithm>
#include <map>
#include <optional>

namespace onnxinfer {
namespace {

/// GLib judges each line by itself, and this puts them together.
class KeyFileReader {
public:
    KeyFileReader(KeyFile::Dialect dialect, bool (*mayRepeat)(std::string_view))
        : isStrict_(dialect == KeyFile::Dialect::ServerConfig), mayRepeat_(mayRepeat)
    {
    }

    KeyFile read(std::string_view text) &&
    {
        if (isStrict_ && (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")))
            return {.mistakes = {{1, "the file is UTF-16; save it as UTF-8"}}};
        if (constexpr std::string_view mark = "\xef\xbb\xbf"; text.starts_with(mark))
            text.remove_prefix(mark.size());
        for (const std::string_view line : splitLines(text)) {
            ++line_;
            try {
                readLine(isStrict_ ? stripSpace(line) : line);
            } catch (const Error &error) {
                file_.mistakes.push_back({line_, error.what()});
            }
        }
        return std::move(file_);
    }

private:
    using Parsed = Handle<GKeyFile, g_key_file_unref>;
    using String = Handle<char, g_free>;

    void readLine(std::string_view line)
    {
        const std::string_view content = stripSpace(line);
        if (content.starts_with('['))
            readHeading(line);
        else if (!content.empty() && !content.starts_with('#'))
            readEntry(line);
    }

    void readHeading(std::string_view line)
    {
        isInBadGroup_ = true;
        parse(context(), line);
        std::string heading = String(g_key_file_get_start_group(parse("", line).get())).get();
        if (isStrict_)
            heading = asKindAndName(heading);
        if (mayRepeat_ && mayRepeat_(heading))
            groupIndices_.erase(heading);
        const auto [known, isNew] = groupIndices_.try_emplace(heading, file_.groups.size());
        if (isNew)
            file_.groups.push_back({heading, line_});
        else if (isStrict_)
            fail("this group is already on line {}", file_.groups[known->second].line);
        group_ = known->second;
        isInBadGroup_ = false;
    }

    void readEntry(std::string_view line)
    {
        const Parsed parsed = parse(context(), line);
        const Handle<char *, g_strfreev> keys(
            g_key_file_get_keys(parsed.get(), "line", nullptr, nullptr));
        // GLib leaves out a translation, such as key[de].
        const char *key = keys ? *keys : nullptr;
        require(!isStrict_ || (key && g_regex_match_simple(R"(^[\w-]+$)", key, {}, {})),
                "expected key=value, with a key of letters, digits and dashes");
        if (key)
            add({key, valueOf(parsed.get(), key), line_});
    }

    void add(KeyFile::Entry entry)
    {
        if (isInBadGroup_)
            return;
        if (!group_)
            fail("'{}' must follow a heading in square brackets", entry.key);
        const size_t group = *group_;
        std::vector<KeyFile::Entry> &entries = file_.groups[group].entries;
        const auto [known, isNew] = entryIndices_.try_emplace({group, entry.key}, entries.size());
        if (isNew)
            entries.push_back(std::move(entry));
        else if (isStrict_)
            fail("'{}' is already set on line {}", entry.key, entries[known->second].line);
        else
            entries[known->second] = std::move(entry);
    }

    /// Stands in for the lines before: GLib wants a group, and checks the first one's Encoding.
    std::string_view context() const
    {
        if (isStrict_ || group_ == size_t{0})
            return "[line]\n";
        return group_ ? "[first]\n[line]\n" : "";
    }

    Parsed parse(std::string_view before, std::string_view line) const
    {
        const std::string text = std::string(before).append(line);
        require(g_utf8_validate_len(text.data(), text.size(), nullptr),
                "this line is not UTF-8 text");
        Parsed parsed(g_key_file_new());
        GError *error = nullptr;
        if (g_key_file_load_from_data(parsed.get(), text.data(), text.size(), G_KEY_FILE_NONE,
                                      &error))
            return parsed;
        const Handle<GError, g_error_free> owner(error);
        // GLib's message quotes the line.
        fail("{}", isStrict_ ? "expected [group], key=value, or a comment that begins with #"
                             : error->message);
    }

    std::string valueOf(GKeyFile *parsed, const char *key) const
    {
        GError *error = nullptr;
        const String value((isStrict_ ? g_key_file_get_string
                                      : g_key_file_get_value)(parsed, "line", key, &error));
        const Handle<GError, g_error_free> owner(error);
        require(value && !error, R"({}: write a backslash as \\)", key);
        return value.get();
    }

    static std::string asKindAndName(std::string_view heading)
    {
        heading = stripSpace(heading);
        const size_t space = heading.find(' ');
        if (space == std::string_view::npos)
            return std::string(heading);
        return std::string(heading.substr(0, space + 1)).append(stripSpace(heading.substr(space)));
    }

    const bool isStrict_;
    bool (*const mayRepeat_)(std::string_view);
    KeyFile file_;
    int line_ = 0;
    std::optional<size_t> group_;
    /// The keys under a heading that was refused belong to no group.
    bool isInBadGroup_ = false;
    // A download may have a hundred thousand of either, so they are not searched for.
    std::map<std::string, size_t> groupIndices_;
    std::map<std::pair<size_t, std::string>, size_t> entryIndices_;
};

} // namespace

const KeyFile::Entry *KeyFile::Group::find(std::string_view key) const
{
    const auto found = std::ranges::find(entries, key, &Entry::key);
    return found == entries.end() ? nullptr : &*found;
}

KeyFile readKeyFile(std::string_view text, KeyFile::Dialect dialect,
                    bool (*mayRepeat)(std::string_view heading))
{
    return KeyFileReader(dialect, mayRepeat).read(text);
}

} // namespace onnxinfer
