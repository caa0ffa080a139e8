#include "engine/vision/track/motion.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace onnxinfer::vision {
namespace {

// Standard deviations. Those of the centre are in sizes of the box, those of its sides are
// relative, and those of its angle are in radians.
/// Of a detector's box about the true one. Limbs make its short side vary more than its long one.
constexpr double kCentreJitter = 0.04;
constexpr double kShapeJitter = 0.22;
constexpr double kLongSideJitter = 0.075;
/// Of the rate, for a box that has only just appeared.
constexpr double kFirstSpeed = 2.5;
constexpr double kFirstShapeRate = 0.25;
/// Of the change in the rate over a second.
constexpr double kSpeedDrift = 0.4;
constexpr double kSpeedDriftAtRest = 0.2;
constexpr double kShapeRateDrift = 0.045;
/// A miss of more deviations than this is a change of course, not noise.
constexpr double kSwerve = 7;
/// The same for the logarithm of a side.
constexpr double kShapeStep = 0.4;
/// How many times its own noise a box with a score of 0 has besides.
constexpr double kDoubt = 2.5;

constexpr double kRightAngle = std::numbers::pi / 2;
/// In pixels; they keep all the arithmetic finite.
constexpr double kSmallestSide = 0.1;
constexpr double kLargestCoordinate = 1e6;

constexpr double squared(double value)
{
    return value * value;
}

double withinBounds(double value, double least = -kLargestCoordinate)
{
    return value > least ? std::min(value, kLargestCoordinate) : least;
}

double sideOf(double logSide)
{
    return withinBounds(std::exp(logSide), kSmallestSide);
}

/// Student's t on two axes, since detectors and walkers both stray more than a Gaussian does.
double heavyTailed(double squaredDeviations)
{
    return -3 * std::log1p(squaredDeviations / 4);
}

/// The length that two intervals share, whose centres are `offset` apart.
double sharedLength(double offset, double first, double second)
{
    return std::clamp((first + second) / 2 - std::abs(offset), 0.0, std::min(first, second));
}

} // namespace

void KalmanAxis::predict(double seconds, double drift)
{
    value += rate * seconds;
    variance += seconds * (2 * covariance + seconds * (rateVariance + seconds * drift / 3));
    covariance += seconds * (rateVariance + seconds * drift / 2);
    rateVariance += seconds * drift;
}

void KalmanAxis::allowFor(double distance, double seconds)
{
    variance += squared(distance);
    covariance += squared(distance) / seconds;
    rateVariance += squared(distance / seconds);
}

void KalmanAxis::correct(double measured, double noiseVariance)
{
    const double miss = measured - value;
    const double total = variance + noiseVariance;
    value += variance / total * miss;
    rate += covariance / total * miss;
    rateVariance = std::max(rateVariance - squared(covariance) / total, 0.0);
    covariance *= noiseVariance / total;
    variance *= noiseVariance / total;
}

void KalmanAxis::scale(double factor)
{
    value *= factor;
    rate *= factor;
    for (double *moment : {&variance, &covariance, &rateVariance})
        *moment *= squared(factor);
}

BoxPose::BoxPose(const Object &object)
    : x(withinBounds(object.box.x + object.box.w / 2)),
      y(withinBounds(object.box.y + object.box.h / 2)),
      logWidth(std::log(withinBounds(object.box.w, kSmallestSide))),
      logHeight(std::log(withinBounds(object.box.h, kSmallestSide))),
      angle(withinBounds(object.angle.value_or(0)))
{
}

BoxMotion::BoxMotion(const BoxPose &pose)
{
    const auto shape = [](double value) {
        return KalmanAxis{value, squared(kShapeJitter), squared(kFirstShapeRate)};
    };
    logWidth_ = shape(pose.logWidth);
    logHeight_ = shape(pose.logHeight);
    angle_ = shape(pose.angle);
    x_ = {pose.x, squared(kCentreJitter * size()), squared(kFirstSpeed * size())};
    y_ = {pose.y, x_.variance, x_.rateVariance};
}

void BoxMotion::predict(double seconds, bool isAtRest)
{
    const double drift = squared((isAtRest ? kSpeedDriftAtRest : kSpeedDrift) * size());
    for (KalmanAxis *axis : {&x_, &y_})
        axis->predict(seconds, drift);
    for (KalmanAxis *axis : {&logWidth_, &logHeight_, &angle_})
        axis->predict(seconds, squared(kShapeRateDrift));
    unseen_ += seconds;
}

void BoxMotion::correct(const BoxPose &pose, float score)
{
    const double doubt = 1 + kDoubt * squared(1 - score);
    const long turns = quarterTurnsTo(pose);
    angle_.value += double(turns) * kRightAngle;
    if (turns % 2 != 0)
        std::swap(logWidth_, logHeight_);

    const auto correctCentre = [&](KalmanAxis &axis, double measured, double noise) {
        if (unseen_ > 0 &&
            squared(measured - axis.value) > squared(kSwerve) * (axis.variance + noise))
            axis.allowFor(measured - axis.value, unseen_);
        axis.correct(measured, noise * doubt);
    };
    const auto correctShape = [&](KalmanAxis &axis, double measured) {
        // An arm that is stretched out is a step, and does not go on growing.
        if (std::abs(measured - axis.value) > kShapeStep)
            axis.variance += squared(measured - axis.value);
        axis.correct(measured, squared(kShapeJitter) * doubt);
    };
    const auto [noiseX, noiseY] = centreNoise(pose.logWidth, pose.logHeight);
    correctCentre(x_, pose.x, noiseX);
    correctCentre(y_, pose.y, noiseY);
    correctShape(logWidth_, pose.logWidth);
    correctShape(logHeight_, pose.logHeight);
    correctShape(angle_, pose.angle);
    knowsSpeed_ |= unseen_ > 0;
    unseen_ = 0;
}

void BoxMotion::shift(Point offset, double pace)
{
    x_.value += offset.x;
    y_.value += offset.y;
    x_.rate += offset.x * pace;
    y_.rate += offset.y * pace;
}

void BoxMotion::coast(bool isAtRest)
{
    // Its last boxes were cut by whatever hides it.
    logWidth_.rate = logHeight_.rate = 0;
    if (isAtRest)
        x_.rate = y_.rate = 0;
}

void BoxMotion::stay()
{
    for (KalmanAxis *axis : {&x_, &y_, &logWidth_, &logHeight_, &angle_})
        axis->rate = 0;
    correct(BoxPose({.box = box(), .angle = angle()}), 1);
}

void BoxMotion::scale(double across, double down)
{
    x_.scale(across);
    y_.scale(down);
    logWidth_.value += std::log(across);
    logHeight_.value += std::log(down);
}

BoxMotion::Fit BoxMotion::fit(const BoxPose &pose) const
{
    const bool swapped = quarterTurnsTo(pose) % 2 != 0;
    const double logWidth = swapped ? pose.logHeight : pose.logWidth;
    const double logHeight = swapped ? pose.logWidth : pose.logHeight;
    const double dx = pose.x - x_.value;
    const double dy = pose.y - y_.value;
    const double wider = logWidth - logWidth_.value;
    const double taller = logHeight - logHeight_.value;

    // Along our own sides, as if both boxes were turned alike.
    const double cosine = std::cos(angle_.value);
    const double sine = std::sin(angle_.value);
    const Box ours = box();
    const double width = sideOf(logWidth);
    const double height = sideOf(logHeight);
    const double shared = sharedLength(dx * cosine + dy * sine, ours.w, width) *
                          sharedLength(dy * cosine - dx * sine, ours.h, height);

    const auto [noiseX, noiseY] = centreNoise(logWidth, logHeight);
    const double spreadX = x_.variance + noiseX;
    const double spreadY = y_.variance + noiseY;
    const auto shapeMiss = [&](double miss, bool isLongSide) {
        return squared(miss) /
               (logWidth_.variance + squared(isLongSide ? kLongSideJitter : kShapeJitter));
    };
    const bool isTall = ours.h > ours.w;
    return {.overlap = shared / (ours.w * ours.h + width * height - shared),
            .widthRatio = std::exp(std::abs(wider)),
            .heightRatio = std::exp(std::abs(taller)),
            .logLikelihood =
                heavyTailed(squared(dx) / spreadX + squared(dy) / spreadY) +
                heavyTailed(shapeMiss(wider, !isTall) + shapeMiss(taller, isTall)) -
                std::log(std::sqrt(spreadX * spreadY) / squared(kCentreJitter * size()))};
}

BoxMotion::Surprise BoxMotion::surpriseAt(const BoxPose &pose) const
{
    const auto [noiseX, noiseY] = centreNoise(pose.logWidth, pose.logHeight);
    return {{pose.x - x_.value, pose.y - y_.value}, {x_.variance + noiseX, y_.variance + noiseY}};
}

double BoxMotion::squaredDistance(const BoxPose &pose) const
{
    return squared(pose.x - x_.value) + squared(pose.y - y_.value);
}

Box BoxMotion::box() const
{
    const double width = sideOf(logWidth_.value);
    const double height = sideOf(logHeight_.value);
    return {float(x_.value - width / 2), float(y_.value - height / 2), float(width), float(height)};
}

double BoxMotion::size() const
{
    return sideOf((logWidth_.value + logHeight_.value) / 2);
}

double BoxMotion::speed() const
{
    return std::hypot(x_.rate, y_.rate);
}

std::pair<double, double> BoxMotion::centreNoise(double logWidth, double logHeight) const
{
    // When a part is hidden or comes into view, the centre shifts though nothing has moved.
    const auto noise = [jitter = kCentreJitter * size()](double logSide, const KalmanAxis &side) {
        return squared(jitter) + squared(sideOf(logSide) - sideOf(side.value));
    };
    return {noise(logWidth, logWidth_), noise(logHeight, logHeight_)};
}

long BoxMotion::quarterTurnsTo(const BoxPose &pose) const
{
    return std::lround(withinBounds((pose.angle - angle_.value) / kRightAngle));
}

} // namespace onnxinfer::vision
