// Where a box is heading: Kalman filters of constant velocity, in continuous time.
#pragma once

#include "engine/vision/results/results.h"

#include <array>

namespace onnxinfer::vision {

/// One quantity and its rate of change. A box's five are independent, so they need no matrices.
struct KalmanAxis {
    double value = 0;
    double variance = 0;
    double rateVariance = 0;
    double rate = 0;
    double covariance = 0;

    /// `drift` is the variance that the rate gains in a second.
    void predict(double seconds, double drift);
    /// Allows for a change of rate `seconds` ago that has moved the value by about `distance`.
    void allowFor(double distance, double seconds);
    void correct(double measured, double noiseVariance);
    void scale(double factor);
};

/// A box in the terms of the filters. Any numbers give a finite one.
struct BoxPose {
    explicit BoxPose(const Object &object);

    double x, y; ///< Of the centre.
    double logWidth, logHeight;
    double angle;
};

class BoxMotion {
public:
    /// How a box compares with the prediction.
    struct Fit {
        double overlap = 0;    ///< Intersection over union.
        double widthRatio = 1; ///< The larger over the smaller.
        double heightRatio = 1;
        double logLikelihood = 0; ///< 0 for a perfect fit to a certain prediction.
    };

    /// How far a box's centre is from the prediction, and the variance of that: across and down.
    struct Surprise {
        std::array<double, 2> offset, variance;
    };

    explicit BoxMotion(const BoxPose &pose);

    /// What has been at rest is expected to stay so.
    void predict(double seconds, bool isAtRest);
    /// The lower its `score`, the less the box is believed.
    void correct(const BoxPose &pose, float score);
    /// Moves it by `offset`, and by `pace` times that in each second from now on.
    void shift(Point offset, double pace);
    /// For an object that has gone out of sight: it keeps its size, and its speed unless at rest.
    void coast(bool isAtRest);
    /// For an object that is known to be where it was.
    void stay();
    /// For a frame that was resized.
    void scale(double across, double down);

    Fit fit(const BoxPose &pose) const;
    Surprise surpriseAt(const BoxPose &pose) const;
    double squaredDistance(const BoxPose &pose) const;

    Box box() const;
    float angle() const { return float(angle_.value); }
    /// The side of a square of the same area.
    double size() const;
    /// Pixels a second.
    double speed() const;
    /// False until a second box has shown how it moves.
    bool knowsSpeed() const { return knowsSpeed_; }
    double secondsUnseen() const { return unseen_; }

private:
    /// The variances of a measured centre, across and down.
    std::pair<double, double> centreNoise(double logWidth, double logHeight) const;
    /// A box that is turned by a quarter, with its sides swapped, is the same box.
    long quarterTurnsTo(const BoxPose &pose) const;

    KalmanAxis x_, y_, logWidth_, logHeight_, angle_;
    double unseen_ = 0;
    bool knowsSpeed_ = false;
};

} // namespace onnxinfer::vision
