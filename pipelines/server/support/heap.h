// Keeps the C library's heap from growing over months of cameras that come and go.
#pragma once

namespace onnxinfer::server {

/// Call it before any thread starts.
void tuneHeap();

/// Gives free pages back to the system, also those in the middle of the heap.
void trimHeap();

} // namespace onnxinfer::server
