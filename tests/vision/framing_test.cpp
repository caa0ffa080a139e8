// Which parts of a frame a model looks at.
#include "engine/base/error.h"
#include "engine/vision/convert/framing.h"
#include "engine/vision/convert/input_settings.h"

#include <gmock/gmock.h>

#include <random>

namespace onnxinfer::vision {
namespace {

using namespace ::testing;

struct Cut {
    std::vector<Rect> tiles;
    Shape shape;
};

Cut cutFor(int64_t width, int64_t height, const Window &frame, const std::string &stated = "")
{
    const Settings settings = Settings(stated, kUserSource).over({"region=tiles", kUserSource});
    const Framing framing = readFraming(settings);
    const InputSettings wanted = readInputSettings(settings);
    const Window area = areaOf(framing, frame);
    const TensorInfo image{"image", {DataType::Float32, {1, 3, height, width}}};
    const InputChoice input = chooseInput({&image, 1}, Layout::Model, wanted,
                                          pictureFor(framing, wanted.sides, area), kUsualSizeStep);
    return {tilesOf(framing, input, area), input.tensor.type.shape};
}

auto isOfSize(int width, int height)
{
    return AllOf(Field(&Rect::width, width), Field(&Rect::height, height));
}

TEST(UprightFractions, LeadToTheStoredPixels)
{
    // Where a point near the top left of the screen is stored, as videoflip defines each method.
    const std::pair<Orientation, Point> cases[] = {
        {Orientation::Identity, {50, 50}},          {Orientation::Rotate90, {100, 175}},
        {Orientation::Rotate180, {350, 150}},       {Orientation::Rotate270, {300, 25}},
        {Orientation::FlipHorizontal, {350, 50}},   {Orientation::FlipVertical, {50, 150}},
        {Orientation::FlipMainDiagonal, {100, 25}}, {Orientation::FlipAntiDiagonal, {300, 175}}};
    for (const auto &[orientation, stored] : cases)
        EXPECT_EQ(fromUprightFractions(orientation, 400, 200)(Point{0.125f, 0.25f}), stored)
            << int(orientation);
}

TEST(Area, IsOfTheUprightFrameAndHasAPixel)
{
    const auto pixels = [](const char *stated, Orientation orientation) {
        return areaOf(readFraming({stated, kUserSource}), {{8, 4, 400, 200}, orientation}).pixels;
    };
    EXPECT_EQ(pixels("area=0.5,0,0.5,0.25", Orientation::Identity), (Rect{208, 4, 200, 50}));
    EXPECT_EQ(pixels("area=0.5,0,0.5,0.25", Orientation::Rotate90), (Rect{8, 4, 100, 100}));
    EXPECT_EQ(pixels("area=0.9999,0,0.0001,1", Orientation::Identity), (Rect{407, 4, 1, 200}));
}

TEST(Area, MistakesAreNamed)
{
    for (const auto &[area, word] : {std::pair{"0,0,640,480", "pixels"},
                                     {"0.5,0.5", "four numbers"},
                                     {"0,0,0,1", "empty"},
                                     {"0.5,0,0.75,1", "past the frame"},
                                     {"-0.1,0,0.5,1", "past the frame"}}) {
        const Settings settings(std::string("area=") + area, kUserSource);
        EXPECT_THAT([&] { readFraming(settings); }, ThrowsMessage<Error>(HasSubstr(word)));
    }
}

TEST(Tiles, CoverTheFrameEvenlyWithTheFewestThatOverlapEnough)
{
    std::mt19937 random(1);
    for (int trial = 0; trial < 300; ++trial) {
        const int side = 100 + int(random() % 500);
        const int length = side + 1 + int(random() % 3000);
        const double overlap = double(random() % 7) / 10;
        const auto tiles =
            cutFor(side, side, {{5, 0, length, side}}, fmt::format("tile-overlap={}", overlap))
                .tiles;
        ASSERT_GE(tiles.size(), 2);
        EXPECT_THAT(tiles, Each(isOfSize(side, side)));
        EXPECT_EQ(tiles.front().x, 5);
        EXPECT_EQ(tiles.back().x + side, 5 + length);
        const double steps = double(tiles.size() - 1);
        for (size_t i = 1; i < tiles.size(); ++i) {
            EXPECT_NEAR(tiles[i].x - tiles[i - 1].x, (length - side) / steps, 1);
            EXPECT_GE(tiles[i - 1].x + side - tiles[i].x, side * overlap - 1e-3);
        }
        EXPECT_LT(side + (steps - 1) * (side * (1 - overlap) - 1), length);
    }
}

TEST(Tiles, HaveTheModelsAspectWhenSeenUpright)
{
    const Rect frame{0, 0, 1920, 1080};
    EXPECT_THAT(cutFor(320, 240, {frame}).tiles, AllOf(SizeIs(8 * 6), Each(isOfSize(320, 240))));
    EXPECT_THAT(cutFor(320, 240, {frame}, "tile-size=640").tiles, Each(isOfSize(640, 480)));
    EXPECT_THAT(cutFor(320, 240, {frame, Orientation::Rotate90}).tiles, Each(isOfSize(240, 320)));
    EXPECT_THAT(cutFor(320, 240, {frame, Orientation::Rotate90, 2}).tiles,
                Each(isOfSize(120, 320)));
}

TEST(Tiles, OfAThinFrameArePaddedButNeverDistorted)
{
    const Window strip{{0, 0, 1000, 200}};
    EXPECT_THAT(cutFor(400, 400, strip).tiles, AllOf(SizeIs(3), Each(isOfSize(400, 200))));
    EXPECT_THAT(cutFor(400, 400, strip, "fit=stretch").tiles,
                AllOf(SizeIs(6), Each(isOfSize(200, 200))));
}

TEST(Tiles, OfAFreeSizeAreSquareUnlessTheFrameFitsInOne)
{
    const auto cut = [](int width, int height, const char *stated) {
        return cutFor(kFreeAxis, kFreeAxis, {{0, 0, width, height}}, stated);
    };
    EXPECT_THAT(cut(1920, 1080, ""), FieldsAre(Each(isOfSize(640, 640)), Shape{1, 3, 640, 640}));
    EXPECT_THAT(cut(1920, 1080, "short-side=512 long-side=1024"),
                FieldsAre(Each(isOfSize(512, 512)), Shape{1, 3, 512, 512}));
    EXPECT_THAT(cut(1920, 1080, "long-side=640 tile-size=960"),
                FieldsAre(Each(isOfSize(960, 960)), Shape{1, 3, 640, 640}));
    EXPECT_THAT(cut(640, 320, ""), FieldsAre(IsEmpty(), Shape{1, 3, 320, 640}));
    EXPECT_THAT(cut(1920, 1280, "region=frame area=0,0,0.25,0.5"),
                FieldsAre(IsEmpty(), Shape{1, 3, 640, 480}));
}

TEST(Tiles, HaveALimit)
{
    EXPECT_THAT(cutFor(32, 32, {{0, 0, 1024, 1024}}, "tile-overlap=0").tiles, SizeIs(kMostTiles));
    EXPECT_THAT([] { cutFor(32, 32, {{0, 0, 1025, 1024}}, "tile-overlap=0"); },
                ThrowsMessage<Error>(AllOf(HasSubstr("1056 tiles"), HasSubstr("tile-size"))));
}

} // namespace
} // namespace onnxinfer::vision
