#include "engine/vision/track/camera_motion.h"

#include <algorithm>
#include <cmath>

namespace onnxinfer::vision {
namespace {

/// Fewer objects may well move alike by chance.
constexpr size_t kFewestWitnesses = 3;
/// These bound the search for a jolt.
constexpr size_t kMostWitnesses = 16;
constexpr size_t kMostLeadWitnesses = 4;
constexpr size_t kMostSightingsSearched = 256;

/// With this overlap, a box is where it was expected.
constexpr float kInPlaceOverlap = 0.5f;
/// Of the witnesses: a jolt is looked for when fewer are in place, and must put more there.
constexpr double kInPlaceShare = 0.6;
/// The weight of one frame in what is known of the camera.
constexpr double kSwayLearning = 0.04;
/// The filters state more variance than their surprises have.
constexpr double kChanceShare = 0.55;

Box shifted(Box box, Point shift)
{
    return {box.x + shift.x, box.y + shift.y, box.w, box.h};
}

/// From the centre of one to that of the other.
Point offsetOf(const Box &from, const Box &to)
{
    return {centreOf(to).x - centreOf(from).x, centreOf(to).y - centreOf(from).y};
}

size_t countInPlace(std::span<const Box> expected, std::span<const Box> found, Point shift)
{
    return std::ranges::count_if(expected, [&](const Box &box) {
        return std::ranges::any_of(found, [moved = shifted(box, shift)](const Box &other) {
            return overlapOf(moved, other) >= kInPlaceOverlap;
        });
    });
}

struct Mean {
    double value = 0;
    double variance = 0;
};

/// One who swerves counts for little.
Mean commonPart(std::span<const BoxMotion::Surprise> surprises, size_t axis)
{
    Mean mean;
    for (int round = 0; round < 3; ++round) {
        double sum = 0, weights = 0;
        for (const auto &[offset, variance] : surprises) {
            const double apart = round > 0 ? offset[axis] - mean.value : 0;
            const double weight = 1 / (variance[axis] + apart * apart / 3);
            sum += weight * offset[axis];
            weights += weight;
        }
        mean = {sum / weights, kChanceShare / weights};
    }
    return mean;
}

} // namespace

std::optional<Point> findJolt(std::span<const Track> tracks, std::span<const int> sought,
                              std::span<const Sighting> sightings)
{
    if (sightings.size() < kFewestWitnesses || sightings.size() > kMostSightingsSearched)
        return std::nullopt;
    std::vector<Box> expected, found;
    for (const int i : sought) {
        if (tracks[i].isReliable() && expected.size() < kMostWitnesses)
            expected.push_back(boundsOf(tracks[i].expected()));
    }
    for (const Sighting &sighting : sightings)
        found.push_back(boundsOf(*sighting.object));
    const size_t enough =
        std::max(kFewestWitnesses, size_t(std::ceil(kInPlaceShare * double(expected.size()))));
    const size_t inPlace = countInPlace(expected, found, {});
    if (expected.size() < enough || inPlace >= enough)
        return std::nullopt;

    std::optional<Point> best;
    // Among objects in rows, a step to the next would fit as well, so the shortest wins a tie.
    std::pair<size_t, float> bestFit{std::max(enough, inPlace + kFewestWitnesses), -HUGE_VALF};
    for (const Box &lead :
         std::span(expected).first(std::min(expected.size(), kMostLeadWitnesses))) {
        for (const Box &box : found) {
            const Point shift = offsetOf(lead, box);
            if (!(overlapOf(shifted(lead, shift), box) >= kInPlaceOverlap))
                continue;
            if (const std::pair fit{countInPlace(expected, found, shift),
                                    -std::hypot(shift.x, shift.y)};
                fit > bestFit) {
                bestFit = fit;
                best = shift;
            }
        }
    }
    return best;
}

Point Sway::estimate(std::span<const BoxMotion::Surprise> surprises)
{
    if (surprises.size() < kFewestWitnesses)
        return {};
    std::array<float, 2> shift{};
    for (size_t axis = 0; axis < shift.size(); ++axis) {
        const auto [value, chance] = commonPart(surprises, axis);
        variance_[axis] += kSwayLearning * (value * value - chance - variance_[axis]);
        const double own = std::max(variance_[axis], 0.0);
        shift[axis] = float(value * own / (own + chance));
    }
    return {shift[0], shift[1]};
}

} // namespace onnxinfer::vision
