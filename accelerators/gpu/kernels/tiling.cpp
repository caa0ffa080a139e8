#include "accelerators/gpu/kernels/tiling.h"

#include "accelerators/gpu/view.h"

namespace onnxinfer::gpu {
namespace {

/// Eight neighbours still read one line of the cache between them.
constexpr int64_t kMostFilterLanes = 8;
constexpr int64_t kMostSplits = kLargestGroup / kMostFilterLanes;
/// With fewer vectors of channels and taps for each, adding up the splits costs more than it saves.
constexpr int64_t kFewestTrips = 8;
constexpr int64_t kLargestSharedTile = kSharedBytes / (kLargestGroup * kVector * sizeof(float));

int64_t tripsWith(const ProductSize &size, int64_t splits)
{
    return size.taps * (divideUp(size.channels, kVector * splits) + 2);
}

/// The size of the most even parts of `count` that are no larger than `most`.
int64_t evenPart(int64_t count, int64_t most)
{
    return divideUp(count, divideUp(count, most));
}

} // namespace

int64_t ProductSize::fewestTrips() const
{
    return tripsWith(*this, kMostSplits);
}

Tiling chooseTiling(const ProductSize &size, const Target &target)
{
    const int64_t filterVectors = divideUp(size.filters, kVector);
    Tiling tiling{evenPart(size.pixels, target.tilePixels),
                  evenPart(filterVectors, target.tileVectors)};
    const int64_t filterTiles = divideUp(filterVectors, tiling.vectors);
    for (int64_t lanes = 1; lanes <= kMostFilterLanes; ++lanes) {
        if (filterTiles % lanes == 0)
            tiling.filterLanes = lanes;
    }

    // Splitting comes first, since a smaller tile reads more for the same products.
    for (;;) {
        tiling.invocations =
            divideUp(size.pixels, tiling.pixels) * filterTiles * size.groups * tiling.splits;
        const bool isIdle = tiling.invocations < target.busyInvocations;
        const int64_t channelVectors = size.channels / kVector / (2 * tiling.splits);
        const bool paysToSplit = isIdle && channelVectors * size.taps >= kFewestTrips;
        const bool wantsSplit = tiling.splits < kMostSplits &&
                                (paysToSplit || tripsWith(size, tiling.splits) > kMostTrips);
        if (wantsSplit && tiling.pixels * tiling.vectors <= kLargestSharedTile)
            tiling.splits *= 2;
        else if ((wantsSplit || isIdle) && tiling.pixels > 1)
            tiling.pixels = divideUp(tiling.pixels, 2);
        else
            return tiling;
    }
}

} // namespace onnxinfer::gpu
