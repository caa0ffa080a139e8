#include "accelerators/gpu/kernels/product.h"

#include "accelerators/gpu/shaders.h"

#include <cmath>

namespace onnxinfer::gpu {
namespace {

/// Eight neighbours still read one line of the cache between them.
constexpr int64_t kMostFilterLanes = 8;
constexpr int64_t kMostSplits = kLargestGroup / kMostFilterLanes;
/// With fewer vectors of channels and taps for each, adding up the splits costs more than it saves.
constexpr int64_t kFewestTrips = 8;
constexpr int64_t kUnitBytes = kVector * sizeof(float);
constexpr int64_t kLargestSharedTile = kSharedBytes / (kLargestGroup * kUnitBytes);
/// The units that an invocation's registers hold of the next stage.
constexpr int64_t kMostHeldUnits = 12;
constexpr std::array kBlockSides{16, 32, 64, 128};

/// As product.comp names them.
struct Tiling {
    int64_t pixels;
    int64_t vectors;
    int64_t splits = 1;
    int64_t unrolled = 1;
    int groupSize = kUsualGroup;
};

/// As blocks.glsl names them.
struct Blocking {
    /// Without it, invocations multiply for themselves.
    std::optional<MatrixUnit> matrices;
    int64_t rows;
    int64_t columns;
    int64_t depth;
    int64_t splits;
    int64_t tileRows;
    int64_t tileColumns;
    int groupSize;

    /// What a tile is made of, and how many invocations share one.
    MatrixUnit element() const { return matrices.value_or(MatrixUnit{1, kVector, kVector, 1}); }
    int64_t unit() const { return matrices ? 2 * kVector : kVector; }
    int64_t heldUnits() const { return divideUp((rows + columns) * depth / unit(), groupSize); }
    int64_t sharedUnits() const
    {
        return std::max(rows * (depth / unit() | 1) + depth * (columns / unit() | 1),
                        splits * rows * (columns / kVector | 1));
    }
};

struct Candidate {
    Method method;
    /// A rough estimate, which only says what is worth a trial.
    double cycles;
};

int64_t tripsWith(const Product &product, int64_t splits)
{
    return product.taps * (divideUp(product.channels, kVector * splits) + 2);
}

/// The size of the most even parts of `count` that are no larger than `most`.
int64_t evenPart(int64_t count, int64_t most)
{
    return divideUp(count, divideUp(count, most));
}

class Planner {
public:
    Planner(const Product &product, const ShaderConstants &layer, const Target &target)
        : product_(product), layer_(layer), target_(target),
          filterVectors_(divideUp(product.filters, kVector))
    {
    }

    /// One that suits any GPU tolerably.
    Method plainMethod() const
    {
        Tiling tiling{evenPart(product_.pixels, target_.tilePixels),
                      evenPart(filterVectors_, target_.tileVectors)};
        // Splitting comes first, since a smaller tile reads more for the same products.
        for (;;) {
            const bool isIdle = invocationsOf(tiling) < target_.busyInvocations;
            const int64_t channelVectors = product_.channels / kVector / (2 * tiling.splits);
            const bool paysToSplit = isIdle && channelVectors * product_.taps >= kFewestTrips;
            const bool wantsSplit =
                tiling.splits < kMostSplits &&
                (paysToSplit || tripsWith(product_, tiling.splits) > kMostTrips);
            if (wantsSplit && tiling.pixels * tiling.vectors <= kLargestSharedTile)
                tiling.splits *= 2;
            else if ((wantsSplit || isIdle) && tiling.pixels > 1)
                tiling.pixels = divideUp(tiling.pixels, 2);
            else
                break;
        }
        tiling.groupSize = tiling.splits > 1 ? kLargestGroup : kUsualGroup;
        return candidate(tiling).method;
    }

    std::vector<Candidate> tilings() const
    {
        std::vector<Candidate> candidates;
        const int64_t channelVectors = product_.channels / kVector;
        const int64_t mostSplits = std::clamp<int64_t>(channelVectors, 1, 4 * kMostSplits);
        for (const auto &[pixels, vectors] : {std::pair{8, 2}, {4, 2}, {4, 1}, {2, 1}, {1, 1}}) {
            if (pixels / 2 >= product_.pixels || vectors > filterVectors_)
                continue;
            const int64_t tile = int64_t{pixels} * vectors;
            for (int64_t splits = 1; splits <= mostSplits; splits *= 2) {
                Tiling tiling{pixels, vectors, splits, std::min<int64_t>(4, 16 / tile),
                              splits > kMostSplits ? 2 * kLargestGroup : kLargestGroup};
                while (tiling.unrolled > 1 && channelVectors % (splits * tiling.unrolled) != 0)
                    --tiling.unrolled;
                if (fits(tiling.groupSize, splits > 1 ? tile * tiling.groupSize : 0) &&
                    tripsWith(product_, splits) <= kMostTrips)
                    candidates.push_back(candidate(tiling));
            }
        }
        return candidates;
    }

    std::vector<Candidate> blockings(const std::optional<MatrixUnit> &matrices,
                                     std::initializer_list<std::pair<int, int>> tiles) const
    {
        std::vector<Candidate> candidates;
        for (const auto &[tileRows, tileColumns] : tiles) {
            for (const int rows : sidesFor(product_.pixels)) {
                for (const int columns : sidesFor(product_.filters)) {
                    for (const int groupSize : {kLargestGroup, 2 * kLargestGroup}) {
                        if (auto found = withBestDepth(
                                {matrices, rows, columns, 0, 0, tileRows, tileColumns, groupSize}))
                            candidates.push_back(std::move(*found));
                    }
                }
            }
        }
        return candidates;
    }

private:
    /// Up to the first that covers `length`.
    static std::span<const int> sidesFor(int64_t length)
    {
        return {kBlockSides.begin(),
                std::lower_bound(kBlockSides.begin(), kBlockSides.end() - 1, length) + 1};
    }

    int64_t invocationsOf(const Tiling &tiling) const
    {
        return divideUp(product_.pixels, tiling.pixels) * divideUp(filterVectors_, tiling.vectors) *
               product_.groups * tiling.splits;
    }

    int64_t stagesOf(const Blocking &blocking) const
    {
        return divideUp(product_.taps * divideUp(product_.channels, kVector) * kVector,
                        blocking.depth);
    }

    bool fits(int groupSize, int64_t sharedUnits) const
    {
        return groupSize <= target_.largestGroup && sharedUnits * kUnitBytes <= target_.sharedBytes;
    }

    /// Fills in the splits and the depth, if the rest can be had.
    std::optional<Candidate> withBestDepth(Blocking blocking) const
    {
        const MatrixUnit element = blocking.element();
        const int64_t height = blocking.tileRows * element.rows;
        const int64_t width = blocking.tileColumns * element.columns;
        if (blocking.rows % height != 0 || blocking.columns % width != 0)
            return std::nullopt;
        blocking.splits = blocking.groupSize / (blocking.rows / height * blocking.columns / width *
                                                element.subgroupSize);
        if (blocking.splits == 0 || blocking.splits > kMostSplits)
            return std::nullopt;

        // A stage is unrolled, and long ones take long to compile.
        const int64_t mostSteps =
            std::min<int64_t>(8, 64 / (blocking.tileRows * blocking.tileColumns));
        std::optional<Candidate> best;
        for (int64_t steps = 1; steps <= mostSteps; steps *= 2) {
            blocking.depth = steps * element.depth * blocking.splits;
            if (!fits(blocking.groupSize, blocking.sharedUnits()) ||
                blocking.heldUnits() > kMostHeldUnits ||
                stagesOf(blocking) * (steps + kMostHeldUnits) > kMostTrips)
                continue;
            if (Candidate next = candidate(blocking); !best || next.cycles < best->cycles)
                best = std::move(next);
        }
        return best;
    }

    /// The time of a method whose invocations each take these many instructions, and wait for
    /// memory these many times in a row.
    double cyclesOf(const Method &method, int64_t instructions, int64_t waits) const
    {
        // Of a core: the invocations that keep it busy, that it holds, and that it steps in a
        // cycle.
        constexpr int64_t busy = 256, held = 704, stepped = 128;
        constexpr int64_t latency = 400;
        const int64_t invocations = divideUp(divideUp(method.invocations, method.groupSize),
                                             divideUp(target_.busyInvocations, busy)) *
                                    method.groupSize;
        return double(instructions) * double(invocations) / stepped +
               double(divideUp(invocations, held) * (waits + 3) * latency);
    }

    Candidate candidate(const Tiling &tiling) const
    {
        int64_t filterLanes = std::min(kMostFilterLanes, tiling.groupSize / tiling.splits);
        while (divideUp(filterVectors_, tiling.vectors) % filterLanes != 0)
            --filterLanes;
        const Method method{shaders::kProduct,
                            ShaderConstants(layer_).add(product_.channels, tiling.pixels,
                                                        tiling.vectors, filterLanes, tiling.splits,
                                                        tiling.unrolled),
                            invocationsOf(tiling), tiling.groupSize};

        const int64_t trips = product_.taps * divideUp(product_.channels, kVector * tiling.splits);
        const int64_t tile = tiling.pixels * tiling.vectors;
        const int64_t loads = tiling.pixels + kVector * tiling.vectors;
        const int64_t ending = 100 * tile / tiling.splits + (tiling.splits > 1 ? 30 * tile : 0);
        return {method, cyclesOf(method, trips * (16 * tile + 14 * loads) + ending + 100,
                                 trips / tiling.unrolled)};
    }

    Candidate candidate(const Blocking &blocking) const
    {
        const int64_t groups = divideUp(product_.pixels, blocking.rows) *
                               divideUp(product_.filters, blocking.columns) * product_.groups;
        Method method{.shader = blocking.matrices ? shaders::kMatrices : shaders::kStaged,
                      .settings = layer_,
                      .invocations = groups * blocking.groupSize,
                      .groupSize = blocking.groupSize,
                      .needsFullSubgroups = blocking.matrices.has_value(),
                      .name = blocking.matrices ? "matrices" : "staged"};
        const MatrixUnit element = blocking.element();
        method.settings.add(product_.channels, blocking.rows, blocking.columns, blocking.depth,
                            blocking.splits, blocking.tileRows, blocking.tileColumns,
                            blocking.sharedUnits(), product_.sourceHasPairs,
                            product_.weightsHavePairs, element.rows, element.columns,
                            element.depth);

        const int64_t loads = blocking.matrices
                                  ? 2 * (blocking.tileRows + blocking.tileColumns)
                                  : blocking.tileRows + kVector * blocking.tileColumns;
        const int64_t step = 16 * blocking.tileRows * blocking.tileColumns + 8 * loads;
        const int64_t stage = blocking.depth / blocking.splits / element.depth * step +
                              50 * blocking.heldUnits() + 30;
        const int64_t ending =
            divideUp(blocking.rows * blocking.columns / kVector, blocking.groupSize) *
            (100 + 32 * blocking.splits);
        return {method,
                cyclesOf(method, stagesOf(blocking) * stage + ending + 150, stagesOf(blocking))};
    }

    const Product &product_;
    const ShaderConstants &layer_;
    const Target &target_;
    int64_t filterVectors_;
};

} // namespace

int64_t fewestTrips(int64_t channels, int64_t taps)
{
    return tripsWith({.channels = channels, .taps = taps}, kMostSplits);
}

std::vector<Method> methodsFor(const Product &product, const ShaderConstants &layer,
                               const Target &target)
{
    const Planner planner(product, layer, target);
    std::vector families{planner.tilings(), planner.blockings({}, {{8, 2}, {4, 2}, {4, 1}})};
    if (target.matrixUnit && product.hasHalfWeights)
        families.push_back(planner.blockings(target.matrixUnit, {{4, 2}, {2, 2}, {2, 1}, {1, 1}}));

    // The estimates compare a shader with itself better than with the others. So each of a shader's
    // candidates has a growing handicap, and a short trial meets them all.
    constexpr double handicap = 1.2;
    std::vector<Candidate> candidates;
    for (std::vector<Candidate> &family : families) {
        std::ranges::sort(family, {}, &Candidate::cycles);
        for (size_t rank = 0; rank < family.size(); ++rank)
            candidates.push_back({std::move(family[rank].method),
                                  family[rank].cycles * std::pow(handicap, double(rank))});
    }
    std::ranges::sort(candidates, {}, &Candidate::cycles);

    std::vector methods{planner.plainMethod()};
    for (Candidate &candidate : candidates)
        methods.push_back(std::move(candidate.method));
    return methods;
}

} // namespace onnxinfer::gpu
