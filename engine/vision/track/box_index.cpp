#include "engine/vision/track/box_index.h"

#include "engine/vision/track/motion.h"

#include <algorithm>
#include <cmath>

namespace onnxinfer::vision {
namespace {

constexpr size_t kEntriesInCell = 16;
/// Several times what a search among scattered boxes takes.
constexpr int kMostCellsVisited = 128;
/// In pixels: so little that it only breaks ties.
constexpr double kWeightOfId = 1e-6;

} // namespace

class BoxIndex::Search {
public:
    Search(const BoxIndex &index, const Point &wanted, double reach, size_t most)
        : index_(index), wanted_(wanted), weights_(weightsAt(wanted)), reach_(reach), most_(most)
    {
        best_.reserve(most);
        visit(index.cells_.front(), distanceTo(index.cells_.front()));
    }

    std::vector<int> places() const
    {
        std::vector<int> places(best_.size());
        std::ranges::transform(best_, places.begin(), &Found::second);
        std::ranges::sort(places);
        return places;
    }

private:
    using Found = std::pair<double, int>;

    /// Squared, and infinite if it is out of reach.
    double distanceTo(const Point &point) const
    {
        const auto squaredGap = [&](int axis) {
            const double gap = (point[axis] - wanted_[axis]) * weights_[axis];
            return gap * gap;
        };
        const double apart = squaredGap(X) + squaredGap(Y);
        return apart > reach_ * reach_
                   ? HUGE_VAL
                   : apart + squaredGap(LogLongSide) + squaredGap(LogShortSide) + squaredGap(Id);
    }

    double distanceTo(const Cell &cell) const
    {
        Point nearest;
        for (int axis = 0; axis < Axes; ++axis)
            nearest[axis] = std::clamp(wanted_[axis], cell.lowest[axis], cell.highest[axis]);
        return distanceTo(nearest);
    }

    bool wouldTake(double distance) const
    {
        return distance < (best_.size() < most_ ? HUGE_VAL : best_.front().first);
    }

    void consider(const Entry &entry)
    {
        const double distance = distanceTo(entry.point);
        if (!wouldTake(distance))
            return;
        if (best_.size() == most_) {
            std::ranges::pop_heap(best_);
            best_.pop_back();
        }
        best_.emplace_back(distance, entry.place);
        std::ranges::push_heap(best_);
    }

    void visit(const Cell &cell, double distance)
    {
        if (!wouldTake(distance) || ++visits_ > kMostCellsVisited)
            return;
        if (cell.firstHalf == 0) {
            for (size_t i = cell.begin; i < cell.end; ++i)
                consider(index_.entries_[i]);
            return;
        }
        const Cell *halves = &index_.cells_[cell.firstHalf];
        const std::array distances{distanceTo(halves[0]), distanceTo(halves[1])};
        const int nearer = distances[1] < distances[0] ? 1 : 0;
        visit(halves[nearer], distances[nearer]);
        visit(halves[1 - nearer], distances[1 - nearer]);
    }

    const BoxIndex &index_;
    Point wanted_;
    Point weights_;
    double reach_;
    size_t most_;
    int visits_ = 0;
    std::vector<Found> best_; // A heap, with the least alike in front.
};

BoxIndex::BoxIndex(std::span<const Object *const> objects)
{
    entries_.reserve(objects.size());
    for (const Object *object : objects)
        entries_.push_back({pointOf(*object), int(entries_.size())});
    if (!entries_.empty())
        cells_.push_back(cellOf(0, entries_.size()));
    for (size_t cell = 0; cell < cells_.size(); ++cell)
        divide(cell);
}

std::vector<int> BoxIndex::mostLike(const Object &wanted, double reach, size_t most) const
{
    if (cells_.empty() || most == 0)
        return {};
    return Search(*this, pointOf(wanted), reach, most).places();
}

BoxIndex::Point BoxIndex::pointOf(const Object &object)
{
    // A turned box may come with its sides swapped.
    const BoxPose pose(object);
    return {pose.x, pose.y, std::max(pose.logWidth, pose.logHeight),
            std::min(pose.logWidth, pose.logHeight), double(object.id)};
}

BoxIndex::Point BoxIndex::weightsAt(const Point &point)
{
    // A side that grows moves each of its ends by half as much.
    const double halfSize = std::exp((point[LogLongSide] + point[LogShortSide]) / 2) / 2;
    return {1, 1, halfSize, halfSize, kWeightOfId};
}

BoxIndex::Cell BoxIndex::cellOf(size_t begin, size_t end) const
{
    Cell cell{begin, end, entries_[begin].point, entries_[begin].point};
    for (size_t i = begin; i < end; ++i) {
        for (int axis = 0; axis < Axes; ++axis) {
            cell.lowest[axis] = std::min(cell.lowest[axis], entries_[i].point[axis]);
            cell.highest[axis] = std::max(cell.highest[axis], entries_[i].point[axis]);
        }
    }
    return cell;
}

void BoxIndex::divide(size_t cell)
{
    const auto [begin, end, lowest, highest, firstHalf] = cells_[cell];
    if (end - begin <= kEntriesInCell)
        return;
    const size_t middle = (begin + end) / 2;
    Point extents = weightsAt(entries_[middle].point);
    for (int axis = 0; axis < Axes; ++axis)
        extents[axis] *= highest[axis] - lowest[axis];
    const size_t widest = std::ranges::max_element(extents) - extents.begin();
    std::nth_element(
        entries_.begin() + begin, entries_.begin() + middle, entries_.begin() + end,
        [&](const Entry &a, const Entry &b) { return a.point[widest] < b.point[widest]; });
    cells_[cell].firstHalf = cells_.size();
    cells_.push_back(cellOf(begin, middle));
    cells_.push_back(cellOf(middle, end));
}

} // namespace onnxinfer::vision
