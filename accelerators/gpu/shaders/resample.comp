// Resamples the two axes before the last. Each has a table of [position, tap, place and weight].
#version 450
#include "operands.glsl"

INPUT(source, 1)
INPUT(rows, 2)
INPUT(columns, 3)

OWN_CONSTANT(0) int kRowTaps = 1;
OWN_CONSTANT(1) int kColumnTaps = 1;

void main()
{
    Index position;
    if (!locate(invocationNumber(), shape(), position))
        return;

    Index from = position;
    vec4 sum = vec4(0);
    for (int r = 0; r < kRowTaps; ++r) {
        const int row = rowsAt(Index(ivec4(0, 0, 0, position.outer.w), ivec2(r, 0)));
        from.outer.w = int(rowsElement(row));
        for (int c = 0; c < kColumnTaps; ++c) {
            const int column = columnsAt(Index(ivec4(0, 0, 0, position.inner.x), ivec2(c, 0)));
            from.inner.x = int(columnsElement(column));
            if (kRowTaps * kColumnTaps == 1)
                sum = source(from);
            else
                sum += rowsElement(row + 1) * columnsElement(column + 1) * source(from);
        }
    }
    store(position, sum);
}
