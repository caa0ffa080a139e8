#include "engine/base/error.h"
#include "engine/settings/documents/pattern.h"
#include "engine/settings/documents/text.h"
#include "engine/settings/labels/forms.h"
#include "engine/settings/statement.h"

#include <algorithm>
#include <set>

namespace onnxinfer::label_files {
namespace {

struct NumberedLine {
    size_t number = 0;
    /// By a colon or a tab, which no name has after its first word.
    bool isMarked = false;
    std::string name;
};

std::optional<NumberedLine> asNumbered(const std::string &line)
{
    // "16:9", "0-2" and "001.Albatross" are names.
    static const Pattern numbered(R"(^(\d{1,9})(?:( *[:=](?!\d)|\t)|[.)] | - | |$)\s*(.*))");
    static const Pattern quoted(R"(^(['"])(.*)\1,?$)");
    const auto parts = numbered.find(line);
    if (parts.empty())
        return std::nullopt;
    const auto inner = quoted.find(parts[3]);
    return NumberedLine{std::stoul(parts[1]), !parts[2].empty(),
                        inner.empty() ? parts[3] : inner[2]};
}

/// Whether the numbers count classes, and are no part of names such as "30 mph" or "2 stars".
bool countsClasses(const std::vector<NumberedLine> &lines)
{
    if (std::ranges::all_of(lines, &NumberedLine::isMarked))
        return true;
    std::set<std::string_view> singulars;
    for (const NumberedLine &line : lines) {
        if (const std::string_view name = line.name; !name.empty())
            singulars.insert(name.substr(0, name.size() - name.ends_with('s')));
    }
    const auto [lowest, highest] = std::ranges::minmax_element(lines, {}, &NumberedLine::number);
    return 2 * singulars.size() > lines.size() &&
           (lowest->number == 0 || (lowest->number == 1 && highest->number <= 2 * lines.size()));
}

/// Nothing if the list is not numbered.
std::optional<Names> byTheirNumbers(const Names &lines)
{
    std::vector<NumberedLine> numbered;
    Names others;
    for (const std::string &line : lines) {
        if (auto parts = asNumbered(line))
            numbered.push_back(std::move(*parts));
        else if (!line.empty())
            others.push_back(line);
    }
    if (numbered.size() <= 2 * others.size() || !countsClasses(numbered))
        return std::nullopt;
    if (!others.empty()) {
        fail("most lines begin with a class's number, but '{:.60}' does not; number it, or put "
             "'# ' before it",
             others[0]);
    }
    Names names;
    for (NumberedLine &line : numbered)
        nameClass(names, line.number, std::move(line.name));
    return names;
}

} // namespace

Names readLines(const std::string &text)
{
    static const Pattern synset(R"(^n\d{8}[\s,:]+(.+))");
    Names lines;
    for (const std::string_view line : splitLines(text)) {
        if (line.starts_with("# ") && trim(line) != "#")
            continue;
        const auto parts = synset.find(trim(line));
        lines.emplace_back(parts.empty() ? trim(line) : parts[1]);
    }
    auto numbered = byTheirNumbers(lines);
    return numbered ? std::move(*numbered) : std::move(lines);
}

} // namespace onnxinfer::label_files
