#include "accelerators/cpu/integer/extensions.h"

#include <atomic>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace onnxinfer::cpu {
namespace {

std::atomic<bool> extensionsHidden = false;

/// Highway checks that the system saves the registers, before it chooses a target that asks.
ByteExtensions detectExtensions()
{
    ByteExtensions found;
#if defined(__x86_64__)
    unsigned eax = 0;
    unsigned ebx = 0;
    unsigned ecx = 0;
    unsigned edx = 0;
    if (__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) == 0)
        return found;
    found.avx512Vnni = (ecx & bit_AVX512VNNI) != 0;
    found.avx512Vbmi = (ecx & bit_AVX512VBMI) != 0;
    if (const unsigned lastSubleaf = eax; lastSubleaf >= 1) {
        __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx);
        found.avxVnni = (eax & bit_AVXVNNI) != 0;
    }
#endif
    return found;
}

} // namespace

ByteExtensions byteExtensions()
{
    static const ByteExtensions found = detectExtensions();
    return extensionsHidden.load(std::memory_order_relaxed) ? ByteExtensions{} : found;
}

void hideByteExtensions(bool hidden)
{
    extensionsHidden = hidden;
}

} // namespace onnxinfer::cpu
