// The memory behind the caps feature memory:SharedTensor.
#pragma once

#include "accelerators/npu/shared_memory.h"

#include <vector>

namespace onnxinfer::gst {

/// Memory returns when the last of its other holders lets go, so that the NPU's worker has few to
/// map, and maps each once. One thread at a time.
class SharedPool {
public:
    /// Of at least this size. Null if no more is to be had, and system memory must do.
    std::shared_ptr<const npu::SharedMemory> acquire(size_t size);

private:
    std::vector<std::shared_ptr<const npu::SharedMemory>> memories_;
    size_t capacity_ = 0;
};

} // namespace onnxinfer::gst
