// The parts of a frame that a model looks at: all of it, an area, or tiles.
#pragma once

#include "engine/settings/settings.h"
#include "engine/vision/convert/input_choice.h"

namespace onnxinfer::vision {

enum class RegionKind : uint8_t { Frame, Objects, Tiles };

/// Of one frame.
constexpr int kMostTiles = 1024;

/// The settings region, area, tile-size and tile-overlap.
struct Framing {
    RegionKind region = RegionKind::Frame;
    /// In fractions of the upright frame.
    std::optional<Box> area;
    std::optional<int> tileSize;
    double tileOverlap = 0;
};

/// Throws if a setting makes no sense.
Framing readFraming(const Settings &settings);

/// Some of a frame's stored pixels, and how they are meant to be seen.
struct Window {
    Rect pixels;
    Orientation orientation = Orientation::Identity;
    double pixelAspect = 1;

    PictureSize uprightSize() const;
};

/// The part of `frame` to look at. It has at least one pixel.
Window areaOf(const Framing &framing, Window frame);

/// What a tensor of free size follows: the area, or else one of its tiles.
PictureSize pictureFor(const Framing &framing, const Sides &sides, const Window &area);

/// For the area or a tile. They share one shape, but shrink by different amounts.
InputChoice inputForPart(InputChoice input, const Window &part);

/// Tiles of one size, spread evenly, row by row. There are none unless they are asked for and the
/// area is larger than one. `input` was chosen for pictureFor(). Throws if they are too many.
std::vector<Rect> tilesOf(const Framing &framing, const InputChoice &input, const Window &area);

} // namespace onnxinfer::vision
