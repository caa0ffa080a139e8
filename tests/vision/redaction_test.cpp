// What is hidden, judged by the pixels of a grey picture.
#include "engine/vision/redact/labels.h"
#include "engine/vision/redact/painter.h"
#include "engine/vision/redact/planner.h"
#include "tests/support/refusal.h"

#include <gmock/gmock.h>

#include <cmath>
#include <random>

namespace onnxinfer::redaction {
namespace {

using namespace ::testing;
using vision::Box;
using vision::Object;
using vision::Results;

constexpr int kWidth = 320;
constexpr int kHeight = 240;
constexpr Box kAll{0, 0, kWidth, kHeight};

struct Grey {
    explicit Grey(uint8_t level = 255) : pixels(size_t(kWidth) * kHeight, level) {}

    vision::Frame frame() const
    {
        return {kWidth, kHeight, vision::ColorModel::Gray, {{{pixels.data(), kWidth}}}};
    }

    int at(int x, int y) const { return pixels[size_t(y) * kWidth + x]; }

    /// Of the pixels in the box, the share that has this level.
    double shareOf(int level, const Box &box) const
    {
        double count = 0;
        for (int y = int(box.y); y < int(box.y + box.h); ++y) {
            for (int x = int(box.x); x < int(box.x + box.w); ++x)
                count += at(x, y) == level;
        }
        return count / (box.w * box.h);
    }

    bool hides(const Box &box) const { return shareOf(0, box) == 1; }
    bool shows(const Box &box) const { return shareOf(255, box) == 1; }

    std::vector<uint8_t> pixels;
};

vision::Vocabulary words(std::vector<std::string> labels)
{
    return std::make_shared<std::vector<std::string>>(std::move(labels));
}

Object person(const Box &box, int id = 0)
{
    return {.id = id, .kind = {.model = "people", .label = "person", .stage = 0}, .box = box};
}

Results found(std::vector<Object> objects)
{
    return {.inferred = true,
            .objects = std::move(objects),
            .stages = {{"people", true, words({"person", "car"})}}};
}

Results skipped()
{
    return {.stages = {{"people", false, words({"person", "car"})}}};
}

/// With a cascade that looks for faces in people, and has seen these.
Results withFaces(Results results, std::vector<int> seen)
{
    results.stages.push_back({.model = "faces",
                              .vocabulary = words({"face"}),
                              .sawObjects = std::move(seen),
                              .regionLabels = words({"person"})});
    return results;
}

/// A disc of radius 60 about the picture's centre, in cells of 4 pixels.
vision::Mask disc()
{
    std::vector<float> values;
    for (int y = 2; y < kHeight; y += 4) {
        for (int x = 2; x < kWidth; x += 4)
            values.push_back(60 - float(std::hypot(x - 160, y - 120)));
    }
    return {kWidth / 4, kHeight / 4,        std::make_shared<std::vector<float>>(values),
            0,          {.xx = 4, .yy = 4}, kAll};
}

class Redaction : public Test {
protected:
    /// A white frame, a tenth of a second after the last, with black where it is hidden.
    Grey next(const Results &results)
    {
        Grey picture;
        const Plan plan = planner.plan(&results, 0.1, settings);
        if (plan.doubt)
            hideAll(picture.frame(), {0, 0, kWidth, kHeight}, settings);
        else
            hide(picture.frame(), {0, 0, kWidth, kHeight}, plan.patches, settings);
        return picture;
    }

    Grey after(int frames, const Results &results)
    {
        while (--frames > 0)
            next(results);
        return next(results);
    }

    RedactSettings settings{.style = Style::Fill, .margin = 0.1f, .holdSeconds = 1};
    Planner planner;
};

TEST_F(Redaction, HidesABoxAndItsMarginAndNothingElse)
{
    const Grey picture = next(found({person({100, 50, 40, 100})}));
    EXPECT_TRUE(picture.hides({96, 40, 48, 120}));
    EXPECT_NEAR(picture.shareOf(0, kAll) * kWidth * kHeight, 48 * 120, 0.5);
}

TEST_F(Redaction, HidesEachPixelThatATurnedBoxTouches)
{
    settings.margin = 0;
    for (const float angle : {0.0f, 0.4f, 1.5707964f, -2.2f}) {
        planner = {};
        Object object = person({60, 100, 200, 40});
        object.angle = angle;
        const Grey picture = next(found({object}));
        for (int y = 0; y < kHeight; ++y) {
            for (int x = 0; x < kWidth; ++x) {
                const double dx = x + 0.5 - 160, dy = y + 0.5 - 120;
                const double outside =
                    std::max(std::abs(dx * std::cos(angle) + dy * std::sin(angle)) - 100,
                             std::abs(dy * std::cos(angle) - dx * std::sin(angle)) - 20);
                if (outside < 0.4 || outside > 1) {
                    ASSERT_EQ(picture.at(x, y), outside > 1 ? 255 : 0) << x << "," << y;
                }
            }
        }
    }
}

TEST_F(Redaction, AMattesSoftEdgeLiesOnTheSafeSide)
{
    Results results = found({});
    results.findings.mask = disc();
    settings.margin = 0;
    for (const bool invert : {false, true}) {
        settings.invert = invert;
        planner = {};
        const Grey picture = next(results);
        int soft = 0;
        for (int y = 0; y < kHeight; ++y) {
            for (int x = 0; x < kWidth; ++x) {
                const double fromEdge = std::hypot(x + 0.5 - 160, y + 0.5 - 120) - 60;
                const double intoShown = invert ? -fromEdge : fromEdge;
                if (intoShown < -0.2 || intoShown > 5) {
                    ASSERT_EQ(picture.at(x, y), intoShown < 0 ? 0 : 255) << x << "," << y;
                }
                soft += picture.at(x, y) % 255 != 0;
            }
        }
        EXPECT_GT(soft, 2 * 3 * 60);
    }
}

TEST_F(Redaction, TakesAMaskUnlessItIsBlankOrUnwanted)
{
    Object object = person({100, 60, 120, 120});
    object.findings.mask = disc();
    const Box corner{100, 60, 4, 4};
    EXPECT_TRUE(next(found({object})).shows(corner));
    settings.usesMasks = false;
    EXPECT_TRUE(next(found({object})).hides(corner));
    settings.usesMasks = true;
    object.findings.mask->threshold = 100;
    EXPECT_TRUE(next(found({object})).hides(corner));
}

TEST_F(Redaction, ALaterOrOlderMaskUncoversNothingOfTheDetectorsBox)
{
    Object object = person({100, 60, 120, 120});
    vision::Mask &mask = object.findings.mask.emplace(disc());
    const Box corner{100, 60, 4, 4};
    const auto alone = [&] {
        planner = {};
        return next(found({object}));
    };
    mask.isFromCascade = true;
    EXPECT_TRUE(alone().hides(corner));
    settings.trustsCascades = true;
    EXPECT_TRUE(alone().shows(corner));
    mask.isRecalled = true;
    EXPECT_TRUE(alone().hides(corner));
    settings.invert = true;
    EXPECT_TRUE(alone().hides(kAll));
}

TEST_F(Redaction, SaysSoIfNoWholeLookEverComes)
{
    const Results results = skipped();
    EXPECT_EQ(planner.plan(&results, 0.1, settings).doubt, Doubt::NotSeenYet);
    EXPECT_EQ(planner.plan(&results, 1.1, settings).doubt, Doubt::SeenLongAgo);
}

TEST(RedactionStyles, LeaveNoDetailOfAnObjectOfAnySize)
{
    for (const Style style : {Style::Blur, Style::Pixelate}) {
        for (const int side : {16, 48, 240}) {
            // Squares about as large as a face's eyes.
            Grey picture;
            for (int i = 0; i < kWidth * kHeight; ++i)
                picture.pixels[i] = (i % kWidth * 8 / side + i / kWidth * 8 / side) % 2 * 200;
            const Patch patch{{0, 0, float(side), float(side)}};
            hide(picture.frame(), {0, 0, kWidth, kHeight}, {&patch, 1}, {.style = style});
            EXPECT_EQ(picture.shareOf(100, patch.box), 1) << side;
        }
    }
}

TEST(RedactionStyles, GiveWhatIsShownNoHalo)
{
    Grey picture(50);
    const Patch patch{{110, 70, 100, 100}};
    hide(picture.frame(), {0, 0, kWidth, kHeight}, {&patch, 1},
         {.style = Style::Fill, .color = 0xffffff});
    const std::vector<uint8_t> before = picture.pixels;
    hide(picture.frame(), {0, 0, kWidth, kHeight}, {&patch, 1}, {.invert = true});
    EXPECT_EQ(picture.pixels, before);
}

TEST_F(Redaction, FollowsAnObjectThroughSkippedFramesAndMisses)
{
    for (const Results &without : {skipped(), found({})}) {
        planner = {};
        const auto boxAt = [](int frame) { return Box{20 + 15 * float(frame), 100, 20, 20}; };
        for (int frame = 0; frame < 14; ++frame) {
            const Grey picture = next(frame < 5 ? found({person(boxAt(frame))}) : without);
            EXPECT_TRUE(picture.hides(boxAt(frame))) << frame;
            EXPECT_TRUE(picture.shows({0, 0, kWidth, 80})) << frame;
        }
        EXPECT_TRUE(after(11, found({})).shows(kAll));
    }
}

TEST_F(Redaction, AllowsANewObjectToGoAnyWay)
{
    next(found({person({100, 100, 40, 40})}));
    EXPECT_TRUE(next(skipped()).hides({85, 85, 70, 70}));
}

TEST_F(Redaction, KeepsHidingWhatABoxSuddenlyLeavesOut)
{
    after(3, found({person({100, 60, 40, 120})}));
    const Results legs = found({person({100, 95, 40, 85})});
    EXPECT_TRUE(next(legs).hides({110, 60, 20, 24}));
    EXPECT_TRUE(after(40, legs).shows({110, 60, 20, 24}));
}

TEST_F(Redaction, DoesNotThrobBetweenLooks)
{
    const Results still = found({person({100, 100, 40, 40})});
    next(still);
    after(2, skipped());
    const Grey looked = next(still);
    EXPECT_EQ(after(2, skipped()).pixels, looked.pixels);
}

TEST_F(Redaction, HidesAllUntilAModelLooksAndOnceThatIsLongAgo)
{
    EXPECT_TRUE(next(skipped()).hides(kAll));
    EXPECT_TRUE(next(found({})).shows(kAll));
    EXPECT_TRUE(after(10, skipped()).shows(kAll));
    EXPECT_TRUE(next(skipped()).hides(kAll));
    EXPECT_TRUE(next(found({})).shows(kAll));
    settings.holdSeconds = 0;
    EXPECT_TRUE(next(skipped()).hides(kAll));
    EXPECT_TRUE(next(found({})).shows(kAll));
}

TEST_F(Redaction, WaitsOnlyForTheStagesThatMatter)
{
    Results results = found({});
    results.stages.push_back({"plates", false, words({"plate"})});
    results.stages.push_back({.model = "classifier", .locates = false});
    EXPECT_TRUE(next(results).hides(kAll));
    settings.labels = {"person"};
    EXPECT_TRUE(next(results).shows(kAll));
    results.stages = {{.model = "raw", .sawWholeFrame = true, .locates = false}};
    EXPECT_TRUE(next(results).hides(kAll));
}

TEST_F(Redaction, HidesWhatIsDoubtfulWhichInvertNeverShows)
{
    const Box sure{10, 10, 20, 20}, tentative{60, 10, 20, 20}, predicted{110, 10, 20, 20},
        withheld{160, 10, 20, 20};
    Results results = found({person(sure), person(tentative), person(predicted)});
    results.objects[1].tentative = true;
    results.objects[2].predicted = true;
    results.withheld = {person(withheld)};
    EXPECT_THAT((std::array{sure, tentative, predicted, withheld}),
                Each(Truly(std::bind_front(&Grey::hides, next(results)))));

    settings.invert = true;
    planner = {};
    const Grey inverted = next(results);
    EXPECT_TRUE(inverted.shows(sure));
    EXPECT_NEAR(inverted.shareOf(255, kAll) * kWidth * kHeight, 400, 0.5);
}

TEST_F(Redaction, WithInvertShowsLessOnSkippedFramesAndNothingOnceMissed)
{
    settings.invert = true;
    after(2, found({person({100, 50, 100, 100})}));
    const Grey picture = next(skipped());
    EXPECT_TRUE(picture.shows({120, 70, 60, 60}));
    EXPECT_TRUE(picture.hides({0, 0, 104, kHeight}));
    EXPECT_TRUE(next(found({})).hides(kAll));
}

TEST_F(Redaction, ACandidateContinuesWhatWasHiddenButStartsNothing)
{
    const Box known{20, 20, 30, 30}, stray{200, 150, 30, 30};
    next(found({person(known)}));
    Results results = found({});
    results.candidates = {person(known), person(stray)};
    const Grey picture = after(30, results);
    EXPECT_TRUE(picture.hides(known));
    EXPECT_TRUE(picture.shows(stray));
}

TEST_F(Redaction, HidesAParentThatACascadeHasNotSearched)
{
    settings.labels = {"face"};
    const Box body{100, 40, 60, 180}, other{220, 40, 60, 60};
    Object car = person(other, 1);
    car.kind.label = "car";
    const Grey unsearched = next(withFaces(found({person(body), car}), {}));
    EXPECT_TRUE(unsearched.hides(body));
    EXPECT_TRUE(unsearched.shows(other));
    EXPECT_TRUE(next(withFaces(skipped(), {})).hides(body));
    EXPECT_TRUE(next(withFaces(found({person(body)}), {0})).shows(kAll));
    // Whoever showed no face may have turned round since.
    EXPECT_TRUE(next(withFaces(found({person(body)}), {})).shows(kAll));
    EXPECT_TRUE(after(2, withFaces(found({person(body)}), {})).hides(body));

    next(withFaces(found({person(body)}), {0}));
    Object hurried = person(body);
    hurried.findings.skipped = {"faces"};
    EXPECT_TRUE(next(withFaces(found({hurried}), {})).hides(body));
}

TEST_F(Redaction, MovesWhatACascadeLastFoundWithItsParent)
{
    settings.labels = {"face"};
    const Object face{.id = 1,
                      .parentId = 0,
                      .kind = {.model = "faces", .label = "face", .stage = 1},
                      .box = {120, 45, 20, 20}};
    next(withFaces(found({person({100, 40, 60, 180}), face}), {0}));
    const Results moved = withFaces(found({person({140, 40, 60, 180})}), {});
    const Grey picture = next(moved);
    EXPECT_TRUE(picture.hides({160, 45, 20, 20}));
    EXPECT_TRUE(picture.shows({0, 100, kWidth, 140}));
    EXPECT_TRUE(after(11, moved).hides({140, 40, 60, 180}));
}

TEST_F(Redaction, HidesAllForABoxThatIsNowhere)
{
    for (const float number : {NAN, INFINITY, -1e30f}) {
        planner = {};
        EXPECT_TRUE(next(found({person({number, 0, 10, 10})})).hides(kAll));
        EXPECT_TRUE(next(skipped()).hides(kAll));
    }
}

TEST_F(Redaction, HidesEachOfThousandsOfObjectsOfAnyShape)
{
    std::mt19937 random(1);
    const auto upTo = [&](int most) { return float(random() % most); };
    for (int frame = 0; frame < 8; ++frame) {
        settings.invert = frame >= 6;
        std::vector<Object> objects(2000);
        for (Object &object : objects)
            object = person({upTo(kWidth - 3), upTo(kHeight - 3), 1 + upTo(3), 2});
        Object &wild = objects.emplace_back(person({-upTo(900000), upTo(99), upTo(900000), 0}));
        wild.angle = upTo(1000);
        wild.findings.mask = disc();
        wild.findings.mask->toFrame.xx = frame % 2 != 0 ? 0 : 1e5f;
        const Grey picture = next(found(objects));
        objects.pop_back();
        for (const Object &object : objects)
            ASSERT_TRUE(settings.invert || picture.hides(object.box)) << frame;
    }
}

TEST(RedactionLabels, ThatWouldHideNothingAreRefused)
{
    using test::mentions;
    using test::refusal;
    EXPECT_THAT(refusal([] { requireReportable({"car", "persn"}, found({})); }),
                mentions("'persn'", "nearest: 'person'"));
    EXPECT_NO_THROW(requireReportable({"car", "face"}, withFaces(found({}), {})));
    EXPECT_THAT(refusal([] { requireReportable({"car"}, {.stages = {{"m", true, words({""})}}}); }),
                mentions("labels-file"));
    Results misspelt = withFaces(found({}), {});
    misspelt.stages[1].regionLabels = words({"Person"});
    EXPECT_THAT(refusal([&] { requireReportable({"face"}, misspelt); }),
                mentions("region-labels names 'Person'"));
    EXPECT_THAT(refusal([] { requireLabelled({"car"}, found({Object{}})); }),
                mentions("without a label"));
    EXPECT_THAT(refusal([] { requireLabelled({"Person"}, {.objects = {person({})}}); }),
                mentions("nearest: 'person'"));
}

} // namespace
} // namespace onnxinfer::redaction
