// Models that describe themselves as Ultralytics' exports do, through whole pipelines.
#include "tests/elements/inference/pipeline.h"
#include "tests/support/model_builder.h"

#include <nlohmann/json.hpp>

#include <cmath>

namespace onnxinfer::gst {
namespace {

using namespace ::testing;

class Exports : public Test {
protected:
    /// A YOLOv8 of 64x64 pixels and two classes, whose first cells hold these values.
    static test::ModelBuilder detector(const std::vector<std::array<float, 6>> &cells)
    {
        constexpr int count = 84;
        const Tensor rows({DataType::Float32, {1, 6, count}});
        for (size_t cell = 0; cell < cells.size(); ++cell) {
            for (size_t i = 0; i < 6; ++i)
                rows.values<float>()[i * count + cell] = cells[cell][i];
        }
        test::ModelBuilder model;
        model.input("images", {DataType::Float32, {1, 3, 64, 64}})
            .constant("rows", rows)
            .node("Identity", {"rows"}, {"output0"})
            .output("output0", rows.type())
            .metadata("task", "detect")
            .metadata("names", "{0: 'cat', 1: 'dog'}");
        return model;
    }

    /// On one red frame of 128x96.
    std::string lineFor(const test::ModelBuilder &model, std::string_view convert = "",
                        std::string_view decode = "") const
    {
        return fmt::format("{} ! tensorconvert name=convert {} ! onnxinfer model={} ! "
                           "tensordecode {} ! {}",
                           testVideo(1), convert, quoted(model.save(folder.path() / "model.onnx")),
                           decode, kJsonSink);
    }

    static Json resultOf(Pipeline &pipeline)
    {
        const Json lines = pipeline.run();
        EXPECT_THAT(pipeline.errors, IsEmpty());
        EXPECT_THAT(pipeline.warnings, IsEmpty());
        return lines.at(0);
    }

    test::ScratchFolder folder;
};

TEST_F(Exports, ABoxInThePaddingIsClippedAndBrokenOnesAreLeftOut)
{
    // The picture covers rows 8 to 56 of the input, at half its size.
    Pipeline pipeline(lineFor(detector({{20, 6, 10, 12, 0.9f, 0},
                                        {60, 58, 20, 20, 0, 0.8f},
                                        {20, 3, 10, 6, 0, 0.7f},
                                        {NAN, 30, 10, 10, 1, 0},
                                        {30, 30, INFINITY, 10, 1, 0},
                                        {30, 30, 10, 10, NAN, INFINITY}})));
    Json found = Json::array();
    for (const Json result = resultOf(pipeline); const Json &object : result["objects"])
        found.push_back({object["label"], object["x"], object["y"], object["w"], object["h"]});
    EXPECT_EQ(found, Json::parse(R"([["cat", 30, 0, 20, 8], ["dog", 100, 80, 28, 16]])"));
}

TEST_F(Exports, TheWrongYoloIsAnErrorThatNamesTheRightOne)
{
    Pipeline pipeline(lineFor(detector({}), "", "decoder=yolox"));
    pipeline.run();
    EXPECT_THAT(pipeline.errors, ElementsAre(HasSubstr("Set decoder=yolov8 ")));
}

TEST_F(Exports, TheDecoderPropertyBeatsTheStatedTask)
{
    const test::ModelBuilder model = detector({{30, 30, 10, 10, 0.9f, 0.5f}});
    Pipeline stated(lineFor(model));
    EXPECT_FALSE(resultOf(stated)["objects"].at(0).contains("angle"));
    Pipeline told(lineFor(model, "", "decoder=yolov8-obb"));
    EXPECT_EQ(resultOf(told)["objects"].at(0)["angle"], 0.5);
}

TEST_F(Exports, PropertiesBeatTheStatedSizeColoursAndNames)
{
    test::ModelBuilder model;
    model.input("images", {DataType::Float32, {kFreeAxis, 3, kFreeAxis, kFreeAxis}})
        .node("GlobalAveragePool", {"images"}, {"means"})
        .node("Flatten", {"means"}, {"output0"})
        .output("output0", {DataType::Float32, {kFreeAxis, 3}})
        .metadata("task", "classify")
        .metadata("imgsz", "[32, 64]")
        .metadata("Image.BitmapPixelFormat", "Bgr8")
        .metadata("names", "{0: 'first', 1: 'second', 2: 'third'}");
    const auto sizeAndLabel = [&](std::string_view convert, std::string_view decode) {
        size_t pixels = 0;
        Pipeline pipeline(lineFor(model, convert, decode));
        pipeline.probe("convert", "src", GST_PAD_PROBE_TYPE_BUFFER, [&](GstPadProbeInfo *info) {
            pixels = valuesOf<float>(GST_PAD_PROBE_INFO_BUFFER(info)).size() / 3;
        });
        const std::string label = resultOf(pipeline)["classes"].at(0)["label"];
        return std::pair(pixels, label);
    };
    EXPECT_THAT(sizeAndLabel("", ""), Pair(64 * 32, "third"));
    EXPECT_THAT(sizeAndLabel("width=96 height=64 color-order=rgb",
                             "labels-file=" + quoted(folder.write("labels", "red\ngreen\nblue\n"))),
                Pair(96 * 64, "red"));
}

} // namespace
} // namespace onnxinfer::gst
