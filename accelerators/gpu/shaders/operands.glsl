// A step's tensors: strided views of up to six axes, read and written four elements at a time
// along the last. specialise() in dispatch.cpp numbers the constants alike.
#include "invocation.glsl"
#include "numbers.glsl"

// A position, a shape or strides.
struct Index {
    ivec4 outer;
    ivec2 inner;
};

// Where each operand begins, and then any lengths that are not constants.
layout(push_constant) uniform Parameters {
    int parameters[32];
};

// One of the lowest 32 integers stands for the parameter of that number. Lengths of 0 and 1 never do.
int lengthOf(int constant)
{
    return constant < -0x7fffffff + 31 ? parameters[constant & 31] : constant;
}

#define INDEX_CONSTANT(name, id)                                                                   \
    CONSTANT(id) int name##0 = 1;                                                                  \
    CONSTANT(id + 1) int name##1 = 1;                                                              \
    CONSTANT(id + 2) int name##2 = 1;                                                              \
    CONSTANT(id + 3) int name##3 = 1;                                                              \
    CONSTANT(id + 4) int name##4 = 1;                                                              \
    CONSTANT(id + 5) int name##5 = 1;                                                              \
    Index name()                                                                                   \
    {                                                                                              \
        return Index(                                                                              \
            ivec4(lengthOf(name##0), lengthOf(name##1), lengthOf(name##2), lengthOf(name##3)),     \
            ivec2(lengthOf(name##4), lengthOf(name##5)));                                          \
    }

INDEX_CONSTANT(shape, 1)

// These follow the constants of the last operand.
CONSTANT(55) bool kPacksToNearest = false;
#define OWN_CONSTANT(number) CONSTANT(56 + number)

// As DataType.
const int kFloat32 = 0, kFloat16 = 1, kInt8 = 3, kInt16 = 4, kInt32 = 5, kInt64 = 6, kUInt8 = 7,
          kUInt16 = 8, kBool = 11;

int fours(int count)
{
    return (count + 3) / 4;
}

// Takes the next digit of `number`, in this base.
int take(inout uint number, int base)
{
    const uint digit = number % uint(base);
    number /= uint(base);
    return int(digit);
}

ivec4 takeOuter(inout uint number, ivec4 lengths)
{
    ivec4 outer;
    outer.w = take(number, lengths.w);
    outer.z = take(number, lengths.z);
    outer.y = take(number, lengths.y);
    outer.x = take(number, lengths.x);
    return outer;
}

// The position of the vector of this number in `lengths`. False if that is past the end.
bool locate(uint number, Index lengths, out Index position)
{
    position.inner.y = 4 * take(number, fours(lengths.inner.y));
    position.inner.x = take(number, lengths.inner.x);
    position.outer = takeOuter(number, lengths.outer);
    return number == 0;
}

int distanceTo(Index position, Index strides)
{
    const ivec4 outer = position.outer * strides.outer;
    const ivec2 inner = position.inner * strides.inner;
    return outer.x + outer.y + outer.z + outer.w + inner.x + inner.y;
}

int bytesIn(int type)
{
    return type == kInt64 ? 8 : type == kFloat32 || type == kInt32 ? 4
         : type == kFloat16 || type == kInt16 || type == kUInt16 ? 2 : 1;
}

// The element at `at`, from the word that it begins in. An int64 is small enough for that.
float decode(int type, uint word, int at)
{
    const int bits = min(8 * bytesIn(type), 32);
    const int shift = at * bits & 31;
    if (type == kFloat32)
        return uintBitsToFloat(word);
    if (type == kFloat16)
        return unpackHalf2x16(word >> shift).x;
    return type >= kUInt8 ? float(bitfieldExtract(word, shift, bits))
                          : float(bitfieldExtract(int(word), shift, bits));
}

// A vector of float32 or float16, from the bits that it begins.
vec4 fromBits(int type, uvec4 bits)
{
    return type == kFloat32 ? uintBitsToFloat(bits)
                            : vec4(unpackHalf2x16(bits.x), unpackHalf2x16(bits.y));
}

// For values that float16 holds exactly.
uvec2 toHalves(vec4 values)
{
    return uvec2(packHalf2x16(values.xy), packHalf2x16(values.zw));
}

// A packed operand is float32 or float16, and its vectors are aligned.
#define OPERAND(name, number, access)                                                              \
    CONSTANT(7 + 8 * number) int name##Type = 0;                                                   \
    CONSTANT(8 + 8 * number) bool name##IsPacked = false;                                          \
    INDEX_CONSTANT(name##Strides, 9 + 8 * number)                                                  \
    layout(binding = number) access buffer name##Words_ { uint name##Words[]; };                   \
    layout(binding = number) access buffer name##Halves_ { uvec2 name##Halves[]; };                \
    layout(binding = number) access buffer name##Vectors_ { uvec4 name##Vectors[]; };              \
    int name##At(Index position)                                                                   \
    {                                                                                              \
        return parameters[number] + distanceTo(position, name##Strides());                         \
    }

// nameLoad() gives four elements from nameAt() on. Those past `remaining` may be anything.
// nameBits() gives a packed vector as it is stored.
#define INPUT(name, number)                                                                        \
    OPERAND(name, number, readonly)                                                                \
    float name##Element(int at)                                                                    \
    {                                                                                              \
        const int bytes = bytesIn(name##Type);                                                     \
        const int word = bytes >= 4 ? at * (bytes / 4) : at >> (bytes == 2 ? 1 : 2);               \
        return decode(name##Type, name##Words[word], at);                                          \
    }                                                                                              \
    uvec4 name##Bits(int at)                                                                       \
    {                                                                                              \
        if (name##Type == kFloat32)                                                                \
            return name##Vectors[at >> 2];                                                         \
        return uvec4(name##Halves[at >> 2], 0, 0);                                                 \
    }                                                                                              \
    vec4 name##Packed(int vector)                                                                  \
    {                                                                                              \
        if (name##Type == kFloat32)                                                                \
            return uintBitsToFloat(name##Vectors[vector]);                                         \
        return fromBits(kFloat16, uvec4(name##Halves[vector], 0, 0));                              \
    }                                                                                              \
    vec4 name##Load(int at, int remaining)                                                         \
    {                                                                                              \
        const int stride = name##Strides().inner.y;                                                \
        if (name##IsPacked)                                                                        \
            return name##Packed(at >> 2);                                                          \
        vec4 values;                                                                               \
        [[unroll]] for (int i = 0; i < 4; ++i)                                                     \
            values[i] = name##Element(at + min(i, remaining - 1) * stride);                        \
        return values;                                                                             \
    }                                                                                              \
    vec4 name(Index position)                                                                      \
    {                                                                                              \
        return name##Load(name##At(position), shape().inner.y - position.inner.y);                 \
    }

OPERAND(result, 0, writeonly)

// A result that is not packed is float32.
void store(Index position, vec4 values)
{
    const int at = resultAt(position);
    const int remaining = shape().inner.y - position.inner.y;
    if (!resultIsPacked) {
        [[unroll]] for (int i = 0; i < 4; ++i) {
            if (i < remaining)
                resultWords[at + i * resultStrides().inner.y] = floatBitsToUint(values[i]);
        }
    } else if (resultType == kFloat32) {
        resultVectors[at >> 2] = floatBitsToUint(values);
    } else {
        resultHalves[at >> 2] = toHalves(kPacksToNearest ? values : roundToHalf(values));
    }
}
