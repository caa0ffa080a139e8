// The keypoints of one subject: each lies where its own channel of a map peaks.
#include "engine/vision/decode/parts/clues.h"
#include "engine/vision/decode/parts/dense_map.h"
#include "engine/vision/decode/parts/direct_points.h"

#include <bit>
#include <limits>

namespace onnxinfer::vision {
namespace {

constexpr int kCocoKeypointCount = 17;

struct Peak {
    int column = 0;
    int row = 0;
    float value = -std::numeric_limits<float>::infinity();
};

Peak peakWithin(Outputs outputs, const DenseMap &map, const Rect &cells, int channel)
{
    Peak peak{cells.x, cells.y};
    for (int row = cells.y; row < cells.y + cells.height; ++row) {
        for (int column = cells.x; column < cells.x + cells.width; ++column) {
            if (const float value = map.at(outputs, column, row, channel); value > peak.value)
                peak = {column, row, value};
        }
    }
    return peak;
}

/// How far from the middle one of three samples their curve peaks. It is exact for a Gaussian.
float summitOffset(float before, float middle, float after)
{
    if (before > 0 && after > 0)
        std::tie(before, middle, after) =
            std::tuple{std::log(before), std::log(middle), std::log(after)};
    const float offset = (after - before) / (2 * (2 * middle - before - after));
    return std::isfinite(offset) ? std::clamp(offset, -0.5f, 0.5f) : 0;
}

/// HRNet, SimpleBaseline and ViTPose: a Gaussian about each point, with its score for a height.
class GaussiansHead : public Head {
public:
    GaussiansHead(const ModelDescription &model, const DenseMap &map, Evidence evidence)
        : map_(map), evidence_(evidence),
          holdsLogits_(neededActivation(model, map.output) == Activation::Sigmoid),
          input_(withColours(model, kTopDownLayout, kImageNetColours))
    {
    }

    Evidence evidence() const override { return evidence_; }
    std::string inputSettings() const override { return input_; }
    bool isSureOfColours() const override { return false; }
    int classCount() const override { return map_.channels; }

    Findings summarise(Outputs outputs, const Filter &filter,
                       std::span<const std::string> /*names*/) override
    {
        Findings findings{.keypoints = std::vector<Keypoint>(map_.channels)};
        const Rect cells = map_.cellsWithin(filter.visible);
        for (int k = 0; k < map_.channels; ++k) {
            const Peak peak = peakWithin(outputs, map_, cells, k);
            const auto beside = [&](int right, int down) {
                return map_.at(outputs, peak.column + right, peak.row + down, k);
            };
            // Training puts a point's Gaussian at its position over the stride, with no half cell.
            Point cell{float(peak.column), float(peak.row)};
            if (peak.column > 0 && peak.column + 1 < map_.width)
                cell.x += summitOffset(beside(-1, 0), peak.value, beside(1, 0));
            if (peak.row > 0 && peak.row + 1 < map_.height)
                cell.y += summitOffset(beside(0, -1), peak.value, beside(0, 1));
            findings.keypoints[k] = {map_.toInput(cell), holdsLogits_
                                                             ? sigmoid(peak.value)
                                                             : std::clamp(peak.value, 0.0f, 1.0f)};
        }
        return findings;
    }

private:
    DenseMap map_;
    Evidence evidence_;
    bool holdsLogits_;
    std::string input_;
};

/// PoseNet and BodyPix: a coarse map, and offsets from each cell in pixels, all y and then all x.
class PoseNetHead : public Head {
public:
    PoseNetHead(const ModelDescription &model, const DenseMap &heat, const DenseMap &offsets,
                const std::optional<DenseMap> &person, Evidence evidence)
        : heat_(centred(model, heat)), offsets_(offsets), evidence_(evidence),
          holdsLogits_(neededActivation(model, heat.output)
                           .value_or(endsInProbabilities(model, heat.output)
                                         ? Activation::None
                                         : Activation::Sigmoid) != Activation::None),
          // Only its MobileNets are trained on -1..1, and only they have no pooling.
          input_(withColours(model, "fit=stretch",
                             usesAny(model, {"MaxPool"})
                                 ? "color-order=rgb scale=1 mean=123.15,115.9,103.06 std=1"
                                 : kSignedRgb))
    {
        if (person) {
            person_ = centred(model, *person);
            personThreshold_ =
                maskThreshold(model, 0.7f, !endsInProbabilities(model, person->output));
        }
    }

    Evidence evidence() const override { return evidence_; }
    std::string inputSettings() const override { return input_; }
    void specialise(Family &family) const override { family.freeSize = "long-side=640"; }
    int classCount() const override { return heat_.channels; }

    Findings summarise(Outputs outputs, const Filter &filter,
                       std::span<const std::string> /*names*/) override
    {
        Findings findings{.keypoints = std::vector<Keypoint>(heat_.channels)};
        const Rect cells = heat_.cellsWithin(filter.visible);
        for (int k = 0; k < heat_.channels; ++k) {
            const auto [column, row, value] = peakWithin(outputs, heat_, cells, k);
            const Point centre = heat_.toInput(Point{float(column) + 0.5f, float(row) + 0.5f});
            findings.keypoints[k] = {
                {centre.x + offsets_.at(outputs, column, row, heat_.channels + k),
                 centre.y + offsets_.at(outputs, column, row, k)},
                holdsLogits_ ? sigmoid(value) : std::clamp(value, 0.0f, 1.0f)};
        }
        if (person_)
            findings.mask = person_->maskOf(outputs, filter.visible, personThreshold_);
        return findings;
    }

private:
    /// The cells' centres are a whole stride apart. They start at 0 for the sides that the model
    /// was trained on, which are one more than a multiple of that. For any other, TensorFlow pads
    /// so that they end at the last pixel.
    static DenseMap centred(const ModelDescription &model, DenseMap map)
    {
        const auto stride =
            float(std::bit_floor(unsigned((model.inputWidth - 1) / (map.width - 1))));
        const auto origin = [&](int side, int cells) {
            const float spare = float(side - 1) - stride * float(cells - 1);
            return (takesChannelsLast(model) ? spare : 0) - stride / 2;
        };
        map.toInput = {.xx = stride,
                       .x0 = origin(model.inputWidth, map.width),
                       .yy = stride,
                       .y0 = origin(model.inputHeight, map.height)};
        return map;
    }

    DenseMap heat_;
    DenseMap offsets_;
    std::optional<DenseMap> person_;
    float personThreshold_ = 0;
    Evidence evidence_;
    bool holdsLogits_;
    std::string input_;
};

/// OpenSeeFace: a third of the channels are maps, and the rest the offsets from each cell, all y
/// and then all x, squeezed by a sigmoid.
class SqueezedOffsetsHead : public Head {
public:
    SqueezedOffsetsHead(const ModelDescription &model, const DenseMap &map)
        : map_(map), last_{float(model.inputWidth - 1), float(model.inputHeight - 1)},
          input_(withColours(model, "fit=stretch region-margin=1.25", kImageNetColours))
    {
    }

    Evidence evidence() const override { return Evidence::Names; }
    std::string inputSettings() const override { return input_; }
    int classCount() const override { return map_.channels / 3; }

    Findings summarise(Outputs outputs, const Filter &filter,
                       std::span<const std::string> /*names*/) override
    {
        const int count = classCount();
        Findings findings{.keypoints = std::vector<Keypoint>(count)};
        const Rect cells = map_.cellsWithin(filter.visible);
        for (int k = 0; k < count; ++k) {
            const Peak peak = peakWithin(outputs, map_, cells, k);
            const auto along = [&](int cell, int cellCount, int channel) {
                const float squeezed =
                    std::clamp(map_.at(outputs, peak.column, peak.row, channel), 1e-7f, 1 - 1e-7f);
                return float(cell) / float(cellCount - 1) +
                       std::log(squeezed / (1 - squeezed)) / 16;
            };
            findings.keypoints[k] = {{last_.x * along(peak.column, map_.width, 2 * count + k),
                                      last_.y * along(peak.row, map_.height, count + k)},
                                     std::clamp(peak.value, 0.0f, 1.0f)};
        }
        return findings;
    }

private:
    DenseMap map_;
    Point last_;
    std::string input_;
};

bool hasSqueezedOffsets(const ModelDescription &model, const DenseMap &map)
{
    constexpr int facePoints = 66;
    return model.profile->settings.among<bool>("offset-encoding", {"none", "sigmoid"})
               .value_or(map.channels == 3 * facePoints && map.stride() == 8) &&
           map.channels % 3 == 0;
}

/// The output that the head key `key` names, or else the first, that has `channels` on `grid`.
/// BodyPix has more of each kind, for its body parts and for grouping.
std::optional<DenseMap> mapOnGrid(const ModelDescription &model, Key<Settings::Text> key,
                                  const DenseMap &grid, int channels)
{
    const auto stated = outputStatedBy(model, key);
    for (int i = 0; i < std::ssize(model.outputs); ++i) {
        if (stated ? i != *stated : isCalled(model, i, {"long", "part", "displacement"}))
            continue;
        const auto map = denseMapOf(model, i, grid.interleaved);
        if (map && map->channels == channels && map->width == grid.width &&
            map->height == grid.height)
            return map;
    }
    return std::nullopt;
}

std::unique_ptr<Head> matchPoseNet(const ModelDescription &model)
{
    for (int i = 0; i < std::ssize(model.outputs); ++i) {
        // The offsets show the layout, which a map of 17x17x17 does not.
        const auto grid = denseMapOf(model, i);
        if (!grid || grid->channels % 2 != 0 || grid->stride() < 2)
            continue;
        const auto offsets = mapOnGrid(model, "offsets-output", *grid, grid->channels);
        const auto heat = mapOnGrid(model, "output", *grid, grid->channels / 2);
        if (!offsets || !heat)
            continue;
        // Other networks have pairs of channels too, such as OpenPose's fields along the limbs.
        const bool isNamed = model.profile->settings.has("offsets-output") ||
                             (isCalled(model, heat->output, {"heat"}) &&
                              isCalled(model, offsets->output, {"offset"}) && heat->channels > 1);
        if (isNamed || (heat->channels == kCocoKeypointCount && heat->stride() > 4))
            return std::make_unique<PoseNetHead>(model, *heat, *offsets,
                                                 mapOnGrid(model, "mask-output", *grid, 1),
                                                 isNamed ? Evidence::Names : Evidence::Shapes);
    }
    return nullptr;
}

Evidence gaussiansEvidence(const ModelDescription &model, const DenseMap &map)
{
    if (isCalled(model, map.output, {"heatmap"}))
        return Evidence::Names;
    // The skeletons of MPII, COCO, hands, Halpe, faces and whole bodies.
    constexpr int usualCounts[] = {16, kCocoKeypointCount, 21, 26, 68, 98, 106, 133};
    const bool isLikely =
        map.stride() >= 4 && map.stride() <= 8 && map.channels > 1 &&
        (std::ranges::count(usualCounts, map.channels) > 0 || model.inputHeight > model.inputWidth);
    // After a sigmoid, blank maps are as likely masks, or a detector's centres.
    const bool mayBe = isDeep(model) && map.stride() >= 2 && map.stride() <= 8 &&
                       map.channels > 3 && endsInLogits(model, map.output);
    const OutputBehaviour *behaviour = isLikely || mayBe ? behaviourOf(model, map.output) : nullptr;
    if (!behaviour || behaviour->isConstant)
        return isLikely ? Evidence::Shapes : Evidence::OnlyIfNamed;
    return isMostlyBlank(*behaviour) ? Evidence::Graph : Evidence::OnlyIfNamed;
}

std::unique_ptr<Head> matchHeatmap(const ModelDescription &model)
{
    if (auto head = matchPoseNet(model))
        return head;
    const auto output = soleOutput(model);
    const auto map = output ? denseMapOf(model, *output) : std::nullopt;
    if (map && hasSqueezedOffsets(model, *map))
        return std::make_unique<SqueezedOffsetsHead>(model, *map);
    if (map)
        return std::make_unique<GaussiansHead>(model, *map, gaussiansEvidence(model, *map));
    return matchDirectPoints(model);
}

std::string describeHeatmap(const ModelDescription & /*model*/)
{
    return "a map [1,points,H,W] or [1,H,W,points] in the input's proportions, alone or with "
           "offsets in twice as many channels; or coordinates such as [1,points,3] or [1,2*points]";
}

} // namespace

extern constexpr Family kHeatmap = {
    .name = "heatmap",
    .description = "The keypoints of one subject",
    .match = matchHeatmap,
    .expectation = describeHeatmap,
    .keys = "output, point-format, point-units, offsets-output, activation",
    .freeSize = "width=192 height=256",
    .finds = Finds::Nothing,
};

} // namespace onnxinfer::vision
