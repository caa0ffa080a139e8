// A product in blocks of pixels by filters, one for each workgroup. Its terms are the channels of
// each tap in turn, and come a stage at a time. The operands are as in product.comp.
//
// A shader that includes this defines sumBlock().
#include "layer.glsl"

LAYER_CONSTANT(0) int kChannels = 4;
LAYER_CONSTANT(1) int kRows = 8;
LAYER_CONSTANT(2) int kColumns = 8;
// The terms in a stage, and the parts of the workgroup that divide them.
LAYER_CONSTANT(3) int kDepth = 8;
LAYER_CONSTANT(4) int kSplits = 1;
LAYER_CONSTANT(5) int kTileRows = 1;
LAYER_CONSTANT(6) int kTileColumns = 1;
LAYER_CONSTANT(7) int kSharedVectors = 1;
#define BLOCKS_CONSTANT(number) LAYER_CONSTANT(8 + number)

// An odd pitch spreads a column over the banks.
shared vec4 staged[kSharedVectors];
const int kSumVectors = kColumns / 4, kSumPitch = kSumVectors | 1;

int firstPixel;
int firstFilter;
int group;

// Leaves each split's sums in `staged`, by rows.
void sumBlock();

// The source's vector from `channel` on, with zeros past the last channel.
vec4 asTerms(vec4 values, int channel)
{
    if (kChannels % 4 == 0)
        return asRead(values);
    const ivec4 channels = (kChannels < 4 ? 0 : channel) + ivec4(0, 1, 2, 3);
    return where(lessThan(channels, ivec4(kChannels)), asRead(values), vec4(0));
}

// An invocation's share of a table is a column, in one row for each pass.
#define SHARE(name, rows, columns)                                                                 \
    const int name##Step = int(kGroupSize) / columns;                                              \
    const int name##Passes = (rows + name##Step - 1) / name##Step;                                 \
    int name##Column()                                                                             \
    {                                                                                              \
        return int(gl_LocalInvocationID.x % uint(columns));                                        \
    }                                                                                              \
    int name##Row(int pass)                                                                        \
    {                                                                                              \
        return int(gl_LocalInvocationID.x / uint(columns)) + pass * name##Step;                    \
    }                                                                                              \
    bool name##Has(int pass)                                                                       \
    {                                                                                              \
        return (int(kGroupSize) % columns == 0 || name##Row(0) < name##Step) &&                    \
               (rows % name##Step == 0 || name##Row(pass) < rows);                                 \
    }

SHARE(sumsShare, kRows, kSumVectors)

void main()
{
    uint number = groupNumber();
    firstFilter = take(number, (shape5 + kColumns - 1) / kColumns) * kColumns;
    firstPixel = take(number, (pixelCount() + kRows - 1) / kRows) * kRows;
    group = take(number, shape4);
    if (number != 0)
        return;

    const int column = firstFilter + 4 * sumsShareColumn();
    const ivec2 channel = ivec2(group, min(column, 4 * (filterVectors() - 1)));
    const Adjustment adjustment = adjustmentAt(channel);
    Index next = Index(pixelOf(firstPixel + sumsShareRow(0)), channel);
    vec4 nextAdded = addedAt(next);

    sumBlock();
    barrier();

    // Not unrolled: code that runs only once takes longer to fetch than to run.
    [[dont_unroll]] for (int p = 0; p < sumsSharePasses; ++p) {
        const int row = sumsShareRow(p);
        const Index position = next;
        const vec4 added = nextAdded;
        if (sumsSharePasses > 1) {
            next.outer = pixelOf(firstPixel + sumsShareRow(p + 1));
            nextAdded = addedAt(next);
        }
        if (!sumsShareHas(p) || (pixelCount() % kRows != 0 && firstPixel + row >= pixelCount()) ||
            (shape5 % kColumns != 0 && column >= shape5))
            break;
        vec4 sum = vec4(0);
        [[unroll]] for (int split = 0; split < kSplits; ++split)
            sum += staged[(split * kRows + row) * kSumPitch + sumsShareColumn()];
        finish(position, adjustment, added, sum);
    }
}
