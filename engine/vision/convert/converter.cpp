// The work follows the frame's stored rows, whatever the orientation: each row that is needed is
// converted once, and the rows around a line of the tensor blend into it.
#include "engine/vision/convert/converter.h"

#include "engine/vision/convert/image_writer.h"
#include "engine/vision/convert/recipe.h"
#include "engine/vision/convert/row_filter.h"

namespace onnxinfer::vision {
namespace {

/// Whether any of these lines crosses a marked block.
bool crosses(const BlockMask &blocks, const convert::Placement &placement, int first, int count)
{
    const int from = (placement.rows.start + first) / BlockMask::kSide;
    const int end = BlockMask::blocksOver(placement.rows.start + first + count);
    const auto hasMark = [](std::span<const uint8_t> marks) {
        return std::ranges::find(marks, 1) != marks.end();
    };
    for (int y = 0; y < blocks.rows(); ++y) {
        if (placement.transposed ? hasMark(blocks.row(y).subspan(from, end - from))
                                 : y >= from && y < end && hasMark(blocks.row(y)))
            return true;
    }
    return false;
}

} // namespace

struct Converter::State {
    convert::RowReader reader;
    convert::RowFilter filter;
    convert::ImageWriter writer;
};

Converter::Converter() : state_(std::make_unique<State>()) {}

Converter::~Converter() = default;

Mapping Converter::convert(const Frame &frame, const Rect &region, Orientation orientation,
                           const Preprocessing &preprocessing, const ImageFormat &format,
                           std::byte *destination, const Margin &margin, const BlockMask *wanted)
{
    convert::requireConvertible(frame, region, margin, format);
    const convert::Placement placement =
        convert::place(region, frame.pixelAspect, orientation, preprocessing, format, margin);
    const convert::LineRecipe recipe =
        convert::lineRecipe(frame, preprocessing, format, placement.columns.count);

    auto &[reader, filter, writer] = *state_;
    writer.start(format, placement, destination);

    std::array<float, 3> padding{};
    for (int c = 0; c < format.channels; ++c)
        padding[c] = preprocessing.padValue * recipe.gain[c] + recipe.bias[c];
    if (!wanted)
        writer.pad(padding);

    const ColorOrder order = format.channels == 1 ? ColorOrder::Gray : preprocessing.order;
    const bool isPlain = preprocessing.resize == Resize::Bilinear;
    if (isPlain)
        reader.start(frame, placement.columns, order);
    else
        filter.start(frame, placement, order, preprocessing.resize, recipe.rounds);
    for (int band = 0; band < placement.rows.count; band += writer.linesTogether()) {
        const int lines = std::min(writer.linesTogether(), placement.rows.count - band);
        if (wanted && !crosses(*wanted, placement, band, lines))
            continue;
        for (int line = band; line < band + lines; ++line) {
            if (isPlain) {
                const convert::Taps rows = placement.rows.taps(line);
                const auto [first, second] = reader.read(rows);
                convert::blendRows(recipe, first, second, rows.weight, writer.line(line));
            } else {
                const convert::RowReader::Row row = filter.line(line);
                convert::blendRows(recipe, row, row, 0, writer.line(line));
            }
            writer.commit(line);
        }
    }
    return {format.width, format.height, placement.toFrame(), placement.offered};
}

} // namespace onnxinfer::vision
