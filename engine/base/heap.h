// Keeps the C library's heap from growing as threads and pictures come and go.
#pragma once

namespace onnxinfer {

/// For a program of ours, and never its library. Call it before any thread starts.
void tuneHeap();

/// Gives free pages back to the system, also those in the middle of the heap.
void trimHeap();

} // namespace onnxinfer
