// Real models through whole pipelines, against the results of ONNX Runtime.
#include "engine/base/file.h"
#include "tests/elements/inference/pipeline.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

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

std::string convertLike(const Json &preprocess)
{
    const auto list = [&](const char *key) {
        return fmt::format("{}", fmt::join(preprocess[key].get<std::vector<double>>(), ","));
    };
    return fmt::format("tensorconvert color-order={} scale=1 mean={} std={} fit={} pad-value={} "
                       "width={} height={}",
                       preprocess["order"] == "RGB" ? "rgb" : "bgr", list("mean"), list("std"),
                       preprocess["fit"].get<std::string>(), double(preprocess["pad"]),
                       int(preprocess["width"]), int(preprocess["height"]));
}

void expectSameObjects(const Json &found, const Json &expected)
{
    ASSERT_EQ(found.size(), expected.size()) << found;
    for (const Json &object : expected) {
        const auto matches = [&](const Json &candidate) {
            return candidate["label"] == object["label"] &&
                   candidate["class_id"] == object["class_id"] &&
                   overlap(candidate, object) >= 0.95 &&
                   std::abs(double(candidate["score"]) - double(object["score"])) <= 0.02;
        };
        EXPECT_EQ(std::count_if(found.begin(), found.end(), matches), 1) << object << found;
    }
}

struct CorpusModel {
    const char *name;
    const char *labels;
};

class Corpus : public TestWithParam<CorpusModel> {};

TEST_P(Corpus, MatchesTheExpectedResults)
{
    REQUIRE_TEST_DATA(corpus, "corpus");
    const Json expected = Json::parse(
        readFile(corpus / fmt::format("expected/{}.json", GetParam().name), "results", 1 << 20));
    std::string decode = "tensordecode";
    if (GetParam().labels)
        decode += " labels-file=" + quoted(corpus / "labels" / GetParam().labels);
    if (const Json limits = expected.value("thresholds", Json()); limits.contains("nms_iou")) {
        decode += fmt::format(" threshold={} iou-threshold={}", double(limits["score"]),
                              double(limits["nms_iou"]));
    }

    ASSERT_FALSE(expected["results"].empty());
    for (const Json &result : expected["results"]) {
        const std::string picture = result["picture"];
        SCOPED_TRACE(picture);
        Pipeline pipeline(
            fmt::format("filesrc location={} ! pngdec ! {} ! onnxinfer model={} ! {} ! {}",
                        quoted(corpus / picture), convertLike(result["preprocess"]),
                        quoted(corpus / expected["model"].get<std::string>()), decode, kJsonSink));
        const Json lines = pipeline.run();
        ASSERT_EQ(lines.size(), 1) << PrintToString(pipeline.errors);
        EXPECT_THAT(pipeline.warnings, IsEmpty());
        if (result.contains("detections")) {
            expectSameObjects(lines[0]["objects"], result["detections"]);
        } else {
            EXPECT_EQ(lines[0]["classes"][0]["label"], result["top5"][0]["label"]);
            EXPECT_NEAR(lines[0]["classes"][0]["score"], result["top5"][0]["score"], 0.02);
        }
    }
}

INSTANTIATE_TEST_SUITE_P(Models, Corpus,
                         Values(CorpusModel{"yolox_nano", "coco80.txt"},
                                CorpusModel{"ultraface_rfb_320"},
                                CorpusModel{"ultraface_slim_320_raw"},
                                CorpusModel{"yunet_n_dynamic"},
                                CorpusModel{"squeezenet_fp16", "imagenet1000.txt"}),
                         [](const auto &info) { return info.param.name; });

TEST(MainJob, GivesALineWithPeopleForEachFrame)
{
    REQUIRE_TEST_DATA(corpus, "corpus");
    Pipeline pipeline(
        fmt::format("filesrc location={} ! decodebin ! "
                    "tensorconvert color-order=bgr scale=1 fit=letterbox-top-left pad-value=114 ! "
                    "onnxinfer model={} ! tensordecode decoder=yolox labels-file={} ! {}",
                    quoted(corpus / "media/street.mp4"), quoted(corpus / "models/yolox_nano.onnx"),
                    quoted(corpus / "labels/coco80.txt"), kJsonSink));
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
