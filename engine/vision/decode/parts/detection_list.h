// Outputs that list finished detections, each with its box, its score and the id of its class.
#pragma once

#include "engine/vision/decode/parts/box_format.h"

namespace onnxinfer::vision {

/// Where a detection's numbers lie. Each table is read at its first column.
struct ListLayout {
    std::array<Table, 4> box;
    BoxEncoding encoding = BoxEncoding::Xyxy;
    Table score;
    /// Without one, all are of class 0.
    std::optional<Table> classId;
    /// It multiplies the score.
    std::optional<Table> objectness;
    std::optional<Table> batch;
};

/// For rows with these columns, such as "class,score,x1,y1,x2,y2". Other words are skipped.
/// Nothing if the box or the score is missing.
std::optional<ListLayout> layoutOfColumns(const Table &rows, std::span<const std::string> columns);
ListLayout layoutOfColumns(const Table &rows, std::string_view columns);

class DetectionList {
public:
    /// Of several layouts, those under which fewer rows make sense are dropped as items come, and
    /// the first of the rest is read. `countOutput` says how many rows are filled.
    DetectionList(const ModelDescription &model, std::span<const ListLayout> layouts,
                  std::optional<BoxUnits> units, std::optional<int> countOutput = {});

    /// Returns the factors from the model's units to pixels.
    Point propose(Outputs outputs, const Filter &filter, std::vector<Candidate> &candidates);

private:
    struct Reading {
        ListLayout layout;
        BoxFormat format;

        Box box(Outputs outputs, int row) const;
        bool makesSense(Outputs outputs, int row) const;
    };

    int rowCount(Outputs outputs) const;
    void dropSenseless(Outputs outputs, int rows);

    std::vector<Reading> readings_;
    std::optional<int> countOutput_;
};

/// A family's head that is nothing but such a list.
class ListHead : public Head {
public:
    ListHead(const ModelDescription &model, DetectionList list, Evidence evidence,
             std::string inputSettings);

    Evidence evidence() const override { return evidence_; }
    std::string inputSettings() const override { return input_; }
    bool isSureOfColours() const override { return isSure_; }
    void specialise(Family &family) const override { family.holdsClassIds = true; }
    int classCount() const override { return classCount_; }

    void propose(Outputs outputs, const Filter &filter, std::vector<Candidate> &candidates) override
    {
        scale_ = list_.propose(outputs, filter, candidates);
    }

protected:
    /// From the model's units to pixels, for the latest candidates.
    Point scale() const { return scale_; }

private:
    DetectionList list_;
    Evidence evidence_;
    std::string input_;
    int classCount_;
    bool isSure_;
    Point scale_;
};

} // namespace onnxinfer::vision
