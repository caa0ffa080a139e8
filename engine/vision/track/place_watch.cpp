#include "engine/vision/track/place_watch.h"

#include <algorithm>
#include <utility>

namespace onnxinfer::vision {
namespace {

constexpr double kRefreshSeconds = 0.95;
constexpr double kInspectionSeconds = 0.19;

// Agreements. A place that its object has left, or another has taken, seldom reaches 0.4.
constexpr float kSamePlace = 0.75f;
/// A good part of the object still shows.
constexpr float kSameObject = 0.45f;
/// The same, where it is the best of several tries.
constexpr float kMovedObject = 0.55f;
/// Nothing has moved.
constexpr float kUndisturbed = 0.9f;

/// The likeness follows the light over this time...
constexpr double kFollowingSeconds = 15;
/// ...but no one frame has more of a say than this.
constexpr double kLargestBlend = 0.25;

} // namespace

void PlaceWatch::advance(double seconds)
{
    sinceRefresh_ += seconds;
    sinceInspection_ += seconds;
}

void PlaceWatch::transform(const Affine &affine)
{
    for (std::optional<PlaceLikeness> *each : {&likeness_, &draft_, &changed_}) {
        if (*each)
            (*each)->transform(affine);
    }
}

void PlaceWatch::dropVerdict()
{
    verdict_ = Verdict::None;
    changed_.reset();
}

bool PlaceWatch::isDueForRefresh() const
{
    return sinceRefresh_ >= kRefreshSeconds;
}

void PlaceWatch::refresh(const FramePixels *pixels, const Object &object)
{
    sinceRefresh_ = 0;
    if (!pixels)
        return;
    const auto before = std::exchange(draft_, PlaceLikeness(*pixels, object));
    const bool isSteady = before && before->agreementWith(before->retaken(*pixels)) >= kUndisturbed;
    isProven_ |= isSteady;
    if (isSteady || !before)
        likeness_ = draft_;
    else if (!isProven_)
        likeness_.reset();
}

bool PlaceWatch::isDueForInspection() const
{
    return verdict_ == Verdict::None || sinceInspection_ >= kInspectionSeconds;
}

void PlaceWatch::inspect(const FramePixels *pixels, std::span<const Box> covers,
                         const Object *claimant)
{
    const double seconds = std::min(std::exchange(sinceInspection_, 0), sinceRefresh_);
    const auto before = std::exchange(changed_, std::nullopt);
    if (!pixels || !likeness_) {
        verdict_ = Verdict::Changed;
        return;
    }
    PlaceLikeness now = likeness_->retaken(*pixels);
    std::optional<float> agreement = likeness_->agreementWith(now);
    if (agreement >= kSamePlace)
        likeness_->blend(now, float(std::min(seconds / kFollowingSeconds, kLargestBlend)));
    else if (!covers.empty())
        agreement = likeness_->agreementWith(now, covers);

    if (agreement >= kSamePlace) {
        verdict_ = Verdict::Same;
    } else if (claimant &&
               likeness_->agreementNear(centreOf(claimant->box), *pixels) >= kMovedObject) {
        // A model often finds an object again just because it moves.
        verdict_ = Verdict::Moved;
    } else if (!agreement || *agreement >= kSameObject) {
        verdict_ = Verdict::Covered;
    } else {
        const bool stirs = before && now.differsPlainlyFrom(*before);
        verdict_ = stirs ? Verdict::Stirring : Verdict::Changed;
        changed_ = std::move(now);
    }
}

bool PlaceWatch::showsAnother() const
{
    return verdict_ == Verdict::Stirring || verdict_ == Verdict::Changed;
}

} // namespace onnxinfer::vision
