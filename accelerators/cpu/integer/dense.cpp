// Integer convolution as a matrix product that reads each window where it lies.
//
// A band of rows is first copied if it needs padding, or another form of its values. Then all
// windows have one form, a few runs of consecutive bytes.
#include "accelerators/cpu/integer/byte_math.h"
#include "accelerators/cpu/integer/filters.h"
#include "accelerators/cpu/memory.h"

#include <utility>

namespace onnxinfer::cpu {
namespace {

class IntegerDenseKernel final : public Kernel {
public:
    explicit IntegerDenseKernel(const KernelRequest &request)
        : conv_(*request.node.as<ops::IntegerConv>()),
          geometry_(conv_.window, request.inputs[0].type.shape, request.output.type.shape),
          sink_(request), shape_(productShape()), channels_(request.inputs[0].columns()),
          inputPitch_(request.inputs[0].pitch),
          word_(inputShiftOf(shape_.bestWord) != 0 && hasWeightZeros(conv_) ? Word::Pair
                                                                            : shape_.bestWord),
          valueBytes_(kWordBytes / static_cast<int>(word_)),
          needsSums_(valueBytes_ == 1 && hasWeightZeros(conv_)), scratch_(request.scratch)
    {
        const ops::WindowAxis &vertical = geometry_.vertical;
        copies_ = valueBytes_ > 1 || inputShiftOf(word_) != 0 ||
                  vertical.padBefore + vertical.padAfter > 0 ||
                  geometry_.paddedWidth() > geometry_.inputWidth;
        pixelStep_ = copies_ ? channels_ * valueBytes_ : inputPitch_;
        rowStep_ = geometry_.paddedWidth() * pixelStep_;

        const std::vector<int32_t> places = listRuns();
        const int64_t words = listBlocks(std::ssize(places) * valueBytes_ / kWordBytes);
        std::vector<int64_t> layout{shape_.lanes, shape_.blockFilters, valueBytes_};
        for (size_t i = 0; i < places.size(); ++i) {
            if (places[i] == kNoWeight)
                layout.push_back(int64_t(i));
        }
        packed_ = reinterpret_cast<const int32_t *>(
            request.packed.floats(integerPacking("integer dense", conv_, std::move(layout)),
                                  [&] { return pack(places, words); }));

        chooseTasks(request.threads, words * kWordBytes);
        for (int64_t y = 0; y < bandRows_; ++y) {
            for (int64_t x = 0; x < geometry_.width; ++x)
                starts_.push_back(y * vertical.stride * rowStep_ +
                                  x * geometry_.horizontal.stride * pixelStep_);
        }
        bandOffset_ = roundUp(kStagingBytes + (needsSums_ ? std::ssize(starts_) * kWordBytes : 0),
                              kTensorAlignment);
        const int64_t bandBytes = copies_ ? geometry_.inputRows(bandRows_) * rowStep_ : 0;
        scratch_.reserve(divideRoundingUp(bandOffset_ + bandBytes, sizeof(float)));
    }

    static bool takes(const Graph &graph, const Node &node)
    {
        return plainIntegerConv(graph, node) != nullptr;
    }

    void run(const Addresses &at, Team &team) override
    {
        const int64_t bands = divideRoundingUp(geometry_.height, bandRows_);
        team.forEach(geometry_.images * bands * filterParts_, [&](int64_t task, int slot) {
            const int64_t band = task / filterParts_;
            const int64_t firstRow = band % bands * bandRows_;
            runBand(at, band / bands, {firstRow, std::min(bandRows_, geometry_.height - firstRow)},
                    evenPart(std::ssize(blocks_), filterParts_, task % filterParts_), slot);
        });
    }

private:
    /// A band's input stays in the first-level cache, unless that means streaming the weights
    /// again.
    static constexpr int64_t kBandBytes = 24 * 1024;
    static constexpr int64_t kCachedBytes = 256 * 1024;
    static constexpr int64_t kStagingBytes = 6 * 1024;

    struct Block {
        Range filters;
        int64_t inputOffset; ///< Of its group's channels.
        int64_t firstWord;
    };

    /// Gives the weight for each value that the runs read.
    std::vector<int32_t> listRuns()
    {
        const int64_t length = channels_ / conv_.groups * valueBytes_;
        for (int64_t y = 0; y < geometry_.vertical.size; ++y) {
            for (int64_t x = 0; x < geometry_.horizontal.size; ++x) {
                const int64_t offset = y * geometry_.vertical.dilation * rowStep_ +
                                       x * geometry_.horizontal.dilation * pixelStep_;
                if (!runs_.empty() && runs_.back().offset + runs_.back().length == offset)
                    runs_.back().length += length;
                else
                    runs_.push_back({offset, length});
            }
        }
        std::vector<int32_t> places;
        int32_t weight = 0;
        for (const ByteRun run : runs_) {
            for (int64_t byte = 0; byte < roundUp(run.length, kWordBytes); byte += valueBytes_)
                places.push_back(byte < run.length ? weight++ : kNoWeight);
        }
        return places;
    }

    /// Gives the words in all of them.
    int64_t listBlocks(int64_t windowWords)
    {
        const int64_t groupFilters = conv_.bias.count() / conv_.groups;
        const int64_t vectors = divideRoundingUp(groupFilters, shape_.lanes);
        // Even parts, since a block of a single vector would wait for its loads.
        const int64_t parts = divideRoundingUp(groupFilters, shape_.blockFilters);
        int64_t words = 0;
        for (int64_t group = 0; group < conv_.groups; ++group) {
            for (int64_t part = 0; part < parts; ++part) {
                const Range own = evenPart(vectors, parts, part);
                const int64_t first = own.first * shape_.lanes;
                const int64_t width = own.count * shape_.lanes;
                blocks_.push_back(
                    {{group * groupFilters + first, std::min(width, groupFilters - first)},
                     group * (channels_ / conv_.groups) * valueBytes_,
                     words});
                words += width * (FilterBlock::Weights + windowWords);
            }
        }
        return words;
    }

    Tensor pack(std::span<const int32_t> places, int64_t words) const
    {
        Tensor packed({DataType::Float32, {words}});
        for (const Block &block : blocks_)
            packFilters(conv_, block.filters, roundUp(block.filters.count, shape_.lanes), word_,
                        places, reinterpret_cast<int32_t *>(packed.bytes()) + block.firstWord);
        return packed;
    }

    void chooseTasks(int threads, int64_t weightBytes)
    {
        const int64_t height = geometry_.height;
        const int64_t products = geometry_.images * height * geometry_.width * weightBytes;
        const int64_t tasks =
            divideRoundingUp(tasksFor(products / kWordBytes, threads), geometry_.images);
        const int64_t rowBytes =
            geometry_.vertical.stride * geometry_.paddedWidth() * channels_ * valueBytes_;
        const bool streams = weightBytes > kCachedBytes;
        // The rows that two bands share are copied twice, so a band should have a few of its own.
        const int64_t mostRows = std::max((streams ? kCachedBytes : kBandBytes) / rowBytes,
                                          copies_ ? geometry_.vertical.extent() : 1);
        int64_t bands = divideRoundingUp(height, mostRows);
        // Each thread reads all of the weights or all of the input, whichever is less.
        if (weightBytes < height * rowBytes || std::ssize(blocks_) < threads)
            bands = roundUp(std::max(bands, tasks), threads);
        const int64_t fewestRows = divideRoundingUp(kProductPixels, geometry_.width);
        bandRows_ = std::max(divideRoundingUp(height, bands), fewestRows);
        if (geometry_.width == 1)
            bandRows_ = roundUp(bandRows_, kProductPixels);
        bandRows_ = std::min(bandRows_, height);
        bands = divideRoundingUp(height, bandRows_);
        filterParts_ = std::min(divideRoundingUp(tasks, bands), std::ssize(blocks_));
    }

    void fillPadding(uint8_t *from, uint8_t *end) const
    {
        if (valueBytes_ == 1)
            std::fill(from, end, conv_.zero ^ inputShiftOf(word_));
        else
            std::fill(reinterpret_cast<int16_t *>(from), reinterpret_cast<int16_t *>(end),
                      conv_.zero);
    }

    void copyPixels(const uint8_t *from, int64_t count, uint8_t *to) const
    {
        const Extent extent =
            inputPitch_ == channels_ ? Extent{1, count * channels_} : Extent{count, channels_};
        if (inputShiftOf(word_) != 0)
            flipSigns({from, inputPitch_}, {to, channels_}, extent);
        else if (valueBytes_ == 1)
            copyBytes({from, inputPitch_}, {to, channels_}, extent);
        else
            widenBytes({from, inputPitch_}, {reinterpret_cast<int16_t *>(to), channels_}, extent);
    }

    void copyBand(const uint8_t *image, int64_t top, int64_t rows, uint8_t *band) const
    {
        const int64_t width = geometry_.inputWidth;
        const int64_t end = std::min(top + rows, geometry_.inputHeight);
        const int64_t first = std::max<int64_t>(top, 0);
        const int64_t rowsAtOnce = geometry_.paddedWidth() == width ? end - first : 1;
        uint8_t *filled = band;
        for (int64_t y = first; y < end; y += rowsAtOnce) {
            uint8_t *to = band + (y - top) * rowStep_ + geometry_.horizontal.padBefore * pixelStep_;
            fillPadding(filled, to);
            copyPixels(image + y * width * inputPitch_, rowsAtOnce * width, to);
            filled = to + rowsAtOnce * width * pixelStep_;
        }
        fillPadding(filled, band + rows * rowStep_);
    }

    void runBand(const Addresses &at, int64_t image, Range rows, Range blocks, int slot) const
    {
        auto *const staging = reinterpret_cast<uint8_t *>(scratch_.floats(slot));
        auto *const sums = reinterpret_cast<int32_t *>(staging + kStagingBytes);
        const int64_t top = geometry_.vertical.source(rows.first, 0);
        const uint8_t *input = reinterpret_cast<const uint8_t *>(at.inputs[0]) +
                               image * geometry_.inputHeight * geometry_.inputWidth * inputPitch_;
        if (copies_)
            copyBand(input, top, geometry_.inputRows(rows.count), staging + bandOffset_);
        input = copies_ ? staging + bandOffset_ : input + top * rowStep_;

        const int64_t firstPixel = (image * geometry_.height + rows.first) * geometry_.width;
        const auto starts = std::span(starts_).first(rows.count * geometry_.width);
        const int64_t step = sink_.stagingBytes() > 0
                                 ? kStagingBytes / (sink_.stagingBytes() * shape_.blockFilters)
                                 : std::ssize(starts);
        int64_t summedOffset = -1;
        for (const Block &block : std::span(blocks_).subspan(blocks.first, blocks.count)) {
            const uint8_t *group = input + block.inputOffset;
            if (needsSums_ && std::exchange(summedOffset, block.inputOffset) != block.inputOffset)
                sumWindows({group, starts, runs_}, sums);
            const FilterBlock filters{packed_ + block.firstWord, block.filters.count,
                                      &block != &blocks_.back() ? packed_ + (&block + 1)->firstWord
                                                                : nullptr};
            for (int64_t first = 0; first < std::ssize(starts); first += step) {
                const int64_t count = std::min(step, std::ssize(starts) - first);
                const Windows windows{group, starts.subspan(first, count), runs_,
                                      needsSums_ ? sums + first : nullptr};
                sink_.fill(at, {firstPixel + first, count}, block.filters,
                           reinterpret_cast<std::byte *>(staging),
                           [&](const ProductOutput &output) {
                               multiplyBlock(word_, filters, windows, output);
                           });
            }
        }
    }

    const ops::IntegerConv &conv_;
    PlaneGeometry geometry_;
    ProductSink sink_;
    ProductShape shape_;
    int64_t channels_;
    int64_t inputPitch_;
    Word word_;
    int64_t valueBytes_;
    bool needsSums_;
    /// Each block holds the staged output, the windows' sums, and the band from bandOffset_.
    Scratch &scratch_;
    int64_t bandOffset_;

    // A band's input in bytes, as the inner loop reads it.
    bool copies_;
    int64_t pixelStep_;
    int64_t rowStep_;
    std::vector<int64_t> starts_;
    std::vector<ByteRun> runs_;

    std::vector<Block> blocks_;
    const int32_t *packed_;
    int64_t bandRows_ = 1;
    int64_t filterParts_ = 1;
};

} // namespace

extern const KernelDefinition kIntegerDenseKernel{"highway", IntegerDenseKernel::takes,
                                                  createKernel<IntegerDenseKernel>};

} // namespace onnxinfer::cpu
