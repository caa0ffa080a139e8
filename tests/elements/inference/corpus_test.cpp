// Real models through whole pipelines, against the results of ONNX Runtime.
#include "engine/base/file.h"
#include "tests/elements/inference/pipeline.h"
#include "tests/npu/runtimes.h"
#include "tests/support/disguise.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <numeric>

namespace onnxinfer::gst {
namespace {

using namespace ::testing;

double overlap(const Json &a, const Json &b)
{
    const auto shared = [&](const char *start, const char *length) {
        const auto end = [&](const Json &box) { return double(box[start]) + double(box[length]); };
        return std::max(0.0,
                        std::min(end(a), end(b)) - std::max(double(a[start]), double(b[start])));
    };
    const auto area = [](const Json &box) { return double(box["w"]) * double(box["h"]); };
    const double both = shared("x", "w") * shared("y", "h");
    return both / (area(a) + area(b) - both);
}

void expectAt(const Json &keypoint, double x, double y, double within = 1)
{
    EXPECT_LE(std::hypot(double(keypoint[0]) - x, double(keypoint[1]) - y), within) << keypoint;
}

void expectSameObjects(const Json &found, const Json &expected)
{
    ASSERT_EQ(found.size(), expected.size()) << found;
    for (const Json &object : expected) {
        const auto match = std::ranges::find_if(found, [&](const Json &candidate) {
            return candidate["class_id"] == object["class_id"] &&
                   overlap(candidate, object) >= 0.97;
        });
        ASSERT_NE(match, found.end()) << object << found;
        EXPECT_EQ(match->value("label", Json()), object["label"]);
        EXPECT_NEAR(match->at("score"), object["score"], 0.01);
        const Json landmarks = object.value("landmarks", Json::array());
        ASSERT_EQ(match->value("keypoints", Json::array()).size(), landmarks.size());
        for (size_t i = 0; i < landmarks.size(); ++i)
            expectAt(match->at("keypoints")[i], landmarks[i][0], landmarks[i][1]);
    }
}

/// A class that is missing on one side has a score of 0 there, since the faintest change places.
void expectSameClasses(const Json &found, const Json &expected, const char *key, double tolerance)
{
    std::map<std::pair<int, std::string>, double> differences;
    for (const Json &kind : found)
        differences[{kind["class_id"], kind.value("label", "")}] += double(kind["score"]);
    for (const Json &kind : expected)
        differences[{kind["class_id"], kind["label"]}] -= double(kind[key]);
    EXPECT_THAT(differences, Each(Pair(_, DoubleNear(0, tolerance))));
}

/// The share of BodyPix's cells, one at every 16th pixel of its input, that lie in a frame's mask.
double shareOfCells(const Json &mask, const Json &input)
{
    std::vector<bool> pixels; // Column by column.
    for (bool inside = false; const size_t run : mask["counts"]) {
        pixels.insert(pixels.end(), run, inside);
        inside = !inside;
    }
    const auto [frameHeight, frameWidth] = mask["size"].get<std::array<int, 2>>();
    const int width = input["width"], height = input["height"];
    double cells = 0, inside = 0;
    for (int x = 0; x < width; x += 16) {
        for (int y = 0; y < height; y += 16, ++cells)
            inside += pixels.at(x * frameWidth / width * frameHeight + y * frameHeight / height);
    }
    return inside / cells;
}

void expectSamePose(const Json &line, const Json &expected, double leastScore)
{
    const Json &found = line.at("keypoints");
    EXPECT_EQ(std::ranges::count_if(found, [&](const Json &at) { return at[2] >= leastScore; }),
              expected["keypoints"].size());
    for (const Json &point : expected["keypoints"]) {
        const Json &ours = found.at(size_t(point["id"]));
        expectAt(ours, point["x"], point["y"]);
        EXPECT_NEAR(ours[2], point["score"], 0.01);
    }

    EXPECT_NEAR(shareOfCells(line.at("mask"), expected["preprocess"]), expected["person_fraction"],
                0.005);
}

struct CorpusModel {
    const char *name;
    /// Where they are no stock set.
    const char *labels = nullptr;
    bool hasFreeSize = false;
    /// For the group [onnxinfer] of a .modelinfo.
    const char *keys = nullptr;
    double classTolerance = 0.01;
};

constexpr CorpusModel kDetectors[] = {
    {"yolox_nano"},
    {"nanodet_m_320"},
    {"deimv2_atto"},
    {.name = "yolox_handsign_nms", .labels = "handsigns.txt"},
    {"ultraface_rfb_320"},
    {"ultraface_slim_320_raw"},
    {.name = "yunet_n_dynamic", .hasFreeSize = true},
};

constexpr CorpusModel kOtherModels[] = {
    {"squeezenet_fp16"},
    {"shufflenet_v2_int8"},
    // A pixel or a sum that rounds the other way moves its 8-bit logits by whole steps.
    {.name = "mobilenet_v2_qdq", .classTolerance = 0.05},
    {.name = "deeplab_v3_257", .classTolerance = 0.002},
    {.name = "bodypix_050_s16", .hasFreeSize = true},
    {.name = "ppocr_v2_rec_en", .hasFreeSize = true, .keys = "fit=stretch"},
};

class Corpus : public TestWithParam<CorpusModel> {
protected:
    void SetUp() override
    {
        const std::string file = fmt::format("expected/{}.json", GetParam().name);
        REQUIRE_TEST_DATA(corpus, "corpus", file);
        corpus_ = corpus;
        expected_ = Json::parse(readFile(corpus / file, "results", 1 << 20));
        ASSERT_FALSE(expected_["results"].empty());
    }

    std::filesystem::path stockModel() const { return corpus_ / std::string(expected_["model"]); }
    const Json &results() const { return expected_["results"]; }

    /// Returns the input tensor's bytes.
    std::vector<char> expectResult(const std::filesystem::path &model, const Json &result,
                                   const std::string &device = "") const
    {
        const std::string launchLine =
            fmt::format("filesrc location={} ! pngdec ! {} ! onnxinfer model={} {} {} ! {} ! {}",
                        quoted(corpus_ / std::string(result["picture"])), converter(result),
                        quoted(model), modelInfo(), device, decoder(result), kJsonSink);
        SCOPED_TRACE(launchLine);
        std::vector<char> input;
        Pipeline pipeline(launchLine);
        pipeline.probe("convert", "src", GST_PAD_PROBE_TYPE_BUFFER, [&](GstPadProbeInfo *info) {
            input = valuesOf<char>(GST_PAD_PROBE_INFO_BUFFER(info));
        });
        const Json lines = pipeline.run();
        EXPECT_THAT(pipeline.errors, IsEmpty());
        EXPECT_THAT(pipeline.warnings, IsEmpty());
        EXPECT_EQ(lines.size(), 1);
        for (const Json &line : lines)
            compare(line, result);
        return input;
    }

    void expectResultsThroughTheWorker() const
    {
        REQUIRE_LIBRARY("ONNXINFER_TEST_RUNTIME");
        for (const Json &result : results())
            expectResult(stockModel(), result,
                         "device=npu provider=ort-cpu fallback=false runtime-library=" +
                             gst::quoted(test::realRuntime()));
    }

    test::ScratchFolder folder;

private:
    static std::string converter(const Json &result)
    {
        const Json &steps = result["preprocess"];
        std::string line = "tensorconvert name=convert";
        if (steps.contains("crop")) {
            const auto [x, y, w, h] = steps["crop"].get<std::array<int, 4>>();
            line =
                fmt::format("videocrop left={} top={} right={} bottom={} ! {}", x, y,
                            int(result["size"][0]) - x - w, int(result["size"][1]) - y - h, line);
        }
        if (GetParam().hasFreeSize)
            line += fmt::format(" width={} height={}", int(steps["width"]), int(steps["height"]));
        return line;
    }

    std::string modelInfo() const
    {
        const char *keys = GetParam().keys;
        return keys ? "modelinfo=" + quoted(folder.write("short.modelinfo",
                                                         fmt::format("[onnxinfer]\n{}\n", keys)))
                    : "";
    }

    std::string decoder(const Json &result) const
    {
        const Json &limits = expected_["thresholds"];
        std::string line = "tensordecode";
        if (GetParam().labels)
            line += " labels-file=" + quoted(corpus_ / "labels" / GetParam().labels);
        if (result.contains("detections"))
            line += fmt::format(" threshold={}", double(limits["score"]));
        if (limits.contains("nms_iou"))
            line += fmt::format(" iou-threshold={}", double(limits["nms_iou"]));
        return line;
    }

    void compare(const Json &line, const Json &result) const
    {
        const double tolerance = GetParam().classTolerance;
        if (result.contains("detections")) {
            expectSameObjects(line["objects"], result["detections"]);
        } else if (result.contains("top5")) {
            ASSERT_EQ(line.at("classes").size(), 5);
            EXPECT_EQ(line["classes"][0]["class_id"], result["top5"][0]["class_id"]);
            expectSameClasses(line.at("classes"), result["top5"], "score", tolerance);
        } else if (result.contains("classes")) {
            expectSameClasses(line.at("classes"), result["classes"], "fraction", tolerance);
        } else if (result.contains("keypoints")) {
            expectSamePose(line, result, expected_["thresholds"]["score"]);
        } else {
            EXPECT_EQ(line.at("text"), result.at("text"));
        }
    }

    std::filesystem::path corpus_;
    Json expected_;
};

class CorpusDetector : public Corpus {};

TEST_P(Corpus, MatchesTheExpectedResults)
{
    for (const Json &result : results())
        expectResult(stockModel(), result);
}

TEST_P(CorpusDetector, MatchesTheExpectedResultsAlsoInDisguise)
{
    const auto disguised = test::disguise(stockModel()).save(folder.path() / "model.onnx");
    for (const Json &result : results()) {
        const std::vector<char> input = expectResult(stockModel(), result);
        EXPECT_FALSE(input.empty());
        EXPECT_TRUE(expectResult(disguised, result) == input) << "it got another input";
    }
}

TEST_P(Corpus, MatchesThroughTheNpuWorker)
{
    expectResultsThroughTheWorker();
}

TEST_P(CorpusDetector, MatchesThroughTheNpuWorker)
{
    expectResultsThroughTheWorker();
}

constexpr auto kModelName = [](const auto &info) { return info.param.name; };
INSTANTIATE_TEST_SUITE_P(Models, Corpus, ValuesIn(kOtherModels), kModelName);
INSTANTIATE_TEST_SUITE_P(Models, CorpusDetector, ValuesIn(kDetectors), kModelName);

TEST(CorpusList, HasEveryModelWithExpectedResults)
{
    REQUIRE_TEST_DATA(expected, "corpus/expected");
    for (const auto &file : std::filesystem::directory_iterator(expected)) {
        const auto isListed =
            Contains(Field(&CorpusModel::name, StrEq(file.path().stem().string())));
        EXPECT_TRUE(Value(kDetectors, isListed) || Value(kOtherModels, isListed)) << file;
    }
}

/// Models as people publish them, with no property. Each must be right, or lead to settings that
/// are.
class Wild : public Test {
protected:
    void SetUp() override
    {
        REQUIRE_TEST_DATA(wild, "wild");
        wild_ = wild;
    }

    /// Sets `expected` too.
    std::string lineFor(const std::string &name, const std::string &convert, const std::string &end)
    {
        expected = Json::parse(readFile(wild_ / "expected" / (name + ".json"), "results", 1 << 20));
        const std::string file = expected["picture"];
        const auto own = wild_ / "media" / file;
        return fmt::format("filesrc location={} ! pngdec ! tensorconvert {} ! onnxinfer model={} ! "
                           "tensordecode ! {}",
                           quoted(exists(own) ? own : wild_.parent_path() / "corpus/media" / file),
                           convert, quoted(wild_ / "models" / (name + ".onnx")), end);
    }

    Json resultOf(const std::string &name, const std::string &convert = "")
    {
        Pipeline pipeline(lineFor(name, convert, kJsonSink));
        const Json lines = pipeline.run();
        EXPECT_THAT(pipeline.warnings, IsEmpty()) << name;
        return lines.empty() ? Json(pipeline.errors) : lines[0];
    }

    Json expected;

private:
    std::filesystem::path wild_;
};

TEST_F(Wild, FacesAreFound)
{
    for (const char *name : {"yolo5face_500m", "scrfd_500m_bnkps", "yunet_2022_final",
                             "blazeface_front", "ultraface_masked_640"}) {
        const Json result = resultOf(name);
        SCOPED_TRACE(name + result.dump());
        ASSERT_EQ(result.at("objects").size(), expected["detections"].size());
        for (const Json &face : expected["detections"]) {
            const Json found = *std::ranges::max_element(
                result["objects"], {}, [&](const Json &object) { return overlap(object, face); });
            EXPECT_GE(overlap(found, face), 0.95);
            EXPECT_EQ(found["label"], "face");
            const Json points = face.value("keypoints", Json::array());
            for (size_t i = 0; i < points.size(); ++i)
                expectAt(found.at("keypoints").at(i), points[i][0], points[i][1], 2.5);
        }
    }
}

TEST_F(Wild, LandmarksAreFound)
{
    const Json hand = resultOf("hand_landmark");
    ASSERT_EQ(hand.at("keypoints").size(), 21);
    for (size_t i = 0; i < 21; ++i)
        expectAt(hand["keypoints"][i], expected["keypoints"][i][0], expected["keypoints"][i][1]);

    // The tip of the nose, which another model gives too.
    const Json face = resultOf("openseeface_lm0");
    ASSERT_EQ(face.at("keypoints").size(), 66);
    Pipeline peer(fmt::format(
        "filesrc location={} ! pngdec ! tensorconvert ! onnxinfer model={} ! tensordecode ! {}",
        quoted(test::testData("wild/media/face.png").value_or("")),
        quoted(test::testData("corpus/models/yunet_n_dynamic.onnx").value_or("")), kJsonSink));
    const Json nose = peer.run().at(0)["objects"].at(0)["keypoints"][2];
    expectAt(face["keypoints"][30], nose[0], nose[1], 5);
}

TEST_F(Wild, ClassesAndMapsAreRight)
{
    for (const auto [name, key] : {std::pair{"mnist_cntk", "values"},
                                   {"ppocr_cls", "values"},
                                   {"road_seg_adas", "class_shares"}}) {
        const Json result = resultOf(name);
        for (const Json &kind : result.at("classes"))
            EXPECT_NEAR(kind["score"], expected[key].at(size_t(kind["class_id"])), 0.005) << name;
    }
}

TEST_F(Wild, ADarkPictureIsBrightened)
{
    Pipeline pipeline(lineFor("lyt_net", "color-order=bgr", "appsink name=out"));
    ASSERT_TRUE(pipeline.setState(GST_STATE_PLAYING));
    const auto pixels = valuesOf<uint8_t>(gst_sample_get_buffer(pipeline.pull().get()));
    EXPECT_NEAR(std::accumulate(pixels.begin(), pixels.end(), 0.0) / double(pixels.size()),
                127.5 * (1 + double(expected["output_min_mean_max"][1])), 1);
}

TEST_F(Wild, TheOthersErrorsLeadToTheRightSettings)
{
    const std::string imageNet =
        "color-order=rgb scale=1 mean=123.675,116.28,103.53 std=58.395,57.12,57.375";
    EXPECT_THAT(resultOf("skin_clothes_hair_pan").dump(), HasSubstr(imageNet));
    const Json masks = resultOf("skin_clothes_hair_pan", imageNet);
    EXPECT_EQ(masks.at("objects").size(), 3);
    for (const Json &mask : masks["objects"])
        EXPECT_NEAR(mask["score"],
                    expected["channel_shares_over_half"].at(size_t(mask["class_id"])), 0.002);

    const std::string signedBgr = "color-order=bgr scale=1 mean=127.5 std=127.5";
    EXPECT_THAT(resultOf("fsanet_1x1").dump(), HasSubstr(signedBgr));
    const Json angles = resultOf("fsanet_1x1", signedBgr);
    for (size_t i = 0; i < 3; ++i)
        EXPECT_NEAR(angles.at("values").at(i), expected["values"][i], 0.2);
}

TEST(FreeSize, AMaskIsTheSameOnALargeFrame)
{
    REQUIRE_TEST_DATA(corpus, "corpus", "media/signer.png", "models/bodypix_050_s16.onnx");
    const auto shareAt = [&](int lines) {
        Pipeline pipeline(fmt::format(
            "filesrc location={} ! pngdec ! videoscale ! video/x-raw,width={},height={} ! "
            "tensorconvert ! onnxinfer model={} ! tensordecode ! {}",
            quoted(corpus / "media/signer.png"), lines * 4 / 3, lines,
            quoted(corpus / "models/bodypix_050_s16.onnx"), kJsonSink));
        const Json runs = pipeline.run().at(0)["mask"]["counts"];
        double inside = 0;
        for (size_t i = 1; i < runs.size(); i += 2)
            inside += double(runs[i]);
        return inside / (lines * 4.0 / 3 * lines);
    };
    EXPECT_NEAR(shareAt(2160), 0.21, 0.015);
}

TEST(MainJob, GivesALineWithPeopleForEachFrame)
{
    REQUIRE_TEST_DATA(corpus, "corpus", "media/street.mp4", "models/yolox_nano.onnx");
    Pipeline pipeline(fmt::format(
        "filesrc location={} ! decodebin ! tensorconvert ! onnxinfer model={} ! tensordecode ! {}",
        quoted(corpus / "media/street.mp4"), quoted(corpus / "models/yolox_nano.onnx"), kJsonSink));
    const Json lines = pipeline.run();
    ASSERT_EQ(lines.size(), 150);
    for (int i = 0; i < 150; ++i) {
        EXPECT_EQ(lines[i]["pts"], i * 100 * GST_MSECOND);
        const Json labels = column(lines[i]["objects"], "/label");
        EXPECT_GE(std::count(labels.begin(), labels.end(), "person"), 2) << i;
    }
}

} // namespace
} // namespace onnxinfer::gst
