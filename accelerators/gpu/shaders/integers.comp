// Writes a row of whole numbers in the integer type that the host expects.
#version 450
#include "operands.glsl"

INPUT(source, 1)

void main()
{
    Index position;
    if (!locate(invocationNumber(), shape(), position))
        return;
    const ivec4 values = ivec4(source(position));
    const uvec4 bits = uvec4(values);
    const int at = resultAt(position);
    switch (bytesIn(resultType)) {
    case 1: {
        const uvec4 bytes = (bits & 0xffu) << uvec4(0, 8, 16, 24);
        resultWords[at / 4] = bytes.x | bytes.y | bytes.z | bytes.w;
        break;
    }
    case 2: resultHalves[at / 4] = bits.xz & 0xffffu | bits.yw << 16; break;
    case 4:
        [[unroll]] for (int i = 0; i < 4; ++i)
            resultWords[at + i] = bits[i];
        break;
    default:
        [[unroll]] for (int i = 0; i < 4; ++i)
            resultHalves[at + i] = uvec2(bits[i], values[i] >> 31);
    }
}
