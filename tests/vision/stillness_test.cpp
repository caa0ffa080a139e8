#include "tests/vision/tracking.h"

#include <random>

namespace onnxinfer::vision {
namespace {

using namespace ::testing;

/// A yard with a bold pattern, in which things with patterns of their own stand.
class Yard : public Test {
protected:
    static constexpr int kWidth = 160, kHeight = 64;
    static constexpr Box kBay{60, 16, 40, 30};

    struct Thing {
        Box box;
        /// Seeds its pattern. 0 is plain grey.
        unsigned looks;
        bool isReported = true;
        int classId = 0;
    };

    /// Shows the things for so long, and returns the last frame's objects.
    std::vector<Object> show(double seconds, const std::vector<Thing> &things)
    {
        Results results;
        for (long frames = std::max(std::lround(seconds / period), 1L); frames > 0; --frames) {
            results = {.inferred = true, .stages = {{"m", true, vocabulary}}};
            for (const Thing &thing : things) {
                if (thing.isReported)
                    results.objects.push_back({.id = int(results.objects.size()),
                                               .kind = {"m", "", thing.classId, score, 0},
                                               .box = thing.box});
            }
            tracker.update(results, kWidth, kHeight, period, {}, [&] { return paint(things); });
        }
        live = results.liveTracks.value_or(std::vector<int64_t>());
        return results.objects;
    }

    static Thing car(unsigned looks = 1) { return {kBay, looks}; }
    static Thing missed(Thing thing)
    {
        thing.isReported = false;
        return thing;
    }

    Tracker tracker;
    std::vector<int64_t> live;
    Vocabulary vocabulary = std::make_shared<std::vector<std::string>>();
    double period = 0.25;
    float score = 0.9f;
    float light = 1;
    int tremor = 0;
    int framesRead = 0;

private:
    static float patternAt(unsigned looks, int x, int y, int grain)
    {
        uint32_t hash = (looks * 7919 + unsigned(x / grain)) * 104729 + unsigned(y / grain);
        for (int round = 0; round < 2; ++round)
            hash = (hash ^ hash >> 15) * 0x2c1b3c6d;
        return looks == 0 ? 128 : float(20 + (hash >> 16) % 200);
    }

    const FramePixels *paint(const std::vector<Thing> &things)
    {
        ++framesRead;
        for (int y = 0; y < kHeight; ++y) {
            for (int x = 0; x < kWidth; ++x) {
                float level = patternAt(99, x + tremor, y, 5);
                for (const auto &[box, looks, isReported, classId] : things) {
                    // A thing is an oval, so the yard shows in the corners of its box.
                    const float across = float(x + tremor) - box.x, down = float(y) - box.y;
                    const float u = 2 * across / box.w - 1, v = 2 * down / box.h - 1;
                    if (looks == 0 ? std::max(u * u, v * v) < 1 : u * u + v * v < 1)
                        level = patternAt(looks, int(across), int(down), 4);
                }
                levels_[y * kWidth + x] = uint8_t(light * level + float(random_() % 5));
            }
        }
        return &pixels_;
    }

    std::minstd_rand random_{1};
    std::vector<uint8_t> levels_ = std::vector<uint8_t>(size_t{kWidth} * kHeight);
    FramePixels pixels_{{.width = kWidth,
                         .height = kHeight,
                         .model = ColorModel::Gray,
                         .components = {{{levels_.data(), kWidth}}}},
                        {0, 0, kWidth, kHeight}};
};

TEST_F(Yard, AParkedCarKeepsItsIdThroughANightWithoutDetections)
{
    show(5, {car()});
    period = 300;
    show(1, {car()});
    for (int i = 0; i < 100; ++i) {
        light *= 0.98f;
        tremor = i % 3;
        const auto objects = show(1, {missed(car())});
        ASSERT_THAT(live, ElementsAre(1)) << i;
        ASSERT_TRUE(objects.at(0).predicted && objects[0].stationary);
        ASSERT_NEAR(objects[0].box.x, kBay.x, 1);
    }
    EXPECT_THAT(show(1, {car()}), ElementsAre(Field(&Object::trackId, 1)));
}

TEST_F(Yard, WhatTheDecodersNewSettingsLeaveOutIsNotKept)
{
    const Thing van{{10, 16, 40, 30}, 2};
    show(5, {car(), van});
    vocabulary = std::make_shared<std::vector<std::string>>();
    show(5, {missed(car()), van});
    EXPECT_THAT(live, ElementsAre(2));
    show(60, {missed(car()), missed(van)});
    EXPECT_THAT(live, ElementsAre(2));
}

TEST_F(Yard, WhatHasGoneEndsAsSoonAsWithoutPixels)
{
    for (unsigned looks = 1; looks <= 20; ++looks) {
        const Thing thing{{float(5 * looks), 8, float(14 + looks), 44}, looks};
        show(4, {thing});
        show(looks % 2 * 3, {missed(thing)});
        EXPECT_THAT(show(0.5, {}), IsEmpty());
        show(1.75, {});
        ASSERT_THAT(live, IsEmpty()) << looks;
    }
}

TEST_F(Yard, AFlatPlaceIsNoEvidence)
{
    show(5, {car(0)});
    show(2.5, {missed(car(0))});
    EXPECT_THAT(live, IsEmpty());
    show(5, {car()});
    light = 0;
    show(2.5, {missed(car())});
    EXPECT_THAT(live, IsEmpty());
}

TEST_F(Yard, PassersByNeitherEndItNorTakeItsId)
{
    show(5, {car()});
    for (const auto &[stop, isReported] : {std::pair(40, true), {40, false}, {60, true}}) {
        show(3, {missed(car())});
        // It is as large as the car, and stops in front of a half of it, or of all.
        for (int x = 0; x < 120; x += 4) {
            const Thing other{{float(x), 18, 40, 30}, 2, isReported};
            for (const Object &object : show(x == stop ? 8 : 0, {missed(car()), other}))
                ASSERT_TRUE(object.predicted || object.trackId != 1) << x;
        }
        show(3, {missed(car())});
        ASSERT_THAT(live, Contains(1));
    }
}

TEST_F(Yard, ItIsTheSameCarThatDrivesOff)
{
    show(5, {car()});
    show(10, {missed(car())});
    for (Thing moving = car(); moving.box.x < 100;) {
        moving.box.x += 6;
        EXPECT_THAT(show(0, {moving}), ElementsAre(Field(&Object::trackId, 1)));
    }
}

TEST_F(Yard, AnotherCarInItsPlaceIsNew)
{
    show(5, {car()});
    show(10, {missed(car())});
    EXPECT_THAT(show(0, {car(2)}), ElementsAre(Field(&Object::trackId, 2)));
    show(4, {car(2)});
    EXPECT_THAT(live, ElementsAre(2));
}

TEST_F(Yard, OnlyWhatLooksTheSameOutlastsAReconnection)
{
    const Thing left{{5, 10, 40, 30}, 3}, successor{left.box, 4};
    Thing walker{{110, 10, 12, 30}, 5};
    show(5, {car(), left});
    for (int i = 0; i < 6; ++i) {
        walker.box.x += 4;
        show(0, {car(), left, walker});
    }
    tracker.interrupt();
    light = 0;
    EXPECT_THAT(show(0.5, {}), IsEmpty());
    EXPECT_THAT(live, ElementsAre(1, 2));
    light = 0.6f;
    show(4, {car(), successor, walker});
    EXPECT_THAT(live, ElementsAre(1, 4, 5));
}

TEST_F(Yard, ABoxThatComesOnlyNowAndThenBecomesStationary)
{
    std::vector<Object> objects;
    for (int i = 0; i < 5; ++i) {
        objects = show(0.5, {car()});
        show(6, {missed(car())});
    }
    EXPECT_THAT(objects,
                ElementsAre(AllOf(Field(&Object::trackId, 2), Field(&Object::stationary, true))));
}

TEST_F(Yard, ASecondBoxOfOneObjectIsNotKept)
{
    const Thing part{{kBay.x, kBay.y, 20, kBay.h}, 1};
    show(1, {car()});
    show(8, {part, car()});
    ASSERT_THAT(live, ElementsAre(1, 2));
    show(3, {missed(car())});
    EXPECT_THAT(live, ElementsAre(1));
}

TEST_F(Yard, ADoubtfulObjectIsNotKeptForEver)
{
    score = 0.4f;
    show(3, {car()});
    period = 1;
    show(60, {missed(car())});
    EXPECT_THAT(live, ElementsAre(1));
    for (; period < 200; period *= 2)
        show(3 * period, {missed(car())});
    EXPECT_THAT(live, IsEmpty());
}

TEST_F(Yard, ReadsPixelsOnlyNowAndThenAndOnlyForWhatRests)
{
    for (Thing moving{{0, 16, 30, 30}, 1}; moving.box.x < 120; moving.box.x += 5)
        show(0, {moving});
    show(3, {});
    EXPECT_EQ(framesRead, 0);
    period = 0.04;
    show(10, {car()});
    EXPECT_THAT(framesRead, AllOf(Ge(8), Le(10)));
}

TEST_F(Yard, CopesWithAnyBox)
{
    for (const Box &box :
         {Box{-50, -50, 1e9f, 1e9f}, Box{159, 63, 0, 0}, Box{NAN, 0, 9, INFINITY}}) {
        tracker.forget();
        show(3, {{box, 1}});
        light = 0;
        show(3, {});
        EXPECT_THAT(live, IsEmpty());
        light = 1;
    }
}

} // namespace
} // namespace onnxinfer::vision
