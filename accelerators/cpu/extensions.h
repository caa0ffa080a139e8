// Instructions that some processors add to AVX2, AVX-512 and NEON. Highway 1.0.3 has no targets for
// them.
#pragma once

#include <cstdint>
#include <string>

namespace onnxinfer::cpu {

struct Extensions {
    bool avxVnni = false;
    bool avx512Vnni = false;
    bool avx512Vbmi = false;
    bool avx512Bf16 = false;
    bool neonDot = false;
    bool neonFp16 = false;
    bool neonBf16 = false;
};

Extensions extensions();

/// Whether AMX's tiles multiply bfloat16. The first call asks Linux for them, which enlarges the
/// whole process's signal frames, so only a model in bfloat16 makes it.
bool acquireTiles();

enum class Hidden : uint8_t { Nothing, Tiles, All };

/// For tests of the loops that do without. Only while no plan exists.
void hideExtensions(Hidden hidden);

/// Tells apart processors whose kernels may rank differently.
std::string processorName();

} // namespace onnxinfer::cpu
