#include "engine/vision/change/change_detector.h"

#include "engine/vision/convert/recipe.h"

#include <cmath>
#include <numeric>

namespace onnxinfer::vision {
namespace {

/// In levels of 255. Less may be rounding.
constexpr float kFaintest = 1.5f;
/// Beyond this, what looks like noise may be a texture that has moved.
constexpr float kMostNoise = 20;
/// Noise alone passes it in one square of a million.
constexpr float kDeviations = 5;

/// Over a patch of squares, noise averages out and a faint object does not, so there a change
/// weighs more.
constexpr int kSquaresInPatch = 4;
constexpr float kPatchWeight = 2;

/// About so many squares stand for a picture.
constexpr size_t kSamples = 400;

constexpr int kBlocksInDistrict = 4;
/// With faint changes in no more of the districts, those are no flicker.
constexpr double kMostStirredWhenStill = 0.1;
constexpr double kLeastWidespread = 0.5;

float quantile(std::span<float> values, double share)
{
    const auto place = values.begin() + ptrdiff_t(share * double(values.size()));
    std::ranges::nth_element(values, place);
    return *place;
}

void markAll(const Rect &which, BlockMask &blocks)
{
    for (int y = which.y; y < which.y + which.height; ++y) {
        for (int x = which.x; x < which.x + which.width; ++x)
            blocks.mark(x, y);
    }
}

convert::Placement checkedPlacement(const Frame &frame, const Crop &crop)
{
    convert::requireConvertible(frame, crop.region, crop.margin, crop.format);
    return convert::place(crop, frame.pixelAspect);
}

} // namespace

ChangeDetector::ChangeDetector(const Frame &frame, const Crop &crop)
    : thumbnail_(frame, checkedPlacement(frame, crop)), columns_(thumbnail_.columns()),
      rows_(thumbnail_.rows()), changed_(crop.format.width, crop.format.height),
      strengths_(size_t(changed_.rows()) * changed_.columns()),
      current_(size_t(thumbnail_.components()) * rows_ * columns_),
      differences_(size_t(rows_) * columns_)
{
    const auto [left, top] = thumbnail_.blockOf(0, 0);
    const auto [right, bottom] = thumbnail_.blockOf(columns_ - 1, rows_ - 1);
    shown_ = {left, top, right - left + 1, bottom - top + 1};
}

void ChangeDetector::compare(const Frame &frame, float least)
{
    thumbnail_.take(frame, current_);
    contrast_ = contrast(frame.depth);
    const float faintest = kFaintest * contrast_;
    std::ranges::fill(strengths_, computed_.empty() ? INFINITY : 0);
    for (size_t first = 0; first < computed_.size(); first += differences_.size()) {
        for (size_t i = 0; i < differences_.size(); ++i)
            differences_[i] = current_[first + i] - computed_[first + i];
        const float threshold =
            std::min(kDeviations * noise(), kMostNoise * std::min(2 * contrast_, 1.0f));
        weighSquares(std::max(threshold, faintest));
        weighPatches(std::max(threshold / kSquaresInPatch, faintest / kPatchWeight));
    }

    least_ = districtsPast(0) <= kMostStirredWhenStill ? 0 : least * contrast_;
    changed_.clear();
    for (size_t i = 0; i < strengths_.size(); ++i) {
        if (strengths_[i] > least_)
            changed_.mark(int(i % changed_.columns()), int(i / changed_.columns()));
    }
}

float ChangeDetector::contrast(int depth)
{
    // A thermal camera fills a few hundred of its 65,536 levels, which the user then stretches.
    constexpr float usualRange = 96;
    float range = 0;
    for (size_t first = 0; first < current_.size(); first += differences_.size()) {
        work_.clear();
        for (size_t i = 0; i < differences_.size(); i += differences_.size() / kSamples | 1)
            work_.push_back(current_[first + i]);
        range = std::max(range, quantile(work_, 0.98) - quantile(work_, 0.02));
    }
    return std::clamp(range / usualRange, std::ldexp(0.5f, 8 - std::max(depth, 8)), 1.0f);
}

float ChangeDetector::noise()
{
    // Between neighbours, a change of light cancels. The lower quartile leaves out what moves.
    constexpr float quartileOfUnitNoise = 0.45f;
    const size_t step = differences_.size() / kSamples | 1;
    work_.clear();
    for (size_t i = 1; i < differences_.size(); i += step)
        work_.push_back(std::abs(differences_[i] - differences_[i - 1]));
    return work_.empty() ? 0 : quantile(work_, 0.25) / quartileOfUnitNoise;
}

void ChangeDetector::weigh(int column, int row, float strength)
{
    const auto [x, y] = thumbnail_.blockOf(column, row);
    float &most = strengths_[size_t(y) * changed_.columns() + x];
    most = std::max(most, strength);
}

void ChangeDetector::weighSquares(float threshold)
{
    const float *difference = differences_.data();
    for (int row = 0; row < rows_; ++row) {
        for (int column = 0; column < columns_; ++column) {
            if (const float strength = std::abs(*difference++); strength > threshold)
                weigh(column, row, strength);
        }
    }
}

void ChangeDetector::weighPatches(float threshold)
{
    constexpr int side = kSquaresInPatch;
    for (int top = 0; top + side <= rows_; top += side / 2) {
        work_.assign(columns_, 0);
        for (int row = top; row < top + side; ++row) {
            for (int column = 0; column < columns_; ++column)
                work_[column] += differences_[size_t(row) * columns_ + column];
        }
        for (int left = 0; left + side <= columns_; left += side / 2) {
            const auto sums = std::span(work_).subspan(left, side);
            const float mean = std::abs(std::reduce(sums.begin(), sums.end())) / (side * side);
            for (int i = 0; mean > threshold && i < side * side; ++i)
                weigh(left + i % side, top + i / side, kPatchWeight * mean);
        }
    }
}

double ChangeDetector::districtsPast(float strength) const
{
    const int across = (shown_.width - 1) / kBlocksInDistrict + 1;
    const int down = (shown_.height - 1) / kBlocksInDistrict + 1;
    std::vector<uint8_t> isPast(size_t(across) * down);
    for (int y = 0; y < shown_.height; ++y) {
        const float *row = &strengths_[size_t(shown_.y + y) * changed_.columns() + shown_.x];
        for (int x = 0; x < shown_.width; ++x) {
            if (row[x] > strength)
                isPast[y / kBlocksInDistrict * across + x / kBlocksInDistrict] = 1;
        }
    }
    return double(std::ranges::count(isPast, 1)) / double(isPast.size());
}

bool ChangeDetector::isWidespread() const
{
    return districtsPast(least_) >= kLeastWidespread;
}

Rect ChangeDetector::blocksUnder(const Box &box) const
{
    const auto along = [](float start, float length, int count) {
        return convert::pixelsBetween(start / BlockMask::kSide,
                                      std::ceil((start + length) / BlockMask::kSide), 0, count);
    };
    const auto [left, width] = along(box.x, box.w, changed_.columns());
    const auto [top, height] = along(box.y, box.h, changed_.rows());
    return {left, top, width, height};
}

int ChangeDetector::countPast(const Rect &blocks, float strength) const
{
    int count = 0;
    for (int y = blocks.y; y < blocks.y + blocks.height; ++y) {
        for (int x = blocks.x; x < blocks.x + blocks.width; ++x)
            count += strengths_[size_t(y) * changed_.columns() + x] > strength ? 1 : 0;
    }
    return count;
}

void ChangeDetector::watch(const Box &box, BlockMask &blocks)
{
    if (const Rect under = blocksUnder(box); countPast(under, 0) > 0) {
        markAll(under, changed_);
        markAll(under, blocks);
    }
}

void ChangeDetector::markIfAltered(const Box &box, BlockMask &blocks) const
{
    // Less is an edge that shimmers.
    constexpr float strong = 24;
    constexpr double leastShare = 0.02;
    const Rect under = blocksUnder(box);
    if (countPast(under, strong * contrast_) > leastShare * under.width * under.height)
        markAll(under, blocks);
}

void ChangeDetector::acceptChanged()
{
    if (computed_.empty())
        return acceptAll();
    for (int row = 0; row < rows_; ++row) {
        for (int column = 0; column < columns_; ++column) {
            const auto [x, y] = thumbnail_.blockOf(column, row);
            if (changed_.row(y)[x] == 0)
                continue;
            for (size_t i = size_t(row) * columns_ + column; i < current_.size();
                 i += differences_.size())
                computed_[i] = current_[i];
        }
    }
}

} // namespace onnxinfer::vision
