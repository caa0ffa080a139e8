// Semantic segmentation: a class for every cell, as scores to compare or as the winner's id.
#include "engine/vision/decoders/clues.h"
#include "engine/vision/decoders/dense_map.h"

#include <limits>

namespace onnxinfer::vision {
namespace {

/// The id of a cell whose value is no class's.
constexpr int kNoClass = -1;
/// Where no labels tell how many classes a map of ids has.
constexpr size_t kMostUnnamedIds = 255;

/// Where a class is.
struct Extent {
    int64_t cells = 0;
    int left = INT32_MAX;
    int top = INT32_MAX;
    int right = 0;
    int bottom = 0;

    void add(int row, int first, int end)
    {
        cells += end - first;
        left = std::min(left, first);
        top = std::min(top, row);
        right = std::max(right, end);
        bottom = row + 1;
    }
};

class SemanticHead : public Head {
public:
    SemanticHead(const ModelDescription &model, const DenseMap &map, Evidence evidence)
        : map_(map), evidence_(evidence),
          background_(model.profile->settings.integer("background").value_or(0)),
          // The usual data sets come with their usual training code.
          input_(map.channels == 21 || map.channels == 19 || map.channels == 150
                     ? withColours(model, "fit=stretch",
                                   takesChannelsLast(model) ? kSignedRgb : kImageNetColours)
                     : "fit=stretch")
    {
    }

    Evidence evidence() const override { return evidence_; }
    std::string inputSettings() const override { return input_; }
    int classCount() const override { return holdsIds() ? 0 : map_.channels; }
    void specialise(Family &family) const override { family.holdsClassIds = holdsIds(); }

    void propose(Outputs outputs, const Filter &filter, std::vector<Candidate> &candidates) override
    {
        visible_ = filter.visible;
        cells_ = map_.cellsWithin(filter.visible);
        ids_.resize(size_t(cells_.width) * cells_.height);
        extents_.assign(
            holdsIds() ? std::max(filter.keptClasses.size(), kMostUnnamedIds) : map_.channels, {});
        for (int row = 0; row < cells_.height; ++row) {
            const std::span ids(&ids_[size_t(row) * cells_.width], cells_.width);
            classify(outputs[map_.output], size_t(cells_.y + row) * map_.width + cells_.x, ids);
            measure(row, ids);
        }
        for (int id = 0; id < std::ssize(extents_); ++id) {
            if (id != background_ && isWanted(filter, id))
                candidates.push_back({id, id, shareOf(id), boxOf(extents_[id])});
        }
    }

    Findings describe(Outputs /*outputs*/, const Candidate &candidate) override
    {
        // With a margin, so that its edge is interpolated like any other.
        const Extent &extent = extents_[candidate.classId];
        const int left = std::max(extent.left - 1, 0);
        const int top = std::max(extent.top - 1, 0);
        const Rect part{left, top, std::min(extent.right + 1, cells_.width) - left,
                        std::min(extent.bottom + 1, cells_.height) - top};
        return {.mask = maskWhere(part, candidate.box,
                                  [&](int id) { return id == candidate.classId; })};
    }

    Findings summarise(Outputs /*outputs*/, const Filter &filter,
                       std::span<const std::string> names) override
    {
        Findings findings;
        std::vector<uint8_t> masked(extents_.size());
        for (int id = 0; id < std::ssize(extents_); ++id) {
            if (!isWanted(filter, id))
                continue;
            findings.classes.push_back({.label = id < std::ssize(names) ? names[id] : "",
                                        .classId = id,
                                        .score = shareOf(id)});
            masked[id] = id != background_;
        }
        std::ranges::sort(findings.classes, {}, [](const Classification &kind) {
            return std::pair{-kind.score, kind.classId};
        });
        findings.mask = maskWhere({0, 0, cells_.width, cells_.height}, visible_,
                                  [&](int id) { return id != kNoClass && masked[id]; });
        return findings;
    }

private:
    bool holdsIds() const { return map_.channels == 1; }
    float shareOf(int id) const { return float(double(extents_[id].cells) / double(ids_.size())); }

    bool isWanted(const Filter &filter, int id) const
    {
        return extents_[id].cells > 0 && filter.accepts(id, shareOf(id));
    }

    /// Fills `ids` for the cells from `first`, in the order that the scores lie in memory.
    void classify(std::span<const float> values, size_t first, std::span<int> ids)
    {
        if (holdsIds()) {
            const auto count = float(extents_.size());
            std::ranges::transform(values.subspan(first, ids.size()), ids.begin(), [&](float id) {
                return id >= 0 && id < count ? int(id) : kNoClass;
            });
            return;
        }
        const size_t cellStep = map_.interleaved ? map_.channels : 1;
        const size_t channelStep = map_.interleaved ? 1 : map_.cellCount();
        std::ranges::fill(ids, kNoClass);
        best_.assign(ids.size(), -std::numeric_limits<float>::infinity());
        for (int channel = 0; channel < map_.channels; ++channel) {
            const float *scores = &values[first * cellStep + channel * channelStep];
            for (size_t i = 0; i < ids.size(); ++i) {
                const float score = scores[i * cellStep];
                ids[i] = score > best_[i] ? channel : ids[i];
                best_[i] = score > best_[i] ? score : best_[i];
            }
        }
    }

    void measure(int row, std::span<const int> ids)
    {
        for (int first = 0, end = 1; end <= std::ssize(ids); ++end) {
            if (end < std::ssize(ids) && ids[end] == ids[first])
                continue;
            if (ids[first] != kNoClass)
                extents_[ids[first]].add(row, first, end);
            first = end;
        }
    }

    Box boxOf(const Extent &extent) const
    {
        return map_.toInput(Box{float(cells_.x + extent.left), float(cells_.y + extent.top),
                                float(extent.right - extent.left),
                                float(extent.bottom - extent.top)});
    }

    /// `part` is of the visible cells.
    template <typename Test>
    Mask maskWhere(const Rect &part, const Box &limit, Test belongs) const
    {
        std::vector<float> values(size_t(part.width) * part.height);
        for (int row = 0; row < part.height; ++row) {
            const int *ids = &ids_[size_t(part.y + row) * cells_.width + part.x];
            std::transform(ids, ids + part.width, &values[size_t(row) * part.width], belongs);
        }
        Mask mask = map_.maskOver({cells_.x + part.x, cells_.y + part.y, part.width, part.height},
                                  std::move(values), 0.5f);
        mask.limit = limit;
        return mask;
    }

    DenseMap map_;
    Evidence evidence_;
    int background_;
    std::string input_;

    // About the latest item.
    Box visible_;
    Rect cells_;
    std::vector<int> ids_; ///< Row by row over `cells_`.
    std::vector<Extent> extents_;
    std::vector<float> best_;
};

Evidence semanticEvidence(const ModelDescription &model, const DenseMap &map)
{
    // Anything coarser is a detector's grid, or a backbone's features.
    if (map.stride() > 8)
        return Evidence::OnlyIfNamed;
    if (endsWithAny(model, map.output, {"ArgMax", "Softmax", "LogSoftmax"}))
        return Evidence::Graph;
    const DataType element = model.outputs[map.output].type.element;
    if (map.channels == 1)
        return element == DataType::Int32 || element == DataType::Int64 ? Evidence::Shapes
                                                                        : Evidence::OnlyIfNamed;
    const bool mayBePicture = map.channels == 3 && map.stride() <= 1;
    const bool isPose =
        map.stride() >= 4 && (map.channels == 17 || model.inputHeight > model.inputWidth);
    return mayBePicture || isPose ? Evidence::OnlyIfNamed : Evidence::Shapes;
}

std::unique_ptr<Head> matchSemantic(const ModelDescription &model)
{
    // Heads that only helped in training come after the real one.
    const auto stated = soleOutput(model);
    const bool areAlike = std::ranges::all_of(model.outputs, [&](const TensorInfo &other) {
        return other.type == model.outputs[0].type;
    });
    if (model.outputs.empty() || !(stated || areAlike))
        return nullptr;
    const auto map = denseMapOf(model, stated.value_or(0));
    if (!map)
        return nullptr;
    // One channel of probabilities is a matte, and holds no ids.
    if (map->channels == 1 && endsInProbabilities(model, map->output) &&
        !endsWithAny(model, map->output, {"ArgMax"}))
        return nullptr;
    return std::make_unique<SemanticHead>(model, *map, semanticEvidence(model, *map));
}

std::string describeSemantic(const ModelDescription & /*model*/)
{
    return "one output [1,classes,H,W] or [1,H,W,classes] of scores, or [1,H,W] of class ids, in "
           "the input's proportions";
}

} // namespace

extern constexpr Family kSemantic = {
    .name = "semantic",
    .description = "Semantic segmentation: a class for every pixel",
    .match = matchSemantic,
    .expectation = describeSemantic,
    .hasBackground = true,
    .readsBytes = true,
    .builtinLabels = LabelSet::Voc,
};

} // namespace onnxinfer::vision
