#include "engine/vision/decode/parts/score_table.h"

#include "engine/base/error.h"

#include <array>

namespace onnxinfer::vision {
namespace {

/// A little below the logit of `probability`, so that rounding loses no candidate.
float leastLogit(float probability)
{
    const float bounded = std::min(probability, 0.999f);
    return std::log(bounded / (1 - bounded)) - 1e-3f;
}

/// The first of the highest in a range of columns, ignoring NaN.
int bestColumn(TableRow row, int begin, int end)
{
    int best = begin;
    float highest = -INFINITY;
    for (int column = begin; column < end; ++column) {
        if (row[column] > highest) {
            best = column;
            highest = row[column];
        }
    }
    return best;
}

float softmaxAt(TableRow row, int columns, int column)
{
    float sum = 0;
    for (int other = 0; other < columns; ++other)
        sum += std::exp(row[other] - row[column]);
    return 1 / sum;
}

/// By a sample, unless that is blank. A detector's logits are far from zero in nearly every row.
std::optional<bool> holdsProbabilities(const ScoreTable &scores, Outputs outputs)
{
    constexpr int samples = 32;
    int inside = 0;
    int outside = 0;
    for (int i = 0; i < samples; ++i) {
        const TableRow row = scores.table.row(outputs, int64_t{scores.rows} * i / samples);
        for (const float value : {row[0], row[scores.columns - 1]}) {
            if (std::isfinite(value) && value != 0)
                ++(std::abs(value - 0.5f) > 0.51f ? outside : inside);
        }
    }
    return std::max(inside, outside) < samples / 2 ? std::nullopt
                                                   : std::optional(outside < samples / 2);
}

/// One pass over a table. Nearly all rows fail a comparison of raw values, which vectorises.
class ScoreScan {
public:
    ScoreScan(const ScoreTable &scores, Outputs outputs, const Filter &filter,
              std::vector<Candidate> &candidates)
        : scores_(scores), outputs_(outputs), filter_(filter), candidates_(candidates),
          activation_(scores.mayBeActivated ? Activation::None : scores.activation),
          begin_(scores.background == Background::First ? 1 : 0), end_(scores.classCount()),
          least_(activation_ == Activation::None ? filter.threshold : leastLogit(filter.threshold))
    {
    }

    void run()
    {
        if (scores_.table.rowStep == 1 && activation_ != Activation::Softmax)
            byColumns();
        else
            byRows();
    }

private:
    void byRows()
    {
        for (int index = 0; index < scores_.rows; ++index) {
            const TableRow row = scores_.table.row(outputs_, index);
            const float least = activation_ == Activation::Softmax ? leastBeside(row) : least_;
            int hits = 0;
            for (int column = begin_; column < end_; ++column)
                hits += row[column] >= least;
            if (hits > 0)
                examine(index);
        }
    }

    void byColumns()
    {
        constexpr int blockRows = 512;
        const float least = least_;
        for (int start = 0; start < scores_.rows; start += blockRows) {
            const int count = std::min(blockRows, scores_.rows - start);
            std::array<int, blockRows> hits{};
            for (int column = begin_; column < end_; ++column) {
                const float *values = scores_.table.from(column).row(outputs_, start).values;
                for (int i = 0; i < count; ++i)
                    hits[i] += values[i] >= least;
            }
            for (int i = 0; i < count; ++i) {
                if (hits[i] > 0)
                    examine(start + i);
            }
        }
    }

    /// Softmax gives a class no more than it would get against the background alone.
    float leastBeside(TableRow row) const
    {
        if (scores_.background == Background::None)
            return -INFINITY;
        return least_ + row[scores_.background == Background::First ? 0 : end_];
    }

    void examine(int index)
    {
        const TableRow row = scores_.table.row(outputs_, index);
        if (!scores_.everyClass || activation_ == Activation::Softmax) {
            offer(row, index, bestColumn(row, begin_, end_));
            return;
        }
        for (int column = begin_; column < end_; ++column) {
            if (row[column] >= least_)
                offer(row, index, column);
        }
    }

    void offer(TableRow row, int index, int column)
    {
        float score = row[column];
        if (!std::isfinite(score))
            return;
        if (activation_ == Activation::Sigmoid)
            score = sigmoid(score);
        else if (activation_ == Activation::Softmax)
            score = softmaxAt(row, scores_.columns, column);
        if (filter_.accepts(column, score))
            candidates_.push_back({scores_.firstRow + index, column, score});
    }

    const ScoreTable &scores_;
    Outputs outputs_;
    const Filter &filter_;
    std::vector<Candidate> &candidates_;
    Activation activation_;
    /// The columns that are classes.
    int begin_;
    int end_;
    float least_;
};

} // namespace

std::optional<Background> statedBackground(const ModelDescription &model, int columns)
{
    const Settings &settings = model.profile->settings;
    const auto column = settings.integer("background");
    if (!column)
        return std::nullopt;
    if (*column < 0)
        return Background::None;
    if (columns < 2 || (*column != 0 && *column != columns - 1)) {
        settings.refuse("background", fmt::format("but must be the first or the last of {} scores, "
                                                  "counted from 0, or -1 for none",
                                                  columns));
    }
    return *column == 0 ? Background::First : Background::Last;
}

void ScoreTable::chooseActivation(const ModelDescription &model, Activation usual)
{
    const auto stated = neededActivation(model, table.output);
    const bool activated = endsInProbabilities(model, table.output);
    activation = stated.value_or(activated ? Activation::None : usual);
    mayBeActivated = !stated && !activated;
}

void ScoreTable::propose(Outputs outputs, const Filter &filter, std::vector<Candidate> &candidates)
{
    if (const auto shown = mayBeActivated ? holdsProbabilities(*this, outputs) : std::nullopt) {
        activation = *shown ? Activation::None : activation;
        mayBeActivated = false;
    }
    ScoreScan(*this, outputs, filter, candidates).run();
}

void ScoreTable::proposeWithObjectness(Outputs outputs, const Filter &filter,
                                       std::vector<Candidate> &candidates, int column) const
{
    const bool logits = activation != Activation::None;
    const float least = logits ? leastLogit(filter.threshold) : filter.threshold;
    for (int index = 0; index < rows; ++index) {
        const TableRow row = table.row(outputs, index);
        // No class can raise the score above the objectness.
        const float objectness = row[column];
        if (!(objectness >= least))
            continue;
        const int best = bestColumn(row, 0, columns);
        const float score =
            logits ? sigmoid(objectness) * sigmoid(row[best]) : objectness * row[best];
        if (filter.accepts(best, score))
            candidates.push_back({firstRow + index, best, score});
    }
}

} // namespace onnxinfer::vision
