#include "engine/vision/convert/input_settings.h"
#include "tests/support/refusal.h"

namespace onnxinfer::test {
namespace {

using testing::Pair;

/// A model, and what is said about it.
struct Sources {
    std::string_view user;
    std::string_view modelInfo;
    std::string_view family;
    int width = kFreeAxis;
    int height = kFreeAxis;

    vision::ModelSettings ofModel() const
    {
        return {
            std::make_shared<ModelProfile>(ModelProfile{.settings = {modelInfo, "m.modelinfo"}}),
            {family, "the family"}};
    }

    vision::InputChoice choice(vision::PictureSize picture = {1920, 1080}) const
    {
        const TensorInfo input{"x", {DataType::Float32, {1, 3, height, width}}};
        return chooseInput({&input, 1}, Layout::Model,
                           vision::readInputSettings(ofModel().under({user, kUserSource})), picture,
                           vision::kUsualSizeStep);
    }
};

std::pair<int, int> sidesOf(const vision::InputChoice &choice)
{
    return {choice.format.width, choice.format.height};
}

std::pair<int, int> sidesFor(const Sources &sources, vision::PictureSize picture = {1920, 1080})
{
    return sidesOf(sources.choice(picture));
}

TEST(Sides, TheShorterScalesUpOrDownAndTheOtherKeepsItsSteps)
{
    EXPECT_THAT(sidesFor({"short-side=800"}), Pair(1408, 800));
    EXPECT_THAT(sidesFor({"short-side=800"}, {300, 400}), Pair(800, 1056));
    EXPECT_THAT(sidesFor({"short-side=518"}), Pair(924, 518));
    EXPECT_THAT(sidesFor({"short-side=500"}), Pair(889, 500));
}

TEST(Sides, TheLongerIsACapThatWins)
{
    EXPECT_THAT(sidesFor({"long-side=960"}, {100, 50}), Pair(128, 64));
    EXPECT_THAT(sidesFor({"long-side=960"}), Pair(960, 544));
    EXPECT_THAT(sidesFor({"long-side=960"}, {1, 9000}), Pair(32, 960));
    EXPECT_THAT(sidesFor({"short-side=800 long-side=1333"}), Pair(1333, 750));
    EXPECT_THAT(sidesFor({"short-side=800 long-side=1333"}, {1330, 800}), Pair(1312, 800));
    EXPECT_THAT(sidesFor({.user = "long-side=320", .height = 48}, {900, 30}), Pair(320, 48));
}

TEST(Sides, ApplyToCropsWithTheirMargin)
{
    const auto forCrop = [](const Sources &sources, vision::PictureSize crop) {
        return sidesOf(sources.choice().forCrop(crop));
    };
    EXPECT_THAT(forCrop({"short-side=256"}, {30, 60}), Pair(256, 512));
    EXPECT_THAT(forCrop({"short-side=256"}, {1000, 1}), Pair(4096, 256));
    EXPECT_THAT(forCrop({"long-side=320"}, {100, 50}), Pair(128, 64));
    EXPECT_THAT(forCrop({"long-side=320"}, {1000, 500}), Pair(320, 160));
    EXPECT_THAT(forCrop({"region-margin=2"}, {64, 32}), Pair(128, 64));
}

TEST(Sides, StandOrFallTogetherWithWidthAndHeight)
{
    EXPECT_THAT(sidesFor({"width=640", "", "short-side=800 long-side=320"}), Pair(640, 384));
    EXPECT_THAT(sidesFor({"", "height=2000", "long-side=320"}), Pair(3584, 2000));
    EXPECT_THAT(sidesFor({"short-side=288", "", "width=64 height=64"}), Pair(512, 288));
    EXPECT_THAT(sidesFor({"long-side=512", "width=64 height=64"}), Pair(512, 288));
    EXPECT_THAT(sidesFor({"short-side=288", "long-side=64"}), Pair(512, 288));
}

TEST(Sides, OverruleAModelInfoThatTheCommandHasMergedIn)
{
    const vision::ModelSettings model = Sources{.modelInfo = "width=64"}.ofModel();
    const Settings merged = Settings("short-side=288", kUserSource).over(model.profile->settings);
    EXPECT_FALSE(model.under(merged).has("width"));
}

TEST(Sides, AreRefusedWhereTheyCannotApplyIfTheyAreTheUsers)
{
    EXPECT_THAT(sidesFor({"", "", "short-side=800 long-side=32", 64, 48}), Pair(64, 48));
    EXPECT_THAT(refusal([] { sidesFor({"long-side=32", "", "", 64, 48}); }),
                mentions("long-side", "free size", "48,64"));
    EXPECT_THAT(refusal([] { sidesFor({"short-side=32 width=64"}); }),
                mentions("short-side", "width"));
}

TEST(CropFraction, GoesWithTheFitOfTheStrongerSource)
{
    using enum vision::Fit;
    const auto fitOf = [](const Sources &sources) {
        const vision::Preprocessing steps = sources.choice().preprocessing;
        return std::pair{steps.fit, steps.cropFraction};
    };
    EXPECT_THAT(fitOf({"crop-fraction=0.5"}), Pair(Crop, 0.5));
    EXPECT_THAT(fitOf({"crop-fraction=0.5", "fit=letterbox", "fit=stretch"}), Pair(Crop, 0.5));
    EXPECT_THAT(fitOf({"fit=crop", "", "fit=crop crop-fraction=0.5"}), Pair(Crop, 0.5));
    EXPECT_THAT(fitOf({"fit=stretch", "", "fit=crop crop-fraction=0.5"}), Pair(Stretch, 1));
    EXPECT_THAT(refusal([&] { fitOf({"fit=stretch crop-fraction=0.5"}); }),
                mentions("crop-fraction", "fit=crop", "stretch"));
}

TEST(InputChoice, AntialiasingCanFollowHowFarAPictureShrinks)
{
    const TensorInfo input{"image", {DataType::Float32, {1, 3, 100, 100}}};
    const auto chosen = [&](std::string_view settings, vision::PictureSize size) {
        return chooseInput({&input, 1}, Layout::Model,
                           vision::readInputSettings({settings, "test"}), size, 1);
    };
    EXPECT_EQ(chosen("antialias-beyond=2", {900, 200}).preprocessing.resize,
              vision::Resize::Bilinear);
    const vision::InputChoice large = chosen("antialias-beyond=2", {900, 300});
    EXPECT_EQ(large.preprocessing.resize, vision::Resize::BilinearAntialias);
    EXPECT_EQ(large.forCrop({150, 150}).preprocessing.resize, vision::Resize::Bilinear);
    EXPECT_EQ(chosen("antialias-beyond=2 resize=bilinear", {900, 300}).preprocessing.resize,
              vision::Resize::Bilinear);
}

} // namespace
} // namespace onnxinfer::test
