// What DETR and its successors share: for each of a few queries, a box and the classes' scores.
#pragma once

#include "engine/vision/decoders/box_format.h"
#include "engine/vision/decoders/score_table.h"

namespace onnxinfer::vision {

class QueryHead : public Head {
public:
    /// Boxes are centres and sizes, normalised.
    QueryHead(const ModelDescription &model, const Table &boxes, const ScoreTable &scores,
              Evidence evidence, std::string inputSettings);

    Evidence evidence() const override { return evidence_; }
    std::string inputSettings() const override { return input_; }
    void specialise(Family &family) const override;
    int classCount() const override { return scores_.classCount(); }
    void propose(Outputs outputs, const Filter &filter,
                 std::vector<Candidate> &candidates) override;

private:
    Table boxes_;
    BoxFormat format_;
    ScoreTable scores_;
    Evidence evidence_;
    std::string input_;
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
