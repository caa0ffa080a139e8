#include "engine/runtime/locality.h"

#include "engine/ops/binary.h"
#include "engine/ops/conv.h"
#include "engine/ops/convolutions.h"
#include "engine/ops/layer_norm.h"
#include "engine/ops/movement.h"
#include "engine/ops/pool.h"
#include "engine/ops/reduce.h"
#include "engine/ops/resize.h"

#include <cmath>
#include <numeric>

namespace onnxinfer {
namespace {

/// A value with fewer along an axis sums the picture up, and is no map of it.
constexpr int64_t kFewestCells = 4;

using Followed = std::optional<AxisLocality>;

Interval hull(Interval one, Interval other)
{
    if (one.isEmpty() || other.isEmpty())
        return one.isEmpty() ? other : one;
    return {std::min(one.first, other.first), std::max(one.end, other.end)};
}

Interval overlap(Interval one, Interval other)
{
    const Interval both{std::max(one.first, other.first), std::min(one.end, other.end)};
    return both.isEmpty() ? Interval() : both;
}

/// `sources` gives the input cells that each of the `length` output cells reads.
template <typename Sources>
void spread(AxisLocality &along, int64_t inputLength, int64_t length, const Sources &sources)
{
    std::vector<Interval> readers(inputLength);
    for (int64_t cell = 0; cell < length; ++cell) {
        const Interval read = overlap(sources(cell), {0, inputLength});
        for (int64_t source = read.first; source < read.end; ++source)
            readers[source] = hull(readers[source], {cell, cell + 1});
    }
    for (Interval &reach : along.reach) {
        Interval reached;
        for (int64_t source = reach.first; source < reach.end; ++source)
            reached = hull(reached, readers[source]);
        reach = reached;
    }
}

void rescale(AxisLocality &along, double factor, double shift)
{
    along.scale *= factor;
    along.offset = along.offset * factor + shift;
}

AxisLocality throughWindow(AxisLocality along, const ops::WindowAxis &window, int64_t inputLength,
                           int64_t length)
{
    if (window == ops::WindowAxis() && inputLength == length)
        return along;
    spread(along, inputLength, length, [&](int64_t cell) {
        return Interval{window.source(cell, 0), window.source(cell, 0) + window.extent()};
    });
    const double step = 1 / double(window.stride);
    rescale(along, step, 0.5 + (double(window.padBefore) - double(window.extent()) / 2) * step);
    return along;
}

Followed throughResize(AxisLocality along, const ops::Resize &resize, int64_t inputLength,
                       int64_t length)
{
    if (!resize.changes(along.axis, inputLength))
        return along;
    if (resize.coordinates == ops::Resize::Coordinates::Crop)
        return std::nullopt;
    const ops::Resize::Taps taps = resize.taps(along.axis, inputLength);
    spread(along, inputLength, length, [&](int64_t cell) {
        const auto [least, most] =
            std::ranges::minmax(std::span(taps.positions).subspan(cell * taps.count, taps.count));
        return Interval{least, most + 1};
    });
    rescale(along, double(length) / double(inputLength), 0);
    return along;
}

/// The axis may also be split, or joined with those after it, as in a pixel shuffle.
Followed throughReshape(AxisLocality along, const Shape &from, const Shape &to)
{
    const int64_t outer = elementCount(std::span(from).first(along.axis));
    const int64_t inputLength = from[along.axis];
    for (int axis = 0; axis < std::ssize(to); ++axis) {
        const int64_t length = to[axis];
        if (length == 1 || elementCount(std::span(to).first(axis)) != outer)
            continue;
        if (length % inputLength != 0 && inputLength % length != 0)
            break;
        along.axis = axis;
        spread(along, inputLength, length, [&](int64_t cell) {
            return Interval{cell * inputLength / length,
                            ((cell + 1) * inputLength + length - 1) / length};
        });
        rescale(along, double(length) / double(inputLength), 0);
        return along;
    }
    return std::nullopt;
}

const ops::Window *windowOf(const Node &node)
{
    if (const ops::Window *window = convWindowOf(node))
        return window;
    if (const auto *mean = node.as<ops::ByteMean>())
        return &mean->window;
    const auto *pool = node.as<ops::Pool>();
    return pool ? &pool->window : nullptr;
}

/// Whether each place on `axis` is made of the same place in the node's inputs.
bool leavesAlone(const Node &node, int axis)
{
    if (const auto *concat = node.as<ops::Concat>())
        return concat->axis != axis;
    if (const auto *softmax = node.as<ops::Softmax>())
        return softmax->axis != axis;
    if (const auto *reduce = node.as<ops::Reduce>())
        return std::ranges::count(reduce->axes, axis) == 0;
    if (node.as<ops::LayerNorm>())
        return axis != node.type.rank() - 1;
    return node.as<ops::Unary>() || node.as<ops::Binary>() || node.as<ops::Select>() ||
           node.as<ops::Cast>() || node.as<ops::Broadcast>() || node.as<ops::ToBytes>() ||
           node.as<ops::Lookup>() || node.as<ops::ByteBinary>();
}

/// From the node's input `operand`, of the shape `from`, to its result.
Followed follow(AxisLocality along, const Node &node, size_t operand, const Shape &from)
{
    const Shape &to = node.type.shape;
    const int axis = along.axis;
    if (node.as<ops::Reshape>())
        return throughReshape(std::move(along), from, to);
    if (const auto *transpose = node.as<ops::Transpose>()) {
        const Axes &order = transpose->permutation;
        along.axis = int(std::ranges::find(order, axis) - order.begin());
        return along;
    }
    if (from.size() != to.size())
        return std::nullopt;
    const auto slid = [&](const ops::WindowAxis &window) {
        return throughWindow(std::move(along), window, from[axis], to[axis]);
    };
    if (const ops::Window *window = windowOf(node)) {
        if (axis == std::ssize(to) - 1 || (operand != 0 && operand != residualOperandOf(node)))
            return std::nullopt;
        const bool slides = operand == 0 && axis > 0 && axis <= std::ssize(*window);
        return slid(slides ? (*window)[axis - 1] : ops::WindowAxis());
    }
    if (const auto *slice = node.as<ops::Slice>()) {
        const auto [start, length, step] = slice->ranges[axis];
        return step > 0 ? Followed(slid({.stride = step, .padBefore = -start})) : std::nullopt;
    }
    if (const auto *pad = node.as<ops::Pad>())
        return slid({.padBefore = pad->before[axis]});
    if (const auto *resize = node.as<ops::Resize>())
        return throughResize(std::move(along), *resize, from[axis], to[axis]);
    return leavesAlone(node, axis) && from[axis] == to[axis] ? Followed(std::move(along))
                                                             : std::nullopt;
}

/// Returns false if the two show different parts of the picture at one place.
bool join(AxisLocality &along, const AxisLocality &other)
{
    // Two paths through a pyramid differ by the rounding of its coarsest level.
    constexpr double mostPixelsApart = 32;
    const double pixels = double(along.reach.size()) * BlockMask::kSide;
    const double shift = along.offset - other.offset;
    const double apart =
        std::max(std::abs(shift), std::abs(shift + (along.scale - other.scale) * pixels));
    if (along.axis != other.axis || apart > 1 + mostPixelsApart * along.scale)
        return false;
    std::ranges::transform(along.reach, other.reach, along.reach.begin(), hull);
    return true;
}

AxisLocality ofPicture(int axis, int pixels)
{
    AxisLocality along{.axis = axis};
    for (int first = 0; first < pixels; first += BlockMask::kSide)
        along.reach.push_back({first, std::min(first + BlockMask::kSide, pixels)});
    return along;
}

std::optional<Locality> ofPicture(const Shape &shape, const ImageFormat &format)
{
    // With one channel, the format does not tell on which side of the pixels that lies.
    for (const bool interleaved : {format.interleaved, !format.interleaved}) {
        const int axis = int(shape.size()) - (interleaved ? 3 : 2);
        const bool mayBe = axis >= 0 && (interleaved == format.interleaved || format.channels == 1);
        if (mayBe && shape[axis] == format.height && shape[axis + 1] == format.width)
            return Locality{ofPicture(axis, format.height), ofPicture(axis + 1, format.width)};
    }
    return std::nullopt;
}

class LocalityFinder {
public:
    LocalityFinder(const Graph &graph, const PictureInput &picture)
        : graph_(graph), found_(graph.nodes.size()), varies_(graph.nodes.size())
    {
        const NodeId input = graph.inputs[picture.index];
        varies_[input] = true;
        found_[input] = ofPicture(graph[input].type.shape, picture.format);
    }

    std::vector<std::optional<Locality>> run() &&
    {
        for (NodeId id = 0; id < graph_.size(); ++id) {
            if (std::ranges::any_of(graph_[id].inputs, [&](NodeId in) { return varies_[in]; })) {
                varies_[id] = true;
                found_[id] = localityOf(graph_[id]);
            }
        }
        return std::move(found_);
    }

private:
    std::optional<Locality> through(const Node &node, size_t operand) const
    {
        const std::optional<Locality> &input = found_[node.inputs[operand]];
        if (!input || node.type.count() == 0)
            return std::nullopt;
        const Shape &from = graph_[node.inputs[operand]].type.shape;
        Followed down = follow(input->down, node, operand, from);
        Followed across = follow(input->across, node, operand, from);
        if (!down || !across || down->axis == across->axis ||
            std::min(node.type.shape[down->axis], node.type.shape[across->axis]) < kFewestCells)
            return std::nullopt;
        return Locality{std::move(*down), std::move(*across)};
    }

    std::optional<Locality> localityOf(const Node &node) const
    {
        std::optional<Locality> all;
        for (size_t operand = 0; operand < node.inputs.size(); ++operand) {
            if (!varies_[node.inputs[operand]])
                continue;
            std::optional<Locality> one = through(node, operand);
            if (!one || (all && !(join(all->down, one->down) && join(all->across, one->across))))
                return std::nullopt;
            if (!all)
                all = std::move(one);
        }
        return all;
    }

    const Graph &graph_;
    std::vector<std::optional<Locality>> found_;
    std::vector<bool> varies_;
};

} // namespace

std::vector<Interval> AxisLocality::within(double halo) const
{
    const double side = scale * BlockMask::kSide;
    const double margin = std::clamp(halo, side, side + double(INT32_MAX));
    std::vector<Interval> near(reach.size());
    for (size_t block = 0; block < reach.size(); ++block) {
        const double start = offset + side * double(block);
        near[block] = overlap(reach[block], {int64_t(std::floor(start - margin)),
                                             int64_t(std::ceil(start + side + margin))});
    }
    // Wide padding adds cells that lie near no block. They follow the outermost that reach them.
    Interval covered = std::reduce(near.begin(), near.end(), Interval(), hull);
    for (size_t step = 0; step < reach.size(); ++step) {
        const size_t opposite = reach.size() - 1 - step;
        if (!reach[step].isEmpty() && reach[step].first < covered.first) {
            near[step] = hull(near[step], {reach[step].first, covered.first});
            covered.first = reach[step].first;
        }
        if (reach[opposite].end > covered.end) {
            near[opposite] = hull(near[opposite], {covered.end, reach[opposite].end});
            covered.end = reach[opposite].end;
        }
    }
    return near;
}

std::vector<std::optional<Locality>> findLocalities(const Graph &graph, const PictureInput &picture)
{
    return LocalityFinder(graph, picture).run();
}

} // namespace onnxinfer
