// What DETR and its successors share: for each of a few queries, a box and the classes' scores.
#pragma once

#include "engine/vision/decode/parts/box_format.h"
#include "engine/vision/decode/parts/dense_map.h"
#include "engine/vision/decode/parts/score_table.h"

namespace onnxinfer::vision {

constexpr const char *kDetrSize = "short-side=800 long-side=1333";

/// What RF-DETR adds for each query, in a third output.
struct QueryExtras {
    /// Logits over the whole input, a channel for each query.
    std::optional<DenseMap> masks;
    /// A row for each query, with `points` for each of some classes. A point begins with its
    /// normalised x and y, and the logit of its score.
    std::optional<Matrix> keypoints;
    int points = 0;
    int pointValues = 0;
};

class QueryHead : public Head {
public:
    /// Boxes are centres and sizes, normalised.
    QueryHead(const ModelDescription &model, const Table &boxes, const ScoreTable &scores,
              Evidence evidence, std::string inputSettings, const QueryExtras &extras = {});

    Evidence evidence() const override { return evidence_; }
    std::string inputSettings() const override { return input_; }
    void specialise(Family &family) const override;
    int classCount() const override { return scores_.classCount(); }
    void propose(Outputs outputs, const Filter &filter,
                 std::vector<Candidate> &candidates) override;
    Findings describe(Outputs outputs, const Candidate &candidate) override;

private:
    Table boxes_;
    BoxFormat format_;
    ScoreTable scores_;
    Evidence evidence_;
    std::string input_;
    QueryExtras extras_;
    Point inputSize_;
    Box visible_;
};

/// The three that put out boxes [1,queries,4] and logits [1,queries,classes].
enum class DetrKind : uint8_t {
    Detr,   ///< Softmax, with "no object" last.
    RfDetr, ///< Sigmoids.
    RtDetr, ///< Sigmoids, on pixels that are not normalised.
};

std::unique_ptr<Head> matchQueries(const ModelDescription &model, DetrKind kind,
                                   std::string inputSettings);

} // namespace onnxinfer::vision
