// The work follows the frame's stored rows, whatever the orientation: each row that is needed is
// converted once, and the rows around a line of the tensor blend into it.
#include "engine/vision/convert/converter.h"

#include "engine/vision/convert/field.h"
#include "engine/vision/convert/image_writer.h"
#include "engine/vision/convert/recipe.h"
#include "engine/vision/convert/row_filter.h"

#include <tuple>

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

/// Two resized rows and the share of the second, which make a line of the tensor.
struct Blend {
    convert::RowReader::Row first;
    convert::RowReader::Row second;
    float weight = 0;
};

/// `rgb` as a line of an ordinary picture, which lies in `memory`. Mapping it only now spares all
/// the pixels that the resize has left out.
Blend toneMapped(const Blend &rgb, int pixels, const Frame &frame, ColorOrder order,
                 std::vector<float> &memory)
{
    const size_t length = convert::paddedTo(convert::kMaxLanes, pixels);
    memory.resize(3 * length);
    const std::array planes{memory.data(), &memory[length], &memory[2 * length]};
    convert::blendRows({.pixels = pixels, .rounds = false, .gain = {1, 1, 1}}, rgb.first,
                       rgb.second, rgb.weight, planes);
    convert::mapTones(convert::toneCurves(frame.transfer), convert::matrixToBt709(frame.gamut),
                      order == ColorOrder::Gray, pixels, planes);
    const auto [red, green, blue] = planes;
    const convert::RowReader::Row row = convert::RowReader::inOrder({red, green, blue}, order);
    return {row, row};
}

} // namespace

struct Converter::State {
    convert::RowReader reader;
    convert::RowFilter filter;
    convert::ImageWriter writer;
    std::vector<float> mappedLine;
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

    auto &[reader, filter, writer, mappedLine] = *state_;
    writer.start(format, placement, destination);

    std::array<float, 3> padding{};
    for (int c = 0; c < format.channels; ++c)
        padding[c] = preprocessing.padValue * recipe.gain[c] + recipe.bias[c];
    if (!wanted)
        writer.pad(padding);

    const ColorOrder order = format.channels == 1 ? ColorOrder::Gray : preprocessing.order;
    const bool mapsTones = convert::needsToneMap(frame);
    const ColorOrder orderRead = mapsTones ? ColorOrder::Rgb : order;
    const convert::Field field(frame);
    const Frame shown = field.of(frame);
    convert::Placement inField = placement;
    inField.rows = field.along(placement.rows);

    const bool isPlain = preprocessing.resize == Resize::Bilinear;
    if (isPlain)
        reader.start(shown, inField.columns, orderRead);
    else
        filter.start(shown, inField, orderRead, preprocessing.resize, recipe.rounds);
    for (int band = 0; band < placement.rows.count; band += writer.linesTogether()) {
        const int lines = std::min(writer.linesTogether(), placement.rows.count - band);
        if (wanted && !crosses(*wanted, placement, band, lines))
            continue;
        for (int line = band; line < band + lines; ++line) {
            Blend blend;
            if (isPlain) {
                const convert::Taps rows = inField.rows.taps(line);
                std::tie(blend.first, blend.second) = reader.read(rows);
                blend.weight = rows.weight;
            } else {
                blend.first = blend.second = filter.line(line);
            }
            if (mapsTones)
                blend = toneMapped(blend, recipe.pixels, frame, order, mappedLine);
            convert::blendRows(recipe, blend.first, blend.second, blend.weight, writer.line(line));
            writer.commit(line);
        }
    }
    return {format.width, format.height, placement.toFrame(), placement.offered};
}

} // namespace onnxinfer::vision
