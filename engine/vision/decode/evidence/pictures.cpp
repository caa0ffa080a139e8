#include "engine/vision/decode/evidence/pictures.h"

#include <opencv2/imgproc.hpp>

#include <algorithm>

namespace onnxinfer::vision {
namespace {

constexpr double kMeanLight = 114;

struct Mood {
    double contrast;
    double light;
    double warmth;
};
constexpr Mood kMoods[GeneratedPicture::kCount] = {{1.1, 0, -12}, {0.9, -25, 4},  {0.8, 12, 12},
                                                   {0.9, 38, -6}, {0.75, -38, 8}, {1, -12, -10},
                                                   {0.7, 25, 0},  {0.85, 0, 6}};

/// Photos vary most in brightness, then between orange and blue, and lean to orange.
cv::Scalar naturalColour(cv::RNG &random)
{
    const double light = std::clamp(kMeanLight + random.gaussian(58), 8.0, 248.0);
    const double room = std::min({light, 255 - light, 70.0}) / 70;
    const double warmth = room * (9 + random.gaussian(20));
    const double green = room * random.gaussian(6);
    return {light + warmth - 0.7 * green, light + green, light - 1.1 * warmth - 0.7 * green};
}

} // namespace

GeneratedPicture::GeneratedPicture(int index, int side)
    : side_(side), pixels_(size_t{3} * side * side)
{
    constexpr int shapes = 260;
    constexpr double smallest = 0.012;
    constexpr double largest = 0.6;
    const int fine = 2 * side;

    cv::RNG random(0x9e3779b97f4a7c15 * uint64_t(index + 1));
    cv::Mat3f canvas(fine, fine);
    canvas.setTo(naturalColour(random));
    for (int i = 0; i < shapes; ++i) {
        // As in a scene, there are twice as many things of half the size.
        const double radius = fine / std::lerp(1 / largest, 1 / smallest, double(i) / shapes);
        const double stretch = std::exp(random.gaussian(0.5));
        const cv::Point centre{random.uniform(0, fine), random.uniform(0, fine)};
        const double angle = i % 2 == 0 ? 0 : random.uniform(0.0, 180.0);
        cv::ellipse(canvas, centre, {int(radius * stretch), int(radius / stretch)}, angle, 0, 360,
                    naturalColour(random), cv::FILLED);
    }

    cv::Mat3f picture;
    cv::resize(canvas, picture, {side, side}, 0, 0, cv::INTER_AREA);
    cv::GaussianBlur(picture, picture, {}, 0.5);
    for (int cells = side; cells >= std::max(side / 32, 1); cells /= 2) {
        cv::Mat grain(cells, cells, CV_32F);
        random.fill(grain, cv::RNG::NORMAL, 0, 4.5);
        cv::resize(grain, grain, picture.size());
        cv::cvtColor(grain, grain, cv::COLOR_GRAY2RGB);
        picture += grain;
    }
    const auto [contrast, light, warmth] = kMoods[index];
    picture = (picture - cv::Scalar::all(kMeanLight)) * contrast +
              cv::Scalar::all(kMeanLight + light) + cv::Scalar(warmth, 0, -warmth);
    picture.convertTo(cv::Mat(side, side, CV_8UC3, pixels_.data()), CV_8U);
}

} // namespace onnxinfer::vision
