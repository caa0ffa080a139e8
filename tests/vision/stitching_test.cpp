// Scenes of known objects, as tiles would see them, must come back as they were.
#include "engine/vision/decode/stitching/stitcher.h"

#include <gmock/gmock.h>

#include <cmath>
#include <functional>
#include <random>

namespace onnxinfer::vision {
namespace {

using namespace ::testing;

constexpr int kSide = 400;

Object thing(Box box, float score = 0.8f, int classId = 0)
{
    return {.kind = {.classId = classId, .score = score}, .box = box};
}

/// All of `box` for which `belongs` holds, in cells of four pixels.
Mask maskIn(const Box &box, const std::function<bool(Point)> &belongs)
{
    Mask mask{.width = int(box.w / 4) + 1,
              .height = int(box.h / 4) + 1,
              .threshold = 0.5f,
              .toFrame = {4, 0, box.x, 0, 4, box.y},
              .limit = box};
    std::vector<float> values;
    for (int row = 0; row < mask.height; ++row) {
        for (int column = 0; column < mask.width; ++column)
            values.push_back(belongs(mask.toFrame(Point{float(column) + 0.5f, float(row) + 0.5f})));
    }
    mask.values = std::make_shared<std::vector<float>>(std::move(values));
    return mask;
}

auto isNear(Box box, float tolerance = 0.01f)
{
    return Field(&Object::box, FieldsAre(FloatNear(box.x, tolerance), FloatNear(box.y, tolerance),
                                         FloatNear(box.w, tolerance), FloatNear(box.h, tolerance)));
}

class Stitching : public Test {
protected:
    using Detector = std::function<void(const Rect &tile, Results &found)>;

    /// Tiles begin at 0, 300, 600 and so on.
    Rect area() const { return {0, 0, kSide + step * (count - 1), kSide + step * (count - 1)}; }

    Results stitch(const Detector &detect, Results ofWhole = {}, int tilesRun = INT32_MAX) const
    {
        Stitcher stitcher(area(), count * count);
        for (int i = 0; i < std::min(count * count, tilesRun); ++i) {
            const Rect tile{i % count * step, i / count * step, kSide, kSide};
            detect(tile, stitcher.add({.region = tile}));
        }
        const float zoom = float(area().width) / kSide;
        stitcher.add({.toFrame = {.xx = zoom, .yy = zoom}, .region = area()}) = std::move(ofWhole);
        Results results;
        std::move(stitcher).finish(rules, results);
        return results;
    }

    /// It reports whatever it can see of each.
    static Detector seeing(std::vector<Object> scene)
    {
        return [scene = std::move(scene)](const Rect &tile, Results &found) {
            for (const Object &object : scene) {
                auto &list = object.kind.score < 0.4f ? found.candidates : found.objects;
                if (const Box box = clip(object.box, tile); box.w > 0 && box.h > 0)
                    list.push_back({.kind = object.kind, .box = box});
            }
        };
    }

    /// For a tile with this corner, and nothing for any other.
    static Detector only(std::vector<std::pair<Point, Object>> seen)
    {
        return [seen = std::move(seen)](const Rect &tile, Results &found) {
            for (const auto &[corner, object] : seen) {
                if (corner == Point{float(tile.x), float(tile.y)})
                    seeing({object})(tile, found);
            }
        };
    }

    int count = 3;
    int step = 300;
    StitchRules rules{.iouThreshold = 0.7f};
};

TEST_F(Stitching, AnyBoxComesOutOnceAndWhole)
{
    std::mt19937 random(1);
    rules = {};
    for (int trial = 0; trial < 1500; ++trial) {
        step = std::array{400, 300, 150}[trial % 3];
        const auto span = [&] {
            const int length = 20 + int(random() % (trial % 2 ? 100 : 650));
            return std::pair(float(random() % (area().width - length)), float(length));
        };
        const auto [x, w] = span();
        const auto [y, h] = span();
        const Box box{x, y, w, h};
        ASSERT_THAT(stitch(seeing({thing(box)})).objects, ElementsAre(isNear(box))) << trial;
    }
}

TEST_F(Stitching, PeopleWhoOverlapStayTwoWhereverTheSeamsAre)
{
    for (int left = 200; left < 420; left += 11) {
        for (int top = 100; top < 420; top += 13) {
            const auto x = float(left);
            const auto y = float(top);
            const Box adult{x, y, 70, 190};
            for (const Box &other : {Box{x + 28, y + 9, 70, 190}, Box{x + 15, y + 85, 40, 100}})
                ASSERT_THAT(stitch(seeing({thing(adult), thing(other, 0.6f)})).objects,
                            ElementsAre(isNear(adult), isNear(other)))
                    << x << "," << y;
        }
    }
}

TEST_F(Stitching, ANarrowHeadJoinsItsBody)
{
    const auto head = thing({130, 280, 30, 120});
    const auto body = thing({100, 300, 90, 350});
    EXPECT_THAT(stitch(only({{{0, 0}, head}, {{0, 300}, body}})).objects,
                ElementsAre(isNear({100, 280, 90, 370})));
}

TEST_F(Stitching, MasksAndKeypointsAreJoined)
{
    const Box box{150, 150, 400, 400};
    const auto isInDisc = [](Point at) { return std::hypot(at.x - 350, at.y - 350) < 200; };
    const std::vector<Point> points{{200, 200}, {500, 200}, {200, 500}, {500, 500}};
    const Results results = stitch([&](const Rect &tile, Results &found) {
        Object piece = thing(box);
        if (!clip(piece, tile))
            return;
        piece.findings.mask = maskIn(piece.box, isInDisc);
        // It is as sure of those that it has to guess.
        for (const auto &[x, y] : points)
            piece.findings.keypoints.push_back(
                {{std::clamp(x, float(tile.x), float(tile.x + kSide)),
                  std::clamp(y, float(tile.y), float(tile.y + kSide))},
                 1});
        found.objects.push_back(piece);
    });
    ASSERT_THAT(results.objects, ElementsAre(isNear(box)));
    const Findings &findings = results.objects[0].findings;
    for (size_t i = 0; i < points.size(); ++i)
        EXPECT_EQ(findings.keypoints.at(i).position, points[i]);
    const auto [inBoth, inOne] = compare(rasterise(findings.mask.value_or(Mask()), 1000, 1000),
                                         rasterise(maskIn(box, isInDisc), 1000, 1000));
    EXPECT_LT(inOne, inBoth / 100);
}

TEST_F(Stitching, TurnedBoxesThatLieSideBySideAreJoinedEachToItsOwn)
{
    for (const float angle : {0.1f, 0.8f, 1.5f, -0.6f}) {
        const Point along{std::cos(angle), std::sin(angle)};
        // The stretch between these distances from a ship's middle.
        const auto ship = [&](float aside, float from, float to) {
            const float middle = (from + to) / 2;
            Object object = thing({400 + along.x * middle - along.y * aside - (to - from) / 2,
                                   430 + along.y * middle + along.x * aside - 15, to - from, 30},
                                  0.8f - aside / 1000);
            object.angle = angle;
            return object;
        };
        const Results results = stitch([&](const Rect &tile, Results &found) {
            for (const float aside : {0.f, 36.f}) {
                std::vector<float> inside;
                for (int at = -300; at <= 300; ++at) {
                    if (Object slice = ship(aside, float(at) - 0.1f, float(at) + 0.1f);
                        clip(slice, tile))
                        inside.push_back(float(at));
                }
                if (inside.size() > 40)
                    found.objects.push_back(ship(aside, inside.front(), inside.back()));
            }
        });
        EXPECT_THAT(results.objects, ElementsAre(isNear(ship(0, -300, 300).box, 1),
                                                 isNear(ship(36, -300, 300).box, 1)))
            << angle;
        EXPECT_THAT(results.objects,
                    Each(Field(&Object::angle, Optional(FloatNear(angle, 0.01f)))));
    }
}

TEST_F(Stitching, APoorBoxOfTheWholeFrameNeitherRepeatsNorSwallows)
{
    const Box left{100, 100, 30, 80};
    const Box right{128, 100, 30, 80};
    for (const Box &poor : {Box{98, 98, 62, 84}, Box{90, 120, 30, 80}, Box{102, 96, 30, 80}})
        EXPECT_THAT(
            stitch(seeing({thing(left), thing(right)}), {.objects = {thing(poor, 0.9f)}}).objects,
            UnorderedElementsAre(isNear(left), isNear(right)));
}

TEST_F(Stitching, TheWholeFrameHasWhatIsTooLargeForTiles)
{
    const Box large{200, 100, 600, 850};
    const Box behind{220, 120, 30, 70};
    const Detector detect = only({{{0, 0}, thing({290, 150, 300, 300})},
                                  {{600, 600}, thing({500, 500, 290, 400}, 0.5f, 1)},
                                  {{0, 0}, thing(behind)}});
    EXPECT_THAT(stitch(detect, {.objects = {thing(large, 0.9f)}}).objects,
                ElementsAre(isNear(large), isNear(behind)));
}

TEST_F(Stitching, APieceIsKeptUnlessAnotherTileKnowsBetter)
{
    EXPECT_THAT(stitch(only({{{0, 0}, thing({100, 270, 40, 130})}})).objects, SizeIs(1));
    EXPECT_THAT(stitch(only({{{0, 0}, thing({100, 370, 40, 30})}})).objects, IsEmpty());
}

TEST_F(Stitching, SuppressionAndTheLimitHoldForTheFrame)
{
    const Detector twoClasses =
        only({{{0, 0}, thing({320, 50, 60, 60})}, {{300, 0}, thing({320, 50, 60, 60}, 0.6f, 1)}});
    const Detector apart =
        only({{{0, 0}, thing({310, 50, 50, 60})}, {{300, 0}, thing({335, 50, 50, 60})}});
    EXPECT_THAT(stitch(twoClasses).objects, SizeIs(2));
    EXPECT_THAT(stitch(apart).objects, SizeIs(2));
    rules = {.iouThreshold = 0.3f, .suppressesAcrossClasses = true};
    EXPECT_THAT(stitch(twoClasses).objects, SizeIs(1));
    EXPECT_THAT(stitch(apart).objects, SizeIs(1));
    rules.mostObjects = 1;
    EXPECT_THAT(stitch(seeing({thing({0, 0, 9, 9}), thing({900, 900, 9, 9}, 0.9f)})).objects,
                ElementsAre(isNear({900, 900, 9, 9})));
}

TEST_F(Stitching, CandidatesAreJoinedAndRepeatNoObject)
{
    const Box faint{250, 800, 200, 50};
    const Box sure{270, 100, 60, 100};
    const Results results = stitch(
        [&](const Rect &tile, Results &found) {
            seeing({thing(faint, 0.2f), thing(sure, tile.x == 0 ? 0.8f : 0.2f)})(tile, found);
        },
        {.candidates = {thing({275, 110, 60, 100}, 0.3f)}});
    EXPECT_THAT(results.objects, ElementsAre(isNear(sure)));
    EXPECT_THAT(results.candidates, ElementsAre(isNear(faint)));
}

TEST_F(Stitching, WithTilesMissingNothingComesOutCut)
{
    const Box whole{50, 50, 40, 90};
    EXPECT_THAT(stitch(seeing({thing(whole), thing({150, 270, 40, 200})}), {}, 2).objects,
                ElementsAre(isNear(whole)));
}

TEST_F(Stitching, TenThousandBoxesAllComeOut)
{
    count = 10;
    std::vector<Object> scene;
    for (int row = 0; row < 100; ++row) {
        for (int column = 0; column < 100; ++column)
            scene.push_back(thing({float(column * 31), float(row * 31), 24, 28}));
    }
    const Results results = stitch(seeing(scene));
    ASSERT_EQ(results.objects.size(), scene.size());
    for (size_t i = 0; i < scene.size(); ++i) {
        ASSERT_EQ(results.objects[i].box, scene[i].box);
        ASSERT_EQ(results.objects[i].id, i);
    }
}

TEST_F(Stitching, LinesOfTextAreInReadingOrder)
{
    rules = {.listsByRow = true};
    const std::vector lines{thing({20, 104, 500, 30}, 0.6f), thing({600, 100, 300, 30}, 0.9f),
                            thing({20, 385, 900, 30}, 0.7f)};
    EXPECT_THAT(stitch(seeing(lines)).objects,
                ElementsAre(isNear(lines[0].box), isNear(lines[1].box), isNear(lines[2].box)));
}

TEST_F(Stitching, AMapHasOneObjectForEachClass)
{
    rules.joinsMaps = true;
    const auto isMarked = [](Point at) { return at.y < 200 && (at.x < 500 || at.x > 900); };
    const Results results = stitch([&](const Rect &tile, Results &found) {
        const Box all{float(tile.x), float(tile.y), kSide, kSide};
        found.findings.mask = maskIn(all, isMarked);
        found.objects.push_back(thing(all));
        found.objects[0].findings = found.findings;
    });
    ASSERT_THAT(results.objects, ElementsAre(isNear({0, 0, 1000, 200})));
    EXPECT_NEAR(results.objects[0].kind.score, 0.12, 0.001);
    const Bitmap expected = rasterise(maskIn({0, 0, 1000, 1000}, isMarked), 1000, 1000);
    for (const auto &mask : {results.findings.mask, results.objects[0].findings.mask})
        EXPECT_LT(compare(rasterise(mask.value_or(Mask()), 1000, 1000), expected).inOne, 20);
}

} // namespace
} // namespace onnxinfer::vision
