#include "accelerators/gpu/fragments.h"

#include "accelerators/gpu/shaders.h"
#include "accelerators/gpu/vulkan/commands.h"
#include "engine/base/tensor.h"

#include <bit>
#include <numeric>

namespace onnxinfer::gpu {
namespace {

/// What BitWeights can express.
constexpr size_t kLargestSubgroup = 64;
constexpr size_t kMostElements = 16;

/// The bits of an element's number that each bit of the lane, and of the index, stands for.
struct DealtBits {
    std::vector<int> ofLane;
    std::vector<int> ofIndex;
};

int bitsSelected(std::span<const int> bits, size_t selection)
{
    int number = 0;
    for (size_t bit = 0; bit < bits.size(); ++bit)
        number |= (selection >> bit & 1) != 0 ? bits[bit] : 0;
    return number;
}

std::optional<DealtBits> bitsOf(const Deal &deal, int elementsInMatrix)
{
    if (!std::has_single_bit(deal.size()) || deal.size() > kLargestSubgroup)
        return std::nullopt;
    const size_t held = deal[0].size();
    if (!std::has_single_bit(held) || held > kMostElements ||
        std::ranges::any_of(deal, [&](const auto &own) { return own.size() != held; }))
        return std::nullopt;

    DealtBits bits;
    for (size_t lane = 1; lane < deal.size(); lane *= 2)
        bits.ofLane.push_back(deal[lane][0]);
    for (size_t index = 1; index < held; index *= 2)
        bits.ofIndex.push_back(deal[0][index]);

    // A bit that stands for none means that several invocations hold the same.
    int met = 0;
    for (const std::vector<int> *some : {&bits.ofLane, &bits.ofIndex}) {
        for (const int bit : *some) {
            if (std::popcount(unsigned(bit)) > 1 || (met & bit) != 0)
                return std::nullopt;
            met |= bit;
        }
    }
    for (size_t lane = 0; lane < deal.size(); ++lane) {
        for (size_t index = 0; index < held; ++index) {
            if (deal[lane][index] !=
                (bitsSelected(bits.ofLane, lane) | bitsSelected(bits.ofIndex, index)))
                return std::nullopt;
        }
    }
    return met == elementsInMatrix - 1 ? std::optional(bits) : std::nullopt;
}

void append(BitWeights &weights, int place, int weight)
{
    weights |= uint32_t(weight) << 4 * place;
}

/// `runBits` are the bits of a term that vary within a run. The others choose its octet.
Fragment fragmentOf(const DealtBits &bits, int depth, int runBits)
{
    const auto rankAmong = [](int bit, int all) {
        return std::popcount(unsigned(all & (bit - 1)));
    };
    const auto octetOf = [&](int bit) { return bit % depth ? 1 << rankAmong(bit, ~runBits) : 0; };

    Fragment fragment;
    for (int place = 0; const int bit : bits.ofLane) {
        append(fragment.lineOfLane, place, bit / depth);
        append(fragment.octetOfLane, place++, octetOf(bit));
    }
    for (int place = 0, element = 1; const int bit : bits.ofIndex) {
        if ((bit & runBits) != 0) {
            append(fragment.elementOfTerm, rankAmong(bit, runBits), element);
        } else {
            append(fragment.lineOfRun, place, bit / depth);
            append(fragment.octetOfRun, place, octetOf(bit));
            append(fragment.elementOfRun, place++, element);
            fragment.runs *= 2;
        }
        element *= 2;
    }
    return fragment;
}

/// As fragments.comp reports them.
std::array<Deal, 2> observeDeals(const std::shared_ptr<Context> &context, const MatrixUnit &unit)
{
    Tensor numbers({DataType::Float32, {int64_t{std::max(unit.rows, unit.columns)} * unit.depth}});
    std::iota(numbers.values<float>().begin(), numbers.values<float>().end(), 0.0f);
    numbers = numbers.as(DataType::Float16);
    const Buffer given(context, numbers.byteSize());
    given.write(0, {numbers.bytes(), numbers.byteSize()});

    std::vector<std::array<int32_t, 1 + kMostElements>> reports(size_t{2} * unit.subgroupSize);
    const Buffer held(context, std::span(reports).size_bytes());
    const Pipeline pipeline =
        context->pipelines().get({shaders::kFragments,
                                  {uint32_t(unit.subgroupSize), uint32_t(unit.rows),
                                   uint32_t(unit.columns), uint32_t(unit.depth), kMostElements},
                                  true});
    runOnce(context, held.queue(), [&](Commands &commands) {
        commands.clear(held.whole());
        commands.dispatch(pipeline, std::array{held.whole(), given.whole()}, {}, 1);
    });
    held.read(0, std::as_writable_bytes(std::span(reports)));

    std::array<Deal, 2> deals;
    for (size_t i = 0; i < reports.size(); ++i) {
        const size_t count = size_t(reports[i][0]) <= kMostElements ? reports[i][0] : 0;
        deals[i / unit.subgroupSize].emplace_back(&reports[i][1], &reports[i][1] + count);
    }
    return deals;
}

} // namespace

std::optional<Fragments> fragmentsOf(const MatrixUnit &unit, const Deal &source,
                                     const Deal &weights)
{
    const auto ofSource = bitsOf(source, unit.rows * unit.depth);
    const auto ofWeights = bitsOf(weights, unit.columns * unit.depth);
    if (!ofSource || !ofWeights)
        return std::nullopt;
    int runBits = bitsSelected(ofSource->ofIndex, SIZE_MAX) &
                  bitsSelected(ofWeights->ofIndex, SIZE_MAX) & (unit.depth - 1);
    while (1 << std::popcount(unsigned(runBits)) > kOctet)
        runBits -= int(std::bit_floor(unsigned(runBits)));
    return Fragments{unit, 1 << std::popcount(unsigned(runBits)),
                     fragmentOf(*ofSource, unit.depth, runBits),
                     fragmentOf(*ofWeights, unit.depth, runBits)};
}

std::optional<Fragments> observeFragments(const std::shared_ptr<Context> &context)
{
    const std::optional<MatrixUnit> &unit = context->queues().matrixUnit;
    if (!unit)
        return std::nullopt;
    try {
        const auto [source, weights] = observeDeals(context, *unit);
        return fragmentsOf(*unit, source, weights);
    } catch (const DeviceFailure &) {
        return std::nullopt; // The other shaders may still work.
    }
}

} // namespace onnxinfer::gpu
