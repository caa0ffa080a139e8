#include "engine/vision/events/rules_file.h"

#include "engine/base/edit_distance.h"
#include "engine/base/error.h"
#include "engine/base/file.h"
#include "engine/settings/documents/text.h"
#include "engine/settings/statement.h"
#include "engine/vision/events/outline.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

namespace onnxinfer::vision {
namespace {

constexpr size_t kMostRulesBytes = size_t{1} << 20;
constexpr size_t kMostMistakesNamed = 10;
constexpr size_t kLongestRuleName = 128;
/// In the order of Rule::Kind.
constexpr std::string_view kRuleKinds[] = {"line", "zone", "mask"};

Point readPoint(std::string_view text)
{
    const std::vector<std::string> parts = splitList(text);
    const auto coordinate = [&](size_t i) {
        const bool isPair = parts.size() == 2 && std::ranges::count(text, ',') == 1;
        const std::optional<double> value = isPair ? parseQuotient(parts[i]) : std::nullopt;
        if (!value)
            fail("'{:.40}' is not a point; write x,y with decimal points, and a semicolon between "
                 "two points, as in 0.5,0;0.5,1",
                 text);
        require(*value >= 0 && *value <= 1,
                "the point {:.40} is outside the frame; give fractions of its width and height, "
                "from 0 to 1, not pixels",
                text);
        return float(*value);
    };
    return {coordinate(0), coordinate(1)};
}

std::vector<Point> readPoints(std::string_view text, Rule::Kind kind)
{
    std::vector<Point> points;
    for (const auto part : std::views::split(text, ';')) {
        if (const std::string_view point = trim({part.begin(), part.end()}); !point.empty())
            points.push_back(readPoint(point));
        require(points.size() <= kMostRulePoints, "a rule may have at most {}", kMostRulePoints);
    }
    points.erase(std::unique(points.begin(), points.end()), points.end());
    if (kind == Rule::Kind::Line) {
        require(points.size() >= 2 && Outline(points, false).length() > 0,
                "a line needs two different points, as in 0.5,0;0.5,1");
        return points;
    }
    if (points.size() > 1 && points.front() == points.back())
        points.pop_back();
    const std::string_view name = kRuleKinds[size_t(kind)];
    require(points.size() >= 3, "a {} needs at least three corners; for a rectangle, give all four",
            name);
    const Outline outline(points, true);
    require(!outline.crossesItself(), "the {}'s sides cross; list its corners in order around it",
            name);
    require(outline.thickness() > 1e-6f, "the {}'s corners lie on one line", name);
    return points;
}

int64_t readCount(const std::string &text, int64_t least)
{
    const std::optional<double> value = parseQuotient(text);
    // A comma may be a decimal one or may group digits.
    const bool isWhole =
        value && text.find_first_of(",.") == std::string::npos && *value == std::floor(*value);
    if (!isWhole || *value < double(least) || *value > INT32_MAX)
        fail("'{:.40}' is not a whole number from {} to {}", text, least, INT32_MAX);
    return int64_t(*value);
}

Rule::Anchor readAnchor(const std::string &text)
{
    const std::string name = inLowerCase(text);
    require(name == "bottom" || name == "centre" || name == "center",
            "'{:.40}' is neither bottom nor centre", text);
    return name == "bottom" ? Rule::Anchor::Bottom : Rule::Anchor::Centre;
}

std::vector<std::string> readRuleLabels(const std::string &text)
{
    require(text.find_first_of(";\"") == std::string::npos,
            "write them with commas and without quotes, as in person,car");
    return splitList(text);
}

[[noreturn]] void refuseKey(const std::string &key, Rule::Kind kind)
{
    std::vector<std::string_view> keys{"points", "labels", "anchor", "loiter-ms", "crowd"};
    const std::string_view nearest =
        std::ranges::min(keys, {}, [&](auto known) { return editDistance(key, known); });
    require(nearest != key, "only a zone has this key");
    require(editDistance(key, nearest) > 3, "there is no such key; did you mean {}?", nearest);
    keys.resize(kind == Rule::Kind::Zone ? keys.size() : 3);
    fail("there is no such key; a {} has {}", kRuleKinds[size_t(kind)],
         fmt::format("{}", fmt::join(keys, ", ")));
}

void readRuleEntry(const KeyFile::Entry &entry, Rule &rule)
{
    const auto &[key, value, line] = entry;
    const bool isZone = rule.kind == Rule::Kind::Zone;
    require(value.find(" #") == std::string::npos, "a comment needs a line of its own");
    if (key == "points")
        rule.points = readPoints(value, rule.kind);
    else if (key == "labels")
        rule.labels = readRuleLabels(value);
    else if (key == "anchor")
        rule.anchor = readAnchor(value);
    else if (key == "loiter-ms" && isZone)
        rule.loiterMs = readCount(value, 0);
    else if (key == "crowd" && isZone)
        rule.crowd = int(readCount(value, 1));
    else
        refuseKey(key, rule.kind);
}

const std::string_view *findRuleKind(std::string_view heading)
{
    return std::ranges::find(kRuleKinds, inLowerCase(heading.substr(0, heading.find(' '))));
}

Rule readRuleHeading(const std::string &heading)
{
    const size_t space = heading.find(' ');
    const std::string_view *kind = findRuleKind(heading);
    require(kind != std::end(kRuleKinds),
            "[{:.40}] is no rule; begin one with [line NAME], [zone NAME] or [mask NAME]", heading);
    require(space != std::string::npos, "the {0} needs a name, as in [{0} door]", *kind);
    require(heading.size() - space <= kLongestRuleName + 1, "a name may have at most {} bytes",
            kLongestRuleName);
    return {.kind = Rule::Kind(kind - kRuleKinds), .name = heading.substr(space + 1)};
}

} // namespace

bool isRuleHeading(std::string_view heading)
{
    return findRuleKind(heading) != std::end(kRuleKinds);
}

std::vector<Rule> rulesIn(std::span<const KeyFile::Group> groups,
                          std::vector<KeyFile::Mistake> &mistakes)
{
    if (groups.size() > kMostRules) {
        mistakes.push_back(
            {groups[kMostRules].line, fmt::format("there may be at most {} rules", kMostRules)});
        return {};
    }
    const auto noting = [&](int line, const auto &action) {
        try {
            action();
        } catch (const Error &error) {
            mistakes.push_back({line, error.what()});
        }
    };
    std::vector<Rule> rules;
    std::map<std::string, int> linesOfNames;
    for (const KeyFile::Group &group : groups) {
        noting(group.line, [&] {
            const size_t before = mistakes.size();
            Rule rule = readRuleHeading(group.heading);
            // Counts and events go by the name alone.
            const auto [earlier, isNew] = linesOfNames.emplace(rule.name, group.line);
            require(isNew, "the name '{}' is already used on line {}", rule.name, earlier->second);
            for (const KeyFile::Entry &entry : group.entries)
                noting(entry.line,
                       [&] { withContext(entry.key, [&] { readRuleEntry(entry, rule); }); });
            if (mistakes.size() > before)
                return;
            require(!rule.points.empty(), "[{}] has no points", group.heading);
            rules.push_back(std::move(rule));
        });
    }
    return rules;
}

std::vector<Rule> readRules(const std::filesystem::path &file)
{
    const std::string bytes = readFile(file, "rules file", kMostRulesBytes);
    const std::string text = withContext(file.string(), [&] { return decodeText(bytes); });
    auto [groups, mistakes] = readKeyFile(text, KeyFile::Dialect::ServerConfig);
    std::vector<Rule> rules = rulesIn(groups, mistakes);

    std::ranges::sort(mistakes, {}, &KeyFile::Mistake::line);
    std::vector<std::string> named;
    for (size_t i = 0; i < std::min(mistakes.size(), kMostMistakesNamed); ++i)
        named.push_back(
            fmt::format("{}, line {}: {}", file.string(), mistakes[i].line, mistakes[i].text));
    require(named.empty(), "{}", fmt::format("{}", fmt::join(named, "\n")));
    return rules;
}

} // namespace onnxinfer::vision
