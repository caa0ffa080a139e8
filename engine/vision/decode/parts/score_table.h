// Finding the rows of a detector's output that score well enough.
#pragma once

#include "engine/vision/decode/parts/clues.h"
#include "engine/vision/decode/parts/table.h"

namespace onnxinfer::vision {

/// Which column, if any, stands for "nothing".
enum class Background : uint8_t { None, First, Last };

/// By the head key `background`, for rows of this many scores.
std::optional<Background> statedBackground(const ModelDescription &model, int columns);

/// A score for each class in each row. Candidates get a row, a class and a score, but no box.
struct ScoreTable {
    Table table;
    int rows = 0;
    int columns = 0;
    Activation activation = Activation::None;
    /// Whether the values are still to show that they are probabilities, and need no activation.
    bool mayBeActivated = false;
    Background background = Background::None;
    /// Whether a row may be a candidate for several classes, and not only for its best.
    bool everyClass = false;
    /// What the candidates' rows are counted from.
    int firstRow = 0;

    /// Sets `activation` by the head key of that name or the graph, or else leaves it to the values
    /// whether they are logits that need `usual`.
    void chooseActivation(const ModelDescription &model, Activation usual);
    int classCount() const { return background == Background::Last ? columns - 1 : columns; }

    void propose(Outputs outputs, const Filter &filter, std::vector<Candidate> &candidates);
    /// For rows with an objectness, which multiplies the scores. Its `column` counts from theirs.
    void proposeWithObjectness(Outputs outputs, const Filter &filter,
                               std::vector<Candidate> &candidates, int column = -1) const;
};

} // namespace onnxinfer::vision
