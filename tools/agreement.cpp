#include "tools/agreement.h"

#include <cmath>
#include <numeric>

namespace onnxinfer::tools {
namespace {

constexpr float kLeastOverlap = 0.5f;

// Past these, a user would notice the difference.
constexpr double kPoorMatch = 0.85;
constexpr double kPoorOverlap = 0.8;
constexpr double kPoorRegret = 0.1;
constexpr double kPoorPixels = 0.85;
constexpr double kPoorShift = 0.03;
constexpr double kPoorText = 0.8;
constexpr double kPoorCosine = 0.97;
constexpr double kPoorError = 0.15;

/// The one of its class that overlaps it most, if enough. The box of a mask may reach to a stray
/// pixel, so there any overlap will do.
auto findMatch(const vision::Object &object, const std::vector<const vision::Object *> &others)
{
    const auto likeness = [&](const vision::Object *other) {
        return other->kind.classId == object.kind.classId
                   ? overlapOf(boundsOf(object), boundsOf(*other))
                   : 0;
    };
    const auto best = std::ranges::max_element(others, {}, likeness);
    return best != others.end() && likeness(*best) > (object.findings.mask ? 0 : kLeastOverlap)
               ? best
               : others.end();
}

double cosineOf(std::span<const float> a, std::span<const float> b)
{
    const auto dot = [](std::span<const float> x, std::span<const float> y) {
        return std::inner_product(x.begin(), x.end(), y.begin(), 0.0);
    };
    const double lengths = std::sqrt(dot(a, a) * dot(b, b));
    return lengths > 0 ? dot(a, b) / lengths : std::ranges::equal(a, b);
}

} // namespace

void Agreement::add(const vision::Results &before, const vision::Results &after, int width,
                    int height, float threshold)
{
    addFindings(before.findings, after.findings, float(std::max(width, height)));
    addMasks(before.findings.mask, after.findings.mask, width, height);
    objectsBefore_ += int(before.objects.size());
    objectsAfter_ += int(after.objects.size());

    const auto weightOf = [&](const vision::Object &object) {
        return std::max(object.kind.score - threshold, 1e-3f);
    };
    std::vector<const vision::Object *> others;
    others.reserve(after.objects.size());
    for (const vision::Object &object : after.objects)
        others.push_back(&object);
    for (const vision::Object &object : before.objects) {
        const auto match = findMatch(object, others);
        matched_.add(match != others.end(), weightOf(object));
        if (match == others.end()) {
            addMasks(object.findings.mask, std::nullopt, width, height);
            continue;
        }
        const vision::Object &other = **match;
        others.erase(match);
        matched_.add(1, weightOf(other));
        overlap_.add(overlapOf(boundsOf(object), boundsOf(other)));
        scoreChange_.add(std::abs(other.kind.score - object.kind.score));
        addFindings(object.findings, other.findings, std::max(object.box.w, object.box.h));
        addMasks(object.findings.mask, other.findings.mask, width, height);
    }
    for (const vision::Object *other : others) {
        matched_.add(0, weightOf(*other));
        addMasks(std::nullopt, other->findings.mask, width, height);
    }
}

void Agreement::addFindings(const vision::Findings &before, const vision::Findings &after,
                            float size)
{
    if (!before.classes.empty()) {
        const int best = after.classes.empty() ? -1 : after.classes[0].classId;
        const auto same = std::ranges::find(before.classes, best, &vision::Classification::classId);
        sameClass_.add(same == before.classes.begin());
        const float top = before.classes[0].score;
        regret_.add(same == before.classes.end() ? 1 : top > 0 ? 1 - same->score / top : 0);
    }
    for (size_t i = 0; i < std::min(before.keypoints.size(), after.keypoints.size()); ++i) {
        const auto &[from, score] = before.keypoints[i];
        const vision::Point to = after.keypoints[i].position;
        pointShift_.add(std::hypot(to.x - from.x, to.y - from.y) / size, std::max(score, 0.0f));
    }
    if (before.text)
        sameText_.add(before.text == after.text);
    if (!before.embedding.empty() && before.embedding.size() == after.embedding.size())
        cosine_.add(cosineOf(before.embedding, after.embedding));
}

void Agreement::addMasks(const std::optional<vision::Mask> &before,
                         const std::optional<vision::Mask> &after, int width, int height)
{
    const vision::Bitmap a = before ? rasterise(*before, width, height) : vision::Bitmap();
    const vision::Bitmap b = after ? rasterise(*after, width, height) : vision::Bitmap();
    const auto [inBoth, inOne] = compare(a, b);
    samePixel_.add(1, double(inBoth));
    samePixel_.add(0, double(inOne));
}

void Agreement::add(std::span<const Tensor> before, std::span<const Tensor> after)
{
    for (size_t output = 0; output < before.size(); ++output) {
        if (before[output].type() != after[output].type() || before[output].count() == 0)
            continue;
        const std::vector<float> a = before[output].toVector<float>();
        const std::vector<float> b = after[output].toVector<float>();
        // A few numbers have no variance to speak of.
        constexpr size_t few = 16;
        const double mean =
            a.size() > few ? std::reduce(a.begin(), a.end(), 0.0) / double(a.size()) : 0;
        double power = 0;
        double error = 0;
        for (size_t i = 0; i < a.size(); ++i) {
            power += (a[i] - mean) * (a[i] - mean);
            error += double(a[i] - b[i]) * (a[i] - b[i]);
        }
        if (std::isfinite(power))
            outputNoise_.add(error == 0 ? 0 : error < power ? error / power : 1);
    }
}

std::vector<Agreement::Measure> Agreement::measures() const
{
    std::vector<Measure> all;
    if (objectsBefore_ + objectsAfter_ > 0) {
        const int matches = int(overlap_.weight);
        const bool isOfMasks = samePixel_.weight > 0;
        all.push_back(
            {"objects",
             {{"before", objectsBefore_},
              {"after", objectsAfter_},
              {"matched", matches},
              {"mean_iou", overlap_.value()},
              {"mean_score_change", scoreChange_.value()}},
             fmt::format("{} of {} found again, and {} new; mean IoU {:.2f}, mean change of score "
                         "{:.3f}",
                         matches, objectsBefore_, objectsAfter_ - matches, overlap_.value(),
                         scoreChange_.value()),
             !isOfMasks && (matched_.value() < kPoorMatch ||
                            (matches > 0 && overlap_.value() < kPoorOverlap))});
    }
    const auto addCount = [&](const char *name, const Mean &same, bool isPoor) {
        if (same.weight > 0)
            all.push_back({name,
                           {{"same", int(same.sum)}, {"of", int(same.weight)}},
                           fmt::format("the same for {} of {}", int(same.sum), int(same.weight)),
                           isPoor});
    };
    addCount("top_class", sameClass_, regret_.value() > kPoorRegret);
    addCount("text", sameText_, sameText_.value() < kPoorText);
    if (const double same = samePixel_.value(); samePixel_.weight > 0)
        all.push_back({"masks",
                       {{"iou", same}},
                       fmt::format("{:.1f}% of their pixels are the same", 100 * same),
                       same < kPoorPixels});
    if (const double shift = pointShift_.value(); pointShift_.weight > 0)
        all.push_back({"keypoints",
                       {{"mean_shift", shift}},
                       fmt::format("move by {:.1f}% of their object's size", 100 * shift),
                       shift > kPoorShift});
    if (const double cosine = cosine_.value(); cosine_.weight > 0)
        all.push_back({"embedding",
                       {{"mean_cosine", cosine}},
                       fmt::format("mean cosine {:.4f}", cosine),
                       cosine < kPoorCosine});
    if (const double error = std::sqrt(outputNoise_.value()); outputNoise_.weight > 0)
        all.push_back({"outputs",
                       {{"relative_error", error}},
                       fmt::format("differ by {:.1f}% of their spread", 100 * error),
                       error > kPoorError});
    return all;
}

} // namespace onnxinfer::tools
