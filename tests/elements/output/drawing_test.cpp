// The parts of the overlay that need no element: shapes, and the layout of tags.
#include "engine/vision/draw/canvas.h"
#include "engine/vision/draw/tag_font.h"
#include "engine/vision/draw/tag_layout.h"

#include <gmock/gmock.h>

#include <random>

namespace onnxinfer::drawing {
namespace {

using namespace ::testing;
using vision::Point;
using vision::Rect;

/// Black RGB, of which the canvas has a part.
struct Sheet {
    static constexpr int kWidth = 90;
    static constexpr int kHeight = 70;

    std::vector<uint8_t> pixels = std::vector<uint8_t>(size_t{kWidth} * kHeight * 3);
    vision::Orientation orientation{};
    Canvas canvas{
        vision::packedRgb(pixels.data(), kWidth, kHeight, kWidth * 3), {3, 5, 80, 60}, orientation};
};

std::vector<Point> randomPoints(std::mt19937 &random)
{
    std::uniform_real_distribution<float> anywhere(-20, 100);
    std::vector<Point> points(3 + random() % 5);
    for (Point &point : points)
        point = {anywhere(random), anywhere(random)};
    return points;
}

TEST(Canvas, StrokesInPartsAsWithOneStencil)
{
    std::mt19937 random(1);
    for (int round = 0; round < 200; ++round) {
        const std::vector<Point> points = randomPoints(random);
        std::vector<Stroke> strokes;
        for (size_t i = 1; i < points.size(); ++i)
            strokes.push_back({points[i - 1], points[i], 1 / float(i)});
        const Pen pen{1 + float(round % 7), float(round % 3 * 4)};
        Sheet parts, whole;
        parts.canvas.stroke(strokes, pen, 0xffffff);
        whole.canvas.blend(stencilOf(strokes, pen, 80, 60), 0xffffff);
        ASSERT_EQ(parts.pixels, whole.pixels) << round;
    }
}

/// By the number of sides that lie above it.
bool encloses(const std::vector<Point> &corners, double x, double y)
{
    bool inside = false;
    for (Point a = corners.back(); const Point b : corners) {
        inside ^= (a.x < x) != (b.x < x) && a.y + (b.y - a.y) * (x - a.x) / (b.x - a.x) < y;
        a = b;
    }
    return inside;
}

TEST(Canvas, TintsThePixelsOfAnyPolygonInAnyOrientation)
{
    std::mt19937 random(2);
    for (int round = 0; round < 80; ++round) {
        const std::vector<Point> corners = randomPoints(random);
        Sheet tinted{.orientation = vision::Orientation(round % 8)};
        Sheet expected{.orientation = tinted.orientation};
        tinted.canvas.tint(corners, 0xc86428, 64);
        for (int y = 0; y < expected.canvas.height(); ++y) {
            for (int x = 0; x < expected.canvas.width(); ++x) {
                if (encloses(corners, x + 0.5, y + 0.5))
                    expected.canvas.fill({x, y, 1, 1}, 0x32190a);
            }
        }
        ASSERT_EQ(tinted.pixels, expected.pixels) << round;
    }
}

bool meet(const Rect &a, const Rect &b, int margin = 0)
{
    return a.x < b.x + b.width + margin && b.x < a.x + a.width + margin &&
           a.y < b.y + b.height + margin && b.y < a.y + a.height + margin;
}

class Tags : public Test {
protected:
    /// A tenth of a second after the last, on 400×300. The tags are 80, 60, 50 or 20 by 12.
    std::vector<PlacedTag> place(const std::vector<TagOwner> &owners,
                                 const std::vector<Rect> &reserved = {})
    {
        const auto measure = [&](size_t /*owner*/, Wording wording) {
            ++measured;
            return TagSize{std::array{80, 60, 50, 20}[size_t(wording)], 12};
        };
        return layout_.place({400, 300, 10, now_ += 0.1, owners, reserved, measure});
    }

    int measured = 0;

private:
    TagLayout layout_;
    double now_ = 0;
};

TEST_F(Tags, TouchTheirOwnersAndHideNothingInAMovingCrowd)
{
    std::mt19937 random(3);
    const auto upTo = [&](int most) { return int(random() % (most + 1)); };
    const std::vector<Rect> reserved = {{0, 0, 90, 40}, {150, 140, 100, 12}};
    std::vector<TagOwner> owners;
    for (int i = 0; i < 60; ++i) {
        const int most = i % 10 == 0 ? 120 : 30;
        owners.push_back({.box = {upTo(280), upTo(180), 1 + upTo(most - 1), 1 + upTo(most - 1)},
                          .identity = {{i, 0}}});
    }
    for (int frame = 0; frame < 100; ++frame) {
        for (TagOwner &owner : owners) {
            Rect &box = owner.box;
            box.x = std::clamp(box.x + upTo(12) - 6, 0, 400 - box.width);
            box.y = std::clamp(box.y + upTo(12) - 6, 0, 300 - box.height);
        }
        const std::vector<PlacedTag> tags = place(owners, reserved);
        ASSERT_GE(tags.size(), owners.size() / 3);
        std::vector<Rect> taken = reserved;
        for (const auto &[owner, wording, area] : tags) {
            ASSERT_TRUE(area.x >= 0 && area.y >= 0 && area.x + area.width <= 400 &&
                        area.y + area.height <= 300);
            ASSERT_TRUE(meet(area, owners[owner].box, 1));
            for (const Rect &other : taken)
                ASSERT_FALSE(meet(area, other));
            for (const TagOwner &other : owners)
                ASSERT_FALSE(other.box.width * other.box.height <= 900 &&
                             meet(area, other.box, -2));
            taken.push_back(area);
        }
    }
}

TEST_F(Tags, GoAboveOrElseBelowASmallBoxAndInsideALargeOne)
{
    EXPECT_THAT(place({{{100, 100, 20, 40}}}),
                ElementsAre(FieldsAre(0, Wording::Whole, Rect{100, 88, 80, 12})));
    EXPECT_EQ(place({{{100, 0, 20, 40}}})[0].area, (Rect{100, 40, 80, 12}));
    EXPECT_EQ(place({{{100, 0, 200, 200}}})[0].area, (Rect{100, 0, 80, 12}));
}

TEST_F(Tags, AreShortenedThenGoToTheParentAndThenAreLeftOut)
{
    TagOwner owner{{100, 100, 20, 40}};
    const auto slot = [](int width) {
        return std::vector<Rect>{{0, 100, 400, 200}, {0, 0, 100, 100}, {100 + width, 0, 300, 100}};
    };
    EXPECT_EQ(place({owner}, slot(79))[0].wording, Wording::WithoutScores);
    EXPECT_EQ(place({owner}, slot(59))[0].wording, Wording::IdAndName);
    EXPECT_EQ(place({owner}, slot(49))[0].wording, Wording::Id);
    EXPECT_THAT(place({owner}, slot(19)), IsEmpty());

    owner.parentBox = {50, 50, 150, 120};
    EXPECT_EQ(place({owner}, {*owner.parentBox})[0].area, (Rect{50, 38, 80, 12}));
}

TEST_F(Tags, DoNotJumpBackAndForth)
{
    const std::vector<TagOwner> owners = {{.box = {100, 100, 20, 40}, .identity = {{1, 0}}}};
    const std::vector<Rect> above = {{0, 0, 400, 100}};
    EXPECT_EQ(place(owners)[0].area.y, 88);
    for (int frame = 0; frame < 30; ++frame)
        ASSERT_EQ(place(owners, frame % 3 == 0 ? above : std::vector<Rect>())[0].area.y, 140);

    // One that was left out comes back only when the room has lasted, and then grows.
    for (int frame = 0; frame < 30; ++frame)
        ASSERT_THAT(place(owners, {{0, 0, 400, frame % 3 == 0 ? 300 : 0}}), IsEmpty());
    for (int frame = 0; frame < 20; ++frame)
        place(owners);
    EXPECT_THAT(place(owners), ElementsAre(Field(&PlacedTag::wording, Wording::Whole)));
}

TEST_F(Tags, AreNotMeasuredWhereThereIsNoRoom)
{
    std::vector<TagOwner> owners;
    for (int y = 0; y < 300; y += 5) {
        for (int x = 0; x < 400; x += 5)
            owners.push_back({{x, y, 4, 4}});
    }
    EXPECT_THAT(place(owners), IsEmpty());
    EXPECT_EQ(measured, 0);
}

TEST(TagFont, ShrinksForSmallObjectsOnceTheyHaveLasted)
{
    const std::vector<TagOwner> large = {{{0, 0, 200, 400}}};
    const std::vector<TagOwner> small = {{{0, 0, 30, 80}}, {{0, 0, 30, 80}}, large[0]};
    TagFont font;
    for (int second = 0; second < 10; ++second)
        EXPECT_EQ(font.sizeFor(second % 2 == 0 ? large : small, 57, second), 57);
    EXPECT_THAT(font.sizeFor(small, 57, 15), AllOf(Ge(20), Le(30)));
    EXPECT_EQ(TagFont().sizeFor(std::vector<TagOwner>{{{0, 0, 2, 2}}}, 12, 0), 12);
}

} // namespace
} // namespace onnxinfer::drawing
