#include "engine/vision/draw/caption.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <span>

namespace onnxinfer::drawing {
namespace {

/// On an object, a class that is not its model's best needs this score to be worth the room.
constexpr float kNotableScore = 0.5f;

std::string displayName(const vision::Classification &kind)
{
    return kind.label.empty() ? fmt::format("class {}", kind.classId) : kind.label;
}

/// The first few, which is all that a tag has room for.
std::string numbers(std::span<const float> values)
{
    constexpr size_t most = 4;
    return fmt::format("{:.3g}{}", fmt::join(values.first(std::min(values.size(), most)), " "),
                       values.size() > most ? " ..." : "");
}

std::string percentage(float score)
{
    return fmt::format("{:.0f}%", score * 100);
}

} // namespace

Caption captionOf(const vision::Object &object, Wording wording)
{
    Caption caption;
    if (object.trackId) {
        caption.push_back(fmt::format("#{}", *object.trackId));
        if (wording == Wording::Id)
            return caption;
    }

    const bool withScores = wording == Wording::Whole;
    // What was read says more than the label and score of its box.
    if (const auto &text = object.findings.text; text && !text->empty()) {
        caption.push_back(*text);
    } else if (object.tentative) {
        caption.push_back(displayName(object.kind) + '?');
    } else {
        caption.push_back(displayName(object.kind));
        // A prediction keeps its score, or the tag's width would flicker between inferences.
        if (withScores)
            caption.push_back(object.stationary ? "still" : percentage(object.kind.score));
    }
    if (wording >= Wording::IdAndName)
        return caption;

    const vision::Classification *last = nullptr;
    for (const vision::Classification &kind : object.findings.classes) {
        if (!last || !last->sharesStageWith(kind) || kind.score >= kNotableScore) {
            caption.push_back(displayName(kind));
            if (withScores)
                caption.push_back(percentage(kind.score));
        }
        last = &kind;
    }
    if (!object.findings.values.empty())
        caption.push_back(numbers(object.findings.values));
    return caption;
}

std::vector<Caption> captionsOf(const vision::Findings &findings)
{
    std::vector<Caption> lines;
    if (findings.text && !findings.text->empty())
        lines.push_back({*findings.text});
    for (const vision::Classification &kind : findings.classes)
        lines.push_back({displayName(kind), percentage(kind.score)});
    if (!findings.embedding.empty())
        lines.push_back({fmt::format("embedding of {}", findings.embedding.size())});
    if (!findings.values.empty())
        lines.push_back({numbers(findings.values)});
    return lines;
}

} // namespace onnxinfer::drawing
