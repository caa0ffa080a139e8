// Instructions on bytes that some processors add to AVX2 and AVX-512. Highway 1.0.3 has no targets
// for them.
#pragma once

namespace onnxinfer::cpu {

struct ByteExtensions {
    bool avxVnni = false;
    bool avx512Vnni = false;
    bool avx512Vbmi = false;
};

ByteExtensions byteExtensions();

/// For tests of the loops that do without. Only while no plan exists.
void hideByteExtensions(bool hidden);

} // namespace onnxinfer::cpu
