// The head of an SSD: for each anchor the classes' scores, a box and perhaps landmarks. The last
// two are decoded already, or are offsets from the anchor.
#pragma once

#include "engine/vision/decode/parts/anchors.h"
#include "engine/vision/decode/parts/box_format.h"
#include "engine/vision/decode/parts/score_table.h"

namespace onnxinfer::vision {

/// As head keys.
constexpr std::string_view kUltraFaceAnchors =
    "anchors=10,16,24;32,48;64,96;128,192,256 anchor-spacing=even anchor-clip=true";

struct SsdOutputs {
    Matrix scores;
    Table boxes;
    /// x and y of each. There may be no columns.
    Matrix landmarks;
    /// How well each box fits, as the older YuNets estimate it. The score is the geometric mean.
    std::optional<Table> quality;
};

std::optional<SsdOutputs> findSsdOutputs(const ModelDescription &model);

/// Whether `anchors`, which are head keys, are as many as the rows.
bool anchorsFit(const ModelDescription &model, const SsdOutputs &outputs, std::string_view anchors);

bool isUltraFace(const ModelDescription &model, const SsdOutputs &outputs);

struct SsdVariant {
    /// Head keys for what the .modelinfo leaves open.
    std::string_view usualKeys;
    Evidence evidence = Evidence::Shapes;
    std::string inputSettings;
    bool isSureOfColours = true;
    /// Where they differ from the family's.
    const char *label = nullptr;
    std::optional<float> iouThreshold;
};

class SsdHead : public Head {
public:
    SsdHead(const ModelDescription &model, const SsdOutputs &outputs, SsdVariant variant);

    Evidence evidence() const override { return variant_.evidence; }
    std::string inputSettings() const override { return variant_.inputSettings; }
    bool isSureOfColours() const override { return variant_.isSureOfColours; }
    void specialise(Family &family) const override;
    int classCount() const override { return scores_.classCount(); }
    void propose(Outputs outputs, const Filter &filter,
                 std::vector<Candidate> &candidates) override;
    Findings describe(Outputs outputs, const Candidate &candidate) override;

private:
    enum class OffsetEncoding : uint8_t { Exp, ExpYx, Linear };

    void proposeWithQuality(Outputs outputs, const Table &quality, const Filter &filter,
                            std::vector<Candidate> &candidates);
    bool holdsCorners(Outputs outputs) const;
    /// From a pair of offsets, starting at `column`.
    Point pointAt(TableRow row, int column, const Anchor &anchor) const;
    Box boxAt(TableRow row, const Anchor &anchor) const;

    SsdOutputs outputs_;
    SsdVariant variant_;
    ScoreTable scores_;
    BoxFormat format_;
    /// Nothing until the values have told, if only they can.
    std::optional<bool> raw_;
    std::vector<Anchor> anchors_;
    OffsetEncoding encoding_;
    float centreVariance_ = 0.1f;
    float sizeVariance_ = 0.2f;
    /// Why the offsets cannot be decoded, if so.
    std::string problem_;

    /// From the latest boxes' units to pixels, unless they were offsets.
    std::optional<Point> scale_;
};

} // namespace onnxinfer::vision
