#include "engine/vision/convert/framing.h"

#include "engine/base/error.h"
#include "engine/vision/convert/placement.h"

#include <algorithm>
#include <cmath>

namespace onnxinfer::vision {
namespace {

/// For a model that says nothing of its size. Most detectors are trained near it.
constexpr int kUsualTileSide = 640;

std::optional<Box> readArea(const Settings &settings)
{
    constexpr std::string_view form =
        "x,y,w,h in fractions of the frame, such as 0.5,0,0.5,1 for its right half";
    // Thirds, written with three digits, may add up to a little more than 1.
    constexpr float farthest = 1.002f;

    const std::vector<float> numbers = settings.numbers("area");
    if (numbers.empty())
        return std::nullopt;
    if (numbers.size() != 4)
        settings.refuse("area", fmt::format("but it must be four numbers: {}", form));
    if (std::max(numbers[2], numbers[3]) > 2)
        settings.refuse("area", fmt::format("but it must not be in pixels; give {}", form));
    const Box area{numbers[0], numbers[1], numbers[2], numbers[3]};
    if (area.w <= 0 || area.h <= 0)
        settings.refuse("area", fmt::format("which is empty; give {}", form));
    if (area.x < 0 || area.y < 0 || area.x + area.w > farthest || area.y + area.h > farthest)
        settings.refuse("area", fmt::format("which reaches past the frame; give {}", form));
    return area;
}

double sideOfSquareTile(const Framing &framing, const Sides &sides)
{
    const int longest = sides.longer.value_or(INT32_MAX);
    const int own =
        sides.shorter ? std::min(*sides.shorter, longest) : sides.longer.value_or(kUsualTileSide);
    return framing.tileSize.value_or(own);
}

/// Upright, in square pixels.
PictureSize sizeOfTile(const Framing &framing, const InputChoice &input)
{
    const auto &elastic = input.elastic;
    if (elastic && elastic->width() == kFreeAxis && elastic->height() == kFreeAxis) {
        const double side = sideOfSquareTile(framing, input.sides);
        return {side, side};
    }
    const int longer = std::max(input.format.width, input.format.height);
    const double zoom = double(framing.tileSize.value_or(longer)) / longer;
    return {input.format.width * zoom, input.format.height * zoom};
}

bool holds(PictureSize tile, PictureSize picture)
{
    return picture.width <= tile.width && picture.height <= tile.height;
}

/// Tiles along one of the stored axes.
struct TileRow {
    TileRow(int length, double wanted, double overlap)
        : side(int(std::clamp(std::round(wanted), 1.0, double(length)))), spare(length - side)
    {
        const int longestStep = std::max(side - int(std::ceil(side * overlap - 1e-6)), 1);
        count = 1 + (spare + longestStep - 1) / longestStep;
    }

    int startOf(int tile) const { return tile > 0 ? int(int64_t{spare} * tile / (count - 1)) : 0; }

    int side;
    int spare;
    int count;
};

} // namespace

Framing readFraming(const Settings &settings)
{
    return {.region = settings.choice<RegionKind>("region").value_or(RegionKind::Frame),
            .area = readArea(settings),
            .tileSize = settings.integer("tile-size"),
            .tileOverlap = settings.inForce<double>("tile-overlap")};
}

PictureSize Window::uprightSize() const
{
    const double width = pixels.width * pixelAspect;
    const double height = pixels.height;
    return swapsAxes(orientation) ? PictureSize{height, width} : PictureSize{width, height};
}

Window areaOf(const Framing &framing, Window frame)
{
    if (!framing.area)
        return frame;
    Rect &pixels = frame.pixels;
    const Box box =
        fromUprightFractions(frame.orientation, pixels.width, pixels.height)(*framing.area);
    const auto [x, width] =
        convert::pixelsBetween(box.x + 0.5, box.x + box.w + 0.5, 0, pixels.width);
    const auto [y, height] =
        convert::pixelsBetween(box.y + 0.5, box.y + box.h + 0.5, 0, pixels.height);
    pixels = {pixels.x + x, pixels.y + y, width, height};
    return frame;
}

PictureSize pictureFor(const Framing &framing, const Sides &sides, const Window &area)
{
    const double side = sideOfSquareTile(framing, sides);
    const PictureSize whole = area.uprightSize();
    const PictureSize tile{side, side};
    return framing.region != RegionKind::Tiles || holds(tile, whole) ? whole : tile;
}

InputChoice inputForPart(InputChoice input, const Window &part)
{
    input.elastic.reset();
    return input.forCrop(part.uprightSize());
}

std::vector<Rect> tilesOf(const Framing &framing, const InputChoice &input, const Window &area)
{
    const PictureSize whole = area.uprightSize();
    PictureSize tile = sizeOfTile(framing, input);
    if (framing.region != RegionKind::Tiles || holds(tile, whole))
        return {};
    // A tile that the area cuts short would be distorted, or lose its ends.
    if (const Fit fit = input.preprocessing.fit; fit == Fit::Stretch || fit == Fit::Crop) {
        const double zoom = std::min({whole.width / tile.width, whole.height / tile.height, 1.0});
        tile = {tile.width * zoom, tile.height * zoom};
    }
    if (swapsAxes(area.orientation))
        std::swap(tile.width, tile.height);

    const Rect &pixels = area.pixels;
    const TileRow across(pixels.width, tile.width / area.pixelAspect, framing.tileOverlap);
    const TileRow down(pixels.height, tile.height, framing.tileOverlap);
    const int64_t count = int64_t{across.count} * down.count;
    require(count <= kMostTiles,
            "region=tiles would cut {}x{} pixels into {} tiles of {}x{}, and the limit is {}; "
            "raise tile-size, lower tile-overlap, or set an area",
            pixels.width, pixels.height, count, across.side, down.side, kMostTiles);

    std::vector<Rect> tiles;
    for (int i = 0; i < count && count > 1; ++i)
        tiles.push_back({pixels.x + across.startOf(i % across.count),
                         pixels.y + down.startOf(i / across.count), across.side, down.side});
    return tiles;
}

} // namespace onnxinfer::vision
