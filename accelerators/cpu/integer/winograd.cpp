// Integer 3x3 convolution by Winograd's method, with the same sums as a direct one.
#include "accelerators/cpu/integer/filters.h"
#include "accelerators/cpu/integer/points.h"
#include "accelerators/cpu/memory.h"
#include "accelerators/cpu/winograd/tiling.h"

namespace onnxinfer::cpu::winograd {
namespace {

/// Whether the weights' points fit 16 bits, and no input takes a sum past the bits that are left.
bool staysInRange(const ops::IntegerConv &conv)
{
    const int64_t mostSum = INT32_MAX >> bitsLost(conv.window[0].stride);
    const int8_t *weight = conv.weights.values<int8_t>().data();
    for (const int8_t zero : conv.weightZeros.values<int8_t>()) {
        int32_t above = 0;
        int32_t below = 0;
        int32_t largest = 0;
        for (const int8_t *end = weight + conv.depth(); weight != end; ++weight) {
            above += std::max(*weight - zero, 0);
            below += std::max(zero - *weight, 0);
            largest = std::max(largest, std::abs(*weight - zero));
        }
        if (largest * kMostTapGrowth > INT16_MAX ||
            int64_t{std::max(above, below)} * UINT8_MAX > mostSum)
            return false;
    }
    return true;
}

/// The time, as a share of a direct convolution's.
double costOfWholePoints(const ops::IntegerConv &conv, const Shape &output)
{
    // In instructions that multiply vectors of words. Without VNNI each comes with an addition, so
    // all else counts for less.
    const ProductShape shape = productShape();
    const double transformCost = shape.bestWord == Word::Quad ? 5 : 3;
    const double streamedBytes = shape.bestWord == Word::Quad ? 6 : 8;
    const int64_t channels = conv.weights.shape().back();
    const int64_t vectors = divideRoundingUp(output[3], shape.lanes);
    const int64_t pairs = divideRoundingUp(channels, 2);
    const double pointCost = 1.1 * double(pairs * vectors) +
                             transformCost * double(divideRoundingUp(pairs, shape.lanes) + vectors);
    const double computing =
        double(tilesOf(output) * tileVectors(conv.window[0].stride)) * pointCost;
    const double reading = double(kWeightPoints * pairs * output[3] * kWordBytes) / streamedBytes;
    const int64_t directWords = 3 * divideRoundingUp(3 * channels, int(shape.bestWord));
    return std::max(computing, reading) /
           double(output[0] * output[1] * output[2] * directWords * vectors);
}

class IntegerKernel final : public Kernel {
public:
    explicit IntegerKernel(const KernelRequest &request)
        : conv_(*request.node.as<ops::IntegerConv>()),
          geometry_(conv_.window, request.inputs[0].type.shape, request.output.type.shape),
          sink_(request), lanes_(vectorShape().lanes), channels_(request.inputs[0].columns()),
          pairs_(divideRoundingUp(channels_, 2)), filters_(request.output.columns()),
          vectors_(divideRoundingUp(filters_, lanes_)),
          panels_(divideRoundingUp(filters_, vectorShape().panelFilters)),
          inputPitch_(request.inputs[0].pitch), stride_(geometry_.vertical.stride),
          tiling_(request.node.type.shape, stride_, channels_, panels_, request.threads),
          scratch_(request.scratch)
    {
        scratch_.reserve(kStagedFloats +
                         tiling_.mostBlockTiles() * tileVectors(stride_) *
                             (roundUp(pairs_, lanes_) + vectorShape().panelFilters));
        packed_ = request.packed.floats(
            integerPacking("integer winograd", conv_, {lanes_, panels_, stride_}),
            [&] { return pack(); });
    }

    static bool takes(const Graph & /*graph*/, const Node &node)
    {
        constexpr int64_t fewestLanes = 8;
        const auto *conv = node.as<ops::IntegerConv>();
        return conv && conv->groups == 1 && hasScheme(conv->window) &&
               vectorShape().lanes >= fewestLanes &&
               costOfWholePoints(*conv, node.type.shape) < 0.9 && staysInRange(*conv);
    }

    void run(const Addresses &at, Team &team) override { runTiles(at, tiling_, team); }

    void runCells(const Addresses &at, const Cells &cells, Team &team) override
    {
        runTiles(at, tiling_.limitedTo(cells, team.size()), team);
    }

private:
    /// The scaled sums wait in the first-level cache to be finished.
    static constexpr int64_t kStagedFloats = 4 * 1024;
    /// Of the packed words, each with one for every filter.
    enum Row : uint8_t { Bias, Scales, Offsets, Weights };

    const float *packedAt(Row row) const { return packed_ + row * vectors_ * lanes_; }

    /// After the first rows, each panel has a row for each point and pair of channels.
    Tensor pack() const
    {
        const int64_t width = vectors_ * lanes_;
        Tensor packed =
            Tensor::toFill({DataType::Float32, {Weights + kWeightPoints * pairs_, width}});
        float *const rows = packed.values<float>().data();
        std::ranges::copy(conv_.scales.values<float>(), rows + Scales * width);
        std::ranges::copy(conv_.offsets.values<float>(), rows + Offsets * width);
        for (int64_t filter = 0; filter < filters_; ++filter)
            reinterpret_cast<int32_t *>(rows)[Bias * width + filter] = biasOfRawSums(conv_, filter);
        for (int64_t panel = 0; panel < panels_; ++panel) {
            const Range own = evenPart(vectors_, panels_, panel);
            float *const to = rows + Weights * width + own.first * lanes_ * kWeightPoints * pairs_;
            packPanel({own.first * lanes_, own.count * lanes_}, reinterpret_cast<int16_t *>(to));
        }
        return packed;
    }

    void packPanel(Range filters, int16_t *to) const
    {
        // The taps of a pair of channels, in the order of a row.
        const int64_t length = 2 * filters.count;
        std::vector<int16_t> taps(9 * length);
        std::vector<int16_t> partial(3 * length);
        const auto mix = [&](const int(&factors)[3], const int16_t *from, int64_t step,
                             int16_t *mixed) {
            for (int64_t i = 0; i < length; ++i)
                mixed[i] = int16_t(factors[0] * from[i] + factors[1] * from[step + i] +
                                   factors[2] * from[2 * step + i]);
        };
        const auto weights = conv_.weights.values<const int8_t>();
        const auto zeros = conv_.weightZeros.values<const int8_t>();
        for (int64_t pair = 0; pair < pairs_; ++pair) {
            for (int64_t i = 0; i < length; ++i) {
                const int64_t filter = filters.first + i / 2;
                const int64_t channel = 2 * pair + i % 2;
                for (int64_t tap = 0; tap < 9; ++tap)
                    taps[tap * length + i] =
                        filter < filters_ && channel < channels_
                            ? int16_t(weights[(filter * 9 + tap) * channels_ + channel] -
                                      zeros[filter])
                            : int16_t{0};
            }
            const auto &factors = kTapFactors[stride_ - 1];
            for (int64_t y = 0; y < 6; ++y) {
                for (int64_t x = 0; x < 3; ++x)
                    mix(factors[y], &taps[x * length], 3 * length, &partial[x * length]);
                for (int64_t x = 0; x < 6; ++x)
                    mix(factors[x], partial.data(), length,
                        to + ((y * 6 + x) * pairs_ + pair) * length);
            }
        }
    }

    void runTiles(const Addresses &at, const Tiling &tiling, Team &team) const
    {
        tiling.forEachBlock(team, [&](Range tiles, Range panels, int slot) {
            runBlock(at, tiling, tiles, panels, scratch_.floats(slot));
        });
    }

    void runBlock(const Addresses &at, const Tiling &tiling, Range tiles, Range panels,
                  float *scratch) const
    {
        const Points input{scratch + kStagedFloats, tiles.count, stride_};
        const Points sums{input.data + tiles.count * tileVectors(stride_) * roundUp(pairs_, lanes_),
                          tiles.count, stride_};
        const Extent size{geometry_.inputHeight, geometry_.inputWidth};
        tiling.forEachRow(tiles, [&](int64_t image, TileRow row) {
            row.top = geometry_.vertical.source(row.top, 0);
            row.left = geometry_.horizontal.source(row.left, 0);
            const uint8_t *pixels = reinterpret_cast<const uint8_t *>(at.inputs[0]) +
                                    image * size.rows * size.columns * inputPitch_;
            transformBytes({{pixels, inputPitch_}, size, channels_, conv_.zero}, row, input);
        });
        for (int64_t panel = panels.first; panel < panels.end(); ++panel) {
            const Range own = evenPart(vectors_, panels_, panel);
            multiplyShorts(input, pairs_,
                           packedAt(Weights) + own.first * lanes_ * kWeightPoints * pairs_,
                           own.count, sums.data);
            const int64_t step = kStagedFloats / (kTileSide * kTileSide * own.count * lanes_);
            tiling.forEachRow(tiles, [&](int64_t image, const TileRow &row) {
                for (int64_t tile = 0; tile < row.count; tile += step)
                    finish(at, sums, image,
                           {row.top, row.left + tile * kTileSide, std::min(step, row.count - tile),
                            row.place + tile},
                           own, scratch);
            });
        }
    }

    void finish(const Addresses &at, const Points &sums, int64_t image, const TileRow &row,
                Range vectors, float *staging) const
    {
        const int64_t first = vectors.first * lanes_;
        const int64_t pitch = vectors.count * lanes_;
        transformSums(sums, row, vectors.count,
                      {reinterpret_cast<const int32_t *>(packedAt(Bias)) + first,
                       packedAt(Scales) + first, packedAt(Offsets) + first},
                      staging);
        const int64_t length = std::min(row.count * kTileSide, geometry_.width - row.left);
        for (int64_t y = row.top; y < std::min(row.top + kTileSide, geometry_.height); ++y) {
            sink_.finish(at, {(image * geometry_.height + y) * geometry_.width + row.left, length},
                         {first, std::min(pitch, filters_ - first)}, {staging, pitch});
            staging += row.count * kTileSide * pitch;
        }
    }

    const ops::IntegerConv &conv_;
    PlaneGeometry geometry_;
    ProductSink sink_;
    int64_t lanes_;
    int64_t channels_;
    int64_t pairs_;
    int64_t filters_;
    int64_t vectors_;
    int64_t panels_;
    int64_t inputPitch_;
    int64_t stride_;
    Tiling tiling_;
    /// Each block holds the staged sums, the input's points and a panel's.
    Scratch &scratch_;
    const float *packed_;
};

} // namespace
} // namespace onnxinfer::cpu::winograd

namespace onnxinfer::cpu {

extern const KernelDefinition kIntegerWinogradKernel{
    .name = "winograd",
    .takes = winograd::IntegerKernel::takes,
    .create = createKernel<winograd::IntegerKernel>,
    .cellSide = winograd::kTileSide,
};

} // namespace onnxinfer::cpu
