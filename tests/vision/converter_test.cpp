#include "engine/vision/convert/converter.h"
#include "engine/vision/convert/placement.h"

#include "tests/support/reference_conversion.h"
#include "tests/support/refusal.h"
#include "tests/vision/converter_frames.h"

#include <hwy/targets.h>

#include <numeric>

namespace onnxinfer::vision {
namespace {

using test::mentions;
using test::refusal;
using testing::ElementsAre;
using testing::ElementsAreArray;
using testing::FloatNear;
using testing::Pointwise;

/// The arguments of one conversion. By default, the tensor holds pixel values.
struct Problem {
    Frame frame;
    Rect region{0, 0, frame.width, frame.height};
    Orientation orientation = Orientation::Identity;
    Preprocessing preprocessing{.scale = 1};
    ImageFormat format{.width = frame.width, .height = frame.height, .channels = 1};
    Margin margin;

    std::vector<float> expected() const
    {
        return test::referenceConversion(frame, region, orientation, preprocessing, format, margin);
    }
};

struct Outcome {
    std::vector<float> values;
    Mapping mapping;
};

Frame grayFrame(std::span<const uint8_t> pixels, int width)
{
    return {width, int(pixels.size()) / width, ColorModel::Gray, {{{pixels.data(), width}}}};
}

/// One row of pixels with three bytes each.
Frame packedRow(std::span<const uint8_t> bytes, ColorModel model)
{
    const uint8_t *data = bytes.data();
    return {int(bytes.size()) / 3, 1, model, {{{data, 0, 3}, {data + 1, 0, 3}, {data + 2, 0, 3}}}};
}

/// Runs on each instruction set. A test's conversions share a Converter, so stale tables show.
class ConverterTest : public testing::TestWithParam<int64_t> {
protected:
    void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
    void TearDown() override { hwy::SetSupportedTargetsForTest(0); }

    Outcome convert(const Problem &problem)
    {
        const ImageFormat &format = problem.format;
        const TensorType type{format.element, {format.channels, format.height, format.width}};
        // No slack after it, and no zeros that could pass for a result.
        std::vector<std::byte> memory(type.byteSize(), std::byte{0x4b});
        const Mapping mapping =
            converter_.convert(problem.frame, problem.region, problem.orientation,
                               problem.preprocessing, format, memory.data(), problem.margin);
        return {Tensor(type, memory.data()).toVector<float>(), mapping};
    }

    int between(int low, int high) { return low + int(random_() % (high - low + 1)); }

    /// Sizes gather around the vector widths and below one shuffle window.
    int length() { return between(1, std::array{5, 20, 70, 70}[between(0, 3)]); }

    Problem randomProblem(const Frame &frame)
    {
        Problem problem{frame};
        problem.frame.fullRange = between(0, 1) == 0;
        problem.frame.pixelAspect = std::array{1.0, 1.0, 16.0 / 11, 0.5}[between(0, 3)];
        if (between(0, 1) == 0) {
            problem.frame.kr = 0.2126f;
            problem.frame.kb = 0.0722f;
        }
        if (between(0, 1) == 0) {
            const int x = between(0, frame.width - 1);
            const int y = between(0, frame.height - 1);
            problem.region = {x, y, between(1, frame.width - x), between(1, frame.height - y)};
        }
        problem.orientation = Orientation(between(0, 7));
        problem.preprocessing.order = ColorOrder(between(0, 2));
        problem.preprocessing.fit = Fit(between(0, 3));
        problem.format = {DataType::Float32, length(), length(), between(0, 3) == 0 ? 1 : 3,
                          between(0, 1) == 0};
        return problem;
    }

    /// A value next to a half may round either way, but few do, and only 8-bit ones are rounded.
    /// A cubic can make two levels of the first pass's one.
    void expectLikeReference(const Problem &problem, float greyLevel = 1)
    {
        const std::vector<float> actual = convert(problem).values;
        const std::vector<float> expected = problem.expected();
        const float rounding = problem.preprocessing.resize == Resize::BicubicAntialias ? 2 : 1;
        for (size_t i = 0; i < expected.size(); ++i) {
            const float levels = std::abs(actual[i] - expected[i]) / greyLevel;
            ASSERT_LE(levels, (problem.frame.depth == 8 ? rounding : 0) + 0.01f) << "element " << i;
            roundedApart += levels > 0.01f ? 1 : 0;
        }
        compared += expected.size();
    }

    std::mt19937 &random() { return random_; }

    size_t compared = 0;
    size_t roundedApart = 0;

private:
    /// --gtest_shuffle tries other seeds, and prints them.
    std::mt19937 random_{
        uint32_t(GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() : 0)};
    Converter converter_;
};

INSTANTIATE_TEST_SUITE_P(Targets, ConverterTest,
                         testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto &target) { return hwy::TargetName(target.param); });

TEST_P(ConverterTest, MatchesTheReferenceOnNoise)
{
    for (int round = 0; round < 60; ++round) {
        for (const test::PixelFormat &format : test::pixelFormats()) {
            SCOPED_TRACE(fmt::format("{}, round {}", format.name, round));
            const int width = between(0, 7) == 0 ? between(100, 400) : length();
            const int height = length();
            const int rowPadding = std::max(between(-8, 8), 0);
            const test::NoiseFrame noise(format, width, height, rowPadding, round % 4 == 3,
                                         random());
            Problem problem = randomProblem(noise.frame);
            problem.preprocessing.scale = 1.0f / 255;
            problem.preprocessing.mean = {0.485f, 0.456f, 0.406f};
            problem.preprocessing.deviation = {0.25f, -0.25f, 0.25f};
            ASSERT_NO_FATAL_FAILURE(expectLikeReference(problem, 4.0f / 255));
        }
    }
    EXPECT_LT(roundedApart, compared / 200);
}

TEST_P(ConverterTest, ReadsNothingOfAnInterlacedFramesSecondField)
{
    for (int round = 0; round < 12; ++round) {
        for (const test::PixelFormat &format : test::pixelFormats()) {
            SCOPED_TRACE(fmt::format("{}, round {}", format.name, round));
            const test::NoiseFrame noise(format, length(), between(5, 20), 0, false, random());
            Problem problem = randomProblem(noise.frame);
            problem.preprocessing.resize = Resize(round % 3);
            problem.frame.scan = Scan(1 + round % 2);
            problem.frame.transfer = Transfer(between(0, 2));
            const std::vector<float> before = convert(problem).values;
            for (size_t c = 0; c < format.components.size(); ++c) {
                const auto &[data, rowStride, sampleStride, subsampleX, subsampleY] =
                    noise.frame.components[c];
                for (int y = 1 - round % 2; y <= (noise.frame.height - 1) >> subsampleY; y += 2) {
                    for (int x = 0; x <= (noise.frame.width - 1) >> subsampleX; ++x)
                        const_cast<uint8_t &>(data[y * rowStride + x * sampleStride]) ^= 0xff;
                }
            }
            ASSERT_EQ(convert(problem).values, before);
        }
    }
}

// At odd ratios every second tap is left out. The geometry stays while the pixel format changes.
TEST_P(ConverterTest, MatchesTheReferenceAtWholeRatios)
{
    for (const int ratio : {1, 2, 3}) {
        for (const test::PixelFormat &format : test::pixelFormats()) {
            SCOPED_TRACE(fmt::format("{}, 1:{}", format.name, ratio));
            const test::NoiseFrame noise(format, 33 * ratio, 5 * ratio, 0, false, random());
            expectLikeReference({.frame = noise.frame, .format = {.width = 33, .height = 5}});
        }
    }
    EXPECT_LT(roundedApart, compared / 200);
}

TEST_P(ConverterTest, AntialiasesLikeTheReference)
{
    for (int round = 0; round < 12; ++round) {
        for (const test::PixelFormat &format : test::pixelFormats()) {
            SCOPED_TRACE(fmt::format("{}, round {}", format.name, round));
            const int width = between(0, 7) == 0 ? between(100, 200) : length();
            const test::NoiseFrame noise(format, width, length(), 0, round % 4 == 3, random());
            Problem problem = randomProblem(noise.frame);
            problem.preprocessing.resize = Resize(1 + round % 2);
            problem.preprocessing.cropFraction = std::array{1.0f, 0.875f, 0.3f}[between(0, 2)];
            ASSERT_NO_FATAL_FAILURE(expectLikeReference(problem));
        }
    }
    EXPECT_LT(roundedApart, compared / 200);
}

// The expected values are Pillow's own.
TEST_P(ConverterTest, AntialiasesLikePillow)
{
    constexpr std::array<uint8_t, 14> pixels{0,   255, 255, 0, 0,   90,  255,
                                             255, 0,   30,  0, 255, 255, 7};
    const auto resized = [&](Resize resize, int width, int height) {
        return convert({.frame = grayFrame(pixels, 7),
                        .preprocessing = {.fit = Fit::Stretch, .resize = resize, .scale = 1},
                        .format = {.width = width, .height = height, .channels = 1}})
            .values;
    };
    EXPECT_THAT(resized(Resize::BilinearAntialias, 3, 1), ElementsAre(131, 81, 148));
    EXPECT_THAT(resized(Resize::BicubicAntialias, 3, 1), ElementsAre(131, 80, 148));
    EXPECT_THAT(resized(Resize::BicubicAntialias, 9, 3),
                ElementsAreArray({0,   179, 255, 223, 0,   0,  26, 147, 255, 128, 127, 128, 117, 0,
                                  105, 148, 162, 128, 255, 74, 0,  10,  0,   224, 255, 177, 0}));
}

// Torchvision resizes 500x375 to 341x256 for 224 at 0.875, and 640x427 to 352x235 at 0.95.
TEST_P(ConverterTest, CropsAFractionAtTorchvisionsSizes)
{
    const std::vector<uint8_t> row(640);
    const auto resized = [&](int width, int height, float fraction) {
        const Mapping mapping =
            convert({.frame = {width, height, ColorModel::Gray, {{{row.data(), 0}}}},
                     .preprocessing = {.fit = Fit::Crop, .cropFraction = fraction},
                     .format = {.width = 224, .height = 224, .channels = 1}})
                .mapping;
        const Box box = mapping.toFrame.inverse()(Box{0, 0, float(width), float(height)});
        return std::array{box.x, box.y, box.w, box.h};
    };
    EXPECT_THAT(resized(500, 375, 0.875f), Pointwise(FloatNear(0.01f), {-58, -16, 341, 256}));
    EXPECT_THAT(resized(640, 427, 0.95f), Pointwise(FloatNear(0.01f), {-64, -5, 352, 235}));
    EXPECT_THAT(resized(427, 640, 0.875f), Pointwise(FloatNear(0.01f), {-16, -79, 256, 383}));
    EXPECT_THAT(resized(99, 99, 0.965518f), Pointwise(FloatNear(0.01f), {-4, -4, 232, 232}));
}

TEST_P(ConverterTest, ShowsAMarginLikeTheReference)
{
    for (int round = 0; round < 150; ++round) {
        SCOPED_TRACE(round);
        const test::PixelFormat &format = test::pixelFormats()[round % 20];
        const test::NoiseFrame noise(format, 43, 31, 0, false, random());
        Problem problem = randomProblem(noise.frame);
        problem.frame.pixelAspect = 1;
        problem.region = {between(2, 20), between(1, 12), between(8, 20), between(8, 17)};
        problem.format.width += 7;
        problem.format.height += 7;
        problem.preprocessing.resize = Resize(round % 3);
        // No pixel's centre falls on the very edge of the bounds with these.
        problem.margin = {std::array{0.7071f, 1.2599f, 2.7183f}[between(0, 2)], {2, 1, 38, 28}};
        ASSERT_NO_FATAL_FAILURE(expectLikeReference(problem));
    }
    EXPECT_LT(roundedApart, compared / 200);
}

TEST_P(ConverterTest, AMarginKeepsItsGeometryAndPadsOnlyBeyondTheFrame)
{
    constexpr std::array<uint8_t, 7> pixels{10, 20, 30, 40, 50, 60, 70};
    const auto [values, mapping] = convert({.frame = grayFrame(pixels, 7),
                                            .region = {1, 0, 1, 1},
                                            .preprocessing = {.padValue = 7, .scale = 1},
                                            .format = {.width = 7, .height = 3, .channels = 1},
                                            .margin = {3, {0, 0, 7, 1}}});
    EXPECT_THAT(values, ElementsAreArray(
                            {7, 7, 7, 7, 7, 7, 7, 7, 7, 10, 20, 30, 40, 50, 7, 7, 7, 7, 7, 7, 7}));
    EXPECT_EQ(mapping.toFrame(Box{0, 0, 7, 3}), (Box{-2, -1, 7, 3}));
    EXPECT_EQ(mapping.region, (Rect{0, 0, 5, 1}));
}

TEST_P(ConverterTest, SeesNewPixelsInTheSameMemory)
{
    std::array<uint8_t, 2> pixels{1, 2};
    const Problem problem{grayFrame(pixels, 2)};
    EXPECT_THAT(convert(problem).values, ElementsAre(1, 2));
    pixels = {3, 4};
    EXPECT_THAT(convert(problem).values, ElementsAre(3, 4));
}

TEST_P(ConverterTest, DecodesColorBars)
{
    // White, yellow, cyan, green, magenta, red, blue and black at 100%, in studio range.
    constexpr std::array<uint8_t, 24> bt601{235, 128, 128, 210, 16,  146, 170, 166,
                                            16,  145, 54,  34,  106, 202, 222, 81,
                                            90,  240, 41,  240, 110, 16,  128, 128};
    constexpr std::array<uint8_t, 24> bt709{235, 128, 128, 219, 16,  138, 188, 154,
                                            16,  173, 42,  26,  78,  214, 230, 63,
                                            102, 240, 32,  240, 118, 16,  128, 128};
    constexpr std::array<float, 24> rgb{255, 255, 255, 255, 255, 0, 0, 255, 255, 0, 255, 0,
                                        255, 0,   255, 255, 0,   0, 0, 0,   255, 0, 0,   0};
    const auto decode = [&](std::span<const uint8_t> bars, float kr, float kb) {
        Frame frame = packedRow(bars, ColorModel::Yuv);
        frame.fullRange = false;
        frame.kr = kr;
        frame.kb = kb;
        return convert({.frame = frame, .format = {DataType::Float32, 8, 1, 3, true}}).values;
    };
    EXPECT_THAT(decode(bt601, 0.299f, 0.114f), Pointwise(FloatNear(1), rgb));
    EXPECT_THAT(decode(bt709, 0.2126f, 0.0722f), Pointwise(FloatNear(1), rgb));
}

TEST_P(ConverterTest, OneChannelIsLuma)
{
    constexpr std::array<uint8_t, 12> pixels{255, 0, 0, 0, 255, 0, 0, 0, 255, 77, 77, 77};
    Problem problem{packedRow(pixels, ColorModel::Rgb)};
    problem.preprocessing.order = ColorOrder::Bgr;
    EXPECT_THAT(convert(problem).values, ElementsAre(76, 150, 29, 77));
}

TEST_P(ConverterTest, ResizesAboutPixelCentresAndRoundsHalvesUp)
{
    constexpr std::array<uint8_t, 4> pixels{255, 0, 10, 255};
    Problem problem{.frame = grayFrame(pixels, 4), .region = {1, 0, 2, 1}};
    problem.preprocessing.fit = Fit::Stretch;
    EXPECT_THAT(convert(problem).values, ElementsAre(0, 3, 8, 10));
}

TEST_P(ConverterTest, TurnsThePictureUpright)
{
    using enum Orientation;
    constexpr std::array<uint8_t, 4> pixels{1, 2, 3, 4};
    const auto turned = [&](Orientation orientation) {
        return convert({.frame = grayFrame(pixels, 2), .orientation = orientation}).values;
    };
    EXPECT_THAT(turned(Rotate90), ElementsAre(3, 1, 4, 2));
    EXPECT_THAT(turned(Rotate180), ElementsAre(4, 3, 2, 1));
    EXPECT_THAT(turned(Rotate270), ElementsAre(2, 4, 1, 3));
    EXPECT_THAT(turned(FlipHorizontal), ElementsAre(2, 1, 4, 3));
    EXPECT_THAT(turned(FlipVertical), ElementsAre(3, 4, 1, 2));
    EXPECT_THAT(turned(FlipMainDiagonal), ElementsAre(1, 3, 2, 4));
    EXPECT_THAT(turned(FlipAntiDiagonal), ElementsAre(4, 2, 3, 1));
}

TEST_P(ConverterTest, FitsThePicture)
{
    constexpr std::array<uint8_t, 5> pixels{10, 20, 30, 40, 50};
    const auto fitted = [&](Fit fit, int width, double pixelAspect = 1) {
        Problem problem{grayFrame(pixels, 5)};
        problem.frame.pixelAspect = pixelAspect;
        problem.preprocessing = {.fit = fit, .padValue = 7, .scale = 1};
        problem.format.width = width;
        return convert(problem).values;
    };
    EXPECT_THAT(fitted(Fit::Letterbox, 8), ElementsAre(7, 10, 20, 30, 40, 50, 7, 7));
    EXPECT_THAT(fitted(Fit::LetterboxTopLeft, 8), ElementsAre(10, 20, 30, 40, 50, 7, 7, 7));
    EXPECT_THAT(fitted(Fit::Crop, 2), ElementsAre(20, 30));
    EXPECT_THAT(fitted(Fit::Letterbox, 3, 0.01), ElementsAre(7, 30, 7));
}

TEST_P(ConverterTest, OtherElementTypesAreTheFloatsRoundedAndSaturated)
{
    for (int round = 0; round < 30 * (int(DataType::Bool) + 1); ++round) {
        const auto element = DataType(round % (int(DataType::Bool) + 1));
        SCOPED_TRACE(fmt::format("{}, round {}", toString(element), round));
        const test::NoiseFrame noise(test::pixelFormats()[0], 37, 21, 0, false, random());
        Problem problem = randomProblem(noise.frame);
        problem.preprocessing.scale = std::array{0.01f, 2.3f, 700.0f, 1e18f}[between(0, 3)];
        problem.preprocessing.mean.fill(100 * problem.preprocessing.scale);

        std::vector<float> expected = convert(problem).values;
        visitType(element, [&]<typename T>(T) {
            using Limits = std::numeric_limits<T>;
            for (float &value : expected) {
                if constexpr (std::is_integral_v<T>)
                    value =
                        std::clamp(std::rint(value), float(Limits::min()), float(Limits::max()));
                else
                    value = float(T(value));
            }
        });
        problem.format.element = element;
        ASSERT_THAT(convert(problem).values, ElementsAreArray(expected));
    }
}

// In this frame, a pixel's red and green say where its centre is.
TEST_P(ConverterTest, MappingLeadsBackToWhereEachPixelCameFrom)
{
    constexpr int width = 61;
    constexpr int height = 43;
    std::array<uint8_t, width> ramp{};
    std::iota(ramp.begin(), ramp.end(), 0);
    for (uint8_t &level : ramp)
        level = 4 * level + 2;
    const Component across{ramp.data(), 0, 1};
    std::array<uint8_t, width * height> rows{};
    for (size_t i = 0; i < rows.size(); ++i)
        rows[i] = ramp[i / width];
    const Frame frame{width, height, ColorModel::Rgb, {across, {rows.data(), width}, across}};

    for (int round = 0; round < 200; ++round) {
        SCOPED_TRACE(round);
        Problem problem = randomProblem(frame);
        problem.frame.fullRange = true;
        problem.preprocessing = {.fit = problem.preprocessing.fit, .padValue = -4, .scale = 0.25f};
        problem.format.channels = 3;
        problem.format.interleaved = true;
        const auto [values, mapping] = convert(problem);
        ASSERT_EQ(mapping.inputWidth, problem.format.width);
        ASSERT_EQ(mapping.inputHeight, problem.format.height);
        ASSERT_EQ(mapping.region, problem.region);

        const Rect &region = problem.region;
        const auto inside = [](float at, int from, int length) {
            return at > float(from) && at < float(from + length);
        };
        const auto clamped = [](float at, int from, int length) {
            return std::clamp(at, float(from) + 0.5f, float(from + length) - 0.5f);
        };
        for (int i = 0; i < mapping.inputWidth * mapping.inputHeight; ++i) {
            const auto [y, x] = std::div(i, mapping.inputWidth);
            const Point at = mapping.toFrame(Point{float(x) + 0.5f, float(y) + 0.5f});
            if (inside(at.x, region.x, region.width) && inside(at.y, region.y, region.height)) {
                ASSERT_NEAR(values[3 * i], clamped(at.x, region.x, region.width), 0.13);
                ASSERT_NEAR(values[3 * i + 1], clamped(at.y, region.y, region.height), 0.13);
            } else {
                ASSERT_EQ(values[3 * i], -1);
            }
        }
    }
}

TEST_P(ConverterTest, RefusesWhatItCannotDo)
{
    constexpr std::array<uint8_t, 4> pixels{};
    const auto refused = [&](const auto &spoil) {
        Problem problem{grayFrame(pixels, 2)};
        spoil(problem);
        return refusal([&] { convert(problem); });
    };
    EXPECT_THAT(refused([](Problem &p) { p.region.x = 1; }), mentions("(1, 0)", "2x2 frame"));
    EXPECT_THAT(refused([](Problem &p) { p.region.height = 0; }), mentions("2x0", "empty"));
    EXPECT_THAT(refused([](Problem &p) { p.format.width = 0; }), mentions("0x2"));
    EXPECT_THAT(refused([](Problem &p) { p.format.channels = 4; }), mentions("4 channels"));
    EXPECT_THAT(refused([](Problem &p) { p.frame.depth = 5; }), mentions("5 bits"));
    EXPECT_THAT(refused([](Problem &p) { p.frame.pixelAspect = 0; }), mentions("aspect"));
    EXPECT_THAT(refused([](Problem &p) { p.preprocessing.deviation[0] = 0; }), mentions("std 0"));
}

TEST(Placement, ACropCanBeginAtTheEvenPixelAsInTorchvision)
{
    // Python's round() takes 0.5, 1.5, 2.5 and 3.5 to 0, 2, 2 and 4.
    for (const auto [overhang, first] : {std::pair{1, 0}, {3, 2}, {5, 2}, {7, 4}, {6, 3}}) {
        const auto placement = vision::convert::place(
            {0, 0, 8 + overhang, 8}, 1, vision::Orientation::Identity,
            {.fit = Fit::Crop, .cropsFromEven = true}, {.width = 8, .height = 8});
        EXPECT_EQ(placement.toFrame().x0, first) << overhang;
    }
}

} // namespace
} // namespace onnxinfer::vision
