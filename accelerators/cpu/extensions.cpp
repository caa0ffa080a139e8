#include "accelerators/cpu/extensions.h"

#include <cpuinfo.h>
#include <fmt/core.h>

#include <atomic>
#include <sys/syscall.h>
#include <unistd.h>

namespace onnxinfer::cpu {
namespace {

std::atomic<Hidden> extensionsHidden = Hidden::Nothing;

Extensions detectExtensions()
{
    if (!cpuinfo_initialize())
        return {};
    return {.avxVnni = cpuinfo_has_x86_avxvnni(),
            .avx512Vnni = cpuinfo_has_x86_avx512vnni(),
            .avx512Vbmi = cpuinfo_has_x86_avx512vbmi(),
            .avx512Bf16 = cpuinfo_has_x86_avx512bf16(),
            .neonDot = cpuinfo_has_arm_neon_dot(),
            .neonFp16 = cpuinfo_has_arm_neon_fp16_arith(),
            .neonBf16 = cpuinfo_has_arm_neon_bf16()};
}

bool requestTiles()
{
#ifdef __x86_64__
    // ARCH_REQ_XCOMP_PERM and XFEATURE_XTILEDATA, which not every C library's headers have.
    constexpr long requestPermission = 0x1023;
    constexpr long tileData = 18;
    return cpuinfo_has_x86_amx_bf16() && syscall(SYS_arch_prctl, requestPermission, tileData) == 0;
#else
    return false;
#endif
}

} // namespace

Extensions extensions()
{
    static const Extensions found = detectExtensions();
    return extensionsHidden.load(std::memory_order_relaxed) == Hidden::All ? Extensions{} : found;
}

bool acquireTiles()
{
    if (!extensions().avx512Bf16 ||
        extensionsHidden.load(std::memory_order_relaxed) == Hidden::Tiles)
        return false;
    static const bool granted = requestTiles();
    return granted;
}

void hideExtensions(Hidden hidden)
{
    extensionsHidden = hidden;
}

std::string processorName()
{
    if (!cpuinfo_initialize() || cpuinfo_get_packages_count() == 0)
        return "unknown";
    return fmt::format("{} {:x}", cpuinfo_get_package(0)->name, int(cpuinfo_get_core(0)->uarch));
}

} // namespace onnxinfer::cpu
