#include "engine/vision/convert/input_choice.h"
#include "engine/vision/convert/turned_crop.h"

#include <gmock/gmock.h>

#include <cmath>
#include <set>

namespace onnxinfer::test {
namespace {

/// Each pixel tells where it is: red is its column, and green its row.
std::vector<uint8_t> coordinatePixels(int side)
{
    std::vector<uint8_t> pixels;
    for (int y = 0; y < side; ++y) {
        for (int x = 0; x < side; ++x)
            pixels.insert(pixels.end(), {uint8_t(x), uint8_t(y), 0});
    }
    return pixels;
}

TEST(TurnedCrop, ShowsTheBoxLevelAndMapsBackToIt)
{
    const std::vector<uint8_t> pixels = coordinatePixels(200);
    const vision::Frame frame = vision::packedRgb(pixels.data(), 200, 200, 600);
    const ImageFormat format{DataType::Float32, 40, 10, 3, true};
    vision::TurnedCropper cropper;
    for (const float angle : {0.1f, -0.7f, 1.5f, 2.3f}) {
        for (const float mirror : {1.0f, -1.0f}) {
            const Tensor tensor({DataType::Float32, {10, 40, 3}});
            const vision::Mapping mapping = cropper.convert(
                frame, {30, 20, 140, 140}, {{40, 75, 120, 30}, angle},
                mirror < 0 ? vision::Orientation::FlipHorizontal : vision::Orientation::Identity,
                {.fit = vision::Fit::Stretch, .scale = 1}, format, tensor.bytes());
            for (const auto &[column, row] : {std::pair{0, 0}, {39, 0}, {7, 9}, {20, 5}}) {
                const float along = 3 * (float(column) + 0.5f) - 60;
                const float across = mirror * (3 * (float(row) + 0.5f) - 15);
                const float x = 100 + along * std::cos(angle) - across * std::sin(angle);
                const float y = 90 + along * std::sin(angle) + across * std::cos(angle);
                const auto pixel = tensor.values<float>().subspan((size_t(row) * 40 + column) * 3);
                EXPECT_NEAR(pixel[0], x - 0.5, 0.6) << angle;
                EXPECT_NEAR(pixel[1], y - 0.5, 0.6) << angle;
                const vision::Point back =
                    mapping.toFrame(vision::Point{float(column) + 0.5f, float(row) + 0.5f});
                EXPECT_NEAR(back.x, x, 1e-3);
                EXPECT_NEAR(back.y, y, 1e-3);
            }
        }
    }
}

TEST(TurnedCrop, ShowsTheFrameAroundABoxWithAMarginAndPadsBeyondIt)
{
    const std::vector<uint8_t> pixels = coordinatePixels(200);
    const vision::Frame frame = vision::packedRgb(pixels.data(), 200, 200, 600);
    for (const auto resize : {vision::Resize::Bilinear, vision::Resize::BicubicAntialias}) {
        const Tensor tensor({DataType::Float32, {40, 40, 3}});
        const vision::Mapping mapping = vision::TurnedCropper().convert(
            frame, {0, 60, 80, 60}, {{0, 80, 80, 20}, 0.5f}, vision::Orientation::Identity,
            {.resize = resize, .padValue = 250, .scale = 1}, {DataType::Float32, 40, 40, 3, true},
            tensor.bytes(), {1.5f, {0, 0, 200, 200}});
        EXPECT_EQ(mapping.region.x, 0);
        EXPECT_GT(mapping.region.height, 160);
        for (int i = 0; i < 40 * 40; ++i) {
            const auto [row, column] = std::div(i, 40);
            const vision::Point centre{float(column) + 0.5f, float(row) + 0.5f};
            const vision::Point at = mapping.toFrame(centre);
            const float along = 3 * centre.x - 60;
            const float across = 3 * centre.y - 60;
            ASSERT_NEAR(at.x, 40 + along * std::cos(0.5) - across * std::sin(0.5), 1e-3);
            ASSERT_NEAR(at.y, 90 + along * std::sin(0.5) + across * std::cos(0.5), 1e-3);
            // A filter reaches over the frame's edge.
            if (std::abs(at.x) < 9)
                continue;
            const auto pixel = tensor.values<float>().subspan(size_t(i) * 3);
            ASSERT_NEAR(pixel[0], at.x < 0 ? 250 : at.x - 0.5, 1.2);
            ASSERT_NEAR(pixel[1], at.x < 0 ? 250 : at.y - 0.5, 1.2);
        }
    }
}

TEST(TurnedCrop, AveragesStripesThatAreTooFineForTheTensor)
{
    std::vector<uint8_t> stripes(200);
    for (size_t x = 0; x < stripes.size(); x += 2)
        stripes[x] = 200;
    const Tensor tensor({DataType::Float32, {8, 8}});
    vision::TurnedCropper().convert({200, 200, vision::ColorModel::Gray, {{{stripes.data(), 0}}}},
                                    {20, 20, 160, 160}, {{50, 50, 100, 100}, 0.3f},
                                    vision::Orientation::Identity,
                                    {.resize = vision::Resize::BilinearAntialias, .scale = 1},
                                    {DataType::Float32, 8, 8, 1}, tensor.bytes());
    EXPECT_THAT(tensor.toVector<float>(), testing::Each(testing::FloatNear(100, 4)));
}

vision::InputChoice lineReader(const vision::InputSettings &settings = {})
{
    const TensorInfo input{"x", {DataType::Float32, {kFreeAxis, 3, 32, kFreeAxis}}};
    return chooseInput({&input, 1}, Layout::Model, settings, {640, 480}, vision::kUsualSizeStep);
}

TEST(CropSizes, HoldEachCropInFewShapes)
{
    std::set<int> widths;
    for (int length = 1; length <= 1000; ++length) {
        const ImageFormat format = lineReader().forCrop({double(length), 16}).format;
        ASSERT_EQ(format.height, 32);
        ASSERT_GE(format.width, 2 * length);
        ASSERT_LE(format.width, std::max(3 * length, 2 * length + 32));
        ASSERT_EQ(format.width % 32, 0);
        widths.insert(format.width);
    }
    EXPECT_LE(widths.size(), 12);
}

TEST(CropSizes, KeepASideThatIsSetAndBoundOneThatIsNot)
{
    EXPECT_EQ(lineReader({.width = 100}).forCrop({900, 16}).format.width, 100);
    EXPECT_EQ(lineReader().forCrop({30000, 1}).format.width, 4096);
}

} // namespace
} // namespace onnxinfer::test
