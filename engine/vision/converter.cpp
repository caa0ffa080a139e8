// The work follows the frame's stored rows, whatever the orientation: each row that is needed is
// converted and resized once, and two such rows blend into one line of the tensor.
#include "engine/vision/converter.h"

#include "engine/base/error.h"
#include "engine/vision/convert/image_writer.h"
#include "engine/vision/convert/row_reader.h"

#include <cmath>

namespace onnxinfer::vision {
namespace {

void requireConvertible(const Frame &frame, const Rect &region, const ImageFormat &format)
{
    require(frame.depth == 8 ||
                (frame.depth > 8 && frame.shift >= 0 && frame.depth + frame.shift <= 16),
            "cannot read samples of {} bits shifted by {}; they must have 8 to 16 bits",
            frame.depth, frame.shift);
    require(std::isnormal(frame.pixelAspect) && frame.pixelAspect > 0,
            "a frame's pixel aspect ratio must be positive, not {}", frame.pixelAspect);
    require(region.x >= 0 && region.y >= 0 && region.width > 0 && region.height > 0 &&
                region.width <= frame.width - region.x && region.height <= frame.height - region.y,
            "the region of {}x{} at ({}, {}) is empty or not inside the {}x{} frame", region.width,
            region.height, region.x, region.y, frame.width, frame.height);
    require(format.width > 0 && format.height > 0, "cannot convert a frame to {}x{} pixels",
            format.width, format.height);
    require(format.channels == 1 || format.channels == 3,
            "cannot convert a frame to {} channels, only to 1 or 3", format.channels);
}

convert::LineRecipe lineRecipe(const Frame &frame, const Preprocessing &preprocessing,
                               const ImageFormat &format, int pixels)
{
    convert::LineRecipe recipe{
        .pixels = pixels,
        .channels = format.channels,
        .interleaved = format.interleaved,
        // Models are trained on 8-bit pictures, but a deeper frame keeps its precision.
        .rounds = frame.depth == 8,
    };
    for (int c = 0; c < format.channels; ++c) {
        const float mean = preprocessing.mean[c];
        const float deviation = preprocessing.deviation[c];
        recipe.gain[c] = preprocessing.scale / deviation;
        recipe.bias[c] = -mean / deviation;
        require(std::isfinite(recipe.gain[c]) && std::isfinite(recipe.bias[c]),
                "scale {}, mean {} and std {} do not give finite values", preprocessing.scale, mean,
                deviation);
    }
    return recipe;
}

} // namespace

struct Converter::State {
    convert::RowReader reader;
    convert::ImageWriter writer;
};

Converter::Converter() : state_(std::make_unique<State>()) {}

Converter::~Converter() = default;

Mapping Converter::convert(const Frame &frame, const Rect &region, Orientation orientation,
                           const Preprocessing &preprocessing, const ImageFormat &format,
                           std::byte *destination)
{
    requireConvertible(frame, region, format);
    const convert::Placement placement =
        convert::place(region, frame.pixelAspect, orientation, preprocessing.fit, format);
    const convert::LineRecipe recipe =
        lineRecipe(frame, preprocessing, format, placement.columns.count);

    auto &[reader, writer] = *state_;
    reader.start(frame, placement.columns,
                 format.channels == 1 ? ColorOrder::Gray : preprocessing.order);
    writer.start(format, placement, destination);

    std::array<float, 3> padding{};
    for (int c = 0; c < format.channels; ++c)
        padding[c] = preprocessing.padValue * recipe.gain[c] + recipe.bias[c];
    writer.pad(padding);

    for (int line = 0; line < placement.rows.count; ++line) {
        const convert::Taps rows = placement.rows.taps(line);
        const auto [first, second] = reader.read(rows);
        convert::blendRows(recipe, first, second, rows.weight, writer.line(line));
        writer.commit(line);
    }
    return {format.width, format.height, placement.toFrame(), region};
}

} // namespace onnxinfer::vision
