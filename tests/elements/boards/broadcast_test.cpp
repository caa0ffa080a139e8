// Interlaced and HDR video reach a model as an ordinary picture would.
#include "tests/elements/inference/noise_frames.h"

#include <nlohmann/json.hpp>

#include <cmath>

namespace onnxinfer::gst {
namespace {

using namespace ::testing;

std::vector<float> tensorOf(const std::string &caps, BufferPtr frame, const std::string &properties)
{
    const HarnessPtr harness(
        gst_harness_new_parse(("tensorconvert scale=1 " + properties).c_str()));
    gst_harness_set_caps_str(harness.get(), caps.c_str(), "application/x-tensors");
    return valuesOf<float>(
        BufferPtr(gst_harness_push_and_pull(harness.get(), frame.release())).get());
}

constexpr int kSide = 48;
const std::string kSquare = "video/x-raw,format=I420,width=48,height=48,framerate=25/1,";

/// Its luma grows by 3 with each row, so a picture that is half a row off is seen to be. The rows
/// of each plane that have the parity `otherField` show something else.
BufferPtr ramp(int otherField, guint flags = 0)
{
    std::vector<uint8_t> bytes;
    for (int y = 0; y < 2 * kSide; ++y) {
        const uint8_t own = y < kSide ? 40 + 3 * y : 128;
        bytes.insert(bytes.end(), y < kSide ? kSide : kSide / 2, y % 2 == otherField ? 230 : own);
    }
    BufferPtr frame = bufferOf(as_bytes(std::span(bytes)));
    GST_BUFFER_FLAG_SET(frame.get(), flags);
    return frame;
}

TEST(InterlacedVideo, ShowsItsFirstFieldWhereThatLiesInThePicture)
{
    constexpr guint kTopFirst = GST_VIDEO_BUFFER_FLAG_TFF;
    constexpr guint kInterlaced = GST_VIDEO_BUFFER_FLAG_INTERLACED;
    for (const auto &[mode, flags, otherField] :
         {std::tuple{"interleaved,field-order=top-field-first", 0u, 1},
          {"interleaved,field-order=bottom-field-first", 0u, 0},
          {"interleaved", kTopFirst, 1},
          {"mixed", kInterlaced | kTopFirst, 1},
          {"mixed", kInterlaced, 0}}) {
        // The first leaves out the edges, where a field has no row to interpolate with.
        for (const char *properties : {"width=40 height=40 crop-fraction=0.8", "width=8 height=8",
                                       "width=30 height=30 crop-fraction=0.7 "
                                       "resize=bicubic-antialias video-direction=90r"}) {
            SCOPED_TRACE(fmt::format("{} {} {}", mode, flags, properties));
            EXPECT_THAT(
                tensorOf(kSquare + "interlace-mode=" + mode, ramp(otherField, flags), properties),
                Pointwise(FloatNear(1.01f),
                          tensorOf(kSquare + "interlace-mode=progressive", ramp(-1), properties)));
        }
    }
}

TEST(InterlacedVideo, KeepsEveryRowOfAFrameThatIsNotFlagged)
{
    EXPECT_EQ(tensorOf(kSquare + "interlace-mode=mixed", ramp(1), ""),
              tensorOf(kSquare + "interlace-mode=progressive", ramp(1), ""));
}

TEST(InterlacedVideo, WhoseFieldsComeApartIsToldToDeinterlace)
{
    for (const char *mode : {"alternate", "fields"}) {
        Pipeline pipeline(
            fmt::format("fakesrc num-buffers=1 ! {}interlace-mode={} ! tensorconvert ! fakesink",
                        kSquare, mode));
        pipeline.run();
        EXPECT_THAT(pipeline.errors, Contains(HasSubstr("put deinterlace")));
    }
}

using Color = std::array<double, 3>;

/// BT.2100's inverse of its EOTF.
double pqOf(double nits)
{
    const double power = std::pow(nits / 10000, 0.1593017578125);
    return std::pow((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power), 78.84375);
}

/// The same for HLG, on a screen of 1,000 cd/m2.
Color hlgOf(Color nits)
{
    const double luminance = (0.2627 * nits[0] + 0.6780 * nits[1] + 0.0593 * nits[2]) / 1000;
    for (double &value : nits) {
        const double scene = value / 1000 * std::pow(luminance, -0.2 / 1.2);
        value = scene <= 1.0 / 12 ? std::sqrt(3 * scene)
                                  : 0.17883277 * std::log(12 * scene - 0.28466892) + 0.55991073;
    }
    return nits;
}

/// An ordinary picture's colour in BT.2020's light, by BT.2087's matrix. White is 1.
Color widened(const Color &levels)
{
    const auto light = [&](int c) { return std::pow(levels[c] / 255, 2.4); };
    return {0.6274 * light(0) + 0.3293 * light(1) + 0.0433 * light(2),
            0.0691 * light(0) + 0.9195 * light(1) + 0.0114 * light(2),
            0.0164 * light(0) + 0.0880 * light(1) + 0.8956 * light(2)};
}

Color eachOf(Color color, const auto &function)
{
    std::ranges::transform(color, color.begin(), function);
    return color;
}

/// What the model sees of a frame of this one signal, which is 0..1.
std::vector<double> seenOf(const Color &signal, const std::string &transferAndPrimaries,
                           const std::string &properties = "")
{
    std::vector<uint16_t> words;
    for (int pixel = 0; pixel < 16; ++pixel) {
        words.push_back(0xffff);
        for (const double value : signal)
            words.push_back(uint16_t(std::lround(value * 0xffff)));
    }
    const auto seen = tensorOf(
        "video/x-raw,format=ARGB64,width=4,height=4,colorimetry=1:1:" + transferAndPrimaries,
        bufferOf(as_bytes(std::span(words))), "width=1 height=1 " + properties);
    return {seen.begin(), seen.end()};
}

const std::string kPq = "14:7";
const std::string kHlg = "15:7";
const std::string kWideStandard = "13:7";

TEST(HdrVideo, GivesBackAnOrdinaryPictureThatWasMappedIntoIt)
{
    std::mt19937 random(3);
    // Above these, the knee makes room for highlights.
    std::uniform_real_distribution<double> level(30, 178);
    for (int trial = 0; trial < 40; ++trial) {
        const Color color{level(random), level(random), level(random)};
        const Color nits = eachOf(widened(color), [](double light) { return 203 * light; });
        const Color standard =
            eachOf(widened(color), [](double light) { return std::pow(light, 1 / 2.4); });
        const auto isColor = Pointwise(DoubleNear(1), color);
        EXPECT_THAT(seenOf(eachOf(nits, pqOf), kPq), isColor);
        EXPECT_THAT(seenOf(hlgOf(nits), kHlg, "resize=bilinear-antialias"), isColor);
        EXPECT_THAT(seenOf(standard, kWideStandard), isColor);
        EXPECT_THAT(seenOf(hlgOf(nits), kHlg, "color-order=bgr"),
                    Pointwise(DoubleNear(1), Color{color[2], color[1], color[0]}));
        EXPECT_THAT(
            seenOf(hlgOf(nits), kHlg, "color-order=gray"),
            ElementsAre(DoubleNear(0.299 * color[0] + 0.587 * color[1] + 0.114 * color[2], 1)));
    }
}

TEST(HdrVideo, KeepsHighlightsApartByTheKneeOfBt2390)
{
    const double peak = pqOf(1000);
    const double white = pqOf(203) / peak;
    const double knee = 1.5 * white - 0.5;
    for (const double nits : {100, 203, 400, 700, 1000}) {
        const double t = (pqOf(nits) / peak - knee) / (1 - knee);
        const double bent = (2 * t * t * t - 3 * t * t + 1) * knee +
                            (t * t * t - 2 * t * t + t) * (1 - knee) +
                            (-2 * t * t * t + 3 * t * t) * white;
        const double seen = seenOf({pqOf(nits), pqOf(nits), pqOf(nits)}, kPq).at(1);
        EXPECT_NEAR(pqOf(203 * std::pow(seen / 255, 2.4)), bent * peak, 0.0003) << nits;
    }
    EXPECT_THAT(seenOf({1, 1, 1}, kPq), Each(DoubleNear(255, 0.01)));
    EXPECT_THAT(seenOf({0, 0, 0}, kHlg), Each(0));
    // BT.2408 has its reference white at 58% of the one and 75% of the other.
    EXPECT_THAT(seenOf({0.75, 0.75, 0.75}, kHlg),
                Pointwise(DoubleNear(1), seenOf({0.58, 0.58, 0.58}, kPq)));
}

TEST(HdrVideo, InDisplayP3HasItsOwnPrimaries)
{
    // sRGB's red in Display P3's light, as CSS Color 4 derives it, over a grey.
    const Color light{0.1 + 0.3 * 0.8225, 0.1 + 0.3 * 0.0332, 0.1 + 0.3 * 0.0171};
    const auto levelOf = [](double value) { return 255 * std::pow(value, 1 / 2.4); };
    EXPECT_THAT(seenOf(eachOf(light, [](double value) { return pqOf(203 * value); }), "14:11"),
                Pointwise(DoubleNear(1), eachOf({0.4, 0.1, 0.1}, levelOf)));
}

} // namespace
} // namespace onnxinfer::gst
