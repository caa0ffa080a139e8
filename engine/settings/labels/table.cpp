#include "engine/base/error.h"
#include "engine/settings/documents/pattern.h"
#include "engine/settings/documents/text.h"
#include "engine/settings/labels/forms.h"

#include <csv.h>

#include <algorithm>
#include <functional>
#include <set>

namespace onnxinfer::label_files {
namespace {

using Row = std::vector<std::string>;
using Rows = std::vector<Row>;

/// The one that most lines have. Names have commas, so those come last.
char delimiterOf(const std::string &text)
{
    const std::vector<std::string_view> lines = splitLines(text);
    return std::ranges::max({'\t', ';', ','}, {}, [&](char delimiter) {
        return std::ranges::count_if(
            lines, [&](std::string_view line) { return line.find(delimiter) != line.npos; });
    });
}

/// Without the empty cells at their ends.
Rows rowsOf(const std::string &text)
{
    const auto addCell = [](void *cell, size_t size, void *rows) {
        static_cast<Rows *>(rows)->back().emplace_back(static_cast<const char *>(cell), size);
    };
    const auto endRow = [](int /*terminator*/, void *all) {
        Rows &rows = *static_cast<Rows *>(all);
        while (!rows.back().empty() && rows.back().back().empty())
            rows.back().pop_back();
        rows.emplace_back();
    };
    csv_parser parser;
    csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL | CSV_APPEND_NULL);
    const Handle<csv_parser, csv_free> owner(&parser);
    csv_set_delim(&parser, delimiterOf(text));
    Rows rows(1);
    if (csv_parse(&parser, text.data(), text.size(), addCell, endRow, &rows) != text.size() ||
        csv_fini(&parser, addCell, endRow, &rows) != 0)
        fail("it is not valid CSV: row {} has a stray quote, or lacks one", rows.size());
    while (!rows.empty() && rows.back().empty())
        rows.pop_back();
    return rows;
}

bool isWide(const Row &row)
{
    return row.size() > 1;
}

bool isClassNumber(const std::string &cell)
{
    return classNumberIn(cell).has_value();
}

/// Lower is likelier to head the names. Nothing for a cell that is no such heading.
std::optional<int> rankAsHeading(const std::string &cell)
{
    static const Pattern headings[] = {
        Pattern("(?i)^display.?name$"),
        Pattern("(?i)^((class|label|category|object|sign).?)?names?$"),
        Pattern("(?i)^(labels?|class(es)?|category|description)$")};
    const auto *found =
        std::ranges::find_if(headings, [&](const Pattern &heading) { return heading.isIn(cell); });
    return found != std::end(headings) ? std::optional(int(found - headings)) : std::nullopt;
}

/// Takes it from `rows`, with any title above it. Empty if there is none.
Row takeHeader(Rows &rows)
{
    const auto hasNumber = [](const Row &row) { return std::ranges::any_of(row, isClassNumber); };
    const auto isHeading = [](const std::string &cell) { return rankAsHeading(cell).has_value(); };
    auto header = std::ranges::find_if(rows, isWide);
    if (header == rows.end())
        header = rows.begin();
    const bool isHeader = !hasNumber(*header) && (std::ranges::any_of(*header, isHeading) ||
                                                  (isWide(*header) && header + 1 != rows.end() &&
                                                   std::all_of(header + 1, rows.end(), hasNumber)));
    Row taken = isHeader ? *header : Row();
    // With no header, a short row is a name unless the others have numbers.
    if (isHeader || hasNumber(*header))
        rows.erase(rows.begin(), header + isHeader);
    return taken;
}

struct Column {
    std::string heading;
    Names cells;

    /// As opposed to counts, colours or a database's keys. Throws if only some rows have one.
    bool numbersClasses(bool isFirst) const
    {
        static const Pattern ids("(?i)^((class|label|category).?)?(id|idx|index|no|number)$");
        const bool isMeantTo = heading.empty() ? isFirst : ids.isIn(heading);
        if (const auto other = std::ranges::find_if_not(cells, isClassNumber);
            other != cells.end()) {
            require(!isMeantTo || std::ranges::none_of(cells, isClassNumber),
                    "'{:.60}' stands among the classes' numbers; number that row, or remove it",
                    *other);
            return false;
        }
        const auto isInRange = [&](const std::string &cell) {
            return classNumberIn(cell) <= cells.size();
        };
        return isMeantTo || (std::ranges::all_of(cells, isInRange) &&
                             std::set(cells.begin(), cells.end()).size() == cells.size());
    }

    /// Not WordNet's or Freebase's ids, nor colours.
    bool hasWords() const
    {
        static const Pattern code(R"(^(n\d{8}|/[a-z]/\w+|#[[:xdigit:]]{6}|[\d.]*)$)");
        return !std::ranges::all_of(cells, [](const std::string &cell) { return code.isIn(cell); });
    }
};

std::vector<Column> columnsOf(const Row &header, const Rows &rows)
{
    constexpr size_t mostColumns = 64;
    const size_t count =
        std::max(header.size(), std::ranges::max_element(rows, {}, &Row::size)->size());
    require(count <= mostColumns && count * rows.size() <= kMaxTextBytes,
            "it has {} rows of {} columns, and the limit is {} columns and {} cells", rows.size(),
            count, mostColumns, kMaxTextBytes);
    std::vector<Column> columns(count);
    for (size_t i = 0; i < count; ++i) {
        columns[i].heading = i < header.size() ? header[i] : "";
        for (const Row &row : rows)
            columns[i].cells.push_back(i < row.size() ? row[i] : "");
    }
    return columns;
}

/// Null if it could be any of several.
const Column *columnOfNames(const std::vector<Column> &columns, const Column *numbers)
{
    constexpr int unheaded = 100;
    const auto rank = [&](const Column &column) {
        return std::tuple(&column == numbers, !column.hasWords(),
                          rankAsHeading(column.heading).value_or(unheaded));
    };
    const Column &best = *std::ranges::min_element(columns, {}, rank);
    return std::ranges::count(columns, rank(best), rank) == 1 ? &best : nullptr;
}

} // namespace

Names readTable(const std::string &text)
{
    Rows rows = rowsOf(text);
    const auto isFilled = [](const Row &row) { return !row.empty(); };
    if (std::ranges::count_if(rows, isFilled) <= 1) {
        const Row row = rows.empty() ? Row() : rows.back();
        if (row.size() != 2 || !isClassNumber(row[0]) || isClassNumber(row[1]))
            return row;
    }
    // In a single column, a blank keeps its class, as it does among lines.
    if (std::ranges::any_of(rows, isWide))
        std::erase_if(rows, std::not_fn(isFilled));
    const Row header = takeHeader(rows);
    if (rows.empty())
        return {};

    const std::vector<Column> columns = columnsOf(header, rows);
    if (columns.size() == 1)
        return columns[0].cells;
    const auto numbers = std::ranges::find_if(columns, [&](const Column &column) {
        return column.numbersClasses(&column == columns.data());
    });
    const bool isNumbered = numbers != columns.end();
    // Rows of uneven length are names with commas in them: "tench, Tinca tinca".
    if (header.empty() && !isNumbered &&
        std::ranges::count(rows, columns.size(), &Row::size) < std::ssize(rows))
        return readLines(text);
    const Column *words = columnOfNames(columns, isNumbered ? &*numbers : nullptr);
    require(words != nullptr, "more than one column could hold the names; add a header that calls "
                              "theirs 'name', and that of any numbers 'id'");
    if (!isNumbered)
        return words->cells;
    Names names;
    for (size_t i = 0; i < rows.size(); ++i)
        nameClass(names, classNumberIn(numbers->cells[i]).value_or(0), words->cells[i]);
    return names;
}

} // namespace onnxinfer::label_files
