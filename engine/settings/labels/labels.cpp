#include "engine/settings/labels/labels.h"

#include "engine/base/edit_distance.h"
#include "engine/base/file.h"
#include "engine/settings/documents/document.h"
#include "engine/settings/documents/pattern.h"
#include "engine/settings/labels/forms.h"
#include "engine/settings/metadata.h"
#include "engine/settings/statement.h"

#include <algorithm>
#include <set>

namespace onnxinfer {
namespace {

using label_files::Names;

/// Whether this is the alphabet of a text reader, in which any sign is a class like any other.
bool isCharacterList(const std::vector<std::string_view> &lines)
{
    int balance = 0;
    for (const std::string_view line : lines) {
        if (const std::string name(trim(line)); !name.empty())
            balance += g_utf8_strlen(name.c_str(), -1) == 1 ? 1 : -1;
    }
    return balance > 0;
}

Names readPlainLabels(const std::string &text)
{
    static const Pattern heading(R"(\A#+ +\S.*\n(?:(?:#.*|[ \t]*)\n)*+)");
    // A number or a header before a delimiter, or DeepStream's one line.
    static const Pattern table(R"re((?ix)\A\s*+ (?: "?\d+"? [,;] \D
                                                  | "?(?:class.?)?(?:id|idx|index)"? [,;\t]
                                                  | [^;\n]*+ ; .*+ \s*+\z ))re");

    const std::vector<std::string_view> lines = splitLines(text);
    if (isCharacterList(lines)) {
        Names characters;
        for (const std::string_view line : lines)
            characters.emplace_back(line == " " ? line : trim(line));
        return characters;
    }
    const auto comments = heading.find(text);
    const std::string rest = text.substr(comments.empty() ? 0 : comments[0].size());
    return table.isIn(rest) ? label_files::readTable(rest) : label_files::readLines(rest);
}

Names readPythonLabels(const std::string &text)
{
    Names names = namesInLiteral(text);
    require(!names.empty(), "it begins as a list or a dictionary of Python's, but is not one of "
                            "names; look for a missing quote or bracket");
    return names;
}

struct LabelForm {
    /// Matches the file's extension, or else `content` does its text, since many are called .txt.
    const char *extension;
    const char *content;
    Names (*read)(const std::string &text);
};

constexpr LabelForm kLabelForms[] = {
    {nullptr, R"(\A\s*+(?:\{\s*+\d+ *:|[[(]\s*+'.))", readPythonLabels},
    {R"(^\.json$)", R"(\A\s*+(?:\[\s*+)?[[{]\s*+".)",
     [](const std::string &text) { return label_files::readTree(parseJson(text)); }},
    // Python's dictionaries from names to numbers are YAML too.
    {R"(^\.ya?ml$)", R"((?m)^names *:|\A\s*+\{\s*+'.)",
     [](const std::string &text) { return label_files::readTree(parseYaml(text)); }},
    {R"(^\.pbtxt$)", R"((?m)^ *+item[ :\n]*+\{)", label_files::readLabelMap},
    {R"(^\.[ct]sv$)", nullptr, label_files::readTable},
};

Names labelsIn(const std::string &text, const std::string &extension)
{
    const auto matches = [](const char *expression, const std::string &subject) {
        return expression && Pattern(expression).isIn(subject);
    };
    for (const LabelForm &form : kLabelForms) {
        if (matches(form.extension, extension) || matches(form.content, text))
            return form.read(text);
    }
    return readPlainLabels(text);
}

} // namespace

std::vector<std::string> readLabels(const std::filesystem::path &file)
{
    const std::string bytes = readFile(file, "labels file", kMaxTextBytes);
    Names labels = withContext(fmt::format("cannot use the labels file '{}'", file.string()), [&] {
        return labelsIn(decodeText(bytes), inLowerCase(file.extension().string()));
    });
    while (!labels.empty() && labels.back().empty())
        labels.pop_back();
    require(!labels.empty(),
            "the labels file '{}' has no names; write one a line, beginning with class 0",
            file.string());
    return labels;
}

bool namesNothing(const std::string &label)
{
    static const Pattern nothing(R"((?i)^_*(background|bg|unlabell?ed|void|n/a|\?*)_*$)");
    return nothing.isIn(label);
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

} // namespace onnxinfer
