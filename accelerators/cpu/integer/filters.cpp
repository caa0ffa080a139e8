#include "accelerators/cpu/integer/filters.h"

#include "accelerators/cpu/integer/byte_math.h"

#include <bit>

namespace onnxinfer::cpu {

const ops::IntegerConv *plainIntegerConv(const Graph &graph, const Node &node)
{
    constexpr double mostPaddedValues = 1 << 26;
    constexpr double mostLanes = 16;
    const auto *conv = node.as<ops::IntegerConv>();
    if (!conv)
        return nullptr;
    const Shape &input = graph[node.inputs[0]].type.shape;
    const PlaneGeometry geometry(conv->window, input, node.type.shape);
    const int64_t rows = std::max(geometry.vertical.extent(), geometry.vertical.stride);
    const double values =
        double(rows) * double(geometry.paddedWidth()) * std::max(double(input.back()), mostLanes);
    return values <= mostPaddedValues ? conv : nullptr;
}

PlaneGeometry::PlaneGeometry(const ops::Window &window, const Shape &input, const Shape &output)
{
    const auto staysInPlace = [](const ops::WindowAxis &axis) { return axis == ops::WindowAxis{}; };
    if (std::ranges::all_of(window, staysInPlace)) {
        inputHeight = height = elementCount(output) / output.back();
        return;
    }
    images = input[0];
    inputHeight = input[1];
    height = output[1];
    vertical = window[0];
    if (window.size() == 2) {
        inputWidth = input[2];
        width = output[2];
        horizontal = window[1];
    }
}

bool hasWeightZeros(const ops::IntegerConv &conv)
{
    return std::ranges::any_of(conv.weightZeros.values<int8_t>(), std::identity());
}

int32_t biasOfRawSums(const ops::IntegerConv &conv, int64_t filter, uint8_t shift)
{
    const int32_t zero{conv.weightZeros.values<int8_t>()[filter]};
    uint32_t sum = 0;
    for (const int8_t weight :
         conv.weights.values<int8_t>().subspan(filter * conv.depth(), conv.depth()))
        sum += weight - zero;
    return static_cast<int32_t>(conv.bias.values<int32_t>()[filter] - (conv.zero - shift) * sum);
}

Packing integerPacking(std::string_view kernel, const ops::IntegerConv &conv,
                       std::vector<int64_t> numbers)
{
    numbers.insert(numbers.end(), {conv.groups, conv.zero});
    return {kernel,
            {conv.weights, conv.weightZeros, conv.bias, conv.scales, conv.offsets},
            std::move(numbers)};
}

void packFilters(const ops::IntegerConv &conv, Range filters, int64_t width, Word word,
                 std::span<const int32_t> places, int32_t *rows)
{
    const int64_t depth = conv.depth();
    for (int64_t filter = filters.first; filter < filters.end(); ++filter, ++rows) {
        const int8_t *weights = &conv.weights.values<int8_t>()[filter * depth];
        const int32_t zero{conv.weightZeros.values<int8_t>()[filter]};
        rows[FilterBlock::Bias * width] = biasOfRawSums(conv, filter, inputShiftOf(word));
        rows[FilterBlock::SumFactors * width] = -zero;
        rows[FilterBlock::Scales * width] =
            std::bit_cast<int32_t>(conv.scales.values<float>()[filter]);
        rows[FilterBlock::Offsets * width] =
            std::bit_cast<int32_t>(conv.offsets.values<float>()[filter]);

        const auto fill = [&]<typename T>(T less) {
            std::array<T, kWordBytes / sizeof(T)> values;
            int32_t *to = rows + FilterBlock::Weights * width;
            for (auto place = places.begin(); place != places.end(); to += width) {
                for (T &value : values) {
                    value = *place == kNoWeight ? 0 : static_cast<T>(weights[*place] - less);
                    ++place;
                }
                *to = std::bit_cast<int32_t>(values);
            }
        };
        if (word == Word::Quad)
            fill(int8_t{0});
        else
            fill(static_cast<int16_t>(zero));
    }
}

ProductSink::ProductSink(const KernelRequest &request)
    : conv_(*request.node.as<ops::IntegerConv>()),
      size_(static_cast<int64_t>(sizeOf(request.output.type.element))),
      pitch_(request.output.pitch * size_), residualPitch_(request.inputs.back().pitch)
{
}

void ProductSink::finish(const Addresses &at, Range pixels, Range filters,
                         Rows<float> numbers) const
{
    const Rows<std::byte> to = outputAt(at, pixels, filters);
    const Extent extent{pixels.count, filters.count};
    ByteRows residual{};
    if (conv_.residual)
        residual = {reinterpret_cast<const uint8_t *>(at.inputs.back()) +
                        pixels.first * residualPitch_ + filters.first,
                    residualPitch_};
    finishLayer(conv_, filters.first, numbers, residual, to, extent);
    lookUp(to, to, extent);
}

void ProductSink::lookUp(Rows<std::byte> from, Rows<std::byte> to, Extent extent) const
{
    if (conv_.table)
        lookUpBytes(conv_.table->values<uint8_t>().data(),
                    {reinterpret_cast<const uint8_t *>(from.data), from.pitch},
                    {reinterpret_cast<uint8_t *>(to.data), to.pitch}, extent);
}

} // namespace onnxinfer::cpu
