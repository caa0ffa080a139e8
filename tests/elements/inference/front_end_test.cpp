// Windows of sound, what is made of them, and the events that come of them.
#include "engine/audio/front_end.h"
#include "engine/audio/onsets.h"
#include "tests/elements/inference/voice.h"
#include "tests/support/refusal.h"

#include <numeric>
#include <random>

namespace onnxinfer::audio {
namespace {

using namespace ::testing;
using namespace std::chrono_literals;
using test::mentions;
using test::refusal;
using test::voice;

Recipe recipeOf(const Shape &shape, std::string_view settings, std::vector<TensorInfo> others = {})
{
    others.insert(others.begin(), {"x", {DataType::Float32, shape}});
    return recipeFor({"m", others, std::make_shared<ModelProfile>()}, {settings, kUserSource});
}

std::vector<float> everyNth(const Tensor &tensor, int step)
{
    std::vector<float> values;
    for (int i = 0; i < tensor.count(); i += step)
        values.push_back(tensor.values<float>()[i]);
    return values;
}

auto isNear(const std::vector<float> &recorded)
{
    return Pointwise(FloatNear(1e-3f), recorded);
}

// From transformers 4.57: WhisperFeatureExtractor(feature_size=128, chunk_length=1).
TEST(FrontEnd, MakesWhispersFrames)
{
    const Tensor frames = inputsFor(recipeOf({1, 128, 100}, "features=whisper"), voice(16'000))[0];
    EXPECT_THAT(everyNth(frames, 1066),
                isNear({-0.088, 0.3643, 0.7449, -0.0869, 0.3752, 0.0617, 0.1779, 0.8402, -0.7949,
                        -0.7949, -0.7949, -0.7949, -0.7949}));
    // Those that reach beyond the ends.
    EXPECT_NEAR(frames.values<float>()[500], -0.1431, 1e-3);
    EXPECT_NEAR(frames.values<float>()[599], -0.0680, 1e-3);
}

// From kaldi-native-fbank, without dither.
TEST(FrontEnd, MakesKaldisFrames)
{
    const auto framesAt = [](int rate, const Shape &shape, std::string_view more) {
        const std::string settings =
            fmt::format("features=kaldi window=6000 sample-rate={} {}", rate, more);
        return everyNth(inputsFor(recipeOf(shape, settings), voice(6000, rate))[0], 241);
    };
    EXPECT_THAT(framesAt(16'000, {-1, -1, 80}, ""),
                isNear({7.9065, 5.2919, 10.4284, 13.8054, 14.5834, 14.5253, 16.7508, 15.8348,
                        9.2894, 17.8754, 20.1442, 21.4881}));
    EXPECT_THAT(framesAt(8000, {-1, 40}, "frame-window=hamming"),
                isNear({8.7893, 11.0167, 14.6188, 15.83, 9.8985, 19.9034, 19.3774, 17.4588, 11.2137,
                        20.5892, 22.3244, 19.7671, 15.2811}));
}

// From transformers 4.57: ASTFeatureExtractor(max_length=40).
TEST(FrontEnd, PadsKaldisFramesBeforeTheyAreLevelled)
{
    const Recipe recipe =
        recipeOf({1, 40, 128}, "features=kaldi sample-rate=16000 mel-bins=128 scale=1 "
                               "frame-window=hann mean=-4.2677393 std=9.1379948");
    EXPECT_THAT(everyNth(inputsFor(recipe, voice(6000))[0], 421),
                isNear({-0.9242, 0.3914, 0.6899, -1.2776, 0.2764, 0.2969, -1.2776, -1.2776, -0.0695,
                        -0.4393, -1.2776, 0.467, 0.467}));
}

TEST(FrontEnd, LevelsAShortWindowByItsOwnSamplesAndSaysWhichThoseAre)
{
    const Recipe recipe = recipeOf({-1, 4}, "sample-rate=8000 normalize=standard",
                                   {{"attention_mask", {DataType::Int64, {-1, -1}}},
                                    {"length", {DataType::Int64, {-1}}},
                                    {"sample_rate", {DataType::Int32, {}}}});
    const std::vector<Tensor> inputs = inputsFor(recipe, std::vector{0.25f, 0.75f});
    EXPECT_THAT(inputs[0].toVector<float>(), isNear({-1, 1, 0, 0}));
    EXPECT_THAT(inputs[1].toVector<int64_t>(), ElementsAre(1, 1, 0, 0));
    EXPECT_THAT(inputs[2].toVector<int64_t>(), ElementsAre(2));
    EXPECT_THAT(inputs[3].toVector<int32_t>(), ElementsAre(8000));
}

TEST(SoundRecipe, FindsTheBinsAndTheWindowInTheShape)
{
    const auto found = [](const Shape &shape, std::string_view settings) {
        const Recipe recipe = recipeOf(shape, settings);
        return std::tuple(recipe.usualInputs()[0].type.shape, recipe.hasBinsFirst,
                          recipe.cutting.window);
    };
    const std::string kaldi = "features=kaldi sample-rate=16000";
    EXPECT_THAT(found({-1, 80, 3000}, "features=whisper"),
                FieldsAre(Shape{1, 80, 3000}, true, 480'000));
    EXPECT_THAT(found({-1, -1, -1}, "features=whisper mel-bins=128"),
                FieldsAre(Shape{1, 128, 3000}, true, 480'000));
    EXPECT_THAT(found({1, 1024, 128}, kaldi), FieldsAre(Shape{1, 1024, 128}, false, 164'080));
    EXPECT_THAT(found({1, 1, 64, 101}, kaldi), FieldsAre(Shape{1, 1, 64, 101}, true, 16'400));
    EXPECT_THAT(found({1, 80, -1}, kaldi + " window=16000"),
                FieldsAre(Shape{1, 80, 98}, true, 16'000));
    EXPECT_THAT(found({15'600}, "sample-rate=16000"), FieldsAre(Shape{15'600}, false, 15'600));
    EXPECT_THAT(found({-1, 576, 1}, "sample-rate=16000 context=64"),
                FieldsAre(Shape{1, 576, 1}, false, 512));
}

TEST(SoundRecipe, IsNotForColourPicturesWhateverTheirName)
{
    const auto isForSound = [](const Shape &shape) {
        return takesSound({"m",
                           {{"features", {DataType::Float32, shape}}},
                           std::make_shared<ModelProfile>(),
                           false,
                           true},
                          {});
    };
    EXPECT_EQ(isForSound({1, 3, 32, 32}), false);
    EXPECT_EQ(isForSound({1, 1, 96, 64}), std::nullopt);
}

TEST(SoundRecipe, GuessesNothing)
{
    const auto complaint = [](const Shape &shape, std::string_view settings) {
        return refusal([&] { recipeOf(shape, settings); });
    };
    EXPECT_THAT(complaint({1, 16'000}, ""), EndsWith("likeliest is: sample-rate=16000"));
    EXPECT_THAT(complaint({1, -1}, "sample-rate=8000"), EndsWith("likeliest is: window=16000"));
    EXPECT_THAT(complaint({1, 80, 3000}, "sample-rate=16000"), EndsWith("is: features=whisper"));
    EXPECT_THAT(complaint({1, 3, 224, 224}, ""), mentions("give it video"));
    EXPECT_THAT(complaint({1, 400}, "sample-rate=8000 window=300"), mentions("a window of 400"));
    EXPECT_THAT(complaint({1, 400}, "sample-rate=8000 context=400"), mentions("leaves no window"));
    EXPECT_THAT(complaint({1, 1, 400}, "sample-rate=8000 features=kaldi"), mentions("of samples"));
    EXPECT_THAT(complaint({1, 80, 3000}, "features=whisper sample-rate=8000"),
                mentions("at 16000"));
    EXPECT_THAT(complaint({1, 80, 3000}, "features=whisper mel-bins=128"),
                mentions("128 mel bins"));
    EXPECT_THAT(complaint({1, -1, 80}, "features=kaldi sample-rate=8000 window=9"),
                mentions("a frame has 200"));
    EXPECT_THAT(
        refusal([] { recipeOf({1, 8}, "sample-rate=8000", {{"h", {DataType::Float32, {1, 8}}}}); }),
        mentions("set feedback"));
}

TEST(Cutter, GivesEachWindowHoweverTheSamplesCome)
{
    std::mt19937 random(1);
    const auto upTo = [&](int most) { return int(random() % (most + 1)); };
    for (int round = 0; round < 500; ++round) {
        const Cutting cutting{1 + upTo(8), 1 + upTo(8), upTo(12)};
        const int count = upTo(40);
        // After the silence, each sample is its place plus one.
        std::vector<float> padded(cutting.context + count);
        std::iota(padded.begin() + cutting.context, padded.end(), 1.0f);
        auto rest = std::span<const float>(padded).subspan(cutting.context);

        Cutter cutter(cutting);
        int64_t start = 0;
        int64_t heardUpTo = 0;
        for (bool hasEnded = false; !hasEnded;) {
            const size_t piece = std::min<size_t>(upTo(10), rest.size());
            cutter.add(rest.first(piece));
            rest = rest.subspan(piece);
            hasEnded = rest.empty();
            while (const auto window = cutter.next(hasEnded)) {
                ASSERT_EQ(window->start, start);
                ASSERT_EQ(start % cutting.hop, 0);
                ASSERT_EQ(window->end, std::min<int64_t>(start + cutting.window, count));
                ASSERT_GT(window->end, std::exchange(heardUpTo, window->end));
                ASSERT_TRUE(std::ranges::equal(
                    window->samples,
                    std::span(padded).subspan(start, cutting.context + window->end - start)));
                start = window->next;
            }
        }
        EXPECT_EQ(start, count);
        EXPECT_GE(heardUpTo, count - std::max(cutting.hop - cutting.window, 0));
    }
}

TEST(Cutter, EndsAWindowOfSpeechInAPause)
{
    std::vector<float> samples(4000, 0.5f);
    // One is too early, and one too short.
    for (const auto &[start, length] : {std::pair{1000, 100}, {2200, 20}, {2700, 5}})
        std::fill_n(samples.begin() + start, length, 0.01f);
    Cutter cutter({3000, 3000, 0, true});
    cutter.add(samples);
    EXPECT_THAT(cutter.next(false), Optional(FieldsAre(SizeIs(2210), 0, 2210, 2210)));
    EXPECT_EQ(cutter.next(false), std::nullopt);
    EXPECT_THAT(cutter.next(true), Optional(FieldsAre(SizeIs(1790), 2210, 4000, 4000)));
}

TEST(Onsets, TellOfASoundOnceUntilItHasLongBeenAbsent)
{
    // Each letter is a tenth of a second.
    const std::string heard =
        "b.bb.b" + std::string(49, '.') + "bb" + std::string(50, '.') + "bbaa";
    Onsets onsets;
    std::vector<std::string> told;
    for (size_t i = 0; i < heard.size(); ++i) {
        std::vector<std::string> labels;
        if (heard[i] != '.')
            labels.emplace_back(1, heard[i]);
        for (const vision::Event &event : onsets.update(labels, i * 100ms, 100ms))
            told.push_back(fmt::format("{} {} at {}", nameOf(event.type), event.label, i));
    }
    EXPECT_THAT(told, ElementsAre("sound b at 3", "sound b at 108", "sound a at 110"));
}

} // namespace
} // namespace onnxinfer::audio
