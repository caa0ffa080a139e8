// Steps with a method chosen and compiled.
#pragma once

#include "accelerators/gpu/schedule.h"
#include "accelerators/gpu/vulkan/pipelines.h"

namespace onnxinfer::gpu {

struct Choice {
    const Step *step;
    const Method *method;
};

struct Dispatch {
    const Method *method;
    Pipeline pipeline;
    /// The push constants that follow the operands' offsets.
    std::vector<uint32_t> lengths;
};

struct Specialised {
    Specialisation specialisation;
    /// As Dispatch has them.
    std::vector<uint32_t> lengths;
};

/// Offsets are left to push constants, so that the repeated blocks of a network share pipelines.
Specialised specialise(const Schedule &schedule, const Choice &choice);

/// On all idle cores, since a driver takes up to a second over each pipeline, the first time. In a
/// trial, one that the driver refuses is null.
std::vector<Dispatch> compile(Context &context, const Schedule &schedule,
                              std::span<const Choice> choices, Purpose purpose);

} // namespace onnxinfer::gpu
