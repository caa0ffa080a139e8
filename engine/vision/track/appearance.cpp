#include "engine/vision/track/appearance.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace onnxinfer::vision {
namespace {

/// Small, so that a few views of two people at once do not replace the one person.
constexpr float kNewViewWeight = 0.2f;
constexpr int kRememberedDistances = 200;
/// Until the stream shows otherwise, strangers are at least this far apart...
constexpr float kAssumedStrangerDistance = 0.2f;
/// ...and this many times as far as two views of one object.
constexpr float kAssumedContrast = 3;
/// Embeddings that put strangers hardly further apart than that say nothing.
constexpr float kLeastContrast = 1.3f;
constexpr float kLeastStrangerDistance = 1e-3f;

} // namespace

Appearance::Appearance(std::span<const float> embedding)
{
    const float length = std::sqrt(
        std::transform_reduce(embedding.begin(), embedding.end(), embedding.begin(), 0.0f));
    if (!std::isnormal(length))
        return;
    direction_.assign(embedding.begin(), embedding.end());
    for (float &value : direction_)
        value /= length;
}

std::optional<float> Appearance::distanceTo(const Appearance &other) const
{
    if (!known() || direction_.size() != other.direction_.size())
        return std::nullopt;
    return 1 - std::transform_reduce(direction_.begin(), direction_.end(), other.direction_.begin(),
                                     0.0f);
}

void Appearance::blend(const Appearance &newer)
{
    if (!newer.known())
        return;
    std::vector<float> mean = newer.direction_;
    if (mean.size() == direction_.size()) {
        for (size_t i = 0; i < mean.size(); ++i)
            mean[i] = std::lerp(direction_[i], mean[i], kNewViewWeight);
    }
    *this = Appearance(mean);
}

void LikenessScale::RecentMean::add(float sample)
{
    samples = std::min(samples + 1, kRememberedDistances);
    value += (sample - value) / float(samples);
}

void LikenessScale::learnSame(float distance)
{
    same_.add(distance);
}

void LikenessScale::learnDifferent(float distance)
{
    different_.add(distance);
}

float LikenessScale::likeness(float distance) const
{
    const float different =
        different_.samples > 0 ? different_.value
                               : std::max(kAssumedStrangerDistance, kAssumedContrast * same_.value);
    const float same = same_.samples > 0 ? same_.value : different / kAssumedContrast;
    if (different < std::max(kLeastContrast * same, kLeastStrangerDistance))
        return 0;
    return std::clamp(1 - 2 * (distance - same) / (different - same), -1.0f, 1.0f);
}

} // namespace onnxinfer::vision
