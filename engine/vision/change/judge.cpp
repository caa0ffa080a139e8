#include "engine/vision/change/judge.h"

#include "engine/base/error.h"
#include "engine/vision/change/watchlist.h"

#include <cmath>

namespace onnxinfer::vision {
namespace {

constexpr double kMostOverlapLost = 0.18;
constexpr double kMostScoreMoved = 0.2;
/// Of the longer side of what they are on.
constexpr double kMostKeypointsMoved = 0.03;
/// Of the picture's pixels, and of a mask's own.
constexpr double kMostOfPictureMoved = 0.01;
constexpr double kMostOfMaskMoved = 0.2;
/// Of the deviation of an output's numbers.
constexpr double kMostNumbersMoved = 0.03;

double differenceOfNumbers(const Tensor &got, const Tensor &expected)
{
    if (got.type() != expected.type())
        return INFINITY;
    const Tensor ours = got.as(DataType::Float32);
    const Tensor theirs = expected.as(DataType::Float32);
    double sum = 0;
    double squares = 0;
    double error = 0;
    for (int64_t i = 0; i < ours.count(); ++i) {
        const double own = ours.values<float>()[i];
        const double right = theirs.values<float>()[i];
        if (!std::isfinite(right))
            continue;
        sum += right;
        squares += right * right;
        error += std::isfinite(own) ? (own - right) * (own - right) : INFINITY;
    }
    // A few numbers have no deviation to speak of.
    constexpr int64_t few = 16;
    const double power = squares - (ours.count() > few ? sum * sum / double(ours.count()) : 0);
    return error == 0 ? 0 : std::sqrt(error / std::max(power, 0.0)) / kMostNumbersMoved;
}

class ResultComparison {
public:
    ResultComparison(const Mapping &mapping, float threshold)
        : width_(mapping.inputWidth), height_(mapping.inputHeight),
          // Objects that score about the threshold come and go with any noise.
          sure_(threshold + (1 - threshold) / 3)
    {
    }

    double of(const Results &got, const Results &expected) const
    {
        return std::max(
            {ofObjects(got, expected), ofObjects(expected, got),
             ofMasks(got.findings.mask, expected.findings.mask),
             ofKeypoints(got.findings, expected.findings, float(std::max(width_, height_)))});
    }

private:
    double ofMasks(const std::optional<Mask> &one, const std::optional<Mask> &other) const
    {
        const auto [inBoth, inOne] = compare(one ? rasterise(*one, width_, height_) : Bitmap(),
                                             other ? rasterise(*other, width_, height_) : Bitmap());
        const double most = kMostOfPictureMoved * width_ * height_;
        return double(inOne) /
               std::clamp(kMostOfMaskMoved * double(inBoth + inOne), most / 2, most);
    }

    double ofKeypoints(const Findings &one, const Findings &other, float size) const
    {
        double moved = 0;
        int count = 0;
        for (size_t i = 0; i < std::min(one.keypoints.size(), other.keypoints.size()); ++i) {
            const auto &[from, score] = one.keypoints[i];
            const Point to = other.keypoints[i].position;
            if (score >= sure_) {
                moved += std::hypot(to.x - from.x, to.y - from.y);
                ++count;
            }
        }
        return count > 0 ? moved / count / size / kMostKeypointsMoved : 0;
    }

    double ofPair(const Object &one, const Object &other) const
    {
        const double score = std::abs(one.kind.score - other.kind.score) / kMostScoreMoved;
        // The box of a mask may reach to a stray pixel.
        if (one.findings.mask)
            return ofMasks(one.findings.mask, other.findings.mask);
        return std::max(
            {score, (1 - overlapOf(boundsOf(one), boundsOf(other))) / kMostOverlapLost,
             ofKeypoints(one.findings, other.findings, std::max(one.box.w, one.box.h))});
    }

    /// The most by which one of `results` differs from its likest among `others`.
    double ofObjects(const Results &results, const Results &others) const
    {
        double most = 0;
        for (const Object &object : results.objects) {
            if (object.kind.score < sure_)
                continue;
            const auto likeness = [&](const Object &other) {
                // A van that is between a car and a truck is either.
                return !object.findings.mask || other.kind.classId == object.kind.classId
                           ? overlapOf(boundsOf(object), boundsOf(other))
                           : 0;
            };
            const auto twin = std::ranges::max_element(others.objects, {}, likeness);
            const bool hasTwin = twin != others.objects.end() && likeness(*twin) > 0;
            most = std::max(most, ofPair(object, hasTwin ? *twin : Object()));
        }
        return most;
    }

    int width_;
    int height_;
    float sure_;
};

bool holdsNumbers(const Findings &findings)
{
    return !findings.classes.empty() || findings.text || !findings.embedding.empty() ||
           !findings.values.empty();
}

} // namespace

Judge::Judge(const ModelDescription &model, const Settings &settings)
{
    try {
        decoder_ = std::make_unique<Decoder>(model, readDecodeSettings(settings));
        if (!decoder_->findsObjects())
            decoder_.reset();
    } catch (const Error &) {
        decoder_.reset();
    }
}

std::vector<Glimpse> Judge::glimpses(std::span<const Tensor> outputs, const Mapping &mapping)
{
    try {
        return decoder_ ? decoder_->glimpses(outputs, mapping, Watchlist::kLeastCloseness)
                        : std::vector<Glimpse>();
    } catch (const Error &) {
        decoder_.reset();
        return {};
    }
}

double Judge::difference(std::span<const Tensor> got, std::span<const Tensor> expected,
                         const Mapping &mapping)
{
    try {
        if (decoder_) {
            Results ours;
            Results theirs;
            decoder_->decode(got, mapping, std::nullopt, ours);
            decoder_->decode(expected, mapping, std::nullopt, theirs);
            if (!holdsNumbers(theirs.findings))
                return ResultComparison(mapping, decoder_->threshold()).of(ours, theirs);
        }
    } catch (const Error &) {
        decoder_.reset(); // Whoever decodes them in earnest will say why.
    }
    double most = 0;
    for (size_t i = 0; i < got.size(); ++i)
        most = std::max(most, differenceOfNumbers(got[i], expected[i]));
    return most;
}

} // namespace onnxinfer::vision
