// Finding what has changed in a frame, converting only that, and judging what comes of it.
#include "engine/vision/change/change_detector.h"
#include "engine/vision/change/judge.h"
#include "engine/vision/change/watchlist.h"

#include <gmock/gmock.h>

#include <cmath>
#include <random>

namespace onnxinfer::vision {
namespace {

/// A fixed camera's RGB picture of something with texture.
class Camera {
public:
    static constexpr int kWidth = 320;
    static constexpr int kHeight = 240;

    Camera() : scene_(size_t{3} * kWidth * kHeight), pixels_(scene_.size())
    {
        for (size_t i = 0; i < scene_.size(); ++i)
            scene_[i] = float(i) / float(scene_.size()) * 100 + float(random_() % 100);
    }

    void brighten(const Rect &part, float levels)
    {
        for (int y = part.y; y < part.y + part.height; ++y) {
            for (int i = 3 * part.x; i < 3 * (part.x + part.width); ++i)
                scene_[size_t(y) * 3 * kWidth + i] += levels;
        }
    }

    void pan(int pixels) { std::ranges::rotate(scene_, scene_.begin() + ptrdiff_t{3} * pixels); }

    /// With noise of this deviation.
    Frame shoot(float noise = 0)
    {
        std::ranges::transform(scene_, pixels_.begin(), [&](float level) {
            const float uniform = float(random_() % 1001) / 1000 - 0.5f;
            return uint8_t(std::clamp(std::round(level + uniform * noise * 3.46f), 0.0f, 255.0f));
        });
        return packedRgb(pixels_.data(), kWidth, kHeight, ptrdiff_t{3} * kWidth);
    }

private:
    std::mt19937 random_{1};
    std::vector<float> scene_;
    std::vector<uint8_t> pixels_;
};

constexpr Rect kAllOfCamera{0, 0, Camera::kWidth, Camera::kHeight};

class Changes : public testing::Test {
protected:
    static constexpr float kLeast = 7;

    void begin(float noise = 0)
    {
        const Frame first = camera.shoot(noise);
        detector = std::make_unique<ChangeDetector>(first, crop);
        detector->compare(first, kLeast);
        detector->acceptAll();
    }

    bool seesChange(float noise = 0)
    {
        detector->compare(camera.shoot(noise), kLeast);
        return !detector->changed().isEmpty();
    }

    bool isMarked(int x, int y) const { return detector->changed().row(y / 8)[x / 8] != 0; }

    std::vector<float> converted(const Frame &frame, std::vector<float> tensor = {},
                                 const BlockMask *wanted = nullptr) const
    {
        tensor.resize(crop.byteSize() / sizeof(float));
        Converter().convert(frame, crop.region, crop.orientation, crop.preprocessing, crop.format,
                            reinterpret_cast<std::byte *>(tensor.data()), {}, wanted);
        return tensor;
    }

    Camera camera;
    Crop crop{.region = kAllOfCamera, .format = {DataType::Float32, 320, 320}};
    std::unique_ptr<ChangeDetector> detector;
};

TEST_F(Changes, AreMarkedAndConvertedWhereTheyFallInTheTensor)
{
    std::mt19937 random(2);
    for (int round = 0; round < 24; ++round) {
        SCOPED_TRACE(round);
        camera = {};
        crop = {.region = round % 5 == 0 ? Rect{31, 17, 270, 200} : kAllOfCamera,
                .orientation = Orientation(round % 8),
                .preprocessing = {.fit = Fit(round / 8 % 3), .resize = Resize(round % 3)},
                .format = {DataType::Float32, 100 + int(random() % 90), 100 + int(random() % 90), 3,
                           round % 2 == 0}};
        begin();
        const std::vector<float> before = converted(camera.shoot());
        camera.brighten({40 + int(random() % 200), 30 + int(random() % 140), 20, 20}, 80);
        const Frame frame = camera.shoot();
        detector->compare(frame, kLeast);
        const std::vector<float> after = converted(frame);
        const std::vector<float> updated = converted(frame, before, &detector->changed());

        const int width = crop.format.width;
        int marked = 0;
        for (size_t i = 0; i < after.size(); ++i) {
            const int pixel =
                int(crop.format.interleaved ? i / 3 : i % (size_t(width) * crop.format.height));
            const bool isIn = isMarked(pixel % width, pixel / width);
            marked += isIn ? 1 : 0;
            // A filter's faint edge may reach past the blocks.
            ASSERT_NEAR(updated[i], after[i], isIn ? 0 : 30 * crop.preprocessing.scale) << i;
        }
        EXPECT_THAT(marked, testing::AllOf(testing::Gt(0), testing::Lt(std::ssize(after) / 4)));
        EXPECT_FALSE(detector->isWidespread());
    }
}

TEST_F(Changes, LeaveOtherLinesUnconverted)
{
    BlockMask one(320, 320);
    one.mark(3, 10);
    const std::vector<float> tensor = converted(camera.shoot(), {}, &one);
    EXPECT_EQ(std::ssize(tensor) - std::ranges::count(tensor, 0), 3 * 8 * 320);
}

TEST_F(Changes, AreNotMadeByNoiseButAreFoundInIt)
{
    for (const float noise : {2.0f, 6.0f, 10.0f}) {
        SCOPED_TRACE(noise);
        camera = {};
        begin(noise);
        for (int frame = 0; frame < 4; ++frame)
            EXPECT_FALSE(seesChange(noise));
        camera.brighten({100, 100, 24, 48}, 1.5f * noise);
        ASSERT_TRUE(seesChange(noise));
        EXPECT_TRUE(isMarked(112, 40 + 124));
    }
}

TEST_F(Changes, OfAFewPixelsAreFound)
{
    begin();
    camera.brighten({103, 103, 2, 2}, 40);
    ASSERT_TRUE(seesChange());
    EXPECT_TRUE(isMarked(104, 40 + 104));
}

TEST_F(Changes, AddUpUntilTheyCount)
{
    begin();
    int frames = 0;
    do {
        detector->acceptChanged();
        camera.brighten(kAllOfCamera, 1);
    } while (++frames < 20 && !seesChange());
    // Over a wide area, half as much counts.
    EXPECT_EQ(frames, 4);
    EXPECT_TRUE(detector->isWidespread());
    detector->acceptChanged();
    EXPECT_FALSE(seesChange());
}

TEST_F(Changes, AreWidespreadWhenTheCameraMoves)
{
    begin();
    camera.pan(3);
    ASSERT_TRUE(seesChange());
    EXPECT_TRUE(detector->isWidespread());
}

TEST_F(Changes, ToAPartOfAnObjectMarkAllOfIt)
{
    begin();
    camera.brighten({100, 180, 80, 20}, 60);
    ASSERT_TRUE(seesChange());
    BlockMask blocks(320, 320);
    detector->markIfAltered({200, 80, 80, 160}, blocks);
    EXPECT_TRUE(blocks.isEmpty());
    detector->markIfAltered({96, 80, 88, 160}, blocks);
    EXPECT_EQ(std::ranges::count(blocks.row(10), 1), 11);
}

TEST(ChangesInDeepFrames, CountByTheRangeThatThePictureUses)
{
    constexpr int side = 64;
    // The depth, the shift, and what a level of the picture comes to.
    for (const auto [depth, shift, unit] :
         {std::array{10, 0, 4}, {10, 6, 256}, {16, 0, 256}, {16, 0, 1}}) {
        std::vector<uint16_t> words(size_t{side} * side);
        Frame frame{.width = side,
                    .height = side,
                    .model = ColorModel::Gray,
                    .depth = depth,
                    .shift = shift};
        frame.components[0] = {reinterpret_cast<uint8_t *>(words.data()), ptrdiff_t{2} * side, 2};
        ChangeDetector detector(
            frame, {.region = {0, 0, side, side}, .format = {DataType::Float32, side, side}});
        const auto seesLight = [&, level = unit](int light) {
            for (int i = 0; i < side * side; ++i)
                words[i] = uint16_t((3 * (i / side) + light) * level);
            detector.compare(frame, 8);
            return !detector.changed().isEmpty();
        };
        seesLight(0);
        detector.acceptAll();
        EXPECT_FALSE(seesLight(3)) << unit;
        EXPECT_TRUE(seesLight(12)) << unit;
    }
}

/// Of a YOLOX at 64x64 pixels with one class, whose first anchor alone may see something.
class Judges : public testing::Test {
protected:
    static std::vector<Tensor> outputs(float score, float width = 32, float elsewhere = 0)
    {
        const Tensor rows({DataType::Float32, {1, 84, 6}});
        const std::span<float> values = rows.values<float>();
        std::ranges::copy(std::array{4.0f, 4.0f, std::log(width / 8), std::log(4.0f), score, 1.0f},
                          values.begin());
        std::ranges::fill(values.subspan(6, 4), elsewhere);
        return {rows};
    }

    static Judge judgeAs(const std::string &decoder)
    {
        return {{"model", 64, 64, {{"output", outputs(0)[0].type()}}},
                Settings("threshold=0.4 decoder=" + decoder, kUserSource)};
    }

    const Mapping mapping{64, 64, {}, {0, 0, 64, 64}};
};

TEST_F(Judges, CompareADetectorsObjectsAndNotItsOtherNumbers)
{
    Judge judge = judgeAs("yolox");
    EXPECT_EQ(judge.difference(outputs(0.9f, 32, 3), outputs(0.9f), mapping), 0);
    EXPECT_LT(judge.difference(outputs(0.85f, 30), outputs(0.9f), mapping), 1);
    EXPECT_LT(judge.difference(outputs(0.38f), outputs(0.42f), mapping), 1);
    EXPECT_GT(judge.difference(outputs(0.9f, 24), outputs(0.9f), mapping), 1);
    EXPECT_GT(judge.difference(outputs(0), outputs(0.9f), mapping), 1);
    EXPECT_GT(judge.difference(outputs(0.9f), outputs(0), mapping), 1);
}

TEST_F(Judges, CompareNumbersThatStandForNoObjects)
{
    Judge judge = judgeAs("raw");
    EXPECT_LT(judge.difference(outputs(0.89f), outputs(0.9f), mapping), 1);
    EXPECT_GT(judge.difference(outputs(0.9f, 32, 3), outputs(0.9f), mapping), 1);
    EXPECT_GT(judge.difference(outputs(NAN), outputs(0.9f), mapping), 1);
}

TEST_F(Judges, HaveANewcomerWatchedAndNotWhatWasAlwaysThere)
{
    Judge judge = judgeAs("yolox");
    const auto watched = [&](std::initializer_list<float> scores) {
        Watchlist watchlist;
        for (const float score : scores)
            watchlist.update(judge.glimpses(outputs(score), mapping));
        return watchlist.boxes();
    };
    EXPECT_THAT(watched({0, 0.1f, 0.2f}), testing::ElementsAre(Box{16, 16, 32, 32}));
    EXPECT_THAT(watched({0.2f, 0.21f, 0.19f}), testing::IsEmpty());
    EXPECT_THAT(watched({0, 0.01f, 0.02f}), testing::IsEmpty());
    EXPECT_THAT(watched({0, 0.2f, 0.9f, 0.9f}), testing::IsEmpty());
}

} // namespace
} // namespace onnxinfer::vision
