// Semantic segmentation: a class for every cell, as scores to compare or as the winner's id.
#include "engine/settings/documents/pattern.h"
#include "engine/settings/labels/labels.h"
#include "engine/vision/decode/parts/detector_clues.h"
#include "engine/vision/decode/parts/masks.h"

#include <limits>

namespace onnxinfer::vision {
namespace {

/// The id of a cell whose value is no class's.
constexpr int kNoClass = -1;
/// Where no labels tell how many classes a map of ids has.
constexpr size_t kMostUnnamedIds = 255;

constexpr int kCityscapesClasses = 19;
constexpr int kVocClasses = 21;
constexpr int kAde20kClasses = 150;

bool isUltralyticsSemantic(const ModelDescription &model)
{
    return metadataOf(model, "task") == "semantic";
}

/// For a map of ids too, if the layer before it shows that. Otherwise 0.
int semanticClassCount(const ModelDescription &model, const DenseMap &map)
{
    const std::set<int64_t> &widths = headWidthsOf(model, map.output);
    if (map.channels > 1)
        return map.channels;
    return widths.size() == 1 && *widths.begin() > 1 ? int(*widths.begin()) : 0;
}

/// Class 0, or -1 if that is a thing like any other: Cityscapes' is the road, and ADE20K's a wall.
int backgroundClassOf(const ModelDescription &model, const DenseMap &map)
{
    if (const auto stated = model.profile->settings.integer("background"))
        return *stated;
    const int classes = semanticClassCount(model, map);
    std::vector<std::string> names = readDecodeSettings(model.profile->settings).labels;
    if (names.empty())
        names = model.profile->labels;
    if (classes > 0 && std::ssize(names) == classes - 1)
        return 0;
    static const Pattern numbered(R"((?i)^(label|class)?[_ ]?0$)");
    static const Pattern rest(R"((?i)\b(back ?ground|backdrop|none|others?|unknown|empty)\b)");
    if (names.size() > 2 && !numbered.isIn(names[0]))
        return namesNothing(names[0]) || rest.isIn(names[0]) ? 0 : -1;
    return classes == kCityscapesClasses || classes == kAde20kClasses ? -1 : 0;
}

bool isUsualClassCount(int classes)
{
    return classes == kCityscapesClasses || classes == kVocClasses || classes == kAde20kClasses;
}

std::string semanticInput(const ModelDescription &model, const DenseMap &map)
{
    if (isUltralyticsSemantic(model))
        return yoloInputSettings(model);
    // The usual data sets come with their usual training code.
    if (!isUsualClassCount(semanticClassCount(model, map)))
        return "fit=stretch";
    return withColours(model, "fit=stretch",
                       takesChannelsLast(model) ? kSignedRgb : kImageNetColours);
}

class SemanticHead : public Head {
public:
    SemanticHead(const ModelDescription &model, const DenseMap &map, Evidence evidence)
        : map_(map), evidence_(evidence), background_(backgroundClassOf(model, map)),
          input_(semanticInput(model, map)), size_(usualMapSize(model)),
          classesOfIds_(isUltralyticsSemantic(model) && model.profile->labels.size() == 1 ? 2 : 0)
    {
    }

    Evidence evidence() const override { return evidence_; }
    std::string inputSettings() const override { return input_; }
    int classCount() const override { return holdsIds() ? classesOfIds_ : map_.channels; }
    bool isSureOfColours() const override { return evidence_ == Evidence::Metadata; }

    void specialise(Family &family) const override
    {
        family.holdsClassIds = holdsIds();
        family.hasBackground = background_ == 0;
        family.freeSize = size_;
    }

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
            extend(row, ids);
        }
        for (int id = 0; id < std::ssize(extents_); ++id) {
            if (id != background_ && isWanted(filter, id))
                candidates.push_back({id, id, shareOf(id), boxOf(extents_[id])});
        }
    }

    Findings describe(Outputs /*outputs*/, const Candidate &candidate) override
    {
        // With a margin, so that its edge is interpolated like any other.
        const CellExtent &extent = extents_[candidate.classId];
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

    void extend(int row, std::span<const int> ids)
    {
        for (int first = 0, end = 1; end <= std::ssize(ids); ++end) {
            if (end < std::ssize(ids) && ids[end] == ids[first])
                continue;
            if (ids[first] != kNoClass)
                extents_[ids[first]].add(row, first, end);
            first = end;
        }
    }

    Box boxOf(const CellExtent &extent) const
    {
        return map_.toInput(Affine{.x0 = float(cells_.x), .y0 = float(cells_.y)}(extent.box()));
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
    const char *size_;
    /// With one class, Ultralytics gives it the id 1.
    int classesOfIds_;

    // About the latest item.
    Box visible_;
    Rect cells_;
    std::vector<int> ids_; ///< Row by row over `cells_`.
    std::vector<CellExtent> extents_;
    std::vector<float> best_;
};

Evidence semanticEvidence(const ModelDescription &model, const DenseMap &map)
{
    // Anything coarser is a detector's grid, or a backbone's features.
    if (map.stride() > 8)
        return Evidence::OnlyIfNamed;
    if (isUltralyticsSemantic(model))
        return Evidence::Metadata;
    if (isLastMadeBy(model, map.output, {"ArgMax", "Softmax", "LogSoftmax"}) ||
        (!isDeep(model) && endsWithAny(model, map.output, {"ArgMax", "Softmax", "LogSoftmax"})))
        return Evidence::Graph;
    const DataType element = model.outputs[map.output].type.element;
    if (map.channels == 1)
        return element == DataType::Int32 || element == DataType::Int64 ? Evidence::Shapes
                                                                        : Evidence::OnlyIfNamed;
    const bool mayBePicture = map.channels == 3 && map.stride() <= 1;
    const bool isPose =
        map.stride() >= 4 && (map.channels == 17 || model.inputHeight > model.inputWidth);
    if (hasLabels(model) && !isPose)
        return Evidence::Labels;
    const OutputBehaviour *behaviour = isDeep(model) ? behaviourOf(model, map.output) : nullptr;
    if (!behaviour)
        return mayBePicture || isPose ? Evidence::OnlyIfNamed : Evidence::Shapes;

    // Logits lie far apart, and one rises as the others fall.
    const Spread &values = behaviour->values;
    const bool areLogits = (values.most - values.least > 3 && values.least < 0) ||
                           endsInProbabilities(model, map.output);
    const bool compete = behaviour->commonShare < 0.5f || showsSoftmaxTraining(model, map.output) ||
                         isUsualClassCount(map.channels);
    return areLogits && compete ? Evidence::Shapes : Evidence::OnlyIfNamed;
}

/// Nothing unless each channel is true or false by itself.
std::optional<Evidence> independenceOf(const ModelDescription &model, const DenseMap &map)
{
    if (const auto stated = statedActivation(model))
        return stated == Activation::Sigmoid && map.channels > 1 ? std::optional(Evidence::Graph)
                                                                 : std::nullopt;
    if (map.channels == 1 || !isLastMadeBy(model, map.output, {"Sigmoid"}))
        return std::nullopt;
    if (map.stride() > 2)
        return Evidence::OnlyIfNamed;

    // Pictures end in a sigmoid too, and so may a background and its complement.
    const OutputBehaviour *behaviour = behaviourOf(model, map.output);
    if (!behaviour)
        return map.channels == 3 && !hasLabels(model) ? Evidence::OnlyIfNamed : Evidence::Shapes;
    if (behaviour->commonShare < 0.1f &&
        std::abs(behaviour->values.mean * float(map.channels) - 1) < 0.1f)
        return std::nullopt;
    return behaviour->decidedShare > 0.7f || hasLabels(model) ? Evidence::Graph
                                                              : Evidence::OnlyIfNamed;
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
        !endsWithAny(model, map->output, {"ArgMax", "Greater"}))
        return nullptr;
    if (const auto evidence = independenceOf(model, *map))
        return std::make_unique<MasksHead>(model, *map, *evidence);
    // Outputs with names of their own are more likely other tasks, which must not be lost unsaid.
    const bool areOthersSpare =
        stated ||
        std::all_of(model.outputs.begin() + 1, model.outputs.end(), [](const TensorInfo &other) {
            return other.name.find("aux") != std::string::npos ||
                   other.name.find_first_of("0123456789") != std::string::npos;
        });
    return std::make_unique<SemanticHead>(
        model, *map, areOthersSpare ? semanticEvidence(model, *map) : Evidence::OnlyIfNamed);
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
    .keys = "output, background, activation=sigmoid if masks can overlap",
    .finds = Finds::Maps,
    .hasBackground = true,
    .readsBytes = true,
    .builtinLabels = LabelSet::Voc,
};

} // namespace onnxinfer::vision
