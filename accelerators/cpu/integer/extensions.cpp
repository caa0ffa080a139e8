#include "accelerators/cpu/integer/extensions.h"

#include <cpuinfo.h>

#include <atomic>

namespace onnxinfer::cpu {
namespace {

std::atomic<bool> extensionsHidden = false;

ByteExtensions detectExtensions()
{
    if (!cpuinfo_initialize())
        return {};
    return {.avxVnni = cpuinfo_has_x86_avxvnni(),
            .avx512Vnni = cpuinfo_has_x86_avx512vnni(),
            .avx512Vbmi = cpuinfo_has_x86_avx512vbmi()};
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
