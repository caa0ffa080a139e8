// Sound through the three elements.
#include "tests/elements/inference/pipeline.h"
#include "tests/elements/inference/voice.h"
#include "tests/support/model_builder.h"

#include <nlohmann/json.hpp>

namespace onnxinfer::gst {
namespace {

using namespace ::testing;
using test::mentions;
using test::ModelBuilder;
using test::voice;

constexpr GstClockTime kTenth = 100 * GST_MSECOND;
const std::string kSoundSource = "appsrc name=in format=time max-bytes=0 ! ";

std::string floatCaps(int rate, int channels = 1)
{
    return fmt::format("audio/x-raw,format=F32LE,layout=interleaved,rate={},channels={}", rate,
                       channels);
}

void pushSound(const Pipeline &pipeline, std::span<const float> samples,
               GstClockTime pts = GST_CLOCK_TIME_NONE)
{
    BufferPtr buffer = bufferOf(std::as_bytes(samples));
    GST_BUFFER_PTS(buffer.get()) = pts;
    pipeline.push(std::move(buffer));
}

/// Of all the buffers that pass a pad.
template <typename T>
void gather(const Pipeline &pipeline, const char *element, const char *pad, std::vector<T> &all)
{
    pipeline.probe(element, pad, GST_PAD_PROBE_TYPE_BUFFER, [&](GstPadProbeInfo *info) {
        std::ranges::copy(valuesOf<T>(gst_pad_probe_info_get_buffer(info)),
                          std::back_inserter(all));
    });
}

class Sound : public Test {
protected:
    /// It hears a tenth of a second. Its class "loud" scores the highest sample.
    std::string meter(const std::string &name = "meter", int rate = 8000) const
    {
        folder.write(
            name + ".modelinfo",
            fmt::format("[onnxinfer]\nsample-rate={}\nlabels=loud\nactivation=none\n", rate));
        return quoted(ModelBuilder()
                          .input("x", {DataType::Float32, {1, rate / 10}})
                          .node("ReduceMax", {"x"}, {"y"}, {{"axes", Shape{1}}})
                          .output("y")
                          .save(folder.path() / (name + ".onnx")));
    }

    static std::string chain(const std::string &model, const std::string &properties = "")
    {
        return fmt::format("tensorconvert name=convert {} ! onnxinfer name=infer model={} ! "
                           "tensordecode name=decode ! ",
                           properties, model);
    }

    static Json heard(const std::string &line, std::span<const float> samples,
                      const std::string &caps)
    {
        Pipeline pipeline(kSoundSource + line + kJsonSink);
        pipeline.setState(GST_STATE_PLAYING);
        pipeline.setCaps(caps);
        pushSound(pipeline, samples);
        Json lines = pipeline.finish();
        return pipeline.errors.empty() ? lines : Json(pipeline.errors[0]);
    }

    test::ScratchFolder folder;
};

TEST_F(Sound, GivesALineForEachWindowAndAnEventForANewSound)
{
    std::vector<float> samples(2200, 0.25f);
    samples[800] = samples[2199] = 0.75f;
    Pipeline pipeline(kSoundSource + chain(meter(), "hop=400") + kJsonSink);
    pipeline.setState(GST_STATE_PLAYING);
    pipeline.setCaps(floatCaps(8000));
    pushSound(pipeline, samples, GST_SECOND);
    const Json lines = pipeline.finish();
    EXPECT_EQ(column(lines, "/classes/0/score"), Json({0.25, 0.75, 0.75, 0.25, 0.75}));
    EXPECT_EQ(lines.at(4), Json::parse(R"({"frame": 4, "pts": 1200000000, "duration": 75000000,
        "inferred": true, "objects": [],
        "classes": [{"model": "meter", "label": "loud", "class_id": 0, "score": 0.75}]})"));

    Pipeline alarm("audiotestsrc num-buffers=5 samplesperbuffer=800 ! " + chain(meter()) +
                   "tensorjson lines=events ! appsink name=out sync=false");
    const Json events = alarm.run();
    EXPECT_EQ(column(events, "/pts"), Json({kTenth}));
    EXPECT_EQ(events.at(0).at("events"),
              Json::parse(R"([{"type": "sound", "track_id": -1, "label": "loud"}])"));
    EXPECT_THAT(alarm.notices, Contains(mentions("onnxinfer-event", "sound", "loud")));
}

TEST_F(Sound, LeavesAsItCameAndIsHeardAsGStreamerWouldConvertIt)
{
    for (const std::string caps :
         {"format=F32LE,rate=44100,channels=2",
          "format=S16LE,rate=48000,channels=6,channel-mask=(bitmask)0x3f",
          "format=S24BE,rate=4000,channels=1", "format=U8,rate=8000,channels=1"}) {
        SCOPED_TRACE(caps);
        const std::string source =
            "audiotestsrc num-buffers=9 samplesperbuffer=1111 freq=300 ! audio/x-raw," + caps;
        Pipeline pipeline(source + " ! " + chain(meter()) + "fakesink");
        std::vector<uint8_t> before, after;
        std::vector<float> ours, theirs;
        gather(pipeline, "convert", "sink", before);
        gather(pipeline, "convert", "src", ours);
        gather(pipeline, "decode", "src", after);
        pipeline.run();
        EXPECT_THAT(pipeline.errors, IsEmpty());
        EXPECT_TRUE(before == after);

        Pipeline reference(source + " ! audioconvert ! audio/x-raw,format=F32LE,channels=1 ! "
                                    "audioresample name=last ! audio/x-raw,rate=8000 ! fakesink");
        gather(reference, "last", "src", theirs);
        reference.run();
        ASSERT_EQ(ours.size(), (theirs.size() + 799) / 800 * 800);
        ours.resize(theirs.size());
        EXPECT_THAT(ours, Pointwise(FloatNear(1e-4f), theirs));
    }
}

TEST_F(Sound, MayComeInPlanesOrInChannelsWithoutPlaces)
{
    std::vector<float> stereo;
    for (const float sample : voice(5000))
        stereo.insert(stereo.end(), {sample, 0.5f});
    Pipeline pipeline(kSoundSource + "audioconvert ! audio/x-raw,layout=non-interleaved ! " +
                      chain(meter()) + "audioconvert name=last ! " + floatCaps(11'025, 2) +
                      " ! fakesink");
    std::vector<float> after;
    gather(pipeline, "last", "src", after);
    pipeline.setState(GST_STATE_PLAYING);
    pipeline.setCaps(floatCaps(11'025, 2));
    for (size_t start = 0; start < stereo.size(); start += 1000)
        pushSound(pipeline, std::span(stereo).subspan(start, 1000));
    pipeline.finish();
    EXPECT_TRUE(after == stereo);

    const Json lines = heard(chain(meter()), std::vector{0.9f, 0.3f, 0.f, NAN, 1.f, 1.f},
                             floatCaps(8000, 3) + ",channel-mask=(bitmask)0");
    EXPECT_EQ(column(lines, "/classes/0/score"), Json({0.4}));
}

TEST_F(Sound, AsksItsSourceForTheModelsOwnFormatAndTellsItsLatency)
{
    Pipeline pipeline("audiotestsrc is-live=true ! " + chain(meter()) + "appsink name=out");
    pipeline.setState(GST_STATE_PLAYING);
    const SamplePtr sample = pipeline.pull();
    ASSERT_TRUE(sample);
    EXPECT_TRUE(gst_caps_is_subset(gst_sample_get_caps(sample.get()),
                                   CapsPtr(gst_caps_from_string(floatCaps(8000).c_str())).get()));
    const auto latencyAt = [&](const char *name, auto *ask) {
        const QueryPtr query(gst_query_new_latency());
        ask(ObjectPtr<GstPad>(gst_element_get_static_pad(pipeline.element("convert"), name)).get(),
            query.get());
        GstClockTime least = 0;
        gst_query_parse_latency(query.get(), nullptr, &least, nullptr);
        return least;
    };
    EXPECT_EQ(latencyAt("src", gst_pad_query) - latencyAt("sink", gst_pad_peer_query), kTenth);
}

using Decodebin = Sound;

TEST_F(Decodebin, GivesAModelItsOwnMediumOfAFileThatHasBoth)
{
    const Models models;
    const std::string file = quoted(folder.path() / "both.mkv");
    const std::string sound = "audiotestsrc num-buffers=2 samplesperbuffer=4410 ! mux. ";
    const std::string video = testVideo(3) + " ! videoconvert ! jpegenc ! mux. ";
    const std::string source = "filesrc location=" + file + " ! decodebin ! queue ! ";
    const std::string hearing = source + chain(meter()) + kJsonSink;
    const std::string seeing =
        source + chain(models.colours(), "color-order=rgb scale=1 fit=stretch") + kJsonSink;
    for (const std::string &streams : {sound + video, video + sound}) {
        Pipeline(fmt::format("{} matroskamux name=mux ! filesink location={}", streams, file))
            .run();
        EXPECT_EQ(column(Pipeline(hearing).run(), "/duration"), Json({kTenth, kTenth}));
        EXPECT_EQ(column(Pipeline(seeing).run(), "/classes/0/class_id"), Json({0, 0, 0}));
    }
}

TEST_F(Sound, FollowsItsCapsAndItsPropertiesWhilePlaying)
{
    Pipeline pipeline(kSoundSource + chain(meter()) + kJsonSink);
    pipeline.setState(GST_STATE_PLAYING);
    pipeline.setCaps(floatCaps(8000));
    pushSound(pipeline, std::vector(400, 0.25f));
    pipeline.setCaps(floatCaps(8000, 2));
    pushSound(pipeline, std::vector(1600, 0.5f));
    EXPECT_EQ(pipeline.pullLine().at("duration"), kTenth / 2);
    EXPECT_EQ(pipeline.pullLine().at("pts"), kTenth / 2);

    for (const auto &[property, value, score] :
         {std::tuple{"scale", "0.5", 0.25}, {"window", "7", 0.25}}) {
        pipeline.set("convert", property, value);
        pushSound(pipeline, std::vector(1600, 0.5f));
        EXPECT_EQ(pipeline.pullLine().at("classes").at(0).at("score"), score);
    }
    EXPECT_TRUE(pipeline.hasWarned("keeping the earlier settings"));
}

TEST_F(Sound, NoWindowSpansAGapOrOutlivesASeek)
{
    Pipeline pipeline(kSoundSource + chain(meter()) + kJsonSink);
    pipeline.setState(GST_STATE_PLAYING);
    pipeline.setCaps(floatCaps(8000));
    pushSound(pipeline, std::vector(400, 0.25f), 0);
    pushSound(pipeline, std::vector(600, 0.5f), 60 * GST_MSECOND);
    pushSound(pipeline, std::vector(800, 0.125f), GST_SECOND);
    const Json lines = pipeline.finish();
    EXPECT_EQ(column(lines, "/pts"), Json({0, kTenth, GST_SECOND}));
    EXPECT_EQ(column(lines, "/classes/0/score"), Json({0.5, 0.5, 0.125}));

    Pipeline seeking("audiotestsrc samplesperbuffer=700 ! " + chain(meter()) + kJsonSink +
                     " max-buffers=1");
    ASSERT_TRUE(seeking.setState(GST_STATE_PAUSED));
    ASSERT_TRUE(gst_element_seek_simple(seeking.get(), GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
                                        7 * GST_SECOND));
    ASSERT_TRUE(seeking.setState(GST_STATE_PLAYING));
    EXPECT_EQ(seeking.pullLine().at("pts"), 7 * GST_SECOND);
    EXPECT_EQ(seeking.pullLine().at("pts"), 7 * GST_SECOND + kTenth);
}

TEST_F(Sound, AnotherModelHearsOnlyWhatWasCutForIt)
{
    Pipeline pipeline(kSoundSource + chain(meter()) + kJsonSink);
    pipeline.setState(GST_STATE_PLAYING);
    pipeline.setCaps(floatCaps(8000));
    const std::vector tenth(800, 0.25f);
    pushSound(pipeline, tenth);
    EXPECT_EQ(pipeline.pullLine().at("classes").at(0).at("model"), "meter");
    pipeline.set("infer", "model", meter("finer", 16'000));
    for (int i = 0; i < 3; ++i)
        pushSound(pipeline, tenth);
    const Json lines = pipeline.finish();
    EXPECT_THAT(pipeline.warnings, IsEmpty());
    EXPECT_EQ(column(lines, "/pts"), Json({kTenth, 2 * kTenth, 3 * kTenth}));
    EXPECT_EQ(column(lines, "/inferred"), Json({false, true, true}));
    EXPECT_EQ(lines.at(2).at("classes").at(0).at("model"), "finer");
}

TEST_F(Sound, ALongWindowDoesNotStallTheOtherBranchesOfATee)
{
    Pipeline pipeline(fmt::format(
        "audiotestsrc num-buffers=50 samplesperbuffer=800 ! {} ! tee name=both ! queue ! fakesink "
        "both. ! queue ! tensorconvert window=32000 ! appsink name=raw sync=false "
        "wait-on-eos=false",
        floatCaps(8000)));
    std::vector<float> windows;
    gather(pipeline, "raw", "sink", windows);
    pipeline.run();
    EXPECT_EQ(windows.size(), 64'000);
}

TEST_F(Sound, RowsOfScoresAreAveraged)
{
    folder.write("rows.modelinfo", "[onnxinfer]\nsample-rate=8000\ndecoder=classes\nlabels=a,b\n");
    const std::string model = quoted(ModelBuilder()
                                         .input("x", {DataType::Float32, {6}})
                                         .constant("shape", Tensor::of<int64_t>({2}, {3, 2}))
                                         .node("Reshape", {"x", "shape"}, {"rows"})
                                         .node("Softmax", {"rows"}, {"y"})
                                         .output("y")
                                         .save(folder.path() / "rows.onnx"));
    const Json lines =
        heard(chain(model), std::vector{0.f, 1.f, 0.f, 0.f, 0.f, 0.f}, floatCaps(8000));
    EXPECT_EQ(lines.at(0).at("classes").at(0).at("label"), "b");
    EXPECT_NEAR(lines[0]["classes"][0].at("score"), (1 / (1 + std::exp(-1.0)) + 0.5 + 0.5) / 3,
                1e-4);
}

TEST_F(Sound, MistakesAreNamed)
{
    const Models models;
    const std::vector silence(800, 0.f);
    const auto complaint = [&](const std::string &line) {
        return heard(line, silence, floatCaps(8000)).dump();
    };
    EXPECT_THAT(complaint(chain(models.echo({{DataType::Float32, {1, 800}}}))),
                mentions("sample-rate=16000"));
    EXPECT_THAT(complaint(chain(meter(), "region=tiles")), mentions("leave region unset"));
    EXPECT_THAT(complaint(chain(meter()) + "tensorconvert ! onnxinfer model=" + meter() +
                          " ! tensordecode ! "),
                mentions("results of decode would be lost", "tee"));
    EXPECT_THAT(complaint("tensorconvert ! onnxinfer model=" + meter() +
                          " ! tensordecode decoder=yolox ! "),
                mentions("is for pictures", "classes"));
    const auto errorOf = [](const std::string &line) {
        Pipeline pipeline(line + kJsonSink);
        pipeline.run();
        return pipeline.errors;
    };
    EXPECT_THAT(errorOf("videotestsrc ! " + chain(meter())),
                ElementsAre(mentions("this is video")));
    EXPECT_THAT(errorOf("audiotestsrc ! " + chain(models.colours())),
                ElementsAre(mentions("give it video")));
    EXPECT_THAT(heard(chain(meter()), std::vector(3, 0.f), floatCaps(8000, 2)).dump(),
                mentions("rawaudioparse"));
}

TEST_F(Sound, AHubsFilesMakeAModelReadText)
{
    // Five samples are one step's scores, so the highest of them is its token.
    const std::string model = quoted(ModelBuilder()
                                         .input("input_values", {DataType::Float32, {-1, -1}})
                                         .constant("shape", Tensor::of<int64_t>({3}, {1, -1, 5}))
                                         .node("Reshape", {"input_values", "shape"}, {"logits"})
                                         .output("logits")
                                         .save(folder.path() / "model.onnx"));
    folder.write("config.json", R"({"architectures": ["Wav2Vec2ForCTC"]})");
    folder.write("preprocessor_config.json", R"({"sampling_rate": 1000, "do_normalize": true})");
    folder.write("vocab.json", R"({"|": 0, "H": 1, "I": 2, "[PAD]": 3})");
    std::vector<float> samples;
    for (const int token : {3, 1, 1, 2, 3, 2, 0, 0, 3, 4, 1, 3, 3, 3, 3, 3, 3, 3, 3, 2, 0}) {
        for (int i = 0; i < 5; ++i)
            samples.push_back(i == token ? 0.01f : 0);
    }
    const Json lines = heard(chain(model), samples, floatCaps(1000));
    EXPECT_EQ(column(lines, "/text"), Json({"HII HI"}));
    // Levelled, a step's scores are 2 and four times -0.5.
    EXPECT_NEAR(lines.at(0).at("text_score"), 1 / (1 + 4 * std::exp(-2.5)), 0.005);

    folder.write("preprocessor_config.json",
                 R"({"feature_extractor_type": "ClapFeatureExtractor"})");
    EXPECT_THAT(heard(chain(model), samples, floatCaps(1000)).dump(),
                mentions("ClapFeatureExtractor", "state sample-rate, features and normalize"));
}

TEST_F(Sound, AHubsFilesMakeAModelClassifyIt)
{
    const std::string model =
        quoted(ModelBuilder()
                   .input("input_values", {DataType::Float32, {-1, 40, 128}})
                   .constant("places", Tensor::of<int64_t>({2}, {421, 842}))
                   .node("Flatten", {"input_values"}, {"row"})
                   .node("Gather", {"row", "places"}, {"logits"}, {{"axis", int64_t{1}}})
                   .output("logits")
                   .save(folder.path() / "model.onnx"));
    folder.write(
        "config.json",
        R"({"architectures": ["ASTForAudioClassification"], "id2label": {"0": "Dog", "1": "Cat"}})");
    folder.write("preprocessor_config.json",
                 R"({"feature_extractor_type": "ASTFeatureExtractor"})");
    const Json best = heard(chain(model), voice(6000), floatCaps(16'000)).at(0).at("classes").at(0);
    EXPECT_EQ(best.at("label"), "Cat");
    // Transformers' extractor has 0.3914 and 0.6899 in these places.
    EXPECT_NEAR(best.at("score"), 1 / (1 + std::exp(0.3914 - 0.6899)), 1e-3);
}

TEST_F(Sound, SileroNeedsNoPropertyAndAgreesWithOnnxRuntime)
{
    REQUIRE_TEST_DATA(silero, "corpus/models/silero_vad_16k.onnx");
    const std::vector<double> recorded{0.0239, 0.2411, 0.4465, 0.4403, 0.6733, 0.9302,
                                       0.9716, 0.9272, 0.9793, 0.9568, 0.9883, 0.9907,
                                       0.9525, 0.7887, 0.7274, 0.7344, 0.858,  0.9325,
                                       0.9176, 0.9485, 0.9627, 0.9856, 0.9914, 0.9673};
    for (const char *properties : {"", "window=576 hop=512 sample-rate=16000"}) {
        const Json lines =
            heard(chain(quoted(silero), properties), voice(12'000), floatCaps(16'000));
        EXPECT_THAT(column(lines, "/classes/0/score").get<std::vector<double>>(),
                    Pointwise(DoubleNear(2e-4), recorded));
        EXPECT_EQ(lines.at(10).at("events").at(0).at("label"), "speech");
    }
    for (const auto &[property, remedy] : {std::pair{"window=400", "windows of 512"},
                                           {"hop=256", "each sample once"},
                                           {"inference-interval=2", "needs each window"}})
        EXPECT_THAT(heard(chain(quoted(silero), property), voice(800), floatCaps(16'000)).dump(),
                    mentions(remedy));

    // An application that gives the state keeps it.
    Pipeline own(
        fmt::format("appsrc name=in ! onnxinfer model={} ! appsink name=out", quoted(silero)));
    own.setState(GST_STATE_PLAYING);
    own.setCaps("application/x-tensors,names=<input,state,sr>,shapes=<<1,576>,<2,1,128>,<>>");
    std::vector<float> inputs = voice(512);
    inputs.insert(inputs.begin(), 64, 0);
    inputs.resize(576 + 256);
    const int64_t rate = 16'000;
    for (int run = 0; run < 2; ++run) {
        own.push(
            BufferPtr(gst_buffer_append(bufferOf(std::as_bytes(std::span(inputs))).release(),
                                        bufferOf(std::as_bytes(std::span(&rate, 1))).release())));
        EXPECT_NEAR(valuesOf<float>(gst_sample_get_buffer(own.pull().get())).at(0), recorded[0],
                    2e-4);
    }
}

} // namespace
} // namespace onnxinfer::gst
