#include "engine/vision/track/assignment.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <queue>
#include <utility>

namespace onnxinfer::vision {
namespace {

/// Jonker and Volgenant's shortest augmenting paths, seen as a market: each row holds the column
/// that is worth most to it after the price. A search visits only the rows that compete.
class ColumnMarket {
public:
    ColumnMarket(std::span<const Pairing> offers, size_t longestSearch)
        : longestSearch_(longestSearch)
    {
        for (const Pairing &offer : offers) {
            offersByRow_.resize(std::max<size_t>(offersByRow_.size(), offer.row + 1));
            offersByRow_[offer.row].push_back(offer);
            realColumns_ = std::max(realColumns_, offer.column + 1);
        }
        // To stay single is to take a column that nobody else wants, for no gain.
        for (int row = 0; row < rows(); ++row)
            offersByRow_[row].push_back({row, realColumns_ + row, 0});
        columns_.resize(realColumns_ + rows());
        held_.resize(rows());
    }

    std::vector<Pairing> settle()
    {
        for (int row = 0; row < rows(); ++row)
            member(row);
        std::vector<Pairing> pairings;
        for (const Pairing *offer : held_) {
            if (offer->column < realColumns_)
                pairings.push_back(*offer);
        }
        return pairings;
    }

private:
    static constexpr double kUnreached = std::numeric_limits<double>::infinity();

    struct Column {
        double price = 0;
        std::optional<int> holder;
        // Of the search under way.
        double distance = kUnreached;
        const Pairing *reachedBy = nullptr;
        bool visited = false;
    };

    struct Vacancy {
        const Column *column;
        /// Every column that is nearer than this has been visited.
        double searched;
    };

    int rows() const { return int(offersByRow_.size()); }
    double costOf(const Pairing &offer) const { return columns_[offer.column].price - offer.gain; }

    void member(int row)
    {
        reachFrom(row, 0);
        const auto [vacant, length] = nearestVacancy();
        for (const Pairing *offer = vacant->reachedBy; offer;) {
            columns_[offer->column].holder = offer->row;
            const Pairing *givenUp = std::exchange(held_[offer->row], offer);
            offer = givenUp ? columns_[givenUp->column].reachedBy : nullptr;
        }
        for (const int index : reached_) {
            Column &column = columns_[index];
            column = {column.price + (column.visited ? length - column.distance : 0),
                      column.holder};
        }
        reached_.clear();
        frontier_ = {};
    }

    /// Dijkstra's search. It ends, at the latest, at the new row's own spare column.
    Vacancy nearestVacancy()
    {
        for (size_t tried = 0;;) {
            Column &column = columns_[frontier_.top().second];
            frontier_.pop();
            if (std::exchange(column.visited, true))
                continue;
            if (!column.holder)
                return {&column, column.distance};
            if (tried++ == longestSearch_)
                return {nearestVacancyReached(), column.distance};
            reachFrom(*column.holder, column.distance - costOf(*held_[*column.holder]));
        }
    }

    const Column *nearestVacancyReached() const
    {
        return &columns_[std::ranges::min(reached_, {}, [&](int index) {
            return Step(columns_[index].holder ? kUnreached : columns_[index].distance, index);
        })];
    }

    void reachFrom(int row, double start)
    {
        for (const Pairing &offer : offersByRow_[row]) {
            Column &column = columns_[offer.column];
            const double distance = start + costOf(offer);
            if (column.visited || distance >= column.distance)
                continue;
            if (!column.reachedBy)
                reached_.push_back(offer.column);
            column.distance = distance;
            column.reachedBy = &offer;
            frontier_.emplace(distance, offer.column);
        }
    }

    using Step = std::pair<double, int>;

    size_t longestSearch_;
    std::vector<std::vector<Pairing>> offersByRow_;
    int realColumns_ = 0;
    std::vector<Column> columns_;
    std::vector<const Pairing *> held_;
    std::vector<int> reached_;
    std::priority_queue<Step, std::vector<Step>, std::greater<>> frontier_;
};

} // namespace

std::vector<Pairing> bestPairings(std::span<const Pairing> offers, size_t longestSearch)
{
    return ColumnMarket(offers, longestSearch).settle();
}

} // namespace onnxinfer::vision
