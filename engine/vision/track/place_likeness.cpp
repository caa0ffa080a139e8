#include "engine/vision/track/place_likeness.h"

#include <opencv2/imgproc.hpp>

#include <algorithm>
#include <cmath>

// One correlation over the whole box would pass on a bold background alone, and fail on a shadow.
// So each small block is correlated by itself, and has one vote.

namespace onnxinfer::vision {
namespace {

/// Of a box's width and height. Its rim is mostly background.
constexpr float kInnerShare = 0.85f;
/// In cells. Blocks overlap by half.
constexpr int kBlockSide = 6;
constexpr int kBlockStep = kBlockSide / 2;
constexpr int kShiftBorder = 1;
constexpr float kMostCellsInSide = 24;
constexpr float kFinestCellPixels = 1.5f;
constexpr int kMostSamplesInCellSide = 4;

/// Deviations of levels. A place with less in its blocks is flat.
constexpr float kFaintestDetail = 0.75f;
/// In deviations of the place's average block: a block's vote grows from the one to the other.
constexpr float kDetailWithoutVote = 0.2f;
constexpr float kDetailOfFullVote = 0.6f;
/// A block's agreement grows from the one correlation to the other.
constexpr float kChanceCorrelation = 0.6f;
constexpr float kSureCorrelation = 0.85f;
/// A block in a corner has this share of the vote of one in the middle.
constexpr float kVoteInCorner = 0.2f;
constexpr float kLeastShareInView = 0.35f;

float rampBetween(float low, float high, float value)
{
    return std::clamp((value - low) / (high - low), 0.0f, 1.0f);
}

int cellsAlong(float pixels, float cellPixels)
{
    const float cells = pixels / cellPixels;
    const float bounded =
        cells > 1.5f * kBlockSide ? std::min(cells, 2 * kMostCellsInSide) : 1.5f * kBlockSide;
    return int(std::lround(bounded / kBlockStep)) * kBlockStep;
}

/// The pixel of a row or column of `count` that is nearest to any number.
int pixelNearest(float position, int count)
{
    return position > 0 ? int(std::min(position, float(count - 1))) : 0;
}

int sampleOf(const Frame &frame, const Component &component, int x, int y)
{
    const uint8_t *at =
        component.data + y * component.rowStride + ptrdiff_t{x} * component.sampleStride;
    if (frame.depth == 8)
        return *at;
    const int high = frame.bigEndian ? 0 : 1;
    return (at[high] << 8 | at[1 - high]) >> frame.shift & ((1 << frame.depth) - 1);
}

/// Four times the luma, or near enough.
int brightnessAt(const Frame &frame, int x, int y)
{
    const auto &[first, second, third] = frame.components;
    return frame.model == ColorModel::Rgb
               ? sampleOf(frame, first, x, y) + 2 * sampleOf(frame, second, x, y) +
                     sampleOf(frame, third, x, y)
               : 4 * sampleOf(frame, first, x, y);
}

} // namespace

struct PlaceLikeness::Moments {
    float variance = 0;
    float laterVariance = 0;
    float covariance = 0;

    float correlation() const
    {
        return covariance > 0 ? covariance / std::sqrt(variance * laterVariance + 1e-6f) : 0;
    }
};

PlaceLikeness::PlaceLikeness(const FramePixels &pixels, const Object &object)
{
    const float width = kInnerShare * object.box.w, height = kInnerShare * object.box.h;
    const float cell = std::max(kFinestCellPixels, std::sqrt(width * height) / kMostCellsInSide);
    const int across = cellsAlong(width, cell), down = cellsAlong(height, cell);
    columns_ = across + 2 * kShiftBorder;
    rows_ = down + 2 * kShiftBorder;

    const float cosine = std::cos(object.angle.value_or(0)),
                sine = std::sin(object.angle.value_or(0));
    const auto [x, y] = centreOf(object.box);
    const Affine centred{.x0 = -float(columns_) / 2, .y0 = -float(rows_) / 2};
    const Affine sized{.xx = width / float(across), .yy = height / float(down)};
    toPicture_ = Affine{cosine, -sine, x, sine, cosine, y}(sized(centred));
    sample(pixels);
}

PlaceLikeness PlaceLikeness::retaken(const FramePixels &pixels) const
{
    PlaceLikeness later = *this;
    later.sample(pixels);
    return later;
}

void PlaceLikeness::sample(const FramePixels &pixels)
{
    const auto &[frame, picture] = pixels;
    const Affine &to = toPicture_;
    const float cell = std::max(std::hypot(to.xx, to.yx), std::hypot(to.xy, to.yy));
    const int fineness = 1 + pixelNearest(cell, kMostSamplesInCellSide);
    const float step = 1 / float(fineness);
    const float scale = std::ldexp(step * step / 4, 8 - frame.depth);
    levels_.assign(size_t(columns_) * rows_, 0);
    for (int row = 0; row < rows_ * fineness; ++row) {
        const Point first = to(Point{step / 2, (float(row) + 0.5f) * step});
        float *levels = &levels_[size_t(row / fineness) * columns_];
        for (int column = 0; column < columns_; ++column) {
            int sum = 0;
            for (int i = 0; i < fineness; ++i) {
                const float along = float(column) + float(i) * step;
                sum += brightnessAt(
                    frame, picture.x + pixelNearest(first.x + along * to.xx, picture.width),
                    picture.y + pixelNearest(first.y + along * to.yx, picture.height));
            }
            levels[column] += scale * float(sum);
        }
    }
    // Against noise, and shifts of less than a cell.
    const cv::Mat grid(rows_, columns_, CV_32F, levels_.data());
    cv::GaussianBlur(grid, grid, {3, 3}, 0.6);
}

PlaceLikeness::Moments PlaceLikeness::momentsOf(const Rect &cells, const PlaceLikeness &later,
                                                Shift shift) const
{
    double sum = 0, laterSum = 0, squares = 0, laterSquares = 0, products = 0;
    for (int y = cells.y; y < cells.y + cells.height; ++y) {
        for (int x = cells.x; x < cells.x + cells.width; ++x) {
            const double level = levels_[y * columns_ + x];
            const double laterLevel = later.levels_[(y + shift.down) * columns_ + x + shift.across];
            sum += level;
            laterSum += laterLevel;
            squares += level * level;
            laterSquares += laterLevel * laterLevel;
            products += level * laterLevel;
        }
    }
    const double count = cells.width * cells.height;
    const auto central = [&](double ofProducts, double a, double b) {
        return float((ofProducts - a * b / count) / count);
    };
    return {std::max(central(squares, sum, sum), 0.0f),
            std::max(central(laterSquares, laterSum, laterSum), 0.0f),
            central(products, sum, laterSum)};
}

PlaceLikeness::Shift PlaceLikeness::shiftTo(const PlaceLikeness &later) const
{
    const Rect all{kShiftBorder, kShiftBorder, columns_ - 2 * kShiftBorder,
                   rows_ - 2 * kShiftBorder};
    Shift best;
    // Where a part is covered, some shift will fit a little better by chance.
    float toBeat = std::max(momentsOf(all, later, best).correlation(), kSureCorrelation);
    for (int down = -kShiftBorder; down <= kShiftBorder; ++down) {
        for (int across = -kShiftBorder; across <= kShiftBorder; ++across) {
            if (const float fit = momentsOf(all, later, {across, down}).correlation();
                fit > toBeat) {
                toBeat = fit;
                best = {across, down};
            }
        }
    }
    return best;
}

std::optional<float> PlaceLikeness::agreementWith(const PlaceLikeness &later,
                                                  std::span<const Box> covers) const
{
    struct Block {
        Moments moments;
        float vote;
    };
    const Shift shift = shiftTo(later);
    std::vector<Block> blocks;
    float allVotes = 0, votesInView = 0, variances = 0, laterVariances = 0;
    for (int y = kShiftBorder; y + kBlockSide < rows_; y += kBlockStep) {
        for (int x = kShiftBorder; x + kBlockSide < columns_; x += kBlockStep) {
            const Box block{float(x), float(y), kBlockSide, kBlockSide};
            const float offCentre = std::hypot(2 * centreOf(block).x / float(columns_) - 1,
                                               2 * centreOf(block).y / float(rows_) - 1);
            const float vote = std::lerp(1.0f, kVoteInCorner, std::min(offCentre, 1.0f));
            allVotes += vote;
            if (std::ranges::any_of(covers, [bounds = toPicture_(block)](const Box &cover) {
                    return sharedArea(bounds, cover) > 0;
                }))
                continue;
            blocks.push_back({momentsOf({x, y, kBlockSide, kBlockSide}, later, shift), vote});
            votesInView += vote;
            variances += blocks.back().moments.variance;
            laterVariances += blocks.back().moments.laterVariance;
        }
    }
    if (votesInView < kLeastShareInView * allVotes)
        return std::nullopt;
    const float usual = variances / float(blocks.size());
    const float laterUsual = laterVariances / float(blocks.size());
    if (std::min(usual, laterUsual) < kFaintestDetail * kFaintestDetail)
        return 0;

    float cast = 0, agreeing = 0;
    for (const auto &[moments, vote] : blocks) {
        const float detail =
            std::sqrt(std::max(moments.variance / usual, moments.laterVariance / laterUsual));
        const float weight = vote * rampBetween(kDetailWithoutVote, kDetailOfFullVote, detail);
        cast += weight;
        agreeing +=
            weight * rampBetween(kChanceCorrelation, kSureCorrelation, moments.correlation());
    }
    return agreeing / cast;
}

float PlaceLikeness::agreementNear(Point centre, const FramePixels &pixels) const
{
    // Shifts cover the cells between these steps.
    constexpr float step = 2 * kShiftBorder + 1;
    PlaceLikeness moved = *this;
    float best = 0;
    for (const float down : {-step, 0.0f, step}) {
        for (const float across : {-step, 0.0f, step}) {
            const Point from =
                toPicture_(Point{float(columns_) / 2 + across, float(rows_) / 2 + down});
            moved.toPicture_ = Affine{.x0 = centre.x - from.x, .y0 = centre.y - from.y}(toPicture_);
            moved.sample(pixels);
            best = std::max(best, agreementWith(moved).value_or(0));
        }
    }
    return best;
}

bool PlaceLikeness::differsPlainlyFrom(const PlaceLikeness &earlier) const
{
    constexpr float plainDifference = 12;
    size_t changed = 0;
    for (size_t i = 0; i < levels_.size(); ++i)
        changed += std::abs(levels_[i] - earlier.levels_[i]) > plainDifference;
    return 10 * changed > levels_.size();
}

void PlaceLikeness::blend(const PlaceLikeness &later, float share)
{
    for (size_t i = 0; i < levels_.size(); ++i)
        levels_[i] = std::lerp(levels_[i], later.levels_[i], share);
}

} // namespace onnxinfer::vision
