#include "engine/vision/redact/hidden_text.h"

#include "engine/vision/redact/labels.h"

#include <algorithm>
#include <map>

namespace onnxinfer::redaction {
namespace {

bool holdsText(const vision::Findings &findings)
{
    return findings.text || std::ranges::any_of(findings.earlier, holdsText);
}

void moveTextOut(vision::Findings &findings, std::set<std::string> &removed)
{
    if (findings.text)
        removed.insert(std::move(*findings.text));
    findings.text.reset();
    findings.textScore = 0;
    for (vision::Findings &earlier : findings.earlier)
        moveTextOut(earlier, removed);
    std::erase_if(findings.earlier, [](const vision::Findings &earlier) {
        return earlier.keypoints.empty() && earlier.embedding.empty() && !earlier.mask;
    });
}

/// The ids of the objects that are named, and of their ancestors and descendants. A crop is larger
/// than its box, so these need not overlap.
std::set<int> familiesOf(const vision::Results &results, const std::vector<std::string> &labels)
{
    std::multimap<int, int> parents, children;
    std::vector<int> named;
    for (const auto *objects : {&results.objects, &results.withheld}) {
        for (const vision::Object &object : *objects) {
            if (isMeant(labels, object.kind.label))
                named.push_back(object.id);
            if (object.parentId) {
                parents.emplace(object.id, *object.parentId);
                children.emplace(*object.parentId, object.id);
            }
        }
    }
    std::set<int> families;
    for (const auto *kin : {&parents, &children}) {
        std::set<int> reached;
        for (std::vector<int> open = named; !open.empty();) {
            const int id = open.back();
            open.pop_back();
            if (!reached.insert(id).second)
                continue;
            for (auto [link, end] = kin->equal_range(id); link != end; ++link)
                open.push_back(link->second);
        }
        families.merge(reached);
    }
    return families;
}

} // namespace

bool hasText(const vision::Results &results)
{
    constexpr auto findings = &vision::Object::findings;
    return holdsText(results.findings) ||
           std::ranges::any_of(results.objects, holdsText, findings) ||
           std::ranges::any_of(results.withheld, holdsText, findings);
}

std::set<std::string> TextRemover::remove(vision::Results &results, const Coverage &hidden,
                                          const RedactSettings &settings)
{
    std::erase_if(tracks_,
                  [&](int64_t id) { return !results.liveTracks || hasEnded(results, id); });
    std::set<std::string> removed;
    const std::set<int> families =
        settings.invert ? std::set<int>() : familiesOf(results, settings.labels);
    for (auto *objects : {&results.objects, &results.withheld}) {
        for (vision::Object &object : *objects) {
            if (!holdsText(object.findings))
                continue;
            const bool isKin = families.contains(object.id);
            if (isKin && object.trackId && results.liveTracks)
                tracks_.insert(*object.trackId);
            if (isKin || (object.trackId && tracks_.contains(*object.trackId)) ||
                touches(hidden, object.box, object.angle))
                moveTextOut(object.findings, removed);
        }
    }
    const vision::Box frame{0, 0, float(hidden.area.width), float(hidden.area.height)};
    if (holdsText(results.findings) && touches(hidden, frame, std::nullopt))
        moveTextOut(results.findings, removed);
    return removed;
}

} // namespace onnxinfer::redaction
