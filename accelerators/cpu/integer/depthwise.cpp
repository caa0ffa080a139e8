// Integer convolution of each channel with one filter of its own.
#include "accelerators/cpu/integer/filters.h"
#include "accelerators/cpu/memory.h"

namespace onnxinfer::cpu {
namespace {

class IntegerDepthwiseKernel final : public Kernel {
public:
    explicit IntegerDepthwiseKernel(const KernelRequest &request)
        : conv_(*request.node.as<ops::IntegerConv>()),
          geometry_(conv_.window, request.inputs[0].type.shape, request.output.type.shape),
          sink_(request), lanes_(productShape().lanes),
          word_(hasWeightZeros(conv_) ? Word::Pair : productShape().bestWord),
          channels_(conv_.groups), inputPitch_(request.inputs[0].pitch),
          padding_({DataType::UInt8, {geometry_.inputWidth * inputPitch_}}),
          scratch_(request.scratch)
    {
        std::ranges::fill(padding_.values<uint8_t>(), conv_.zero);
        const int64_t stacks = divideRoundingUp(geometry_.vertical.size, static_cast<int>(word_));
        packed_ = reinterpret_cast<const int32_t *>(
            request.packed.floats(integerPacking("integer depthwise", conv_,
                                                 {lanes_, int64_t(word_), geometry_.vertical.size}),
                                  [&] { return pack(stacks); }));

        // Each vector of channels goes over the band again, so that should stay in the cache.
        constexpr int64_t bandBytes = 20 * 1024;
        const int64_t rowBytes = geometry_.vertical.stride * geometry_.paddedWidth() * channels_;
        const int64_t tasks =
            divideRoundingUp(tasksFor(request.output.type.count() * conv_.depth(), request.threads),
                             geometry_.images);
        bands_ = divideRoundingUp(geometry_.height, std::max<int64_t>(bandBytes / rowBytes, 1));
        bands_ =
            std::min(roundUp(bands_, std::min<int64_t>(tasks, request.threads)), geometry_.height);

        const int64_t rows = divideRoundingUp(geometry_.height, bands_);
        // Spaced out, so that two threads never write to one cache line.
        inputRows_.assign(request.threads, std::vector<const uint8_t *>(geometry_.inputRows(rows) +
                                                                        kTensorAlignment));
        stackWords_ = stacks * geometry_.paddedWidth() * lanes_;
        const int64_t staged = rows * geometry_.width * channels_ * sink_.stagingBytes();
        scratch_.reserve(stackWords_ + divideRoundingUp(staged, kWordBytes));
    }

    static bool takes(const Graph &graph, const Node &node)
    {
        const ops::IntegerConv *conv = plainIntegerConv(graph, node);
        return conv && conv->groups > 1 && conv->groups == node.type.shape.back() &&
               conv->weights.shape().back() == 1;
    }

    void run(const Addresses &at, Team &team) override
    {
        team.forEach(geometry_.images * bands_, [&](int64_t task, int slot) {
            runBand(at, task / bands_, evenPart(geometry_.height, bands_, task % bands_), slot);
        });
    }

private:
    Tensor pack(int64_t stacks) const
    {
        const int64_t perWord = static_cast<int>(word_);
        const int64_t columns = geometry_.horizontal.size;
        std::vector<int32_t> places;
        for (int64_t word = 0; word < stacks * columns; ++word) {
            const int64_t top = word / columns * perWord;
            for (int64_t y = top; y < top + perWord; ++y)
                places.push_back(y < geometry_.vertical.size
                                     ? static_cast<int32_t>(y * columns + word % columns)
                                     : kNoWeight);
        }
        const int64_t rows = FilterBlock::Weights + stacks * columns;
        Tensor packed({DataType::Float32, {roundUp(channels_, lanes_), rows}});
        for (int64_t first = 0; first < channels_; first += lanes_)
            packFilters(conv_, {first, std::min(lanes_, channels_ - first)}, lanes_, word_, places,
                        reinterpret_cast<int32_t *>(packed.bytes()) + first * rows);
        return packed;
    }

    void runBand(const Addresses &at, int64_t image, Range rows, int slot)
    {
        const int64_t rowStep = geometry_.inputWidth * inputPitch_;
        const uint8_t *input = reinterpret_cast<const uint8_t *>(at.inputs[0]) +
                               image * geometry_.inputHeight * rowStep;
        const uint8_t *padding = padding_.values<uint8_t>().data();
        for (int64_t i = 0; i < geometry_.inputRows(rows.count); ++i) {
            const int64_t y = geometry_.vertical.source(rows.first, 0) + i;
            inputRows_[slot][i] =
                y >= 0 && y < geometry_.inputHeight ? input + y * rowStep : padding;
        }
        const DepthwiseBand band{
            .inputRows = inputRows_[slot].data(),
            .inputWidth = geometry_.inputWidth,
            .inputPitch = inputPitch_,
            .zero = conv_.zero,
            .vertical = geometry_.vertical,
            .horizontal = geometry_.horizontal,
            .pixels = {rows.count, geometry_.width},
            .channels = channels_,
            .blocks = packed_,
            .scratch = reinterpret_cast<int32_t *>(scratch_.floats(slot)),
        };
        const Range pixels{(image * geometry_.height + rows.first) * geometry_.width,
                           rows.count * geometry_.width};
        sink_.fill(at, pixels, {0, channels_},
                   reinterpret_cast<std::byte *>(band.scratch + stackWords_),
                   [&](const ProductOutput &output) { convolveBand(word_, band, output); });
    }

    const ops::IntegerConv &conv_;
    PlaneGeometry geometry_;
    ProductSink sink_;
    int64_t lanes_;
    Word word_;
    int64_t channels_;
    int64_t inputPitch_;
    /// An input row of the zero point.
    Tensor padding_;
    /// Each block holds the stacked rows, and then the staged output.
    Scratch &scratch_;
    int64_t stackWords_;
    const int32_t *packed_;
    int64_t bands_;
    std::vector<std::vector<const uint8_t *>> inputRows_; // Scratch for each slot.
};

} // namespace

extern const KernelDefinition kIntegerDepthwiseKernel{"highway", IntegerDepthwiseKernel::takes,
                                                      createKernel<IntegerDepthwiseKernel>};

} // namespace onnxinfer::cpu
