// Reductions, softmax and the place of an extreme, along the source's first axis. Several
// invocations share a long line.
#version 450
#include "operands.glsl"

INPUT(source, 1)

OWN_CONSTANT(0) int kKind = 0;
OWN_CONSTANT(1) int kLength = 1;
OWN_CONSTANT(2) int kSplits = 1;
OWN_CONSTANT(3) bool kPrefersLast = false;

// As Reduce::Kind, and then as Line.
const int kSum = 0, kMean = 1, kProduct = 2, kMin = 3, kMax = 4;
const int kSoftmax = 5, kArgMin = 6, kArgMax = 7;
const int kLanes = int(kGroupSize) / kSplits;
// Neighbouring invocations read neighbouring elements, whether those are of one line or of several.
const int kSplitsApart = sourceStrides0 == 1 ? 1 : kLanes;
const int kLanesApart = sourceStrides0 == 1 ? kSplits : 1;

shared vec4 partial[kSplits > 1 ? kGroupSize : 1u];

int split;
int start;
int remaining;

vec4 element(int i)
{
    return sourceLoad(start + i * sourceStrides0, remaining);
}

vec4 neutral(int kind)
{
    return vec4(kind == kMin ? INFINITY : kind == kMax ? -INFINITY : float(kind == kProduct));
}

vec4 combine(int kind, vec4 x, vec4 y)
{
    return kind == kMin ? minimum(x, y) : kind == kMax ? maximum(x, y)
         : kind == kProduct ? x * y : x + y;
}

// Gives every invocation of a line the total of what each has.
vec4 total(int kind, vec4 own)
{
    if (kSplits == 1)
        return own;
    const int self = int(gl_LocalInvocationID.x);
    barrier();
    partial[self] = own;
    for (int apart = kSplits / 2; apart > 0; apart /= 2) {
        barrier();
        if (split < apart)
            partial[self] = combine(kind, partial[self], partial[self + apart * kSplitsApart]);
    }
    barrier();
    return partial[self - split * kSplitsApart];
}

vec4 reduce(int kind)
{
    vec4 own = neutral(kind);
    for (int i = split; i < kLength; i += kSplits)
        own = combine(kind, own, element(i));
    return total(kind, own);
}

// NaN is the largest number.
vec4 placeOfExtreme()
{
    vec4 extreme = vec4(NAN);
    if (kKind == kArgMax) {
        extreme = reduce(kMax);
    } else {
        vec4 own = neutral(kMin);
        for (int i = split; i < kLength; i += kSplits)
            own = where(isNan(element(i)), own, min(own, element(i)));
        extreme = total(kMin, own);
    }

    const int choice = kPrefersLast ? kMax : kMin;
    vec4 place = neutral(choice);
    for (int i = split; i < kLength; i += kSplits) {
        const vec4 x = element(i);
        const bvec4 matches = mix(equal(x, extreme), isNan(extreme), isNan(x));
        place = where(matches, combine(choice, place, vec4(i)), place);
    }
    place = total(choice, place);
    return where(equal(place, neutral(choice)), vec4(kPrefersLast ? kLength - 1 : 0), place);
}

void main()
{
    split = int(gl_LocalInvocationID.x / uint(kSplitsApart) % uint(kSplits));
    const uint lane = gl_LocalInvocationID.x / uint(kLanesApart) % uint(kLanes);
    Index position;
    const bool isNeeded = locate(groupNumber() * uint(kLanes) + lane, shape(), position);
    start = sourceAt(position);
    remaining = shape().inner.y - position.inner.y;

    if (kKind == kSoftmax) {
        const vec4 largest = reduce(kMax);
        vec4 own = vec4(0);
        for (int i = split; i < kLength; i += kSplits)
            own += keepNan(element(i) - largest, exp(element(i) - largest));
        const vec4 sum = total(kSum, own);
        for (int i = split; i < kLength && isNeeded; i += kSplits) {
            position.outer.x = i;
            store(position, exp(element(i) - largest) / sum);
        }
        return;
    }
    const vec4 result = kKind >= kArgMin ? placeOfExtreme() : reduce(kKind);
    if (isNeeded && split == 0)
        store(position, kKind == kMean ? result / kLength : result);
}
