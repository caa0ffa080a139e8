// A blur here is no filter, which could be undone. Like pixelation, it keeps only the means of a
// few large blocks, and then draws a smooth surface through them.
#include "engine/vision/redact/painter.h"

#include "engine/vision/redact/coverage.h"
#include "engine/vision/redact/plane.h"

#include <opencv2/core/hal/hal.hpp>
#include <opencv2/imgproc.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace onnxinfer::redaction {
namespace {

using vision::Frame;
using vision::Rect;

/// Blocks along the longer side of an object; of a frame that may be one large face; and of a
/// background.
constexpr float kBlocksOfObject = 4;
constexpr float kBlocksOfFrame = 6;
constexpr float kBlocksOfBackground = 16;
/// In pixels.
constexpr float kSmallestBlock = 4;
/// A block's mean is taken from about this many of its rows.
constexpr int kRowsOfBlock = 16;
constexpr int64_t kMostPicturesOfPatches = 32;
/// However small the picture, patches may add up to this.
constexpr int64_t kPixelsAlwaysPainted = 1 << 22;

/// Where block `index` of `count` begins. They are equal, since a thin last one would show detail.
int startOfBlock(int index, int count, int length)
{
    return int(int64_t(index) * length / count);
}

/// A coverage as one plane needs it: each sample is hidden as much as the most hidden of its
/// pixels.
class SampleCoverage {
public:
    /// `area` is where the coverage lies in the frame.
    SampleCoverage(const Coverage &coverage, const Rect &area, const Plane &plane)
        : pixels_(coverage.pixels.data()), area_(area), samples_(plane.samplesOf(area)),
          subsampleX_(plane.subsampleX()), subsampleY_(plane.subsampleY()),
          line_(size_t(samples_.width) << subsampleX_), halves_(line_.size())
    {
    }

    /// `y` counts from the first row of samples. It lasts until the next call.
    std::span<const uint8_t> row(int y)
    {
        const int top = std::max(((samples_.y + y) << subsampleY_) - area_.y, 0);
        const int bottom = std::min(((samples_.y + y + 1) << subsampleY_) - area_.y, area_.height);
        const uint8_t *pixels = pixels_ + ptrdiff_t(top) * area_.width;
        if (subsampleX_ == 0 && subsampleY_ == 0)
            return {pixels, size_t(area_.width)};

        std::ranges::fill(line_, 0);
        uint8_t *aligned = &line_[area_.x - (samples_.x << subsampleX_)];
        for (int row = top; row < bottom; ++row, pixels += area_.width)
            std::transform(pixels, pixels + area_.width, aligned, aligned, larger);
        for (int left = subsampleX_; left-- > 0; line_.swap(halves_)) {
            const uint8_t *pairs = line_.data();
            uint8_t *halves = halves_.data();
            for (size_t i = 0, count = size_t(samples_.width) << left; i < count; ++i)
                halves[i] = larger(pairs[2 * i], pairs[2 * i + 1]);
        }
        return {line_.data(), size_t(samples_.width)};
    }

private:
    static constexpr auto larger = [](uint8_t a, uint8_t b) { return a > b ? a : b; };

    const uint8_t *pixels_;
    Rect area_;
    Rect samples_;
    int subsampleX_;
    int subsampleY_;
    std::vector<uint8_t> line_;
    std::vector<uint8_t> halves_;
};

/// The mean levels of what is hidden in each block. Where that is little, the neighbours make up
/// for the rest, so that what is shown gets no halo, and a few pixels do not speak for a block.
cv::Mat blockMeans(const Plane &plane, const Rect &samples, cv::Size blocks, SampleCoverage *cover)
{
    // Both are over the block's size.
    cv::Mat_<float> totals(blocks), shares(blocks);
    std::vector<Level> levels(samples.width);
    std::vector<uint32_t> sums(samples.width), counts(samples.width);
    const std::vector<uint8_t> everything(cover ? 0 : samples.width, UINT8_MAX);
    for (int y = 0; y < blocks.height; ++y) {
        const int top = startOfBlock(y, blocks.height, samples.height);
        const int bottom = startOfBlock(y + 1, blocks.height, samples.height);
        // It is odd, so that both fields of an interlaced frame count.
        const int step = (bottom - top) / kRowsOfBlock | 1;
        int rows = 0;
        std::ranges::fill(sums, 0);
        std::ranges::fill(counts, 0);
        for (int row = top + step / 2; row < bottom; row += step, ++rows) {
            plane.read(samples.x, samples.y + row, levels);
            const uint8_t *covered = cover ? cover->row(row).data() : everything.data();
            for (size_t i = 0; i < levels.size(); ++i) {
                const uint32_t isHidden = covered[i] >> 7;
                sums[i] += levels[i] & -isHidden;
                counts[i] += isHidden;
            }
        }
        for (int x = 0; x < blocks.width; ++x) {
            const int left = startOfBlock(x, blocks.width, samples.width);
            const int right = startOfBlock(x + 1, blocks.width, samples.width);
            const auto meanOf = [&](const std::vector<uint32_t> &columns) {
                const int64_t sum =
                    std::accumulate(columns.begin() + left, columns.begin() + right, int64_t{0});
                return float(double(sum) / (double(right - left) * rows));
            };
            totals(y, x) = meanOf(sums);
            shares(y, x) = meanOf(counts);
        }
    }
    if (cover) {
        // Where the neighbours have nothing hidden either, all of the blocks do.
        constexpr double faint = 1e-3;
        const double usual = cv::sum(totals)[0] / std::max(cv::sum(shares)[0], 1e-9);
        cv::Mat nearTotals, nearShares;
        cv::blur(totals, nearTotals, {3, 3});
        cv::blur(shares, nearShares, {3, 3});
        totals += (1 - shares).mul((nearTotals + faint * usual) / (nearShares + faint));
    }
    cv::Mat means;
    totals.convertTo(means, CV_16U);
    return means;
}

/// What takes the place of some samples, row by row.
class Veil {
public:
    Veil(Level level, const Rect &samples)
        : lines_(1, samples.width, level), height_(samples.height)
    {
    }

    Veil(const cv::Mat_<Level> &means, const Rect &samples, bool isSmooth) : height_(samples.height)
    {
        if (isSmooth)
            smooth(means, samples.width);
        else
            widen(means, samples.width);
    }

    /// It lasts until the next call.
    std::span<const Level> row(int y)
    {
        if (between_.empty())
            return {lines_[int((int64_t(y + 1) * lines_.rows - 1) / height_)], size_t(lines_.cols)};
        const double at =
            std::clamp((y + 0.5) * lines_.rows / height_ - 0.5, 0.0, lines_.rows - 1.0);
        const Level *above = lines_[int(at)];
        const Level *below = lines_[std::min(int(at) + 1, lines_.rows - 1)];
        const double weight = at - int(at);
        std::array weights{1 - weight, weight, 0.0};
        cv::hal::addWeighted16u(above, 0, below, 0, between_.data(), 0, lines_.cols, 1,
                                weights.data());
        return between_;
    }

private:
    void widen(const cv::Mat_<Level> &means, int width)
    {
        lines_.create(means.rows, width);
        for (int y = 0; y < means.rows; ++y) {
            for (int x = 0; x < means.cols; ++x)
                std::fill(lines_[y] + startOfBlock(x, means.cols, width),
                          lines_[y] + startOfBlock(x + 1, means.cols, width), means(y, x));
        }
    }

    void smooth(const cv::Mat_<Level> &means, int width)
    {
        // Straight lines between the means would show their grid, so large blocks are rounded off.
        constexpr int finer = 3;
        constexpr int smallBlock = 12;
        cv::Mat knots = means;
        if (width > smallBlock * means.cols) {
            cv::resize(means, knots, {}, finer, finer, cv::INTER_LINEAR);
            cv::blur(knots, knots, {finer, finer}, {-1, -1}, cv::BORDER_REPLICATE);
        }
        cv::resize(knots, lines_, {width, knots.rows}, 0, 0, cv::INTER_LINEAR);
        between_.resize(width);
    }

    /// Rows at full width, spread evenly over the height.
    cv::Mat_<Level> lines_;
    int height_;
    /// Empty if each line is repeated.
    std::vector<Level> between_;
};

/// Draws a row of the veil as far as `cover` says. Most of a row is wholly hidden or wholly shown,
/// so it goes by runs, and only those on an edge are read.
void blendRow(const Plane &plane, int column, int row, std::span<const Level> veil,
              std::span<const uint8_t> cover)
{
    constexpr size_t longestRun = 64;
    for (size_t first = 0; first < veil.size(); first += longestRun) {
        const size_t count = std::min(longestRun, veil.size() - first);
        uint8_t inAll = UINT8_MAX, inAny = 0;
        for (const uint8_t share : cover.subspan(first, count)) {
            inAll &= share;
            inAny |= share;
        }
        if (inAll == UINT8_MAX) {
            plane.write(column + int(first), row, veil.subspan(first, count));
        } else if (inAny != 0) {
            std::array<Level, longestRun> storage{};
            const std::span levels(storage.data(), count);
            plane.read(column + int(first), row, levels);
            for (size_t i = 0; i < count; ++i) {
                const unsigned share = cover[first + i];
                levels[i] = Level((veil[first + i] * share + levels[i] * (255 - share)) / 255);
            }
            plane.write(column + int(first), row, levels);
        }
    }
}

class Painter {
public:
    Painter(const Frame &frame, const Rect &picture, const RedactSettings &settings)
        : frame_(frame), picture_(picture), style_(settings.style),
          color_(levelsOf(settings.color, frame))
    {
    }

    /// `block` is in pixels.
    void paint(const Coverage &coverage, float block) const
    {
        const Rect area{picture_.x + coverage.area.x, picture_.y + coverage.area.y,
                        coverage.area.width, coverage.area.height};
        if (area.width == 0 || area.height == 0)
            return;
        for (int c = 0; c < Plane::countIn(frame_); ++c) {
            const Plane plane(frame_, c);
            const Rect samples = plane.samplesOf(area);
            if (coverage.pixels.empty()) {
                Veil veil = veilOver(area, c, block, nullptr);
                for (int y = 0; y < samples.height; ++y)
                    plane.write(samples.x, samples.y + y, veil.row(y));
                continue;
            }
            SampleCoverage cover(coverage, area, plane);
            Veil veil = veilOver(area, c, block, &cover);
            for (int y = 0; y < samples.height; ++y)
                blendRow(plane, samples.x, samples.y + y, veil.row(y), cover.row(y));
        }
    }

private:
    Veil veilOver(const Rect &area, int component, float block, SampleCoverage *cover) const
    {
        const Plane plane(frame_, component);
        const Rect samples = plane.samplesOf(area);
        if (style_ == Style::Fill)
            return {color_[component], samples};
        block = std::max(block, kSmallestBlock);
        const cv::Size blocks(std::clamp(int(float(area.width) / block), 1, samples.width),
                              std::clamp(int(float(area.height) / block), 1, samples.height));
        return {blockMeans(plane, samples, blocks, cover), samples, style_ == Style::Blur};
    }

    Frame frame_;
    Rect picture_;
    Style style_;
    std::array<Level, 3> color_;
};

float longerSideOf(const Rect &picture)
{
    return float(std::max(picture.width, picture.height));
}

float blockOf(const Patch *patch)
{
    return std::max(patch->box.w, patch->box.h) / kBlocksOfObject;
}

bool areTooMany(std::span<const Patch> patches, const Rect &picture)
{
    int64_t pixels = 0;
    for (const Patch &patch : patches) {
        const Rect reach = reachOf(patch, picture.width, picture.height);
        pixels += int64_t(reach.width) * reach.height;
    }
    return pixels >
           std::max(kMostPicturesOfPatches * picture.width * picture.height, kPixelsAlwaysPainted);
}

} // namespace

void hide(const Frame &frame, const Rect &picture, std::span<const Patch> patches,
          const RedactSettings &settings)
{
    if (areTooMany(patches, picture))
        return hideAll(frame, picture, settings);
    const Painter painter(frame, picture, settings);
    if (settings.invert) {
        return painter.paint(coverageOfAllBut(patches, picture.width, picture.height),
                             longerSideOf(picture) / kBlocksOfBackground);
    }
    // The coarsest come last, so that each object ends up with no more detail than is its due.
    std::vector<const Patch *> ordered(patches.size());
    std::iota(ordered.begin(), ordered.end(), patches.data());
    std::ranges::sort(ordered, {}, blockOf);
    for (const Patch *patch : ordered)
        painter.paint(coverageOf(*patch, picture.width, picture.height), blockOf(patch));
}

Coverage whatIsHidden(const Rect &picture, std::span<const Patch> patches,
                      const RedactSettings &settings)
{
    if (areTooMany(patches, picture))
        return {{0, 0, picture.width, picture.height}};
    return (settings.invert ? coverageOfAllBut : coverageOfAll)(patches, picture.width,
                                                                picture.height);
}

void hideAll(const Frame &frame, const Rect &picture, const RedactSettings &settings)
{
    Painter(frame, picture, settings)
        .paint({{0, 0, picture.width, picture.height}}, longerSideOf(picture) / kBlocksOfFrame);
}

} // namespace onnxinfer::redaction
