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
constexpr int64_t kVectorBytes = kVector * sizeof(float);
constexpr int64_t kLargestSharedTile = kSharedBytes / (kLargestGroup * kVectorBytes);
/// The loads of 16 bytes that an invocation's registers hold of the stages to come.
constexpr int64_t kMostHeldForStaging = 12;
constexpr int64_t kMostHeldForMatrices = 32;
constexpr int64_t kCoreRegisters = 65536;
/// Of each shader.
constexpr size_t kMostCandidates = 24;
constexpr std::array kBlockSides{16, 32, 64, 128};
constexpr std::array kGroupSizes{32, 64, 128, 256, 512};

/// As product.comp names them.
struct Tiling {
    int64_t pixels;
    int64_t vectors;
    int64_t splits = 1;
    int64_t unrolled = 1;
    int groupSize = kUsualGroup;
    bool isInHalves = false;
};

/// As blocks.glsl names them.
struct Blocking {
    int64_t rows;
    int64_t columns;
    int64_t depth;
    int64_t splits;
    int64_t tileRows;
    int64_t tileColumns;
    int groupSize;

    int64_t vectorsOfSums() const { return splits * rows * (columns / kVector | 1); }
    int64_t finishingPasses() const { return divideUp(rows * columns / kVector, groupSize); }
};

/// What an invocation does.
struct Effort {
    int64_t instructions;
    /// Of those, the ones that reach memory, and the ones that differ.
    int64_t loads;
    int64_t code;
    /// How many times in a row it waits for memory.
    int64_t waits;
    int64_t registers;
    /// What its workgroup reads, counting neighbours' reads of the same bytes once.
    int64_t groupBytes;
};

struct Candidate {
    Method method;
    /// A rough estimate, which only says what is worth a trial.
    double cycles;
};
using Candidates = std::vector<Candidate>;

/// Of ways to read ahead, which a trial could hardly tell apart.
void addBest(Candidates alike, Candidates &candidates)
{
    if (!alike.empty())
        candidates.push_back(std::move(*std::ranges::min_element(alike, {}, &Candidate::cycles)));
}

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
        return tiled(tiling).method;
    }

    Candidates allTiled(bool isInHalves) const
    {
        Candidates candidates;
        const int64_t channelVectors = product_.channels / kVector;
        const int64_t mostSplits = std::clamp<int64_t>(channelVectors, 1, 8 * kMostSplits);
        for (const auto &[pixels, vectors] :
             {std::pair{8, 2}, {8, 1}, {4, 2}, {4, 1}, {2, 2}, {2, 1}, {1, 1}}) {
            if (pixels / 2 >= product_.pixels || vectors > filterVectors_)
                continue;
            const int64_t tile = int64_t{pixels} * vectors;
            for (int64_t splits = 1; splits <= mostSplits; splits *= 2) {
                const int groupSize = int(std::clamp<int64_t>(splits * kMostFilterLanes,
                                                              kLargestGroup, kGroupSizes.back()));
                if (!fits(groupSize, splits > 1 ? tile * groupSize : 0) ||
                    tripsWith(product_, splits) > kMostTrips)
                    continue;
                Candidates alike;
                for (int64_t unrolled = 1; unrolled <= std::min<int64_t>(4, 16 / tile);
                     ++unrolled) {
                    if (unrolled == 1 || channelVectors % (splits * unrolled) == 0)
                        alike.push_back(
                            tiled({pixels, vectors, splits, unrolled, groupSize, isInHalves}));
                }
                addBest(std::move(alike), candidates);
            }
        }
        return candidates;
    }

    Candidates allStaged() const
    {
        Candidates candidates;
        const int64_t vectors = product_.taps * divideUp(product_.channels, kVector);
        for (Blocking blocking :
             blockings({1, kVector, kVector, 1}, {{8, 2}, {4, 2}, {4, 1}, {2, 1}})) {
            // A stage is unrolled, and long ones take long to compile.
            const int64_t mostSteps =
                std::min<int64_t>(8, 32 / (blocking.tileRows * blocking.tileColumns));
            Candidates alike;
            for (int64_t steps = 1; steps <= mostSteps && steps / 2 * blocking.splits < vectors;
                 steps *= 2) {
                blocking.depth = steps * kVector * blocking.splits;
                if (auto found = staged(blocking))
                    alike.push_back(std::move(*found));
            }
            addBest(std::move(alike), candidates);
        }
        return candidates;
    }

    Candidates allOnMatrices(const Fragments &matrices) const
    {
        Candidates candidates;
        for (Blocking blocking :
             blockings(matrices.unit, {{4, 2}, {2, 4}, {4, 1}, {2, 2}, {2, 1}, {1, 2}, {1, 1}})) {
            blocking.depth = blocking.splits * matrices.unit.depth / matrices.run * kOctet;
            const int64_t stages = stagesOf(blocking, kOctet);
            const int64_t loads = blocking.tileRows * matrices.source.runs +
                                  blocking.tileColumns * matrices.weights.runs;
            const bool hasIdleSplits =
                blocking.splits > 1 && stagesOf({.depth = blocking.depth / 2}, kOctet) == 1;
            if (hasIdleSplits || !fits(blocking.groupSize, blocking.vectorsOfSums()) ||
                stages + blocking.finishingPasses() > kMostTrips)
                continue;
            if (loads <= kMostHeldForMatrices)
                candidates.push_back(onMatrices(blocking, matrices, loads));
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

    /// Without their depths. A tile is made of `element`, whose invocations share it.
    std::vector<Blocking> blockings(const MatrixUnit &element,
                                    std::initializer_list<std::pair<int, int>> tiles) const
    {
        std::vector<Blocking> found;
        for (const auto &[tileRows, tileColumns] : tiles) {
            const int height = tileRows * element.rows;
            const int width = tileColumns * element.columns;
            for (const int rows : sidesFor(product_.pixels)) {
                for (const int columns : sidesFor(product_.filters)) {
                    if (rows % height != 0 || columns % width != 0)
                        continue;
                    const int inSplit = rows / height * columns / width * element.subgroupSize;
                    for (const int groupSize : kGroupSizes) {
                        if (const int splits = groupSize / inSplit;
                            splits > 0 && splits <= kMostSplits)
                            found.push_back(
                                {rows, columns, 0, splits, tileRows, tileColumns, groupSize});
                    }
                }
            }
        }
        return found;
    }

    int64_t invocationsOf(const Tiling &tiling) const
    {
        return divideUp(product_.pixels, tiling.pixels) * divideUp(filterVectors_, tiling.vectors) *
               product_.groups * tiling.splits;
    }

    /// Each tap's channels are padded to a multiple of `together`.
    int64_t stagesOf(const Blocking &blocking, int64_t together) const
    {
        return divideUp(product_.taps * divideUp(product_.channels, together) * together,
                        blocking.depth);
    }

    bool fits(int groupSize, int64_t sharedVectors) const
    {
        return groupSize <= target_.largestGroup &&
               sharedVectors * kVectorBytes <= target_.sharedBytes;
    }

    /// The weights, and the counts of instructions below, are fitted to 3,500 layers' times on an
    /// H100. Half of those are within a tenth of it, beside a constant.
    Candidate rated(Method method, const Effort &effort) const
    {
        // Of a core: the invocations that keep it busy, and that it steps in a cycle.
        constexpr int64_t busy = 256, stepped = 128;
        const int64_t groups = divideUp(divideUp(method.invocations, method.groupSize),
                                        divideUp(target_.busyInvocations, busy));
        const int64_t invocations = groups * method.groupSize;
        const auto instructions = double(effort.instructions);
        const double working =
            (0.7 * instructions + 12 * double(effort.loads)) * double(invocations) / stepped +
            0.005 * double(groups) * double(effort.groupBytes);
        const auto turns = double(divideUp(invocations * effort.registers, kCoreRegisters));
        const double waiting =
            turns * (2.2 * instructions + 950 * double(effort.waits)) + 2 * double(effort.code);
        return {std::move(method), working + waiting};
    }

    Candidate tiled(const Tiling &tiling) const
    {
        int64_t filterLanes = std::min(kMostFilterLanes, tiling.groupSize / tiling.splits);
        while (divideUp(filterVectors_, tiling.vectors) % filterLanes != 0)
            --filterLanes;
        using Length = ShaderConstants::Length;
        const Method method{tiling.isInHalves ? shaders::kHalfProduct : shaders::kProduct,
                            ShaderConstants(layer_).add(
                                Length{product_.channels / kVector}, tiling.pixels, tiling.vectors,
                                Length{filterLanes}, tiling.splits, tiling.unrolled,
                                product_.weightsAreInOctets, product_.channels % kVector),
                            invocationsOf(tiling),
                            tiling.groupSize,
                            false,
                            tiling.isInHalves ? "halves" : ""};

        const int64_t trips = product_.taps * divideUp(product_.channels, kVector * tiling.splits);
        const int64_t tile = tiling.pixels * tiling.vectors;
        const int64_t loads = tiling.pixels + kVector * tiling.vectors;
        const int64_t trip = tiling.isInHalves ? 9 * tile + 3 * loads : 16 * tile + 6 * loads;
        const int64_t tap = 12 * tiling.pixels + 20;
        const int64_t ending = divideUp(tile, tiling.splits) * (80 + 5 * tiling.splits) + tile;
        const int64_t pixelLanes = tiling.groupSize / tiling.splits / filterLanes;
        return rated(method, {.instructions = trips * trip + product_.taps * tap + ending + 80,
                              .loads = trips * loads,
                              .code = tiling.unrolled * trip + tap + ending + 80,
                              .waits = trips / tiling.unrolled,
                              .registers = 24 + kVector * (tile + loads * tiling.unrolled),
                              .groupBytes = trips * tiling.splits * kVectorBytes *
                                            (pixelLanes * tiling.pixels +
                                             filterLanes * kVector * tiling.vectors)});
    }

    Method inBlocks(const Blocking &blocking, int64_t sharedVectors) const
    {
        const int64_t groups = divideUp(product_.pixels, blocking.rows) *
                               divideUp(product_.filters, blocking.columns) * product_.groups;
        return {.settings = ShaderConstants(layer_).add(
                    product_.channels, blocking.rows, blocking.columns, blocking.depth,
                    blocking.splits, blocking.tileRows, blocking.tileColumns, sharedVectors),
                .invocations = groups * blocking.groupSize,
                .groupSize = blocking.groupSize};
    }

    std::optional<Candidate> staged(const Blocking &blocking) const
    {
        const int64_t stages = stagesOf(blocking, kVector);
        const int64_t steps = blocking.depth / blocking.splits / kVector;
        const int64_t vectors = (blocking.rows + blocking.columns) * blocking.depth / kVector;
        const int64_t held = divideUp(vectors, blocking.groupSize);
        const int64_t shared = std::max(blocking.rows * (blocking.depth / kVector | 1) +
                                            blocking.depth * (blocking.columns / kVector | 1),
                                        blocking.vectorsOfSums());
        if (blocking.groupSize < kLargestGroup || !fits(blocking.groupSize, shared) ||
            held > kMostHeldForStaging || blocking.depth / kVector > blocking.groupSize ||
            stages * (steps + kMostHeldForStaging) > kMostTrips)
            return std::nullopt;

        Method method = inBlocks(blocking, shared);
        method.shader = shaders::kStaged;
        method.name = "staged";
        const int64_t tile = blocking.tileRows * blocking.tileColumns;
        const int64_t loads = blocking.tileRows + kVector * blocking.tileColumns;
        const int64_t stage = steps * (16 * tile + 4 * loads) + 25 * held + 40;
        const int64_t pass = 80 + 5 * blocking.splits;
        return rated(method,
                     {.instructions = stages * stage + blocking.finishingPasses() * pass + 120,
                      .loads = stages * (held + steps * loads),
                      .code = stage + 25 * held + pass + 120,
                      .waits = stages,
                      .registers = 40 + kVector * (tile + held + loads),
                      .groupBytes = stages * vectors * kVectorBytes});
    }

    Candidate onMatrices(const Blocking &blocking, const Fragments &matrices, int64_t loads) const
    {
        const int64_t stages = stagesOf(blocking, kOctet);
        const int64_t tile = blocking.tileRows * blocking.tileColumns;
        const int64_t besides = 40 + 8 * tile;
        const int64_t held = std::min(kMostHeldForMatrices,
                                      (kCoreRegisters / blocking.groupSize - besides) / kVector);
        const int64_t ahead = evenPart(stages, std::max<int64_t>(held / loads, 1));

        Method method = inBlocks(blocking, blocking.vectorsOfSums());
        method.shader = shaders::kMatrices;
        method.needsFullSubgroups = true;
        method.name = "matrices";
        const MatrixUnit &unit = matrices.unit;
        method.settings.add(ahead, product_.sourceBeginsAtOctets, unit.rows, unit.columns,
                            unit.depth, matrices.run);
        for (const Fragment &own : {matrices.source, matrices.weights})
            method.settings.add(own.runs, own.lineOfLane, own.lineOfRun, own.octetOfLane,
                                own.octetOfRun, own.elementOfRun, own.elementOfTerm);

        const int64_t stage = 12 * loads + 12 * tile + 20;
        const int64_t pass = 120 + 5 * blocking.splits;
        const int64_t start = 80 + 30 * blocking.tileRows + 8 * tile;
        return rated(
            method,
            {.instructions = stages * stage + blocking.finishingPasses() * pass + start,
             .loads = stages * loads,
             .code = ahead * (stage + (stages > ahead ? 12 * loads : 0)) + pass + start,
             .waits = 2 * divideUp(stages, ahead),
             .registers = besides + kVector * loads * ahead,
             .groupBytes = stages * blocking.depth * (blocking.rows + blocking.columns) * 2});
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
    const bool hasMatrices = product.weightsAreInOctets && target.matrices;
    std::vector families{planner.allTiled(false), hasMatrices
                                                      ? planner.allOnMatrices(*target.matrices)
                                                      : planner.allStaged()};
    if (!hasMatrices && product.isAllHalves && target.hasHalfArithmetic)
        families.push_back(planner.allTiled(true));

    // The estimates compare a shader with itself better than with the others. So each of a shader's
    // candidates has a growing handicap, and a short trial meets them all.
    constexpr double handicap = 1.04;
    Candidates candidates;
    for (Candidates &family : families) {
        std::ranges::sort(family, {}, &Candidate::cycles);
        for (size_t rank = 0; rank < std::min(family.size(), kMostCandidates); ++rank)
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
