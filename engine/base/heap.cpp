#include "engine/base/heap.h"

#include <cstdlib>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace onnxinfer {

void tuneHeap()
{
#ifdef __GLIBC__
    // glibc would spread new threads over eight arenas a core, each of which stays as large as it
    // ever was.
    if (!std::getenv("MALLOC_ARENA_MAX"))
        mallopt(M_ARENA_MAX, 1);
    // Left to itself the threshold rises until frames lie in the heap, among lasting objects.
    constexpr int kMappedFrom = 128 << 10;
    constexpr int kTrimmedFrom = 8 << 20;
    mallopt(M_MMAP_THRESHOLD, kMappedFrom);
    mallopt(M_TRIM_THRESHOLD, kTrimmedFrom);
#endif
}

void trimHeap()
{
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

} // namespace onnxinfer
