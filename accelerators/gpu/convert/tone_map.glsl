// HDR and wide colours -> an ordinary picture, by the curves of engine/vision/convert/tone_map.cpp.

const uint kPq = 1;
const uint kHlg = 2;

const float kPeakNits = 1000;
const float kWhiteNits = 203;
const float kScreenGamma = 2.4;

const float kM1 = 2610.0 / 16384;
const float kM2 = 2523.0 / 32;
const float kC1 = 3424.0 / 4096;
const float kC2 = 2413.0 / 128;
const float kC3 = 2392.0 / 128;

// pow() of zero is left to the driver.
vec3 raised(vec3 base, float exponent)
{
    return pow(max(base, 1e-30), vec3(exponent));
}

vec3 nitsOfPq(vec3 signal)
{
    const vec3 root = raised(signal, 1 / kM2);
    return 10000 * raised((root - kC1) / (kC2 - kC3 * root), 1 / kM1);
}

vec3 pqOfNits(vec3 nits)
{
    const vec3 root = raised(nits / 10000, kM1);
    return raised((kC1 + kC2 * root) / (1 + kC3 * root), kM2);
}

// In the screen's peak.
vec3 lightOf(vec3 signal, uint transfer)
{
    if (transfer == kPq)
        return nitsOfPq(signal) / kPeakNits;
    if (transfer != kHlg)
        return raised(signal, kScreenGamma);
    const vec3 scene = mix(signal * signal / 3,
                           (exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12,
                           greaterThan(signal, vec3(0.5)));
    return scene * raised(vec3(dot(scene, vec3(0.2627, 0.6780, 0.0593))), 0.2);
}

vec3 bentAtKnee(vec3 nits)
{
    const vec3 peak = pqOfNits(vec3(kPeakNits));
    const vec3 white = pqOfNits(vec3(kWhiteNits)) / peak;
    const vec3 knee = 1.5 * white - 0.5;
    const vec3 left = (1 - pqOfNits(nits) / peak) / (1 - knee);
    return mix(nits, nitsOfPq(peak * (white - (white - knee) * left * left * left)),
               lessThan(left, vec3(1)));
}

// In 0..255 before and after. The matrix's columns each give one of BT.709's primaries.
vec3 toneMapped(vec3 color, uint transfer, mat3 toBt709)
{
    vec3 light = clamp(lightOf(color / 255, transfer) * toBt709, 0, 1);
    if (transfer == kPq || transfer == kHlg)
        light = bentAtKnee(light * kPeakNits) / kWhiteNits;
    return min(255 * raised(light, 1 / kScreenGamma), 255);
}
