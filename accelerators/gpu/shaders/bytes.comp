// Arithmetic on bytes that stand for real numbers: decodes one or two, combines them, and may round
// the result to a byte again. Or looks each byte up in a table.
#version 450
#include "operands.glsl"
#include "functions.glsl"

INPUT(left, 1)
INPUT(right, 2) // Or the table.

OWN_CONSTANT(0) int kOperation = 0;
OWN_CONSTANT(1) float kLeftZero = 0;
OWN_CONSTANT(2) float kLeftScale = 1;
OWN_CONSTANT(3) float kRightZero = 0;
OWN_CONSTANT(4) float kRightScale = 1;
FUNCTION(rounding, 5)
OWN_CONSTANT(9) float kResultZero = 0;

// As Binary::Kind, and then as Mapping.
const int kAdd = 0, kSub = 1, kMul = 2, kCopy = 32, kLookUp = 37;

void main()
{
    Index position;
    if (!locate(invocationNumber(), shape(), position))
        return;
    vec4 values = left(position);
    if (kOperation == kLookUp) {
        // The lanes past a row's end may hold anything.
        const ivec4 bytes = ivec4(values) & 0xff;
        [[unroll]] for (int i = 0; i < 4; ++i)
            values[i] = rightElement(bytes[i]);
        store(position, values);
        return;
    }
    precise vec4 x = (values - kLeftZero) * kLeftScale;
    if (kOperation != kCopy) {
        precise vec4 y = (right(position) - kRightZero) * kRightScale;
        x = kOperation == kAdd ? x + y : kOperation == kSub ? x - y : x * y;
    }
    store(position, rounding(x) + kResultZero);
}
