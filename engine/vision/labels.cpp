#include "engine/vision/labels.h"

#include "engine/base/edit_distance.h"
#include "engine/base/error.h"
#include "engine/base/file.h"
#include "engine/settings/statement.h"

#include <glib.h>

#include <algorithm>
#include <set>

namespace onnxinfer::vision {
namespace {

/// ImageNet-21k's names take a sixth of this.
constexpr size_t kMaxLabelsBytes = size_t{4} << 20;
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

/// Whether this is the alphabet of a text reader, in which a space is a class like any other.
bool isCharacterList(const std::vector<std::string_view> &lines)
{
    int balance = 0;
    for (const std::string_view line : lines) {
        if (const std::string name(trim(line)); !name.empty())
            balance += g_utf8_strlen(name.c_str(), -1) == 1 ? 1 : -1;
    }
    return balance > 0;
}

} // namespace

std::vector<std::string_view> splitLines(std::string_view text)
{
    std::vector<std::string_view> lines;
    while (!text.empty()) {
        lines.push_back(text.substr(0, text.find_first_of("\r\n")));
        text.remove_prefix(lines.back().size());
        text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(text.size(), 1));
    }
    return lines;
}

std::vector<std::string> readLabels(const std::filesystem::path &file)
{
    const std::string contents = readFile(file, "labels file", kMaxLabelsBytes);
    std::string_view text = contents;
    if (text.starts_with(kByteOrderMark))
        text.remove_prefix(kByteOrderMark.size());

    const std::vector<std::string_view> lines = splitLines(text);
    for (size_t i = 0; i < lines.size(); ++i) {
        require(g_utf8_validate_len(lines[i].data(), lines[i].size(), nullptr),
                "line {} of the labels file '{}' is not UTF-8 text; save the file as UTF-8, with "
                "one name a line",
                i + 1, file.string());
    }

    const bool keepSpace = isCharacterList(lines);
    std::vector<std::string> labels;
    labels.reserve(lines.size());
    for (const std::string_view line : lines)
        labels.emplace_back(keepSpace && line == " " ? line : trim(line));
    while (!labels.empty() && labels.back().empty())
        labels.pop_back();
    require(!labels.empty(),
            "the labels file '{}' has no names; write one a line, beginning with class 0",
            file.string());
    return labels;
}

bool selects(const std::string &wanted, const std::string &label)
{
    // This runs for each object, and most are settled without splitting.
    if (label.find(wanted) == std::string::npos)
        return false;
    // A list cannot spell a label with commas, such as "tabby, tabby cat", but by a part.
    return label == wanted || std::ranges::count(splitList(label), wanted) > 0;
}

bool anySelects(const std::vector<std::string> &wanted, const std::string &label)
{
    return std::ranges::any_of(wanted,
                               [&](const std::string &name) { return selects(name, label); });
}

std::string nearestLabels(const std::string &wanted, const std::vector<std::string> &labels)
{
    std::set<std::pair<size_t, std::string>> byDistance;
    for (const std::string &label : labels) {
        for (const std::string &synonym : splitList(label))
            byDistance.emplace(editDistance(wanted, synonym), synonym);
    }
    constexpr size_t mostSuggestions = 5;
    std::string nearest;
    for (size_t listed = 0; const auto &[distance, name] : byDistance) {
        nearest += fmt::format("{}'{}'", listed > 0 ? ", " : "", name);
        if (++listed == mostSuggestions)
            break;
    }
    return nearest;
}

} // namespace onnxinfer::vision
