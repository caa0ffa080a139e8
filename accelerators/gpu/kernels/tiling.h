// Dividing a convolution among invocations.
#pragma once

#include "accelerators/gpu/target.h"

namespace onnxinfer::gpu {

struct ProductSize {
    int64_t pixels;
    int64_t groups;
    /// These two are of one group.
    int64_t filters;
    int64_t channels;
    int64_t taps;

    /// The trips of an invocation's loops, however it is divided.
    int64_t fewestTrips() const;
};

/// As product.comp names them.
struct Tiling {
    int64_t pixels;
    int64_t vectors;
    int64_t filterLanes = 1;
    int64_t splits = 1;
    int64_t invocations = 0;
};

Tiling chooseTiling(const ProductSize &size, const Target &target);

} // namespace onnxinfer::gpu
