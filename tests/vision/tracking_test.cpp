// Which object continues which track.
#include "tests/vision/tracking.h"

#include <cmath>
#include <numbers>
#include <random>
#include <set>

namespace onnxinfer::vision {
namespace {

using namespace ::testing;

TEST_F(Tracking, GivesEveryObjectAnIdAtOnceAndNeverAgain)
{
    EXPECT_EQ(see({at(100, 100), at(500, 500, 0, 0.01f)}), (Ids{1, 2}));
    EXPECT_EQ(see({at(900, 100), at(501, 500, 0, 0.01f), at(101, 100)}), (Ids{3, 2, 1}));
    tracker.forget();
    EXPECT_EQ(see({at(101, 100)}), Ids{4});
}

TEST_F(Tracking, HoldsObjectsThatOutrunTheirSizeWhileTheirLabelsFlicker)
{
    for (const int interval : {1, 3, 10, 150}) {
        tracker = {};
        for (int i = 0; i < 12; ++i) {
            const auto way = float(50 * i);
            ASSERT_EQ(see({at(100 + way, 100, i % 3), at(900, 900 - way, 0, 0.3f)}), (Ids{1, 2}))
                << interval << " " << i;
            skip(interval - 1);
        }
    }
}

TEST_F(Tracking, HoldsObjectsThatCrossOrTurnBack)
{
    for (int i = 0; i < 20; ++i) {
        const auto way = float(25 * i);
        ASSERT_EQ(see({at(100 + way, 100), at(560 - way, 104), at(400 - std::abs(way - 200), 700)}),
                  (Ids{1, 2, 3}))
            << i;
        skip(2);
    }
}

TEST_F(Tracking, HoldsHundredsOfObjects)
{
    Ids first;
    for (int frame = 0; frame < 5; ++frame) {
        std::vector<Object> crowd(900);
        for (int i = 0; i < 900; ++i) {
            const int row = i / 30;
            const int column = i % 30;
            crowd[i] = at(float(30 * column + 8 * frame), float(30 * row + i % 3 * frame));
        }
        const Ids ids = see(crowd);
        if (frame == 0)
            first = ids;
        ASSERT_EQ(ids, first);
    }
}

TEST_F(Tracking, WorkGrowsWithAnOverlappingCrowdAndNotWithItsSquare)
{
    const auto workFor = [&](size_t count) {
        tracker = {};
        std::mt19937 random(1);
        std::uniform_real_distribution<float> close(100, 110);
        for (int frame = 0; frame < 2; ++frame) {
            std::vector<Object> crowd(count);
            std::ranges::generate(crowd, [&] { return at(close(random), close(random)); });
            // Nearly all continue a track, although there is no telling which.
            EXPECT_LE(std::ranges::max(see(crowd)), count + count / 20);
        }
        return tracker.pairsWeighed();
    };
    EXPECT_LE(workFor(10'000), 20 * workFor(1000));
}

TEST_F(Tracking, APileOfEqualBoxesKeepsItsIds)
{
    const std::vector pile(1000, at(100, 100));
    const Ids first = see(pile);
    EXPECT_EQ(see(pile), first);
}

TEST_F(Tracking, ACrowdHasTheRulesOfASmallScene)
{
    const auto amongCrowd = [&](std::vector<Object> objects) {
        const size_t count = objects.size();
        for (int row = 0; row < 30; ++row) {
            for (int column = 0; column < 30; ++column)
                objects.push_back(at(float(30 * column), float(1000 + 30 * row)));
        }
        Ids ids = see(objects);
        ids.resize(count);
        return ids;
    };
    side = 2000;
    const std::vector<float> ann{1, 0};
    amongCrowd({at(100, 100, 0), looking(at(500, 100), ann)});
    // A second label comes and the first goes, and one who was lost is recognised far away.
    EXPECT_THAT(amongCrowd({at(100, 100, 0), at(101, 100, 1)}), ElementsAre(1, 3));
    EXPECT_EQ(amongCrowd({at(101, 100, 1), looking(at(1500, 500), ann)}), (Ids{1, 2}));
}

TEST_F(Tracking, MatchesConfidentObjectsFirst)
{
    see({at(100, 100)});
    EXPECT_EQ(see({at(100, 100, 0, 0.2f), at(101, 101)}), (Ids{2, 1}));
}

TEST_F(Tracking, AFadingObjectDoesNotLoseItsIdToAConfidentNewcomer)
{
    see({at(100, 100)});
    EXPECT_EQ(see({at(100, 100, 0, 0.2f), at(130, 100)}), (Ids{1, 2}));
}

TEST_F(Tracking, WaitsForAHiddenObjectButNotForever)
{
    for (int i = 0; i < 20; ++i)
        see({at(float(100 + 3 * i), 100)});
    seeFor(30, {});
    EXPECT_THAT(skip(), IsEmpty());
    EXPECT_EQ(see({at(160, 200), at(253, 100)}), (Ids{2, 1}));
    seeFor(70, {});
    EXPECT_EQ(see({at(160, 200)}), Ids{3});
}

TEST_F(Tracking, OnlyWhatStoodStillOutlastsAGapInTheFrames)
{
    for (int i = 0; i < 60; ++i)
        see({at(float(100 + i), 100), at(500, 500)});
    period = 7;
    EXPECT_EQ(see({at(370, 100), at(500, 500)}), (Ids{3, 2}));
    // Now frames are simply rare.
    EXPECT_EQ(see({at(400, 100), at(500, 500)}), (Ids{3, 2}));
}

TEST_F(Tracking, WhoeverEntersWhereAnotherLeftIsNew)
{
    for (int x = 900; x <= 980; x += 5)
        see({at(float(x), 100)});
    seeFor(5, {});
    EXPECT_EQ(see({at(980, 100)}), Ids{2});
}

TEST_F(Tracking, PredictsByTimeAndClipsToTheFrame)
{
    for (int x = 800; x <= 900; x += 10)
        see({at(float(x), 100, 7)});
    period *= 3;
    const std::vector<Object> objects = skip();
    ASSERT_EQ(objects.size(), 1);
    EXPECT_TRUE(objects[0].predicted);
    EXPECT_EQ(objects[0].trackId, 1);
    EXPECT_EQ(objects[0].kind.classId, 7);
    EXPECT_NEAR(objects[0].box.x, 930, 1);
    EXPECT_NEAR(skip(2).at(0).box.w, 10, 1);
    EXPECT_THAT(skip(), IsEmpty());
}

TEST_F(Tracking, ChildrenAndFindingsFollowThePrediction)
{
    for (int x = 100; x <= 200; x += 10) {
        Object car = looking(at(float(x), 100), {1, 0});
        car.findings.classes = {{"colour", "red", 0, 1}};
        car.findings.keypoints = {{{float(x), 100}, 1}};
        const Object plate{.parentId = 1, .box = {float(x + 5), 110, 8, 4}};
        const Object line{.parentId = 2, .box = plate.box, .findings = {.text = "AB 12"}};
        ASSERT_EQ(see({at(500, 500), car, plate, line}), (Ids{1, 2, 0, 0}));
    }
    const std::vector<Object> objects = skip();
    ASSERT_EQ(objects.size(), 4);
    EXPECT_THAT(objects, Each(Field(&Object::predicted, true)));
    EXPECT_THAT(objects[1].findings.classes, SizeIs(1));
    EXPECT_THAT(objects[1].findings.embedding, IsEmpty());
    EXPECT_NEAR(objects[1].findings.keypoints.at(0).position.x, 210, 1);
    EXPECT_EQ(objects[2].parentId, objects[1].id);
    EXPECT_EQ(objects[3].parentId, objects[2].id);
    EXPECT_NEAR(objects[3].box.x, 215, 1);
    EXPECT_EQ(objects[3].findings.text, "AB 12");
}

TEST_F(Tracking, TracksASecondModelOnFramesThatTheFirstSkips)
{
    Object face = at(500, 500);
    Object body = at(100, 100);
    body.kind.stage = 0;
    face.kind.stage = 1;
    see({body, face});
    const std::vector<Object> objects = skip(3, {face});
    ASSERT_EQ(objects.size(), 2);
    EXPECT_EQ(objects[0].trackId, 2);
    EXPECT_EQ(objects[1].trackId, 1);
    EXPECT_TRUE(objects[1].predicted && objects[1].id != objects[0].id);
}

TEST_F(Tracking, HoldsIdsWhenTheCameraIsKnockedByMoreThanABox)
{
    // After the knock, each stands where its neighbour did, or nearly.
    const auto scene = [](float shift) {
        return std::vector{at(100 + shift, 100), at(160 + shift, 102), at(222 + shift, 97),
                           at(500 + shift, 400), at(700 + shift, 800)};
    };
    seeFor(20, scene(0));
    EXPECT_EQ(see(scene(60)), (Ids{1, 2, 3, 4, 5}));
    EXPECT_EQ(see(scene(-30)), (Ids{1, 2, 3, 4, 5}));
}

TEST_F(Tracking, AHiddenObjectMovesWithTheCamera)
{
    std::vector scene{at(100, 100), at(300, 500), at(500, 200), at(200, 800), at(400, 700)};
    seeFor(20, scene);
    Object hidden = scene.back();
    scene.pop_back();
    for (int frame = 0; frame < 40; ++frame) {
        const float pan = std::min(float(frame), 6.0f);
        for (Object &object : scene)
            object.box.x += pan;
        hidden.box.x += pan;
        ASSERT_EQ(see(scene), (Ids{1, 2, 3, 4}));
    }
    scene.push_back(hidden);
    EXPECT_EQ(see(scene), (Ids{1, 2, 3, 4, 5}));
}

TEST_F(Tracking, OneWhoStartsToRunDoesNotDragTheOthers)
{
    std::vector scene{at(100, 100), at(300, 500), at(500, 200), at(200, 800), at(400, 700)};
    seeFor(20, scene);
    for (int frame = 0; frame < 5; ++frame) {
        scene[0].box.x += 8;
        see(scene);
    }
    EXPECT_NEAR(skip(10).at(1).box.x, 300, 1);
}

TEST_F(Tracking, WhereTilesTakeTurnsAnObjectIsMissedOnlyInItsOwn)
{
    Object left = at(100, 100), right = at(800, 100);
    left.kind.stage = right.kind.stage = 0;
    const Stage onLeft{.sawTiles = {{0, 0, 500, 500}}}, onRight{.sawTiles = {{500, 0, 500, 500}}};
    const auto turn = [&](const Stage &stage, const std::vector<Object> &found) {
        Results results;
        for (int frame = 0; frame < 150; ++frame)
            results = track({.inferred = true, .objects = found, .stages = {stage}});
        return results.objects;
    };
    turn(onRight, {right});
    EXPECT_THAT(turn(onLeft, {left}),
                ElementsAre(Field(&Object::trackId, 2), Field(&Object::trackId, 1)));
    EXPECT_THAT(turn(onRight, {}), ElementsAre(Field(&Object::trackId, 2)));
    turn(onRight, {});
    EXPECT_THAT(turn(onRight, {}), IsEmpty());
}

TEST_F(Tracking, ATurnedBoxIsTheSameWithItsSidesSwapped)
{
    const auto ship = [](float x, bool swapped) {
        return swapped ? Object{.box = {x - 5, 50, 10, 100},
                                .angle = 0.7f + std::numbers::pi_v<float> / 2}
                       : Object{.box = {x - 50, 95, 100, 10}, .angle = 0.7f};
    };
    for (int i = 0; i < 9; ++i) {
        const auto x = float(200 + 2 * i);
        ASSERT_EQ(see({ship(x, i % 2 != 0), ship(x + 18, i % 3 != 0)}), (Ids{1, 2}));
    }
    const Object predicted = skip().at(0);
    EXPECT_NEAR(predicted.angle.value_or(0), 0.7, 0.01);
    EXPECT_NEAR(predicted.box.w, 100, 1);
}

TEST_F(Tracking, FollowsTheFrameAndTheObjectToNewSizes)
{
    see({at(400, 400)});
    side *= 2;
    EXPECT_THAT(skip().at(0).box, FieldsAre(FloatNear(800, 1), _, FloatNear(40, 1), _));
    Object object = at(800, 800);
    for (int i = 0; i < 8; ++i) {
        object.box.w = object.box.h = 40 * std::pow(1.4f, float(i));
        ASSERT_EQ(see({object}), Ids{1});
    }
}

TEST_F(Tracking, EmbeddingsTellNeighboursApartAndFindTheLost)
{
    // As close together as a re-identification model puts strangers.
    const std::vector<float> ann{3, 1, 0, 0}, bob{3, 0, 1, 0}, eve{3, 0, 0, 1};
    for (int i = 0; i < 3; ++i)
        see({looking(at(100, 100), ann), looking(at(115, 100), bob)});
    skip(20);
    EXPECT_EQ(see({looking(at(100, 100), bob), looking(at(115, 100), ann)}), (Ids{2, 1}));
    seeFor(3, {});
    EXPECT_EQ(see({looking(at(100, 100), eve), looking(at(700, 700), bob)}), (Ids{3, 2}));
    EXPECT_NEAR(skip(15).at(0).box.x, 700, 1);
}

TEST_F(Tracking, CopesWithAnyNumbers)
{
    std::vector<Object> objects;
    for (const float value : {NAN, INFINITY, -1e30f, 1e30f, 0.0f, 1.0f}) {
        objects.push_back(looking({.box = {value, 0, 5, 5}, .angle = value}, {value, 1}));
        objects.push_back({.kind = {.score = value}, .box = {0, 0, value, value}});
    }
    for (const double seconds : {1e-9, 1.0, 1e9, 1e-9}) {
        period = seconds;
        const Ids ids = see(objects);
        EXPECT_THAT(std::set(ids.begin(), ids.end()), AllOf(SizeIs(objects.size()), Each(Gt(0))));
        for (const Object &object : skip())
            EXPECT_TRUE(std::isfinite(object.box.x + object.box.y + object.box.w + object.box.h));
    }

    std::vector<Object> crowd;
    while (crowd.size() < 600)
        crowd.insert(crowd.end(), objects.begin(), objects.end());
    see(crowd);
    const Ids ids = see(crowd);
    EXPECT_THAT(std::set(ids.begin(), ids.end()), SizeIs(crowd.size()));
}

} // namespace
} // namespace onnxinfer::vision
