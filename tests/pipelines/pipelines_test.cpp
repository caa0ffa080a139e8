// Each script in pipelines/, with file names that are hard to quote.
#include "engine/base/file.h"
#include "gst/core/handles.h"
#include "tests/support/files.h"
#include "tests/support/model_builder.h"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <cmath>
#include <fstream>
#include <set>

namespace onnxinfer::gst {
namespace {

using namespace ::testing;
using Json = nlohmann::json;
using Path = std::filesystem::path;
using Arguments = Handle<char *, g_strfreev>;

class Scripts : public Test {
protected:
    static void SetUpTestSuite()
    {
        gst_init(nullptr, nullptr);
        ASSERT_TRUE(
            ObjectPtr<GstPlugin>(gst_plugin_load_file(g_getenv("ONNXINFER_PLUGIN"), nullptr)));
    }

    Path awkward(const Path &name) const
    {
        return folder_.path() / (R"(it's a "b" ! \c, $(d) é=)" + name.filename().string());
    }

    /// A copy of a corpus file, with a .modelinfo if there are `settings`.
    Path copyOf(const Path &file, const std::string &settings = "") const
    {
        Path copy = awkward(file);
        std::filesystem::copy_file(file, copy, std::filesystem::copy_options::skip_existing);
        if (!settings.empty()) {
            folder_.write(copy.filename().string() + ".modelinfo",
                          "[modelinfo]\nversion=1.0\n[onnxinfer]\n" + settings);
        }
        return copy;
    }

    /// Black, and 64 pixels square.
    Path picture() const
    {
        Path file = awkward("picture.png");
        play({"videotestsrc", "num-buffers=1", "pattern=black", "!",
              "video/x-raw,width=64,height=64", "!", "pngenc", "!", "filesink",
              "location=" + (folder_.path() / "picture").string()});
        std::filesystem::rename(folder_.path() / "picture", file);
        return file;
    }

    /// An Ultralytics export that finds one thing in the middle of any picture. `extras` follow its
    /// score.
    Path yolo(const std::string &task, const std::vector<float> &extras) const
    {
        constexpr int64_t kCells = 84;
        std::vector<float> row{32, 32, 20, 10, 0.9f};
        row.insert(row.end(), extras.begin(), extras.end());
        const Tensor rows({DataType::Float32, {1, std::ssize(row), kCells}});
        std::ranges::fill(rows.values<float>(), 0);
        for (size_t i = 0; i < row.size(); ++i)
            rows.values<float>()[i * kCells] = row[i];

        test::ModelBuilder model;
        model.input("images", {DataType::Float32, {1, 3, 64, 64}})
            .metadata("author", "Ultralytics")
            .metadata("task", task)
            .metadata("stride", "32")
            .metadata("names", "{0: 'thing'}");
        const auto give = [&](const std::string &name, const Tensor &values) {
            model.constant(name + "-values", values)
                .node("Identity", {name + "-values"}, {name})
                .output(name, values.type());
        };
        give("output0", rows);
        if (task == "pose")
            model.metadata("kpt_shape", "[17, 3]");
        if (task == "segment") {
            const Tensor prototypes({DataType::Float32, {1, std::ssize(extras), 16, 16}});
            std::ranges::fill(prototypes.values<float>(), 1);
            give("output1", prototypes);
        }
        return model.save(awkward(task + ".onnx"));
    }

    /// The JSON lines of a script.
    Json run(const char *script, std::vector<Path> arguments, int interval = 1) const
    {
        arguments.push_back(awkward("results.jsonl"));
        return play(launchLine(script, arguments, interval));
    }

    /// What the script passes to gst-launch-1.0, which could not load a plugin built with
    /// sanitizers.
    std::vector<std::string> launchLine(const char *script, const std::vector<Path> &arguments,
                                        int interval = 1) const
    {
        // A line that ends in a fakesink only looks into the input, and needs none of our elements.
        constexpr const char *standIn = R"(#!/bin/sh
case "$*" in *fakesink*) PATH=${PATH#*:} exec gst-launch-1.0 "$@" ;; esac
printf '%s\n' "$@"
)";
        permissions(folder_.write("gst-launch-1.0", standIn), std::filesystem::perms::owner_all);
        std::string command = fmt::format(
            "env {} INTERVAL={} {}",
            shellWord(fmt::format("PATH={}:{}", folder_.path().string(), g_getenv("PATH"))),
            interval, shellWord(Path(g_getenv("ONNXINFER_PIPELINES")) / script));
        for (const Path &argument : arguments)
            command += " " + shellWord(argument);
        char *printed = nullptr;
        int status = -1;
        g_spawn_command_line_sync(command.c_str(), &printed, nullptr, &status, nullptr);
        const StringPtr owner(printed);
        EXPECT_EQ(status, 0) << command;

        std::vector<std::string> line;
        const Arguments words(g_strsplit(printed ? printed : "", "\n", -1));
        for (char **word = words.get(); *word; ++word) {
            if (**word != '\0' && **word != '-')
                line.emplace_back(*word);
        }
        return line;
    }

    static Json play(const std::vector<std::string> &line)
    {
        std::vector<const char *> words(line.size() + 1);
        std::ranges::transform(line, words.begin(), &std::string::c_str);
        const ObjectPtr<GstElement> pipeline(
            gst_parse_launchv_full(words.data(), nullptr, GST_PARSE_FLAG_FATAL_ERRORS, nullptr));
        if (!pipeline) {
            ADD_FAILURE() << "cannot parse " << PrintToString(line);
            return {};
        }
        gst_object_ref_sink(pipeline.get());

        Json lines = Json::array();
        GstIterator *writers =
            gst_bin_iterate_all_by_element_factory_name(GST_BIN(pipeline.get()), "tensorjson");
        gst_iterator_foreach(writers, record, &lines);
        gst_iterator_free(writers);

        gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);
        const MiniObjectPtr<GstMessage> end(
            gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(pipeline.get()), GST_CLOCK_TIME_NONE,
                                       GstMessageType(GST_MESSAGE_EOS | GST_MESSAGE_ERROR)));
        if (GST_MESSAGE_TYPE(end.get()) == GST_MESSAGE_ERROR) {
            GError *error = nullptr;
            gst_message_parse_error(end.get(), &error, nullptr);
            ADD_FAILURE() << Handle<GError, g_error_free>(error)->message;
        }
        gst_element_set_state(pipeline.get(), GST_STATE_NULL);
        return lines;
    }

    /// The id of the person whose box is centred near a point.
    static Json idNear(const Json &line, double x, double y, double tolerance)
    {
        for (const Json &box : line.at("objects")) {
            if (box.at("label") == "person" &&
                std::hypot(double(box["x"]) + double(box["w"]) / 2 - x,
                           double(box["y"]) + double(box["h"]) / 2 - y) < tolerance)
                return box.at("track_id");
        }
        ADD_FAILURE() << "nobody is at " << x << "," << y << " in frame " << line["frame"];
        return {};
    }

private:
    /// Keeps the lines of a tensorjson.
    static void record(const GValue *writer, void *lines)
    {
        const ObjectPtr<GstPad> pad(
            gst_element_get_static_pad(GST_ELEMENT(g_value_get_object(writer)), "src"));
        gst_pad_add_probe(pad.get(), GST_PAD_PROBE_TYPE_BUFFER, keepLine, lines, nullptr);
    }

    static GstPadProbeReturn keepLine(GstPad * /*pad*/, GstPadProbeInfo *info, void *lines)
    {
        const MappedBuffer mapped(GST_PAD_PROBE_INFO_BUFFER(info), GST_MAP_READ);
        const auto *text = reinterpret_cast<const char *>(mapped.bytes().data());
        static_cast<Json *>(lines)->push_back(
            Json::parse(text, text + mapped.bytes().size(), nullptr, false));
        return GST_PAD_PROBE_OK;
    }

    static std::string shellWord(const std::string &text)
    {
        return StringPtr(g_shell_quote(text.c_str())).get();
    }

    test::ScratchFolder folder_;
};

TEST_F(Scripts, Detect)
{
    EXPECT_EQ(run("detect", {yolo("detect", {}), picture()})[0]["objects"][0]["label"], "thing");
}

TEST_F(Scripts, WritePicturesAndVideo)
{
    for (const auto &[name, magic] :
         {std::pair{"out.png", "PNG"}, {"out.jpg", "JFIF"}, {"out.webm", "webm"}}) {
        play(launchLine("detect", {yolo("detect", {}), picture(), awkward(name)}));
        EXPECT_THAT(readFile(awkward(name), "output", 1 << 20).substr(0, 64), HasSubstr(magic));
    }
}

class BlurFaces : public Scripts {
protected:
    /// Ten white frames of 65x48.
    Path clip(bool hasSound) const
    {
        play(wordsOf(fmt::format(
            "videotestsrc num-buffers=10 pattern=white ! video/x-raw,width=65,height=48 ! "
            "taginject tags=title=Jane ! jpegenc ! qtmux name=mux ! filesink location={}{}",
            scratch("clip.mov"),
            hasSound ? " audiotestsrc num-buffers=15 ! audio/x-raw,rate=48000 ! mux." : "")));
        std::filesystem::rename(scratch("clip.mov"), awkward("clip.mov"));
        return awkward("clip.mov");
    }

    /// Writes a quarter turn into the matrix of its track's header, as a phone does.
    static Path turned(Path video)
    {
        using namespace std::string_view_literals;
        constexpr auto quarterTurn = "\0\0\0\0\0\1\0\0\0\0\0\0\xff\xff\0\0\0\0\0\0"sv;
        std::string bytes = readFile(video, "clip", 1 << 20);
        bytes.replace(bytes.rfind("tkhd") + 44, quarterTurn.size(), quarterTurn);
        std::ofstream(video, std::ios::binary) << bytes;
        return video;
    }

    void redact(const Path &video) const
    {
        g_setenv("STYLE", "fill", TRUE);
        play(launchLine("blur-faces", {yolo("detect", {}), video, awkward("out.mp4")}));
        g_unsetenv("STYLE");
        std::filesystem::rename(awkward("out.mp4"), scratch("out.mp4"));
    }

    /// The bytes of one stream of the output.
    std::string decoded(const std::string &elements) const
    {
        play(wordsOf(fmt::format("filesrc location={} ! decodebin ! {} ! filesink location={}",
                                 scratch("out.mp4"), elements, scratch("raw"))));
        return readFile(scratch("raw"), "stream", 1 << 22);
    }

    std::string scratch(const char *name) const { return awkward("").replace_filename(name); }

    static std::vector<std::string> wordsOf(const std::string &line)
    {
        const Arguments words(g_strsplit(line.c_str(), " ", -1));
        return {words.get(), words.get() + g_strv_length(words.get())};
    }
};

TEST_F(BlurFaces, KeepsTheSoundButNoTags)
{
    const Path video = clip(true);
    ASSERT_THAT(readFile(video, "clip", 1 << 20), HasSubstr("Jane"));
    redact(video);
    EXPECT_THAT(readFile(scratch("out.mp4"), "output", 1 << 20), Not(HasSubstr("Jane")));
    const std::string luma = decoded("videoconvert ! video/x-raw,format=GRAY8,width=64,height=48");
    ASSERT_EQ(luma.size(), 10 * 64 * 48);
    EXPECT_LT(uint8_t(luma[24 * 64 + 32]), 30);
    EXPECT_GT(uint8_t(luma[0]), 220);

    const std::string sound = decoded("audioconvert ! audio/x-raw,format=S8,channels=1");
    // AAC adds up to two blocks of 1024 samples.
    EXPECT_NEAR(sound.size(), 16 * 1024, 1024);
    EXPECT_GT(std::ranges::max(sound, {}, [](char sample) { return int8_t(sample); }), 90);
}

TEST_F(BlurFaces, TurnsASilentVideoUpright)
{
    redact(turned(clip(false)));
    EXPECT_EQ(decoded("videoconvert ! video/x-raw,format=GRAY8,width=48,height=64").size(),
              10 * 48 * 64);
}

TEST_F(Scripts, Pose)
{
    Json lines = run("pose", {yolo("pose", std::vector<float>(51, 1)), picture()});
    EXPECT_EQ(lines[0]["objects"][0]["keypoints"].size(), 17);
}

TEST_F(Scripts, InstanceMasks)
{
    Json lines = run("instance-masks", {yolo("segment", std::vector<float>(32, 1)), picture()});
    Json &counts = lines[0]["objects"][0]["mask"]["counts"];
    EXPECT_EQ(counts.size(), 2 * 20 + 1);
    EXPECT_EQ(counts[0], 22 * 64 + 27);
    EXPECT_EQ(counts[1], 10);
}

TEST_F(Scripts, OrientedBoxes)
{
    EXPECT_EQ(run("oriented-boxes", {yolo("obb", {0.5f}), picture()})[0]["objects"][0]["angle"],
              0.5);
}

TEST_F(Scripts, Tiles)
{
    // The model has 64 pixels, so this makes four tiles, and finds a thing in the middle of each.
    const Path model = yolo("detect", {});
    Json lines = run("tiles", {copyOf(model, "tile-size=32\ntile-overlap=0\n"), picture()});
    std::set<std::pair<int, int>> corners;
    for (const Json &object : lines[0]["objects"])
        corners.emplace(object["x"], object["w"]);
    EXPECT_EQ(lines[0]["objects"].size(), 5);
    EXPECT_THAT(corners, ElementsAre(Pair(11, 10), Pair(22, 20), Pair(43, 10)));
}

TEST_F(Scripts, Raw)
{
    Json lines = run("raw", {yolo("detect", {}), picture()});
    EXPECT_EQ(lines[0]["inferred"], true);
    EXPECT_EQ(lines[0]["objects"], Json::array());
}

TEST_F(Scripts, Faces)
{
    REQUIRE_TEST_DATA(corpus, "corpus", "models/yunet_n_dynamic.onnx", "media/two_faces.png");
    Json lines =
        run("faces", {corpus / "models/yunet_n_dynamic.onnx", corpus / "media/two_faces.png"});
    ASSERT_EQ(lines[0]["objects"].size(), 2);
    EXPECT_EQ(lines[0]["objects"][0]["keypoints"].size(), 5);
}

TEST_F(Scripts, Classify)
{
    REQUIRE_TEST_DATA(corpus, "corpus", "models/squeezenet_fp16.onnx", "media/coffee.png");
    const Path model = copyOf(corpus / "models/squeezenet_fp16.onnx",
                              "color-order=bgr\nscale=1\nmean=104,117,123\nstd=1\nfit=stretch\n");
    EXPECT_EQ(run("classify", {model, corpus / "media/coffee.png"})[0]["classes"][0]["label"],
              "espresso");
}

TEST_F(Scripts, Semantic)
{
    REQUIRE_TEST_DATA(corpus, "corpus", "models/deeplab_v3_257.onnx", "media/chelsea.png");
    const Path model = copyOf(corpus / "models/deeplab_v3_257.onnx",
                              "color-order=rgb\nscale=1\nmean=127.5\nstd=127.5\nfit=stretch\n");
    Json object = run("semantic", {model, corpus / "media/chelsea.png"})[0]["objects"][0];
    EXPECT_EQ(object["label"], "cat");
    EXPECT_EQ(object["mask"]["size"], Json({300, 451}));
}

TEST_F(Scripts, ReadText)
{
    REQUIRE_TEST_DATA(corpus, "corpus", "models/ppocr_v3_det.onnx", "models/ppocr_v2_rec_en.onnx",
                      "labels/ppocr_en.txt", "media/page.png");
    const std::string common = "color-order=bgr\nscale=1\n";
    const Json lines =
        run("read-text",
            {copyOf(corpus / "models/ppocr_v3_det.onnx",
                    common + "mean=123.675,116.28,103.53\nstd=58.395,57.12,57.375\nfit=stretch\n"
                             "width=768\nheight=384\n"),
             copyOf(corpus / "models/ppocr_v2_rec_en.onnx", common + "mean=127.5\nstd=127.5\n"),
             copyOf(corpus / "labels/ppocr_en.txt"), corpus / "media/page.png"});
    EXPECT_THAT(lines.dump(), AllOf(HasSubstr("segmentation"), HasSubstr("markers")));
}

TEST_F(Scripts, ImageToImage)
{
    REQUIRE_TEST_DATA(corpus, "corpus", "models/super_resolution_x3.onnx", "media/camera.png");
    Json lines =
        run("image-to-image", {copyOf(corpus / "models/super_resolution_x3.onnx", "fit=stretch\n"),
                               corpus / "media/camera.png"});
    EXPECT_EQ(lines[0]["width"], 672);
}

TEST_F(Scripts, TrackKeepsTheSignersId)
{
    REQUIRE_TEST_DATA(corpus, "corpus", "models/yolox_nano.onnx", "media/signer.mp4");
    constexpr int kFrames = 270;
    for (const int interval : {1, 10}) {
        const Json lines = run(
            "track", {corpus / "models/yolox_nano.onnx", corpus / "media/signer.mp4"}, interval);
        ASSERT_EQ(lines.size(), kFrames);
        for (int i = 0; i < kFrames; ++i) {
            ASSERT_EQ(idNear(lines[i], 310, 280, 80), idNear(lines[0], 310, 280, 80)) << i;
            ASSERT_EQ(lines[i]["objects"][0].contains("predicted"), i % interval != 0) << i;
        }
    }
}

TEST_F(Scripts, CountAgreesWithTheLabelledWalkers)
{
    REQUIRE_TEST_DATA(corpus, "corpus", "models/yolox_nano.onnx", "media/street.mp4");
    const test::ScratchFolder folder;
    const auto rules =
        folder.write("street.rules", "[line path]\npoints=0.8,0;0.8,1\nlabels=person\n");
    const Json lines =
        run("count", {corpus / "models/yolox_nano.onnx", rules, corpus / "media/street.mp4"}, 3);
    ASSERT_EQ(lines.size(), 150);
    // As PETS 2009 has labelled these frames.
    EXPECT_NEAR(lines.back()["counts"]["path"]["forward"], 6, 1);
    EXPECT_NEAR(lines.back()["counts"]["path"]["backward"], 4, 1);
}

TEST_F(Scripts, EmbedGivesEachWalkerAnId)
{
    REQUIRE_TEST_DATA(corpus, "corpus", "models/yolox_nano.onnx", "models/person_reid_0288.onnx",
                      "media/street.mp4");
    const Json lines = run("embed", {corpus / "models/yolox_nano.onnx",
                                     copyOf(corpus / "models/person_reid_0288.onnx",
                                            "color-order=bgr\nscale=1\nfit=stretch\n"),
                                     corpus / "media/street.mp4"});
    ASSERT_EQ(lines.size(), 150);
    for (const Json &line : lines) {
        for (const Json &person : line.at("objects"))
            ASSERT_EQ(person.value("embedding", Json()).size(),
                      person.contains("predicted") ? 0 : 256);
    }

    // Another encoder's noise is enough to change who is who after an occlusion.
    if (file_size(corpus / "media/street.mp4") != 1176660)
        GTEST_SKIP() << "street.mp4 is not the encoding that was labelled";

    // Model-labelled from the pictures: frame, x and y. The first three pass behind a sign and
    // one another, and the second then stays there, unseen, for longer than max-lost-ms.
    const std::vector<std::vector<std::array<int, 3>>> walkers = {
        {{0, 663, 281}, {20, 459, 272}, {49, 451, 211}, {100, 363, 236}, {144, 733, 269}},
        {{0, 267, 263}, {20, 379, 233}, {49, 419, 220}},
        {{0, 516, 194}, {49, 386, 218}, {100, 392, 217}, {144, 398, 230}},
        {{20, 704, 324}, {49, 529, 263}, {100, 506, 183}, {144, 639, 141}},
        {{20, 741, 323}, {49, 577, 261}, {100, 529, 186}, {144, 656, 142}},
        {{45, 726, 328}, {100, 603, 196}, {144, 720, 144}},
        {{100, 230, 77}, {144, 100, 104}},
        {{120, 706, 248}, {144, 505, 225}},
        {{144, 658, 283}},
    };
    std::set<Json> ids;
    for (const auto &places : walkers) {
        std::set<Json> own;
        for (const auto &[frame, x, y] : places)
            own.insert(idNear(lines[frame], x, y, 12));
        EXPECT_THAT(own, SizeIs(1)) << PrintToString(places);
        ids.merge(own);
    }
    EXPECT_THAT(ids, SizeIs(walkers.size()));
}

} // namespace
} // namespace onnxinfer::gst
