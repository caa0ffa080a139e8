// What a track says of its object over time: whether it is real, where it is when missed, and what
// it is.
#include "tests/vision/tracking.h"

#include <random>

namespace onnxinfer::vision {
namespace {

using namespace ::testing;

class Steadiness : public Tracking {
protected:
    static Object classed(Object object, int classId, int stage = -1)
    {
        object.findings.classes = {{"colour", "", classId, 0.8f, stage}};
        return object;
    }

    static Object plateOf(const Object &car, const char *text)
    {
        return {.parentId = 0,
                .kind = {"plates", "plate", 0, 0.9f},
                .box = {car.box.x + 5, car.box.y + 10, 8, 4},
                .findings = {.text = text, .textScore = 0.9f}};
    }

    /// How many frames pass before its track is confirmed, up to a thousand.
    int framesTentative(const std::vector<Object> &objects)
    {
        tracker = {};
        int frames = 0;
        while (frames < 1000 && look(objects).back().tentative)
            ++frames;
        return frames;
    }
};

TEST_F(Steadiness, ATrackIsTentativeForConfirmMs)
{
    settings.confirmSeconds = 0.5;
    EXPECT_EQ(framesTentative({at(100, 100)}), 15);
    period = 2;
    EXPECT_EQ(framesTentative({at(100, 100)}), 1);
    settings.confirmSeconds = 0;
    EXPECT_EQ(framesTentative({at(100, 100, 0, 0.01f)}), 0);
}

TEST_F(Steadiness, DoubtfulBoxesTakeLongerButAreConfirmedInTheEnd)
{
    const int usual = framesTentative({at(100, 100, 0, 0.6f)});
    EXPECT_THAT(framesTentative({at(100, 100, 0, 0.3f)}), AllOf(Gt(4 * usual), Lt(90)));
    Object larger = at(90, 90);
    larger.box.w = larger.box.h = 60;
    EXPECT_THAT(framesTentative({larger, at(100, 100, 0, 0.6f)}), AllOf(Gt(4 * usual), Lt(120)));
    // A cup on a table is no part of it.
    EXPECT_EQ(framesTentative({larger, at(100, 100, 1, 0.6f)}), usual);
}

TEST_F(Steadiness, WhatOnlyFlickersIsNeverConfirmedOrBridged)
{
    for (int round = 0; round < 100; ++round) {
        ASSERT_TRUE(look({at(100, 100)}).at(0).tentative);
        ASSERT_TRUE(look({at(100, 100)}).at(0).tentative);
        ASSERT_THAT(look({}), IsEmpty());
        seeFor(7, {});
    }
}

TEST_F(Steadiness, WhatIsFoundHalfTheTimeIsConfirmedAtAnyRate)
{
    for (const int rate : {2, 10, 60}) {
        tracker = {};
        period = 1.0 / rate;
        for (int frame = 0; frame < rate; frame += 2) {
            look({at(100, 100)});
            look({});
        }
        EXPECT_FALSE(look({at(100, 100)}).at(0).tentative) << rate;
    }
}

TEST_F(Steadiness, AShortMissIsBridgedAndALongOneOnlyKeepsTheId)
{
    for (int i = 0; i < 20; ++i)
        look({at(float(100 + 2 * i), 100)});
    for (int i = 20; i < 30; ++i) {
        const Object bridged = look({}).at(0);
        ASSERT_TRUE(bridged.predicted && !bridged.fromCandidate && bridged.trackId == 1);
        ASSERT_NEAR(bridged.box.x, 100 + 2 * i, 1);
    }
    seeFor(5, {});
    const Results results = track({.inferred = true});
    EXPECT_THAT(results.objects, IsEmpty());
    EXPECT_THAT(results.liveTracks, Optional(ElementsAre(1)));
    seeFor(60, {});
    EXPECT_THAT(track({.inferred = true}).liveTracks, Optional(IsEmpty()));
}

TEST_F(Steadiness, ACandidateContinuesATrackButNeverStartsOne)
{
    seeFor(30, {at(100, 100)});
    // Longer than a lost track lives, and along a way that could not be foreseen.
    for (int i = 0; i < 150; ++i) {
        const auto objects = look({}, {at(100, float(100 + i), 0, 0.2f), at(500, 500, 0, 0.3f)});
        ASSERT_THAT(objects, SizeIs(1));
        ASSERT_TRUE(objects[0].predicted && objects[0].fromCandidate && objects[0].trackId == 1);
        ASSERT_EQ(objects[0].box.y, 100 + i);
        ASSERT_EQ(objects[0].kind.score, 0.2f);
    }
    EXPECT_EQ(see({at(100, 250)}), Ids{1});
}

TEST_F(Steadiness, CandidatesAloneDoNotCarryATrackForEver)
{
    seeFor(10, {at(100, 100)});
    for (int i = 0; i < 300; ++i)
        look({}, {at(100, 100, 0, 0.2f)});
    EXPECT_THAT(look({}, {at(100, 100, 0, 0.2f)}), IsEmpty());
}

TEST_F(Steadiness, WithoutPredictionsCandidatesStillHoldTheId)
{
    settings.predict = false;
    seeFor(30, {at(100, 100), at(500, 500)});
    for (int i = 0; i < 100; ++i)
        ASSERT_THAT(look({}, {at(100, 100, 0, 0.2f)}), IsEmpty());
    EXPECT_EQ(see({at(100, 100), at(500, 500)}), (Ids{1, 3}));
    look({at(100, 100), plateOf(at(100, 100), "AB 12")});
    EXPECT_THAT(look({at(100, 100)}), SizeIs(1));
}

TEST_F(Steadiness, OneBoxWithTwoLabelsIsOneTrackWithOneLabel)
{
    for (int i = 0; i < 100; ++i) {
        // The second label is at times the better, and at times the only one.
        std::vector found{at(100, 100, 7, 0.7f), at(101, 100, 2, i % 5 == 4 ? 0.8f : 0.5f)};
        if (i % 7 == 6)
            found.erase(found.begin());
        const Results results = track({.inferred = true, .objects = found});
        ASSERT_THAT(results.objects, ElementsAre(Field(&Object::trackId, 1))) << i;
        ASSERT_EQ(results.objects[0].kind.classId, 7) << i;
        // Whoever hides cars must still learn of it.
        ASSERT_THAT(results.withheld,
                    Contains(Field(&Object::kind, Field(&Classification::classId, 2))));
    }
    seeFor(120, {at(100, 100, 2)});
    EXPECT_EQ(look({at(100, 100, 2)}).at(0).kind.classId, 2);
}

TEST_F(Steadiness, TwoThatCameApartStayTwoWhenTheyOverlap)
{
    for (int x = 60; x <= 98; ++x)
        ASSERT_EQ(see({at(100, 100, 0), at(float(x), 100, 1)}), (Ids{1, 2})) << x;
}

TEST_F(Steadiness, TwoMasksInOneBoxAreOneObjectOnlyIfTheyAgree)
{
    const auto masked = [](int classId, std::vector<float> halves) {
        Object object = at(100, 100, classId);
        object.findings.mask = {2,
                                1,
                                std::make_shared<std::vector<float>>(std::move(halves)),
                                0.5f,
                                {10, 0, 100, 0, 20, 100},
                                object.box};
        return object;
    };
    EXPECT_THAT(see({masked(0, {1, 0}), masked(1, {0, 1})}), SizeIs(2));
    EXPECT_THAT(see({masked(0, {1, 0}), masked(1, {1, 0})}), SizeIs(1));
}

TEST_F(Steadiness, ADogWhereAPersonWasLostIsNoPerson)
{
    seeFor(20, {at(100, 100, 0)});
    seeFor(15, {});
    EXPECT_THAT(look({at(108, 100, 16)}), ElementsAre(Field(&Object::trackId, 2)));
}

TEST_F(Steadiness, ClassesAreVotedAndFollowALastingChange)
{
    for (int i = 0; i < 60; ++i) {
        const auto classes =
            look({classed(at(100, 100), i % 4 == 3 ? 5 : 1)}).at(0).findings.classes;
        ASSERT_THAT(classes, ElementsAre(Field(&Classification::classId, 1))) << i;
    }
    seeFor(25, {classed(at(100, 100), 5)});
    EXPECT_EQ(look({classed(at(100, 100), 5)}).at(0).findings.classes.at(0).classId, 5);
    seeFor(30, {at(100, 100)});
    EXPECT_THAT(look({at(100, 100)}).at(0).findings.classes, IsEmpty());
}

TEST_F(Steadiness, AChildAndItsTextDoNotFlicker)
{
    Object car;
    for (int i = 0; i < 60; ++i) {
        car = at(float(100 + 2 * i), 100);
        std::vector found{car, plateOf(car, i % 3 == 2 ? "A8 12" : "AB 12")};
        const bool isMissed = i % 10 >= 7;
        found.resize(isMissed ? 1 : 2);
        const auto objects = look(found);
        ASSERT_THAT(objects, SizeIs(2)) << i;
        ASSERT_EQ(objects[1].parentId, objects[0].id);
        ASSERT_EQ(objects[1].predicted, isMissed);
        ASSERT_NEAR(objects[1].box.x, car.box.x + 5, 0.01);
        ASSERT_EQ(objects[1].findings.text, "AB 12") << i;
    }
    seeFor(15, {car});
    EXPECT_THAT(look({car}), SizeIs(1));
}

TEST_F(Steadiness, WhatACascadeFoundStaysUntilItLooksAgain)
{
    Object car = at(100, 100);
    car.kind.stage = 0;
    Object plate = plateOf(car, "AB 12");
    plate.kind.stage = 1;
    Object described = classed(car, 3, 1);
    described.findings.values = {42};
    const Stage detector{.sawWholeFrame = true}, looked{.sawObjects = {0}};
    track({.objects = {described, plate}, .stages = {detector, looked}});

    Results results;
    for (int i = 0; i < 200; ++i)
        results = track({.objects = {car}, .stages = {detector, {}}});
    ASSERT_THAT(results.objects, SizeIs(2));
    EXPECT_EQ(results.objects[0].findings.classes.at(0).classId, 3);
    EXPECT_THAT(results.objects[0].findings.values, ElementsAre(42));
    EXPECT_EQ(results.objects[1].findings.text, "AB 12");

    for (int i = 0; i < 20; ++i)
        results = track({.objects = {car}, .stages = {detector, looked}});
    ASSERT_THAT(results.objects, SizeIs(1));
    EXPECT_THAT(results.objects[0].findings.classes, IsEmpty());
}

TEST_F(Steadiness, WhatJittersInItsPlaceIsStationaryUntilItMoves)
{
    std::mt19937 random(1);
    std::uniform_real_distribution<float> jitter(-1, 1);
    for (int i = 0; i < 300; ++i) {
        Object parked = at(100 + jitter(random), 100 + jitter(random));
        // Someone walks by in front of it.
        parked.box.w -= i > 200 && i < 230 ? 6 : 0;
        const auto objects = look({parked, at(500 + float(i) / 5, 500)});
        ASSERT_EQ(objects.at(0).stationary, i >= 90) << i;
        ASSERT_FALSE(objects.at(1).stationary) << i;
    }
    for (int i = 1; i < 10; ++i)
        look({at(float(100 + i), 100)});
    EXPECT_FALSE(look({at(110, 100)}).at(0).stationary);
}

TEST_F(Steadiness, AParkedCarKeepsItsIdBehindABus)
{
    Object bus = at(60, 80, 5);
    bus.box.w = bus.box.h = 100;
    seeFor(60, {at(100, 100), at(500, 500)});
    seeFor(300, {bus});
    EXPECT_EQ(see({at(100, 100), at(500, 500)}), (Ids{1, 4}));
}

} // namespace
} // namespace onnxinfer::vision
