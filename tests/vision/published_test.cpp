// The files that come with a model, cut down to the keys that matter.
#include "engine/settings/published/published.h"
#include "engine/vision/convert/input_settings.h"
#include "engine/vision/decode/decoder.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"

namespace onnxinfer::test {
namespace {

using namespace ::testing;

constexpr const char *kPetsConfig =
    R"({"architectures": ["ViTForImageClassification"], "id2label": {"0": "cat", "1": "dog"}})";
constexpr const char *kVitProcessor = R"({"image_processor_type": "ViTImageProcessor"})";
constexpr const char *kImageNetLevels = "mean=0.485,0.456,0.406 std=0.229,0.224,0.225";

class Published : public Test {
protected:
    Published() { create_directory(folder.path() / "onnx"); }

    void takes(const char *name, int64_t height, int64_t width)
    {
        stated.facts.inputs = {{name, {DataType::Float32, {1, 3, height, width}}}};
    }

    void gives(std::initializer_list<std::pair<const char *, Shape>> tensors)
    {
        outputs.clear();
        for (const auto &[name, shape] : tensors)
            outputs.push_back({name, {DataType::Float32, shape}});
    }

    void write(const std::string &name, std::string_view text)
    {
        folder.write("onnx/" + name, text);
    }

    ModelProfile read() const
    {
        ModelProfile profile = stated;
        profile.facts.heads.resize(outputs.size());
        profile.facts.headWidths.resize(outputs.size());
        addPublished(profile, folder.path() / "onnx/model.onnx", outputs);
        return profile;
    }

    /// All that the files state, as "key=value " in alphabetical order.
    std::string said() const
    {
        const ModelProfile profile = read();
        EXPECT_THAT(profile.obstacles, IsEmpty()) << profile.obstacles[0].reason;
        const Settings all = profile.published.over(profile.settings);
        std::string text;
        for (const auto &[name, statement] : all.entries())
            text += fmt::format("{}={} ", name, statement.text);
        return text;
    }

    void expectSaid(const std::string &pairs) const
    {
        const std::string text = " " + said();
        const Settings expected(pairs, "the test");
        for (const auto &[name, statement] : expected.entries())
            EXPECT_THAT(text, HasSubstr(fmt::format(" {}={} ", name, statement.text)));
    }

    void convertWith(const char *properties) const
    {
        vision::ModelSettings{std::make_shared<ModelProfile>(read())}.under(
            {properties, kUserSource});
    }

    ScratchFolder folder;
    ModelProfile stated{
        .facts = {.inputs = {{"pixel_values", {DataType::Float32, Shape(4, kFreeAxis)}}}}};
    std::vector<TensorInfo> outputs{{"logits", {DataType::Float32, {kFreeAxis, 2}}}};
};

TEST_F(Published, HuggingFacesFilesMayLieOneFolderUp)
{
    write("config.json", R"({"port": 8080} // An application's.)");
    folder.write("config.json", std::string("\xef\xbb\xbf") + kPetsConfig);
    const auto file = folder.write("preprocessor_config.json", kVitProcessor);
    EXPECT_EQ(said(), "activation=softmax color-order=rgb decoder=classes fit=stretch height=224 "
                      "mean=0.5 resize=bilinear-antialias scale=1/255 std=0.5 width=224 ");
    EXPECT_THAT(read().labels, ElementsAre("cat", "dog"));
    EXPECT_EQ(read().published.find("mean")->source, file);
}

TEST_F(Published, EachProcessorHasItsOwnWays)
{
    const std::pair<const char *, const char *> cases[] = {
        {R"(ConvNextFeatureExtractor", "size": 224, "resample": 3)",
         "fit=crop crop-fraction=0.875 width=224 height=224 resize=bicubic-antialias"},
        {R"(ConvNextImageProcessor", "size": {"shortest_edge": 384})", "fit=stretch width=384"},
        {R"(BitImageProcessor", "size": {"shortest_edge": 256})",
         "fit=crop crop-fraction=0.875 width=224"},
        {R"(CLIPFeatureExtractor", "size": 336, "crop_size": 336)",
         "fit=crop crop-fraction=1 width=336 mean=0.4814547,0.4578275,0.4082107"},
        {R"(DetrFeatureExtractor", "size": 600)", "fit=stretch short-side=600 long-side=1333"},
        {R"(YolosImageProcessor", "size": {"shortest_edge": 512, "longest_edge": 864})",
         "short-side=512 long-side=864"},
        {R"(RTDetrImageProcessorFast", "image_mean": [0.4, 0.5, 0.6])",
         "width=640 scale=1/255 mean=0 std=1"},
        {R"(RTDetrImageProcessor", "size": {"max_height": 64, "max_width": 64}, "do_pad": true,
            "pad_size": {"height": 64, "width": 64})",
         "fit=letterbox-top-left pad-value=0 width=64"},
        {R"(MobileViTFeatureExtractor", "size": 288)",
         "color-order=bgr mean=0 std=1 crop-fraction=0.8888889 width=256"},
        {R"(EfficientNetImageProcessor", "rescale_offset": true, "image_std": [0.2, 0.2, 0.2])",
         "mean=1.5 std=0.04 resize=bilinear"},
        {R"(LevitImageProcessor")", "crop-fraction=0.875 width=224"},
        {R"(DPTImageProcessor", "size": 518, "keep_aspect_ratio": true)", "short-side=518"},
        {R"(VitPoseImageProcessor")", "width=192 height=256 region-margin=1.25"},
        {R"(ViTImageProcessor", "do_rescale": false, "do_normalize": false)", "scale=1 mean=0"},
        {R"(NewImageProcessor", "size": {"height": 8, "width": 6}, "image_mean": 0.1,
            "image_std": 0.2)",
         "width=6 height=8 mean=0.1 std=0.2"},
    };
    for (const auto &[keys, expected] : cases) {
        write("preprocessor_config.json", fmt::format(R"({{"image_processor_type": "{}}})", keys));
        expectSaid(expected);
    }
}

TEST_F(Published, TheArchitectureGivesTheTask)
{
    const auto with = [&](const char *architecture, const char *more = "") {
        write("config.json",
              fmt::format(R"({{"architectures": ["{}"], "id2label": ["road", "car"] {}}})",
                          architecture, more));
        return said();
    };
    EXPECT_EQ(with("SwinForImageClassification", R"(, "problem_type": "regression")"),
              "decoder=values ");
    EXPECT_EQ(
        with("ViTForImageClassification", R"(, "problem_type": "multi_label_classification")"),
        "activation=sigmoid decoder=classes ");
    gives({{"logits", {1, 100, 3}}, {"pred_boxes", {1, 100, 4}}});
    EXPECT_EQ(with("YolosForObjectDetection"), "decoder=detr ");
    gives({{"logits", {1, 300, 2}}, {"pred_boxes", {1, 300, 4}}});
    EXPECT_EQ(with("ConditionalDetrForObjectDetection"), "decoder=rf-detr ");
    EXPECT_EQ(with("RTDetrV2ForObjectDetection"), "decoder=rt-detr ");
    gives({{"logits", {1, 2, 64, 64}}});
    EXPECT_EQ(with("SegformerForSemanticSegmentation"), "background=-1 decoder=semantic ");
    gives({{"predicted_depth", {1, 64, 64}}});
    EXPECT_EQ(with("DPTForDepthEstimation"), "decoder=depth ");
    gives({{"last_hidden_state", {1, 197, 384}}});
    EXPECT_EQ(with("ViTForImageClassification", R"(, "hidden_size": 384)"), "decoder=embedding ");
    EXPECT_THAT(read().labels, IsEmpty());
    EXPECT_EQ(with("ViTModel", R"(, "hidden_size": 768)"), "");
}

TEST_F(Published, TheModelinfoAndTheModelsMetadataGoFirst)
{
    write("config.json", kPetsConfig);
    write("preprocessor_config.json", kVitProcessor);
    stated.settings = {"decoder=embedding", "model.modelinfo"};
    stated.facts.metadata = {{"names", "['a', 'b']"},
                             {"Image.NominalPixelRange", "Normalized_0_1"}};
    EXPECT_THAT(said(), AllOf(HasSubstr("decoder=embedding"), Not(HasSubstr("activation")),
                              Not(HasSubstr("mean"))));
    EXPECT_THAT(read().labels, ElementsAre("a", "b"));
}

TEST_F(Published, AnotherModelsFilesAreLeftAlone)
{
    write("config.json", kPetsConfig);
    write("preprocessor_config.json", kVitProcessor);
    gives({{"logits", {1, 3}}});
    EXPECT_EQ(said(), "");
    gives({{"output", {1, 2}}});
    takes("input", 96, 96);
    EXPECT_EQ(said(), "");
    takes("input", 224, 224);
    expectSaid("decoder=classes mean=0.5");

    // Any classifier of ImageNet would agree with this one.
    write("config.json", R"({"architectures": ["ViTForImageClassification"], "num_labels": 1000})");
    gives({{"output", {1, 1000}}});
    expectSaid("mean=0.5");
    write("other.onnx", "");
    EXPECT_EQ(said(), "");
}

TEST_F(Published, AGraphThatNormalisesIsNotNormalisedFor)
{
    write("preprocessor_config.json", kVitProcessor);
    stated.facts.stem = {"Sub", "Div"};
    EXPECT_THAT(said(), AllOf(HasSubstr("width=224"), Not(HasSubstr("mean"))));
}

TEST_F(Published, AGraphThatOnlyScalesIsGivenTheRest)
{
    // (x / 255 - 0.5) / 0.5, times the 255 that the graph divides by.
    write("preprocessor_config.json", kVitProcessor);
    stated.facts.pixelSteps.gain.fill(1.0f / 255);
    expectSaid("scale=1 mean=127.5 std=0.5");
}

TEST_F(Published, ADamagedFileIsAnErrorUnlessTheUserStatesTheSame)
{
    write("preprocessor_config.json", R"({"image_processor_type": "ViTImageProcessor", "size)");
    EXPECT_THAT(refusal([&] { convertWith("scale=1"); }),
                mentions("preprocessor_config.json", "JSON", "color-order, fit and width"));
    convertWith("color-order=rgb mean=0.5 fit=crop short-side=64");

    write("config.json", std::string(kPetsConfig).substr(0, 60));
    const vision::ModelDescription model{.outputs = {{"logits", {DataType::Float32, {1, 2}}}},
                                         .profile = std::make_shared<ModelProfile>(read())};
    EXPECT_THAT(refusal([&] { vision::Decoder(model, {}); }),
                mentions("/config.json", "decoder and labels-file"));
    EXPECT_NO_THROW(vision::Decoder(model, {.decoder = "classes", .labels = {"a", "b"}}));
    EXPECT_NO_THROW(vision::Decoder(model, {.decoder = "raw"}));
}

TEST_F(Published, WhatWeCannotDoIsNamed)
{
    const auto refusalOf = [&](const char *keys) {
        write("preprocessor_config.json", fmt::format(R"({{"image_processor_type": "{}}})", keys));
        return refusal([&] { convertWith(""); });
    };
    EXPECT_THAT(refusalOf(R"(ViTImageProcessor", "size": "big")"), mentions("'size'", "big"));
    EXPECT_THAT(refusalOf(R"(ViTImageProcessor", "size": 1e30)"), mentions("'size'", "32768"));
    EXPECT_THAT(refusalOf(R"(NewImageProcessor", "size": 8)"), mentions("no 'image_mean'"));
    EXPECT_THAT(
        refusalOf(R"(NewImageProcessor", "size": 8, "do_normalize": false, "do_pad": true)"),
        mentions("do_pad", "state fit"));
    EXPECT_THAT(refusalOf(R"(DeiTImageProcessor")"), mentions("stretches", "fit=crop"));
    convertWith("fit=crop");
}

TEST_F(Published, Timm)
{
    const std::string config = R"("input_size": [3, 224, 224], "test_input_size": [3, 288, 288],
        "crop_pct": 0.95, "test_crop_pct": 1.0, "mean": [0.485, 0.456, 0.406],
        "std": [0.229, 0.224, 0.225])";
    write("config.json", R"({"architecture": "resnet18", "num_classes": 2, )" + config + "}");
    expectSaid("decoder=classes fit=crop crop-fraction=0.9531915 width=224 "
               "resize=bicubic-antialias scale=1/255");
    write("config.json", R"({"architecture": "resnet18", "num_classes": 2, "num_features": 512,
        "label_names": ["n1", "dog"], "label_descriptions": {"n1": "cat"},
        "pretrained_cfg": {"num_classes": 1000, )" +
                             config + "}}");
    takes("input", 288, 288);
    expectSaid(fmt::format("crop-fraction=1 {}", kImageNetLevels));
    EXPECT_THAT(read().labels, ElementsAre("cat", "dog"));
    gives({{"output", {1, 512}}});
    expectSaid("decoder=embedding");
    gives({{"output", {1, 1000}}});
    EXPECT_EQ(said(), "");
}

TEST_F(Published, PaddleDetection)
{
    const std::string config = "label_list: [cat, dog]\r\nPreprocess:\r\n"
                               "- {type: Resize, target_size: [800, 1333], keep_ratio: true}\r\n"
                               "- {type: NormalizeImage, mean: [0.5, 0.5, 0.5], std: [1, 2, 3]}\r\n"
                               "- {type: Permute}\r\n- {type: PadStride, stride: 32}\r\n";
    write("infer_cfg.yml", config);
    gives({{"multiclass_nms3_0.tmp_0", {kFreeAxis, 6}}, {"multiclass_nms3_0.tmp_2", {1}}});
    EXPECT_EQ(said(), "");
    takes("image", kFreeAxis, kFreeAxis);
    stated.facts.headWidths = {{4, 80}};
    EXPECT_EQ(said(), "");
    stated.facts.headWidths = {{4, 2}};
    expectSaid("decoder=nms color-order=rgb scale=1/255 mean=0.5 std=1,2,3 short-side=800 "
               "long-side=1333 fit=letterbox-top-left pad-value=127.5");
    EXPECT_THAT(read().labels, ElementsAre("cat", "dog"));
    write("infer_cfg.yml", config + "- {type: WarpAffine}\n");
    EXPECT_THAT(refusal([&] { convertWith(""); }), mentions("infer_cfg.yml", "WarpAffine"));
}

TEST_F(Published, Mmdeploy)
{
    const auto pipeline = [&](const char *transforms, const char *decoding) {
        write("pipeline.json", fmt::format(R"({{"pipeline": {{"tasks": [{{"transforms": [{}]}},
            {{"input_map": {{"img": "input"}}}}, {{{}}}]}}}})",
                                           transforms, decoding));
    };
    pipeline(R"({"type": "LoadImageFromFile"},
                {"type": "Resize", "size": [640, 640], "keep_ratio": true},
                {"type": "Pad", "size": [640, 640], "pad_val": {"img": [114, 114, 114]}},
                {"type": "Normalize", "to_rgb": false, "mean": [103, 116, 123], "std": [57, 57, 58]},
                {"type": "Pad", "size_divisor": 1})",
             R"("module": "mmdet", "component": "ResizeBBox")");
    gives({{"dets", {1, kFreeAxis, 5}}, {"labels", {1, kFreeAxis}}});
    EXPECT_EQ(said(), "");
    takes("input", kFreeAxis, kFreeAxis);
    EXPECT_EQ(said(),
              "color-order=bgr decoder=nms fit=letterbox-top-left height=640 "
              "mean=103,116,123 pad-value=114 resize=bilinear scale=1 std=57,57,58 width=640 ");

    pipeline(R"({"type": "Resize", "size": [256, -1], "keep_ratio": true},
                {"type": "CenterCrop", "crop_size": 224})",
             R"("module": "mmcls", "params": {"num_classes": 2})");
    EXPECT_EQ(said(), "");
    gives({{"output", {1, 2}}});
    expectSaid("decoder=classes fit=crop crop-fraction=0.875 width=224");

    pipeline(R"({"type": "TopDownGetBboxCenterScale", "padding": 1.5},
                {"type": "TopDownAffine", "image_size": [192, 256]})",
             R"("module": "mmpose", "component": "SimCCLabelDecode")");
    expectSaid("decoder=heatmap region-margin=1.5 width=192 height=256");
}

TEST_F(Published, UltralyticsFileFillsInTheMetadata)
{
    write("metadata.yaml", "author: Ultralytics\ntask: pose\nimgsz:\n- 384\n- 640\nnames:\n"
                           "  0: it's\nkpt_shape: [17, 3]\nargs: {nms: true}\nthreads: 99\n");
    gives({{"output0", {1, 300, 57}}});
    EXPECT_EQ(said(), "height=384 width=640 ");
    EXPECT_THAT(read().labels, ElementsAre("it's"));
    EXPECT_THAT(read().facts.metadata,
                IsSupersetOf({Pair("task", "pose"), Pair("kpt_shape", "[17,3]"),
                              Pair("args", "{'nms': True}")}));
    takes("images", 320, 320);
    EXPECT_THAT(read().facts.metadata, IsEmpty());
}

TEST_F(Published, RfDetrHasALogitMoreThanNames)
{
    stated.facts.metadata["rfdetr_inference"] = R"({"task": "detect", "input_shape": [1, 3, 56, 56],
        "means": [0.485, 0.456, 0.406], "stds": [0.229, 0.224, 0.225],
        "class_names": ["cat", "dog"], "class_id_to_name": {"0": "cat", "1": "dog"}})";
    takes("input", 56, 56);
    gives({{"dets", {1, 300, 4}}, {"labels", {1, 300, 3}}});
    expectSaid(fmt::format("decoder=rf-detr fit=stretch resize=bilinear {}", kImageNetLevels));
    EXPECT_THAT(read().labels, ElementsAre("cat", "dog", ""));
}

} // namespace
} // namespace onnxinfer::test
