// Tells which elements of the two operands of a matrix product each invocation holds.
#version 450
#include "matrix_unit.glsl"
#include "invocation.glsl"

CONSTANT(1) int kMatrixRows = 8;
CONSTANT(2) int kMatrixColumns = 8;
CONSTANT(3) int kMatrixDepth = 8;
CONSTANT(4) int kMostElements = 8;

// For each operand and each invocation: how many elements it holds, and the first kMostElements.
layout(binding = 0) writeonly buffer Held { int held[]; };
// The numbers from 0 on, in float16.
layout(binding = 1) readonly buffer Numbers { uint numbers[]; };

#define REPORT(operand, Matrix, order)                                                             \
    {                                                                                              \
        Matrix matrix;                                                                             \
        coopMatLoad(matrix, numbers, 0, kMatrixDepth / 2, order);                                  \
        const uint first = (operand * kGroupSize + gl_SubgroupInvocationID) * (1 + kMostElements); \
        held[first] = matrix.length();                                                             \
        [[unroll]] for (int i = 0; i < min(matrix.length(), kMostElements); ++i)                   \
            held[first + 1 + i] = int(matrix[i]);                                                  \
    }

void main()
{
    REPORT(0, SourceMatrix, gl_CooperativeMatrixLayoutRowMajor)
    REPORT(1, WeightMatrix, gl_CooperativeMatrixLayoutColumnMajor)
}
