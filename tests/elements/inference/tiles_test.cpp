// region=tiles and area, with a model that finds the box around each of red, green and blue.
#include "engine/vision/geometry.h"
#include "tests/elements/inference/pipeline.h"
#include "tests/support/model_builder.h"

#include <fmt/format.h>
#include <gst/video/video.h>
#include <nlohmann/json.hpp>

#include <numeric>
#include <thread>

namespace onnxinfer::gst {
namespace {

using namespace ::testing;
using test::mentions;

constexpr int kWidth = 320;
constexpr int kHeight = 192;
/// Too small for the whole frame to show; on a corner of four tiles; and larger than a tile.
constexpr vision::Rect kPatches[] = {{11, 11, 1, 1}, {40, 30, 40, 40}, {130, 90, 170, 90}};
/// With tiles of 64 pixels.
constexpr int kRuns = 7 * 4 + 1;

Json boxOf(const vision::Rect &rect)
{
    return {rect.x, rect.y, rect.width, rect.height};
}

/// By their classes.
Json boxesIn(const Json &line)
{
    std::multimap<int, Json> sorted;
    for (const Json &object : line.at("objects"))
        sorted.emplace(object["class_id"],
                       Json{object["x"], object["y"], object["w"], object["h"]});
    Json boxes = Json::array();
    for (const auto &[classId, box] : sorted)
        boxes.push_back(box);
    return boxes;
}

class Tiled : public Test {
protected:
    /// With `ballast`, each run takes some milliseconds.
    std::string finder(int64_t side = 64, bool ballast = false) const
    {
        std::vector<float> rising(side);
        std::iota(rising.begin(), rising.end(), 1);
        test::ModelBuilder model;
        model.input("image", {DataType::Float32, {kFreeAxis, 3, side, side}})
            .output("rows", {DataType::Float32, {kFreeAxis, 3, 6}})
            .constant("rising", Tensor::of<float>({side}, rising))
            .constant("falling", Tensor::of<float>({side}, {rising.rbegin(), rising.rend()}))
            .constant("side", Tensor::of<float>({1}, {float(side)}))
            .constant("half", Tensor::of<float>({1}, {128}))
            .constant("ids", Tensor::of<float>({3, 1}, {0, 1, 2}))
            .constant("copies", Tensor::of<int64_t>({4}, {1, ballast ? 200 : 1, 1, 1}));
        const auto most = [&](const std::string &of, const std::string &name, int64_t axis,
                              int64_t keep) {
            model.node("ReduceMax", {of}, {name}, {{"axes", Shape{axis}}, {"keepdims", keep}});
        };
        model.node("Tile", {"image", "copies"}, {"many"}).node("Erf", {"many"}, {"small"});
        most("small", "unit", 1, 1);
        model.node("Add", {"image", "unit"}, {"levels"});
        model.node("Greater", {"levels", "half"}, {"is"}).node("Cast", {"is"}, {"on"}, {{"to", 1}});
        for (const std::string axis : {"x", "y"}) {
            most("on", axis, axis == "x" ? 2 : 3, 0);
            for (const std::string ramp : {"rising", "falling"}) {
                model.node("Mul", {axis, ramp}, {axis + ramp});
                most(axis + ramp, axis + ramp + "-most", 2, 1);
            }
            model.node("Sub", {"side", axis + "falling-most"}, {axis + "-least"});
        }
        most("x", "score", 2, 1);
        model.node("Mul", {"score", "ids"}, {"class"});
        model.node("Concat",
                   {"x-least", "y-least", "xrising-most", "yrising-most", "score", "class"},
                   {"rows"}, {{"axis", int64_t{2}}});
        return models.file(fmt::format("finder{}.onnx", side), model.serialise());
    }

    std::string stage(const std::string &convert, const std::string &infer = "",
                      const std::string &model = "") const
    {
        return fmt::format("tensorconvert name=convert color-order=rgb scale=1 fit=letterbox "
                           "pad-value=0 {} ! onnxinfer name=infer model={} {} ! tensordecode "
                           "decoder=yolov10",
                           convert, model.empty() ? finder() : model, infer);
    }

    static std::string line(const std::string &stages)
    {
        return fmt::format("appsrc name=in format=time caps={} ! {} ! {}", rgbCaps(kWidth, kHeight),
                           stages, kJsonSink);
    }

    BufferPtr frame()
    {
        std::vector<std::byte> pixels(size_t{kWidth} * kHeight * 3);
        for (int channel = 0; channel < 3; ++channel) {
            const auto &[left, top, width, height] = kPatches[channel];
            for (int i = 0; i < width * height; ++i)
                pixels[((top + i / width) * kWidth + left + i % width) * 3 + channel] =
                    std::byte{255};
        }
        BufferPtr buffer = bufferOf(pixels);
        GST_BUFFER_PTS(buffer.get()) = frames_++ * GST_SECOND / 10;
        return buffer;
    }

    Json next(const Pipeline &pipeline)
    {
        pipeline.setState(GST_STATE_PLAYING);
        pipeline.push(frame());
        return pipeline.pullLine();
    }

    std::vector<std::string> errorsOf(const std::string &stages)
    {
        Pipeline pipeline(fmt::format("{} ! {} ! fakesink", testVideo(1), stages));
        pipeline.run();
        return pipeline.errors;
    }

    Models models;
    const Json all{boxOf(kPatches[0]), boxOf(kPatches[1]), boxOf(kPatches[2])};

private:
    int frames_ = 0;
};

TEST_F(Tiled, EachObjectComesOutOnceWhicheverWayIsUp)
{
    for (const char *direction : {"identity", "90r", "180", "ur-ll"}) {
        const Pipeline pipeline(
            line(stage(fmt::format("region=tiles video-direction={}", direction))));
        const Json result = next(pipeline);
        EXPECT_EQ(boxesIn(result), all) << direction;
        EXPECT_FALSE(result.contains("skipped"));
    }
}

TEST_F(Tiled, TilesAndTheWholeFrameShareBatches)
{
    const Pipeline pipeline(line(stage("region=tiles", "batch-size=5")));
    EXPECT_EQ(boxesIn(next(pipeline)), all);
    EXPECT_EQ(pipeline.stats("infer")["batched"], kRuns);
}

TEST_F(Tiled, ACropMetaBoundsThem)
{
    const Pipeline pipeline(line(stage("region=tiles")));
    pipeline.setState(GST_STATE_PLAYING);
    BufferPtr cropped = frame();
    GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta(cropped.get());
    std::tie(crop->x, crop->y, crop->width, crop->height) = std::tuple(20, 20, 200, 172);
    pipeline.push(std::move(cropped));
    EXPECT_EQ(boxesIn(pipeline.pullLine()), Json({all[1], {130, 90, 90, 90}}));
}

TEST_F(Tiled, TheLimitHoldsForTheFrameAndCutsNothing)
{
    const Pipeline pipeline(line(stage("region=tiles") + " max-detections=1"));
    EXPECT_THAT(boxesIn(next(pipeline)), ElementsAre(AnyOfArray(all)));
}

TEST_F(Tiled, ACascadeSeesTheObjectsInItsArea)
{
    const Pipeline pipeline(line(fmt::format(
        "{} ! tensortrack ! tensorconvert color-order=rgb scale=1 fit=stretch region=objects "
        "area=0.1,0,0.9,1 ! onnxinfer model={} ! tensordecode",
        stage("region=tiles"), models.colours())));
    const Json objects = next(pipeline)["objects"];
    EXPECT_EQ(column(objects, "/classes/0/class_id"), Json({nullptr, 1, 2}));
    EXPECT_THAT(column(objects, "/track_id"), UnorderedElementsAre(1, 2, 3));
    EXPECT_THAT(column(objects, "/skipped"), Each(nullptr));
}

TEST_F(Tiled, TheAreaIsUprightAndChangesWhilePlaying)
{
    // Turned right, the stored left half is the top.
    Pipeline pipeline(line(stage("region=tiles video-direction=90r area=0,0,1,0.5")));
    EXPECT_EQ(boxesIn(next(pipeline)), Json({all[0], all[1], {130, 90, 30, 90}}));
    pipeline.set("convert", "region", "frame");
    pipeline.set("convert", "area", "2/3,0.1,1/3,0.2");
    EXPECT_EQ(boxesIn(next(pipeline)), Json::array({{40, 30, 40, 34}}));
    pipeline.set("convert", "area", "0,0,100,100");
    EXPECT_EQ(boxesIn(next(pipeline)), Json::array({{40, 30, 40, 34}}));
    EXPECT_TRUE(pipeline.hasWarned("pixels"));
    pipeline.set("convert", "area", "");
    pipeline.set("convert", "region", "tiles");
    EXPECT_EQ(boxesIn(next(pipeline)), all);
    pipeline.set("convert", "tile-size", "16");
    pipeline.set("convert", "tile-overlap", "0.9");
    next(pipeline);
    EXPECT_TRUE(pipeline.hasWarned("the limit is 1024"));
}

TEST_F(Tiled, ANewModelGetsTilesOfItsOwnSizeAtOnce)
{
    const Pipeline pipeline(line(stage("region=tiles", "", finder(160))));
    EXPECT_EQ(boxesIn(next(pipeline)), all);
    pipeline.set("infer", "model", finder());
    const Json result = next(pipeline);
    EXPECT_EQ(boxesIn(result), all);
    EXPECT_THAT(column(result["objects"], "/model"), Each("finder64"));
}

TEST_F(Tiled, ReuseRepeatsAFrameThatComesInManyParts)
{
    // Each tile takes 3 MiB, so five make a part.
    const Pipeline pipeline(line(stage("region=tiles tile-size=64", "reuse=true", finder(512))));
    const Json first = boxesIn(next(pipeline));
    EXPECT_THAT(first, SizeIs(3));
    for (int i = 0; i < 2; ++i)
        EXPECT_EQ(boxesIn(next(pipeline)), first);
    EXPECT_EQ(pipeline.stats("infer")["repeated"], 2);
}

TEST_F(Tiled, UnderABudgetTheyTakeTurnsAndTheFrameSaysSo)
{
    Pipeline pipeline(line(
        stage("region=tiles tile-overlap=0.85", "threads=1 max-latency-ms=100", finder(64, true))));
    bool hasFoundSmallest = false;
    for (int frames = 0; !hasFoundSmallest || !pipeline.hasWarned("take turns"); ++frames) {
        ASSERT_LT(frames, 1000);
        const Json result = next(pipeline);
        if (result["inferred"] == false) {
            EXPECT_THAT(result["objects"], IsEmpty());
            std::this_thread::sleep_for(std::chrono::milliseconds(50));
            continue;
        }
        EXPECT_EQ(result["skipped"], Json({"finder64"}));
        hasFoundSmallest |= Matches(Contains(all[0]))(boxesIn(result));
    }
}

TEST_F(Tiled, APictureShowsTheArea)
{
    const Pipeline pipeline(fmt::format(
        "appsrc name=in format=time caps={} ! {} area=0.5,0.5,0.25,0.25 ! onnxinfer model={} ! "
        "tensordecode decoder=image ! appsink name=out",
        rgbCaps(kWidth, kHeight), kConvert, models.echo({{DataType::Float32, {1, 3, 16, 16}}})));
    pipeline.setState(GST_STATE_PLAYING);
    pipeline.push(frame());
    const SamplePtr sample = pipeline.pull();
    ASSERT_TRUE(sample);
    const auto pixels = valuesOf<uint8_t>(gst_sample_get_buffer(sample.get()));
    ASSERT_EQ(pixels.size(), 16 * 16 * 3);
    for (size_t i = 0; i < pixels.size(); ++i)
        ASSERT_EQ(pixels[i], i % 3 == 2 ? 255 : 0);
}

TEST_F(Tiled, RawOutputsAreAnItemForEach)
{
    const Pipeline pipeline(
        fmt::format("appsrc name=in format=time caps={} ! {} region=tiles ! onnxinfer model={} ! "
                    "tensordecode decoder=raw ! appsink name=out",
                    rgbCaps(kWidth, kHeight), kConvert, finder()));
    pipeline.setState(GST_STATE_PLAYING);
    pipeline.push(frame());
    const SamplePtr sample = pipeline.pull();
    ASSERT_TRUE(sample);
    GstCustomMeta *meta =
        gst_buffer_get_custom_meta(gst_sample_get_buffer(sample.get()), "OnnxInferTensorsMeta");
    ASSERT_TRUE(meta);
    EXPECT_EQ(gst_value_array_get_size(
                  gst_structure_get_value(gst_custom_meta_get_structure(meta), "items")),
              kRuns);
}

TEST_F(Tiled, AClassifierIsRefusedOrWhilePlayingSeesTheWholeFrame)
{
    const auto classify = [&](const char *region) {
        return fmt::format("{} region={} ! onnxinfer model={} ! tensordecode", kConvert, region,
                           models.colours());
    };
    EXPECT_THAT(errorsOf(classify("tiles")), ElementsAre(mentions("set region=frame")));

    Pipeline pipeline(line(classify("frame")));
    const Json before = next(pipeline)["classes"];
    pipeline.set("convert", "region", "tiles");
    EXPECT_EQ(next(pipeline)["classes"], before);
    EXPECT_TRUE(pipeline.hasWarned("whole frame alone"));
}

TEST_F(Tiled, MistakesStopAStreamFromStarting)
{
    EXPECT_THAT(errorsOf(stage("area=0,0,64,64")), ElementsAre(mentions("pixels")));
    EXPECT_THAT(errorsOf(stage("region=tiles tile-size=16 tile-overlap=0.9")),
                ElementsAre(mentions("the limit is 1024")));
}

} // namespace
} // namespace onnxinfer::gst
