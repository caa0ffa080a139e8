// Which cells of a graph's values depend on which blocks of the picture that it is given.
#pragma once

#include "engine/base/block_mask.h"
#include "engine/base/image_input.h"
#include "engine/graph/graph.h"

namespace onnxinfer {

struct PictureInput {
    /// Among the graph's inputs. The others are taken never to change.
    size_t index = 0;
    ImageFormat format;
};

struct Interval {
    int64_t first = 0;
    int64_t end = 0;

    bool isEmpty() const { return first >= end; }
    auto operator<=>(const Interval &) const = default;
};

/// How the picture's rows, or its columns, lie along one of a value's axes.
struct AxisLocality {
    int axis = 0;
    /// From a position in the picture to one on the axis. The first cell covers 0..1.
    double scale = 1;
    double offset = 0;
    /// For each block, the cells that depend on it.
    std::vector<Interval> reach;

    /// For each block, those of them that lie within `halo` cells of it, or within a block's side.
    std::vector<Interval> within(double halo) const;
};

struct Locality {
    AxisLocality down;
    AxisLocality across;
};

/// For each node. Nothing for a value that sees all of the picture or none of it, and for one in
/// which its rows and columns can no longer be told.
std::vector<std::optional<Locality>> findLocalities(const Graph &graph,
                                                    const PictureInput &picture);

} // namespace onnxinfer
