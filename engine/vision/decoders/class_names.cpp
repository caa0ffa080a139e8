#include "engine/vision/decoders/class_names.h"

#include "engine/base/error.h"
#include "engine/vision/labels.h"

#include <glib.h>

#include <numeric>
#include <set>
#include <utility>

namespace onnxinfer::vision {
namespace {

/// Levenshtein's distance, ignoring ASCII case.
size_t editDistance(std::string_view a, std::string_view b)
{
    std::vector<size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : a) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j < row.size(); ++j) {
            const bool differs = g_ascii_tolower(letter) != g_ascii_tolower(b[j - 1]);
            const size_t best = std::min({row[j] + 1, row[j - 1] + 1, diagonal + differs});
            diagonal = std::exchange(row[j], best);
        }
    }
    return row.back();
}

[[noreturn]] void refuseUnknown(const std::string &wanted, const std::vector<std::string> &names)
{
    std::set<std::pair<size_t, std::string>> byDistance;
    for (const std::string &name : names) {
        for (const std::string &synonym : splitList(name))
            byDistance.emplace(editDistance(wanted, synonym), synonym);
    }
    require(!byDistance.empty(),
            "keep-labels names '{}', but the model's classes have no names; set labels-file",
            wanted);

    constexpr size_t mostSuggestions = 5;
    std::string nearest;
    for (size_t listed = 0; const auto &[distance, name] : byDistance) {
        nearest += fmt::format("{}'{}'", listed > 0 ? ", " : "", name);
        if (++listed == mostSuggestions)
            break;
    }
    fail("keep-labels names '{}', which is not a label; spell it as the labels do. The nearest: {}",
         wanted, nearest);
}

} // namespace

std::vector<std::string> classNames(const ModelDescription &model, const Family &family,
                                    int classCount, const DecodeSettings &settings)
{
    std::vector<std::string> names = settings.labels;
    if (names.empty()) {
        names.resize(classCount);
        if (family.label)
            names.back() = family.label;
    }
    const int named = family.hasBackground ? classCount - 1 : classCount;
    if (family.hasBackground && std::ssize(names) == named)
        names.emplace(names.begin());

    const auto count = std::ssize(names);
    require(count == classCount,
            "the labels file '{}' has {} {}, but the model '{}' has {} {}; use the list that the "
            "model was trained with, one name a line, or leave labels-file unset{}",
            settings.labelsFile, count, count == 1 ? "name" : "names", model.name, named,
            named == 1 ? "class" : "classes",
            std::abs(count - classCount) == 1 && !family.label
                ? ". One of the two may count a background class first"
                : "");
    return names;
}

std::vector<bool> keptClasses(const std::vector<std::string> &names,
                              const std::vector<std::string> &keepLabels)
{
    std::vector<bool> kept(names.size(), keepLabels.empty());
    for (const std::string &wanted : keepLabels) {
        bool known = false;
        for (size_t i = 0; i < names.size(); ++i) {
            // A list cannot spell a label with commas, such as "tabby, tabby cat", but by a part.
            if (names[i] == wanted || std::ranges::count(splitList(names[i]), wanted) > 0)
                kept[i] = known = true;
        }
        if (!known)
            refuseUnknown(wanted, names);
    }
    return kept;
}

} // namespace onnxinfer::vision
