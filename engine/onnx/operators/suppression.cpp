// Non-maximum suppression.
#include "engine/base/interruption.h"
#include "engine/onnx/operators/indices.h"
#include "engine/onnx/operators/operators.h"

#include <cmath>
#include <limits>

namespace onnxinfer::importer {
namespace {

/// Overlaps do not depend on which direction is which.
struct Corners {
    float left, top, right, bottom;

    static Corners of(const float *box, bool centred)
    {
        if (centred)
            return {box[0] - box[2] / 2, box[1] - box[3] / 2, box[0] + box[2] / 2,
                    box[1] + box[3] / 2};
        return {std::min(box[0], box[2]), std::min(box[1], box[3]), std::max(box[0], box[2]),
                std::max(box[1], box[3])};
    }

    bool hasArea() const { return right > left && bottom > top; }
    float area() const { return (right - left) * (bottom - top); }
};

/// The boxes of one class chosen so far, in groups that the compiler tests as vectors.
class ChosenBoxes {
public:
    explicit ChosenBoxes(float overlapLimit) : overlapLimit_(overlapLimit) {}

    /// Takes the box, unless it overlaps a chosen one too much.
    bool tryToAdd(const Corners &box)
    {
        if (!box.hasArea())
            return true;
        if (std::ranges::any_of(groups_, [&](const Group &group) { return covers(group, box); }))
            return false;
        const size_t lane = count_++ % kLanes;
        Group &group = lane == 0 ? groups_.emplace_back() : groups_.back();
        group.left[lane] = box.left;
        group.top[lane] = box.top;
        group.right[lane] = box.right;
        group.bottom[lane] = box.bottom;
        group.area[lane] = box.area();
        return true;
    }

private:
    static constexpr size_t kLanes = 16;

    /// A lane not yet filled is a point, which overlaps nothing.
    struct Group {
        std::array<float, kLanes> left, top, right, bottom, area;
    };

    bool covers(const Group &group, Corners box) const
    {
        const auto overlap = [](float start, float end, float otherStart, float otherEnd) {
            const float length = std::min(end, otherEnd) - std::max(start, otherStart);
            return std::max(length, 0.0f);
        };
        const float area = box.area();
        int covering = 0;
        for (size_t i = 0; i < kLanes; ++i) {
            const float shared = overlap(group.left[i], group.right[i], box.left, box.right) *
                                 overlap(group.top[i], group.bottom[i], box.top, box.bottom);
            covering += shared / (group.area[i] + area - shared) > overlapLimit_ ? 1 : 0;
        }
        return covering > 0;
    }

    float overlapLimit_;
    std::vector<Group> groups_;
    size_t count_ = 0;
};

struct ScoredBox {
    float score;
    uint32_t index;

    /// The best is the greatest, and of equal scores the first.
    bool operator<(const ScoredBox &other) const
    {
        return score < other.score || (score == other.score && index > other.index);
    }
};

/// Makes `heap` of the boxes whose scores pass.
void heapUp(std::span<const float> scores, std::optional<float> threshold,
            std::vector<ScoredBox> &heap)
{
    constexpr float worst = -std::numeric_limits<float>::infinity();
    heap.clear();
    constexpr size_t block = 32;
    for (size_t first = 0; first < scores.size(); first += block) {
        const size_t end = std::min(first + block, scores.size());
        const auto passes = [&](float score) { return !threshold || score > *threshold; };
        // Few pass, and a loop with no branch in it is vectorised.
        int passing = 0;
        for (size_t i = first; i < end; ++i)
            passing += passes(scores[i]) ? 1 : 0;
        for (size_t i = first; passing > 0 && i < end; ++i) {
            if (passes(scores[i]))
                heap.push_back(
                    {std::isnan(scores[i]) ? worst : scores[i], static_cast<uint32_t>(i)});
        }
    }
    std::make_heap(heap.begin(), heap.end());
}

std::optional<float> knownThreshold(const NodeContext &node, size_t index)
{
    if (!node.hasInput(index))
        return std::nullopt;
    require(node.operand(index).count() == 1,
            "a threshold must be one number, but has the shape {}",
            toString(node.operand(index).shape()));
    return node.knownInput(index).toVector<float>()[0];
}

Outputs nonMaxSuppression(NodeContext &node)
{
    const Shape shape = node.operand(1).shape();
    require(shape.size() == 3 && node.operand().shape() == Shape{shape[0], shape[2], 4},
            "it needs boxes of [batch,N,4] and scores of [batch,classes,N], but gets {} and {}",
            toString(node.operand().shape()), toString(shape));
    require(shape[2] <= UINT32_MAX, "it has {} boxes, and the limit is {}", shape[2], UINT32_MAX);
    const int64_t format = node.integer("center_point_box", 0);
    require(format == 0 || format == 1, "its center_point_box is {}, not 0 or 1", format);
    const int64_t most = node.hasInput(2) ? knownInteger(node, 2, "limit for each class") : 0;
    const float overlapLimit = knownThreshold(node, 3).value_or(0);
    require(overlapLimit >= 0 && overlapLimit <= 1, "its IoU threshold {} is outside 0..1",
            overlapLimit);
    const auto threshold = knownThreshold(node, 4);
    const Tensor boxes = node.knownInput(0).as(DataType::Float32);
    const Tensor scores = node.knownInput(1).as(DataType::Float32);

    const int64_t classes = shape[1];
    const int64_t count = shape[2];
    std::vector<int64_t> selected;
    std::vector<ScoredBox> heap;
    for (int64_t row = 0; row * count < scores.count() && most > 0; ++row) {
        const float *picture = boxes.values<float>().data() + row / classes * count * 4;
        heapUp(scores.values<float>().subspan(row * count, count), threshold, heap);
        ChosenBoxes chosen(overlapLimit);
        for (int64_t room = most; room > 0 && !heap.empty(); heap.pop_back()) {
            throwIfInterrupted();
            std::pop_heap(heap.begin(), heap.end());
            const int64_t index = heap.back().index;
            if (chosen.tryToAdd(Corners::of(picture + index * 4, format == 1))) {
                selected.insert(selected.end(), {row / classes, row % classes, index});
                --room;
            }
        }
        requireWithinLimit({DataType::Int64, {std::ssize(selected)}});
    }
    return node.graph.constant(Tensor::of({std::ssize(selected) / 3, 3}, selected));
}

} // namespace

OperatorTable suppressionOperators()
{
    return {{.type = "NonMaxSuppression", .lower = nonMaxSuppression, .sizedByData = true}};
}

} // namespace onnxinfer::importer
