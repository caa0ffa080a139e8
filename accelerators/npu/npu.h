// The accelerator for whatever a vendor's ONNX Runtime drives, which runs in a worker process.
#pragma once

#include "accelerators/npu/settings.h"
#include "engine/runtime/accelerator.h"

namespace onnxinfer::npu {

/// Starts the worker, and throws DeviceFailure if it cannot open the provider. A run that crashes
/// throws DeviceCrash, and compiling then starts another worker, a limited number of times. Its
/// results are to be checked, as guarded() does.
std::shared_ptr<const Accelerator> createAccelerator(Request request);

/// One that only says what it would take, and needs no runtime.
std::shared_ptr<const Accelerator> createPlanner(Request request);

/// ONNX Runtime's release. Empty for another's.
std::string runtimeOf(const Accelerator &accelerator);

struct ExportedPartition {
    /// Without a suffix.
    std::string name;
    std::string contents;
};

/// The ONNX file that the provider gets for a partition.
ExportedPartition exportPartition(const Graph &partition, std::string_view provider);

} // namespace onnxinfer::npu
