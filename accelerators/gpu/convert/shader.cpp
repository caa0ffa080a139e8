#include "accelerators/gpu/convert/shader.h"

#include "accelerators/gpu/target.h"
#include "engine/vision/convert/axis_filter.h"
#include "engine/vision/convert/field.h"
#include "engine/vision/convert/recipe.h"

#include <bit>
#include <cmath>
#include <limits>

namespace onnxinfer::gpu {
namespace {

namespace convert = vision::convert;

constexpr uint32_t kConvertWords[] = {
#include "accelerators/gpu/convert.spv.inc"
};

constexpr size_t kWordBytes = sizeof(uint32_t);
/// No device asks more of a binding's offset.
constexpr size_t kBindingAlignment = 256;
/// Along a longer side, float32 misplaces a pixel by enough to show.
constexpr int kLongestSide = 16384;
/// An invocation sums all the stored pixels of its own, and drivers cut a long one short. This many
/// shrink a picture by 22 with the cubic.
constexpr double kMostTaps = 8192;

/// As the shader declares them.
struct ConversionParameters {
    std::array<uint32_t, 3> firstSamples;
    uint32_t firstWord;
    std::array<uint32_t, 3> rowStrides;
    float padValue;
    std::array<float, 4> gain;
    std::array<float, 4> bias;
    std::array<int32_t, 2> size;
    std::array<int32_t, 2> start;
    std::array<int32_t, 2> count;
    std::array<int32_t, 2> origin;
    std::array<int32_t, 2> last;
    std::array<float, 2> firstCentre;
    std::array<float, 2> stride;
};
using ParameterWords = std::array<uint32_t, sizeof(ConversionParameters) / kWordBytes>;
static_assert(ParameterWords().size() <= kParameters);

uint32_t floatBits(float value)
{
    return std::bit_cast<uint32_t>(value);
}

uint32_t byteEach(const vision::Frame &format, int vision::Component::*field)
{
    uint32_t bytes = 0;
    for (size_t c = 0; c < format.components.size(); ++c)
        bytes |= uint32_t(format.components[c].*field) << 8 * c;
    return bytes;
}

/// The floats that an integer type holds.
std::pair<float, float> saturationOf(DataType element)
{
    return visitType(element, []<typename T>(T) -> std::pair<float, float> {
        if constexpr (std::is_integral_v<T>) {
            using Limits = std::numeric_limits<T>;
            const float beyond = std::ldexp(1.0f, Limits::digits);
            return {float(Limits::lowest()), std::floor(std::nextafter(beyond, 0.0f))};
        } else {
            return {};
        }
    });
}

void layAxis(const convert::Axis &axis, size_t index, ConversionParameters &parameters)
{
    const double centre = axis.toFrame(axis.start + 0.5);
    parameters.start[index] = axis.start;
    parameters.count[index] = axis.count;
    parameters.origin[index] = axis.first;
    parameters.last[index] = axis.last - axis.first;
    parameters.firstCentre[index] = float(centre - 0.5 - axis.first);
    parameters.stride[index] = float(axis.toFrame(axis.start + 1.5) - centre);
}

convert::Placement placementOf(const Frame &frame, const vision::Crop &crop)
{
    return convert::place(crop.region, frame.format.pixelAspect, crop.orientation,
                          crop.preprocessing, crop.format, crop.margin);
}

bool canResample(const convert::Placement &placement, vision::Resize resize)
{
    const auto isShort = [](const convert::Axis &axis) {
        return axis.last - axis.first < kLongestSide;
    };
    const auto taps = [&](const convert::Axis &axis) { return 2 * filterReach(axis, resize) + 1; };
    return isShort(placement.columns) && isShort(placement.rows) &&
           (resize == vision::Resize::Bilinear ||
            taps(placement.columns) * taps(placement.rows) <= kMostTaps);
}

} // namespace

bool shaderConverts(const Context &context, const Frame &frame, const vision::Crop &crop)
{
    const DataType element = crop.format.element;
    const size_t reach = std::min<size_t>(context.limits().maxStorageBufferRange, INT32_MAX);
    return sizeOf(element) <= kWordBytes && element != DataType::Bool &&
           element != DataType::UInt32 && crop.offset % kWordBytes == 0 &&
           crop.byteSize() + kBindingAlignment <= reach && frame.gatheredSize() <= reach &&
           canResample(placementOf(frame, crop), crop.preprocessing.resize);
}

Pipeline conversionPipeline(Context &context, const Frame &frame, const vision::Crop &crop)
{
    const vision::Frame &from = frame.format;
    const ImageFormat &to = crop.format;
    convert::requireConvertible(from, crop.region, crop.margin, to);
    const auto order = to.channels == 1 ? vision::ColorOrder::Gray : crop.preprocessing.order;
    const convert::ColorTransform color = convert::colorTransform(from, order);
    const auto [lowest, highest] = saturationOf(to.element);
    const std::array<float, 9> &toBt709 = convert::matrixToBt709(from.gamut);
    const Constants constants{
        kUsualGroup,
        uint32_t(from.model),
        from.depth > 8,
        from.bigEndian,
        color.mask,
        floatBits(color.gain),
        floatBits(color.bias),
        floatBits(color.chromaZero),
        floatBits(color.redFromV),
        floatBits(color.greenFromU),
        floatBits(color.greenFromV),
        floatBits(color.blueFromU),
        byteEach(from, &vision::Component::sampleStride),
        byteEach(from, &vision::Component::subsampleX),
        byteEach(from, &vision::Component::subsampleY),
        swapsAxes(crop.orientation),
        order == vision::ColorOrder::Gray,
        order == vision::ColorOrder::Bgr,
        uint32_t(to.channels),
        to.interleaved,
        uint32_t(8 * sizeOf(to.element)),
        isFloat(to.element),
        floatBits(lowest),
        floatBits(highest),
        uint32_t(crop.preprocessing.resize),
        convert::needsToneMap(from),
        uint32_t(from.transfer),
        floatBits(toBt709[1]),
        floatBits(toBt709[2]),
        floatBits(toBt709[3]),
        floatBits(toBt709[5]),
        floatBits(toBt709[6]),
        floatBits(toBt709[7]),
    };
    return context.pipelines().get({kConvertWords, constants});
}

vision::Mapping recordConversion(const Pipeline &pipeline, const Frame &frame,
                                 const vision::Crop &crop, const Buffer &pixels,
                                 const Buffer &tensors, Commands &commands)
{
    const ImageFormat &to = crop.format;
    const convert::Placement placement = placementOf(frame, crop);
    const convert::LineRecipe recipe =
        convert::lineRecipe(frame.format, crop.preprocessing, to, placement.columns.count);

    // Crops whose bindings do not overlap need no barrier between them.
    const size_t lead = crop.offset % kBindingAlignment;
    const size_t words = (crop.byteSize() - 1) / kWordBytes + 1;
    const std::array bindings{tensors.range(crop.offset - lead, lead + words * kWordBytes),
                              pixels.range(0, frame.gatheredSize())};

    ConversionParameters parameters{.firstWord = uint32_t(lead / kWordBytes),
                                    .padValue = crop.preprocessing.padValue,
                                    .size = {to.width, to.height}};
    const convert::Field field(frame.format);
    for (size_t c = 0; c < frame.starts.size(); ++c) {
        const auto [plane, offset] = frame.starts[c];
        const size_t rowStride = frame.format.components[c].rowStride;
        parameters.firstSamples[c] =
            uint32_t(frame.offsetOf(plane) + offset + field.firstRow() * rowStride);
        parameters.rowStrides[c] = uint32_t(field.rowStep() * rowStride);
        parameters.gain[c] = recipe.gain[c];
        parameters.bias[c] = recipe.bias[c];
    }
    layAxis(placement.columns, 0, parameters);
    layAxis(field.along(placement.rows), 1, parameters);

    const size_t invocations = sizeOf(to.element) == kWordBytes ? words / to.channels : words;
    commands.dispatch(pipeline, bindings, std::bit_cast<ParameterWords>(parameters),
                      int64_t(invocations - 1) / kUsualGroup + 1);
    return {to.width, to.height, placement.toFrame(), placement.offered};
}

} // namespace onnxinfer::gpu
