// The ways to divide a convolution or a matrix product among invocations.
#pragma once

#include "accelerators/gpu/schedule.h"

namespace onnxinfer::gpu {

struct Product {
    int64_t pixels;
    int64_t groups;
    /// These two are of one group.
    int64_t filters;
    int64_t channels;
    int64_t taps;
    /// As product.comp describes them. Only for a target with matrices.
    bool weightsAreInOctets;
    /// Whether each pixel lies at a multiple of kOctet.
    bool sourceBeginsAtOctets;
    /// Whether its operands and its result are float16 that need not be exact.
    bool isAllHalves;
};

/// The trips of an invocation's loops, however a product is divided.
int64_t fewestTrips(int64_t channels, int64_t taps);

/// `layer` has the constants of layer.glsl.
std::vector<Method> methodsFor(const Product &product, const ShaderConstants &layer,
                               const Target &target);

} // namespace onnxinfer::gpu
