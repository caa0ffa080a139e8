// The work follows the frame's stored rows, whatever the orientation: each row that is needed is
// converted and resized once, and two such rows blend into one line of the tensor.
#include "engine/vision/converter.h"

#include "engine/vision/convert/image_writer.h"
#include "engine/vision/convert/recipe.h"
#include "engine/vision/convert/row_reader.h"

namespace onnxinfer::vision {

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
    convert::requireConvertible(frame, region, format);
    const convert::Placement placement =
        convert::place(region, frame.pixelAspect, orientation, preprocessing.fit, format);
    const convert::LineRecipe recipe =
        convert::lineRecipe(frame, preprocessing, format, placement.columns.count);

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
