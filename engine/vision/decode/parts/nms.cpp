#include "engine/vision/decode/parts/nms.h"

#include <algorithm>

namespace onnxinfer::vision {
namespace {

bool overlapExceeds(const Box &a, const Box &b, float iou)
{
    const float width = std::min(a.x + a.w, b.x + b.w) - std::max(a.x, b.x);
    const float height = std::min(a.y + a.h, b.y + b.h) - std::max(a.y, b.y);
    const float shared = std::max(width, 0.0f) * std::max(height, 0.0f);
    return shared > iou * (a.w * a.h + b.w * b.h - shared);
}

/// Whether `suppresses` holds for an entry of the same class within `reach` of `place`.
template <typename Map, typename Predicate>
bool anyWithin(const Map &entries, std::pair<int, float> place, float reach, Predicate suppresses)
{
    const auto [classId, x] = place;
    return std::any_of(entries.lower_bound({classId, x - reach}),
                       entries.upper_bound({classId, x + reach}), suppresses);
}

} // namespace

Suppressor::Suppressor(float iouThreshold, bool acrossClasses)
    : iouThreshold_(iouThreshold), acrossClasses_(acrossClasses),
      mostDistance_(-std::log(iouThreshold * (2.0 - iouThreshold)))
{
}

bool Suppressor::admit(const Candidate &candidate)
{
    // Rounding could put the IoU of equal boxes just above 1.
    if (iouThreshold_ >= 1)
        return true;
    const Box &box = candidate.box;
    const Place place{acrossClasses_ ? 0 : candidate.classId, box.x + box.w / 2};
    return candidate.angle ? admitTurned(place, box, *candidate.angle) : admitUpright(place, box);
}

bool Suppressor::admitUpright(const Place &place, const Box &box)
{
    // Further off, a box does not touch this one, or shares too little of its width.
    const float reach =
        std::min(box.w / 2 + widest_ / 2,
                 box.w * (1 - iouThreshold_) / std::clamp(2 * iouThreshold_, 1e-9f, 1.0f));
    if (anyWithin(upright_, place, reach, [&](const auto &better) {
            return overlapExceeds(better.second, box, iouThreshold_);
        }))
        return false;
    upright_.emplace(place, box);
    widest_ = std::max(widest_, box.w);
    return true;
}

bool Suppressor::admitTurned(const Place &place, const Box &box, float angle)
{
    if (!std::isfinite(angle))
        return false;
    const double along = double(box.w) * box.w / 12;
    const double across = double(box.h) * box.h / 12;
    const double cosine = std::cos(angle);
    const double sine = std::sin(angle);
    const Gaussian own{box.y + box.h / 2.0, along * cosine * cosine + across * sine * sine,
                       along * sine * sine + across * cosine * cosine,
                       (along - across) * cosine * sine};

    const auto isClose = [&](const auto &better) {
        const Gaussian &other = better.second;
        const Gaussian sum{0, own.xx + other.xx, own.yy + other.yy, own.xy + other.xy};
        const double dx = double(place.second) - better.first.second;
        const double dy = own.y - other.y;
        // The distance has a term for the centres and one for the shapes. Neither is negative.
        const double apart = (sum.xx * dy * dy + sum.yy * dx * dx - 2 * sum.xy * dx * dy) / 4;
        const double both = sum.determinant();
        if (!(apart <= mostDistance_ * both))
            return false;
        const double each = 4 * std::sqrt(own.determinant() * other.determinant());
        return apart / both + std::log(both / each) / 2 <= mostDistance_;
    };
    const auto reach = float(std::sqrt(4 * mostDistance_ * (own.xx + mostSpread_)));
    const bool suppressed = anyWithin(turned_, place, reach, isClose);
    turned_.emplace(place, own);
    mostSpread_ = std::max(mostSpread_, own.xx);
    return !suppressed;
}

void Suppressor::clear()
{
    upright_.clear();
    turned_.clear();
    widest_ = 0;
    mostSpread_ = 0;
}

} // namespace onnxinfer::vision
