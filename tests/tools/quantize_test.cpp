// onnxinfer quantize, judged by ONNX's checker and by the results of the models in floats.
#include "engine/onnx/tensor_proto.h"
#include "tests/tools/command.h"
#include "tools/picture_files.h"

#include <onnx/checker.h>

#include <cmath>
#include <random>

namespace onnxinfer::test {
namespace {

constexpr int kSide = 16;
constexpr const char *kAsRaw = " --decoder raw --color-order rgb --scale 1/255";

class Quantize : public Command {
protected:
    void SetUp() override
    {
        Command::SetUp();
        create_directories(folder.path() / "pictures/more");
        for (int i = 0; i < 20; ++i)
            tools::writePicture(folder.path() /
                                    fmt::format("pictures/{}{:02}.png", i % 2 ? "more/" : "", i),
                                randomPicture());
    }

    tools::Picture randomPicture()
    {
        tools::Picture picture(kSide, kSide);
        const std::array<size_t, 3> tint{random() % 128, random() % 128, random() % 128};
        for (size_t i = 0; i < picture.pixels.size(); ++i)
            picture.pixels[i] = uint8_t(tint[i % 3] + random() % 128);
        return picture;
    }

    /// Those of a layer keep the size of its data.
    Tensor weights(const Shape &shape)
    {
        const Tensor tensor({DataType::Float32, shape});
        std::normal_distribution<float> normal(0, std::sqrt(float(shape[0]) / tensor.count()));
        std::ranges::generate(tensor.values<float>(), [&] { return normal(random); });
        return tensor;
    }

    static ModelBuilder start(int opset = 13, DataType element = DataType::Float32)
    {
        ModelBuilder model(opset);
        model.input("x", {element, {kFreeAxis, 3, kSide, kSide}});
        return model;
    }

    static void addConv(ModelBuilder &model, const std::string &from, const std::string &to,
                        const Tensor &filters, int64_t groups = 1)
    {
        model.constant(to + "_w", filters)
            .node("Conv", {from, to + "_w"}, {to},
                  {{"group", groups}, {"pads", Shape(4, filters.shape()[2] / 2)}});
    }

    void save(ModelBuilder &model, DataType element = DataType::Float32, int rank = 4) const
    {
        model.output("y", {element, Shape(rank, kFreeAxis)}).save(folder.path() / "m.onnx");
    }

    void saveClassifier()
    {
        ModelBuilder model = start();
        addConv(model, "x", "a", weights({8, 3, 3, 3}));
        model.metadata("author", "someone")
            .node("Relu", {"a"}, {"b"})
            .node("GlobalAveragePool", {"b"}, {"pooled"})
            .node("Flatten", {"pooled"}, {"flat"})
            .constant("w", weights({3, 8}))
            .node("Gemm", {"flat", "w"}, {"logits"}, {{"transB", 1}})
            .node("Softmax", {"logits"}, {"y"})
            .output("y", {DataType::Float32, {kFreeAxis, 3}})
            .save(folder.path() / "m.onnx");
    }

    /// Returns the report, and leaves the model in `written`.
    Json quantize(const std::string &flags = kAsRaw)
    {
        const Outcome outcome =
            onnxinfer("quantize m.onnx pictures --out out/q.onnx --json --threads 1" + flags);
        EXPECT_EQ(outcome.status, 0) << outcome.errors;
        EXPECT_TRUE(written.ParseFromString(read("out/q.onnx")));
        EXPECT_NO_THROW(onnx::checker::check_model(written));
        return Json::parse(outcome.output);
    }

    /// Of the new model's output against the original's, on a picture that it has not seen.
    double relativeError(DataType element = DataType::Float32)
    {
        const tools::Picture picture = randomPicture();
        const Tensor input({DataType::Float32, {1, 3, kSide, kSide}});
        for (size_t i = 0; i < picture.pixels.size(); ++i)
            input.values<float>()[i % 3 * kSide * kSide + i / 3] = picture.pixels[i] / 255.0f;
        folder.write("x.pb", importer::serialiseTensor(input.as(element), "x"));
        const auto outputOf = [&](const std::string &model) {
            succeed("run " + model + " x.pb --out . --format pb");
            return importer::parseTensor(read("output_0.pb"), {}).toVector<double>();
        };
        const std::vector<double> expected = outputOf("m.onnx");
        const std::vector<double> got = outputOf("out/q.onnx");
        double error = 0;
        double power = 0;
        for (size_t i = 0; i < expected.size(); ++i) {
            error += std::pow(got.at(i) - expected[i], 2);
            power += std::pow(expected[i], 2);
        }
        return std::sqrt(error / power);
    }

    std::vector<onnx::NodeProto> nodesOf(const std::string &type) const
    {
        std::vector<onnx::NodeProto> nodes;
        std::ranges::copy_if(written.graph().node(), std::back_inserter(nodes),
                             [&](const onnx::NodeProto &node) { return node.op_type() == type; });
        return nodes;
    }

    /// The input of the DequantizeLinear that makes `value`, or "" if none does.
    std::string dequantising(const std::string &value, int input = 0) const
    {
        for (const onnx::NodeProto &node : nodesOf("DequantizeLinear")) {
            if (node.output(0) == value)
                return node.input(input);
        }
        return "";
    }

    Tensor stored(const std::string &name) const
    {
        for (const onnx::TensorProto &tensor : written.graph().initializer()) {
            if (tensor.name() == name)
                return importer::readTensor(tensor, {});
        }
        throw std::runtime_error("no initializer is called '" + name + "'");
    }

    Json checked(const std::string &arguments) const
    {
        Json report = Json::parse(succeed("check --json " + arguments));
        for (Json &setting : report["settings"])
            setting.erase("source");
        return report;
    }

    std::mt19937 random;
    onnx::ModelProto written;
};

TEST_F(Quantize, WritesStandardPairsAndLeavesTheHeadInFloats)
{
    ModelBuilder model = start(11);
    addConv(model, "x", "a", weights({8, 3, 3, 3}));
    model.constant("ones", Tensor::of({8}, std::vector(8, 1.0f)))
        .constant("gamma", weights({8}))
        .constant("beta", weights({8}))
        .node("BatchNormalization", {"a", "gamma", "beta", "gamma", "ones"}, {"normal"})
        .node("Relu", {"normal"}, {"b"});
    addConv(model, "b", "c", weights({8, 8, 3, 3}));
    model.node("Add", {"c", "b"}, {"sum"}).node("Concat", {"sum", "b"}, {"both"}, {{"axis", 1}});
    addConv(model, "both", "d", weights({4, 16, 1, 1}));
    model.node("Sigmoid", {"d"}, {"gate"}).node("Mul", {"gate", "d"}, {"y"});
    save(model);

    const Json report = quantize();
    EXPECT_EQ(report["pictures"], Json::parse(R"({"calibration":16,"held_out":4,"skipped":[]})"));
    EXPECT_EQ(report["integer_layers"], 3);
    EXPECT_EQ(report["poor"], false);
    EXPECT_LT(relativeError(), 0.03);

    EXPECT_EQ(written.opset_import(0).version(), 13);
    EXPECT_NE(written.graph().input(0).type().tensor_type().shape().dim(0).dim_param(), "");
    EXPECT_TRUE(nodesOf("BatchNormalization").empty());
    for (const onnx::NodeProto &conv : nodesOf("Conv")) {
        EXPECT_EQ(stored(dequantising(conv.input(0), 2)).element(), DataType::UInt8);
        const Tensor filters = stored(dequantising(conv.input(1)));
        ASSERT_EQ(filters.element(), DataType::Int8);
        EXPECT_GE(std::ranges::min(filters.values<int8_t>()), -127);
        EXPECT_EQ(stored(dequantising(conv.input(2))).element(), DataType::Int32);
        // As QLinearConv defines its bias.
        const float step = stored(dequantising(conv.input(0), 1)).values<float>()[0];
        std::vector<float> scales = stored(dequantising(conv.input(1), 1)).toVector<float>();
        EXPECT_EQ(std::ssize(scales), filters.shape()[0]);
        for (float &scale : scales)
            scale *= step;
        EXPECT_EQ(stored(dequantising(conv.input(2), 1)).toVector<float>(), scales);
    }
    EXPECT_EQ(nodesOf("Sigmoid").at(0).input(0), "d");
    // Pixels lose nothing.
    EXPECT_FLOAT_EQ(stored(dequantising(nodesOf("Conv")[0].input(0), 1)).values<float>()[0],
                    1 / 255.0f);

    quantize(kAsRaw + std::string(" --provider vsinpu"));
    const onnx::NodeProto sum = nodesOf("Add").at(0);
    for (const std::string &operand : sum.input())
        EXPECT_NE(dequantising(operand), "");
    EXPECT_LT(relativeError(), 0.05);
}

TEST_F(Quantize, WritesSymmetricInt8WithBiasesInFloatsForTensorRt)
{
    saveClassifier();
    quantize(kAsRaw + std::string(" --float-share 0 --provider tensorrt"));
    ASSERT_FALSE(nodesOf("QuantizeLinear").empty());
    for (const onnx::NodeProto &node : nodesOf("DequantizeLinear")) {
        const Tensor zeros = stored(node.input(2));
        ASSERT_EQ(zeros.element(), DataType::Int8) << node.name();
        EXPECT_EQ(std::ranges::count(zeros.values<int8_t>(), 0), zeros.count()) << node.name();
    }
    EXPECT_LT(relativeError(), 0.02);
}

TEST_F(Quantize, GivesEachLayerOneScaleForNxpsOlderRuntime)
{
    saveClassifier();
    quantize(kAsRaw + std::string(" --float-share 0 --provider vsinpu-legacy"));
    ASSERT_FALSE(nodesOf("DequantizeLinear").empty());
    for (const onnx::NodeProto &node : nodesOf("DequantizeLinear"))
        EXPECT_EQ(stored(node.input(1)).count(), 1) << node.name();
    EXPECT_LT(relativeError(), 0.02);
}

class UnevenChannels : public Quantize {
protected:
    /// Before a depthwise layer, one channel is `excess` times the others, which that layer undoes.
    void saveWith(const std::string &activation, float excess)
    {
        const Tensor first = weights({8, 3, 3, 3});
        const Tensor second = weights({8, 1, 3, 3});
        for (float &weight : first.values<float>().first(27))
            weight = std::abs(weight) * excess;
        for (float &weight : second.values<float>().first(9))
            weight /= 4 * excess;
        ModelBuilder model = start();
        addConv(model, "x", "a", first);
        model.node(activation, {"a"}, {"b"});
        addConv(model, "b", "c", second, 8);
        addConv(model, "c", "y", weights({8, 8, 3, 3}));
        save(model);
    }
};

TEST_F(UnevenChannels, AreBalancedWhereWeightsCanDoThat)
{
    const auto errorWith = [&](const std::string &activation) {
        random.seed();
        saveWith(activation, 8);
        EXPECT_EQ(quantize(kAsRaw + std::string(" --float-share 0"))["integer_layers"], 3);
        return relativeError();
    };
    EXPECT_LT(errorWith("LeakyRelu"), errorWith("Elu") / 2);
}

TEST_F(UnevenChannels, KeepTheirLayerInFloatsElsewhere)
{
    saveWith("Elu", 200);
    EXPECT_EQ(quantize()["float_layers"],
              Json::parse(R"([{"name": "Conv_c", "reason": "sensitive"}])"));
    EXPECT_LT(relativeError(), 0.03);

    const Outcome all = onnxinfer("quantize m.onnx pictures --out out/q.onnx --float-share 0" +
                                  std::string(kAsRaw));
    expectWords(all.output, {"3  on integers", "The results are poor"});
    EXPECT_GT(relativeError(), 0.15);
}

TEST_F(Quantize, CorrectsTheBiasForWeightsThatRoundToNothing)
{
    // Beside a weight of 1, each of these is less than half a step, but they come to 0.19.
    Tensor small = Tensor::of({1, 64, 1, 1}, std::vector(64, 0.003f));
    small.values<float>()[0] = 1;
    ModelBuilder model = start();
    addConv(model, "x", "a", weights({64, 3, 1, 1}));
    model.node("Sigmoid", {"a"}, {"b"});
    addConv(model, "b", "y", small);
    save(model);
    quantize(kAsRaw + std::string(" --float-share 0"));
    EXPECT_LT(relativeError(), 0.02);
}

TEST_F(Quantize, KeepsTheMeaningOfOldOperators)
{
    ModelBuilder model = start(9);
    addConv(model, "x", "a", weights({8, 3, 3, 3}));
    model.node("Clip", {"a"}, {"b"}, {{"max", 0.5f}})
        .node("Pad", {"b"}, {"c"}, {{"pads", Shape{0, 0, 1, 0, 0, 0, 0, 2}}, {"value", 0.3f}})
        .constant("scales", Tensor::of<float>({4}, {1, 1, 1.5f, 2}))
        .node("Upsample", {"c", "scales"}, {"d"})
        .node("Slice", {"d"}, {"e"}, {{"starts", Shape{3}}, {"ends", Shape{9}}, {"axes", Shape{2}}})
        .node("Split", {"e"}, {"f", "unused"}, {{"axis", 1}, {"split", Shape{5, 3}}});
    addConv(model, "f", "g", weights({4, 5, 1, 1}));
    model.node("Softmax", {"g"}, {"h"}, {{"axis", 2}})
        .node("Unsqueeze", {"h"}, {"i"}, {{"axes", Shape{1}}})
        .node("ReduceSum", {"i"}, {"y"}, {{"axes", Shape{2}}, {"keepdims", 0}});
    save(model);
    EXPECT_EQ(quantize()["integer_layers"], 2);
    EXPECT_EQ(written.opset_import(0).version(), 13);
    EXPECT_LT(relativeError(), 0.01);
}

TEST_F(Quantize, TakesOneScaleWhereTheOpsetMustStay)
{
    ModelBuilder model = start(11);
    addConv(model, "x", "a", weights({8, 3, 3, 3}));
    model.constant("roi", Tensor({DataType::Float32, {0}}))
        .constant("scales", Tensor::of<float>({4}, {1, 1, 2, 2}))
        .node("Resize", {"a", "roi", "scales"}, {"y"},
              {{"coordinate_transformation_mode", "tf_half_pixel_for_nn"}});
    save(model);
    expectWords(quantize()["warnings"].at(0), {"only one scale", "Resize_y"});
    EXPECT_EQ(written.opset_import(0).version(), 11);
    EXPECT_LT(relativeError(), 0.03);
}

TEST_F(Quantize, TakesFloat16ExternalWeightsAndSubgraphs)
{
    constexpr DataType half = DataType::Float16;
    const Tensor filters = weights({8, 8, 1, 1}).as(half);
    folder.write("m.data", {reinterpret_cast<const char *>(filters.bytes()), filters.byteSize()});
    const auto branch = [](const std::string &type) {
        ModelBuilder body(11);
        body.node(type, {"a"}, {type}).output(type, {half, Shape(4, kFreeAxis)});
        return body;
    };
    ModelBuilder model = start(11, half);
    addConv(model, "x", "a", weights({8, 3, 3, 3}).as(half));
    model.constant("zero", Tensor({half, {}}))
        .node("ReduceMax", {"x"}, {"peak"}, {{"keepdims", 0}})
        .node("Greater", {"peak", "zero"}, {"isLit"})
        .node("If", {"isLit"}, {"b"})
        .subgraph("then_branch", branch("Clip"))
        .subgraph("else_branch", branch("Abs"))
        .externalConstant("w", filters.type(), "m.data")
        .node("Conv", {"b", "w"}, {"y"});
    save(model, half);
    EXPECT_EQ(quantize()["integer_layers"], 2);
    EXPECT_LT(relativeError(half), 0.03);
    expectFailure(1, "quantize m.onnx pictures --out m.data", {"which the model is read from"});
}

TEST_F(Quantize, HandsOnAllThatWasStatedOfTheOriginal)
{
    saveClassifier();
    folder.write("names.txt", "tench, a fish\ncat\ndog\n");
    folder.write("m.modelinfo",
                 "[onnxinfer]\nlabels-file=names.txt\nscale=1/128\nmean=1\nthreads=1\n");
    const std::string flags = " --color-order bgr --fit crop --max-detections 2";
    const Json report = quantize(flags);
    EXPECT_EQ(report["results"]["top_class"], Json::parse(R"({"same": 4, "of": 4})"));
    EXPECT_EQ(written.metadata_props(0).value(), "someone");

    Json expected = checked("m.onnx" + flags);
    expected["settings"].erase("labels-file");
    const Json got = checked("out/q.onnx");
    EXPECT_EQ(got["settings"], expected["settings"]);
    EXPECT_EQ(got["labels"], Json({"tench, a fish", "cat", "dog"}));
    EXPECT_EQ(checked("out/q.onnx --fit stretch")["settings"]["fit"]["value"], "stretch");
}

TEST_F(Quantize, AGuessThatIsCarriedMustStillBeStated)
{
    saveClassifier();
    ModelBuilder::from(folder.path() / "m.onnx")
        .metadata("onnxinfer", R"({"stated": {}, "implied": {}, "labels": [], "ids": {},
                                   "guessed": {"color-order": "bgr", "scale": "0.5"}})")
        .save(folder.path() / "other.onnx");
    expectWords(checked("other.onnx")["doubt"], {"on a guess", "color-order=bgr scale=0.5"});
    EXPECT_FALSE(checked("other.onnx --scale 0.5").contains("doubt"));
}

TEST_F(Quantize, MetadataMayNotNameFilesOrDevices)
{
    saveClassifier();
    for (const auto &[entry, words] : std::map<std::string, std::string>{
             {R"({"stated": {"labels-file": "names.txt"}})", "labels-file, which it may not"},
             {R"({"stated": {"provider": "qnn"}})", "provider, which it may not"},
             {R"({"stated": [)", "is damaged"}}) {
        ModelBuilder::from(folder.path() / "m.onnx")
            .metadata("onnxinfer", entry)
            .save(folder.path() / "other.onnx");
        expectFailure(1, "check other.onnx", {words.c_str()});
    }
}

TEST_F(Quantize, NamesAndSkipsWhatIsNoPicture)
{
    saveClassifier();
    folder.write("pictures/broken.jpg", "no picture");
    folder.write("pictures/notes.txt", "not meant as one");
    const Outcome outcome = onnxinfer(
        "quantize m.onnx pictures pictures/00.png absent.png --out q.onnx" + std::string(kAsRaw));
    EXPECT_EQ(outcome.status, 0);
    expectWords(outcome.errors, {"broken.jpg", "absent.png", "measuring ranges"});
    EXPECT_EQ(outcome.errors.find("notes.txt"), std::string::npos);
    EXPECT_EQ(outcome.errors.find('\r'), std::string::npos);
    expectWords(outcome.output, {"Wrote q.onnx", "on 16 pictures", "times the speed"});
}

TEST_F(Quantize, RefusesWithTheReasonAndWritesNothing)
{
    saveClassifier();
    quantize();
    const std::string original = read("m.onnx");
    create_symlink("m.onnx", folder.path() / "link.onnx");
    create_directory(folder.path() / "empty");
    folder.write("kept.onnx", "as it was");

    expectFailure(2, "quantize m.onnx pictures", {"--out is required"});
    expectFailure(2, "quantize m.onnx --out kept.onnx", {"PICTURES is required"});
    expectFailure(1, "quantize m.onnx empty --out kept.onnx", {"no picture", "at least 4"});
    expectFailure(1, "quantize m.onnx pictures/0[02].png --out kept.onnx", {"only 2 pictures"});
    expectFailure(1, "quantize shift.onnx pictures --out kept.onnx", {"not one picture"});
    expectFailure(1, "quantize out/q.onnx pictures --out kept.onnx", {"quantised already"});
    expectFailure(1, "quantize m.onnx pictures --out kept.onnx --provider x", {"no provider 'x'"});
    expectFailure(1, "quantize m.onnx pictures --out link.onnx", {"which the model is read from"});
    expectFailure(1, "quantize m.onnx pictures --out pictures/02.png", {"one of the pictures"});
    expectFailure(1, "quantize m.onnx pictures --out empty", {"not a file"});
    expectFailure(1, "quantize m.onnx pictures --out kept.onnx/q.onnx", {"not a folder"});
    EXPECT_EQ(read("m.onnx"), original);
    EXPECT_EQ(read("kept.onnx"), "as it was");
}

TEST_F(Quantize, ATrainedDetectorFindsTheSameFaces)
{
    REQUIRE_TEST_DATA(corpus, "corpus", "models/ultraface_slim_320_raw.onnx", "media/astronaut.png",
                      "media/street.png", "media/two_faces.png", "media/signer.png");
    std::string arguments = "quantize --json --float-share 0 --out q.onnx";
    for (const char *file : {"models/ultraface_slim_320_raw.onnx", "media/astronaut.png",
                             "media/street.png", "media/two_faces.png", "media/signer.png"})
        arguments += " '" + (corpus / file).string() + "'";
    const Json objects = Json::parse(onnxinfer(arguments).output)["results"]["objects"];
    EXPECT_EQ(objects["matched"], 2);
    EXPECT_EQ(objects["after"], 2);
    EXPECT_GT(objects["mean_iou"], 0.9);
}

} // namespace
} // namespace onnxinfer::test
