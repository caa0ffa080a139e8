#include "engine/audio/recipe.h"

#include "engine/audio/silero.h"
#include "engine/base/error.h"
#include "engine/base/image_input.h"
#include "engine/settings/published/formats.h"

namespace onnxinfer::audio {
namespace {

using Role = Recipe::Role;

constexpr int kUsualBins = 80;
constexpr int kMostBins = int(Key<>("mel-bins")->highest);
/// Of Whisper's windows, and of the longest that speech is read in.
constexpr int kLongWindowSeconds = 30;

bool mentions(const TensorInfo &input, std::initializer_list<std::string_view> words)
{
    const std::string name = inLowerCase(input.name);
    return std::ranges::any_of(
        words, [&](std::string_view word) { return name.find(word) != std::string::npos; });
}

Role roleOf(const TensorInfo &input)
{
    const bool isOneNumber = input.type.rank() == 0 || fits({1}, input.type.shape);
    if (isOneNumber && (input.name == "sr" || mentions(input, {"rate"})))
        return Role::Rate;
    // A length in floats may be a share of the longest.
    if (isOneNumber && !isFloat(input.type.element) && mentions(input, {"len"}))
        return Role::Length;
    return input.name == "attention_mask" && input.type.rank() == 2 ? Role::Mask : Role::Sound;
}

/// The axes that are neither of length 1 nor a batch's.
std::vector<int> longAxesOf(const Shape &shape)
{
    std::vector<int> axes;
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
        if (shape[axis] != 1)
            axes.push_back(axis);
    }
    if (axes.size() > 1 && axes[0] == 0 && shape[0] == kFreeAxis)
        axes.erase(axes.begin());
    return axes;
}

/// Builds a recipe step by step.
class Planner {
public:
    Planner(const SoundModel &model, const Settings &user) : model_(model)
    {
        recipe_.settings = user.over(model.profile->settings);
        requireWayAround(model.profile->obstacles, Setting::Owner::Convert, settings());
        recipe_.settings = settings().over(model.profile->published);
        if (isSilero(*model.profile))
            recipe_.settings = settingsOfSilero(settings(), model.profile->published);
    }

    Recipe plan() &&
    {
        findSound();
        chooseFeatures();
        requireStatements();
        chooseLevels();
        chooseAxes();
        chooseCutting();
        chooseInputs();
        return std::move(recipe_);
    }

private:
    const Settings &settings() const { return recipe_.settings; }
    bool isOfSamples() const { return recipe_.features == Features::Samples; }

    void findSound()
    {
        std::ranges::transform(model_.inputs, std::back_inserter(recipe_.roles), roleOf);
        require(std::ranges::count(recipe_.roles, Role::Sound) == 1,
                "the model '{}' takes {}, and there is only sound to give it; if the others are "
                "its state, set feedback on onnxinfer",
                model_.name, toString(model_.inputs));
        sound_ =
            model_.inputs[std::ranges::find(recipe_.roles, Role::Sound) - recipe_.roles.begin()];
        axes_ = longAxesOf(sound_.type.shape);
        // Frames and bins, without a batch.
        if (sound_.type.rank() == 2 && sound_.type.shape[1] != 1 && statedFeatures() &&
            statedFeatures() != Features::Samples)
            axes_ = {0, 1};
        require(axes_.size() == 1 || axes_.size() == 2,
                "the model '{}' takes {}, which holds neither one channel's samples nor its "
                "spectrogram; give it video, or take a model of sound",
                model_.name, toString({&sound_, 1}));
    }

    std::optional<Features> statedFeatures() const
    {
        return settings().choice<Features>("features");
    }

    void chooseFeatures()
    {
        recipe_.features = statedFeatures().value_or(Features::Samples);
        if (statedFeatures() && isOfSamples() != (axes_.size() == 1)) {
            settings().refuse(
                "features",
                fmt::format("but the model takes {}, which is the shape of {}",
                            toString({&sound_, 1}),
                            isOfSamples() ? "frames or of several channels" : "samples"));
        }
        const bool isWhisper = recipe_.features == Features::Whisper;
        recipe_.rate = settings().integer("sample-rate").value_or(isWhisper ? kWhisperRate : 0);
        if (isWhisper && recipe_.rate != kWhisperRate)
            settings().refuse("sample-rate", "but Whisper's features are made at 16000");
        if (!isOfSamples())
            recipe_.framing = isWhisper ? Framing::whisper() : Framing::kaldi(recipe_.rate);
    }

    bool readsText() const { return settings().text("decoder") == "ctc"; }

    void requireStatements() const
    {
        const Shape &shape = sound_.type.shape;
        const bool hasFreeLength =
            std::ranges::any_of(axes_, [&](int axis) { return shape[axis] == kFreeAxis; });
        std::string missing;
        if (recipe_.rate == 0)
            missing += " sample-rate=16000";
        if (!statedFeatures() && axes_.size() == 2)
            missing += shape[axes_[1]] == 3000 ? " features=whisper" : " features=kaldi";
        if (sound_.name == published::kHubSoundInputs[0] && axes_.size() == 1 &&
            !settings().has("normalize"))
            missing += " normalize=standard";
        if (hasFreeLength && !settings().has("window") && !readsText() &&
            recipe_.features != Features::Whisper)
            missing += " window=16000";
        require(missing.empty(),
                "the model '{}' takes {}, and does not say how its sound is prepared. Set what it "
                "was trained with on tensorconvert or in a .modelinfo; the likeliest is:{}",
                model_.name, toString({&sound_, 1}), missing);
    }

    float oneNumber(Key<Settings::Numbers> key, float otherwise) const
    {
        const std::vector<float> numbers = settings().numbers(key);
        if (numbers.size() > 1)
            settings().refuse(*key, "but must be one number for sound");
        return numbers.empty() ? otherwise : numbers[0];
    }

    void chooseLevels()
    {
        const bool countsInIntegers =
            recipe_.features == Features::Kaldi || sound_.type.element == DataType::Int16;
        require(isFloat(sound_.type.element) || sound_.type.element == DataType::Int16 ||
                    settings().has("scale"),
                "the model '{}' takes {}; set scale to what a sample of 1 is to become",
                model_.name, toString({&sound_, 1}));
        recipe_.scale = float(settings().number("scale").value_or(countsInIntegers ? 32768 : 1));
        recipe_.normalization =
            settings().choice<Normalization>("normalize").value_or(Normalization::None);
        recipe_.mean = oneNumber("mean", 0);
        recipe_.deviation = oneNumber("std", 1);
        if (recipe_.deviation == 0)
            settings().refuse("std", "but must not be 0");
        recipe_.taper = settings().choice<Taper>("frame-window").value_or(Taper::Povey);
    }

    void chooseAxes()
    {
        timeAxis_ = axes_[0];
        if (isOfSamples())
            return;
        const Shape &shape = sound_.type.shape;
        const auto stated = settings().integer("mel-bins");
        const auto likeness = [&](int axis) {
            const int64_t length = shape[axis];
            if (length == kFreeAxis)
                return 1;
            if (stated ? length != *stated : length > kMostBins)
                return 0;
            return length == 40 || length == 64 || length == 80 || length == 128 ? 3 : 2;
        };
        const int first = likeness(axes_[0]);
        const int second = likeness(axes_[1]);
        require(first > 0 || second > 0,
                "the model '{}' takes {}, which has no axis of {} mel bins", model_.name,
                toString({&sound_, 1}),
                stated ? std::to_string(*stated) : fmt::format("up to {}", kMostBins));
        recipe_.hasBinsFirst =
            first != second ? first > second : recipe_.features == Features::Whisper;
        timeAxis_ = axes_[recipe_.hasBinsFirst ? 1 : 0];
        int64_t &bins = sound_.type.shape[axes_[recipe_.hasBinsFirst ? 0 : 1]];
        bins = bins == kFreeAxis ? stated.value_or(kUsualBins) : bins;
        recipe_.bins = int(bins);
    }

    void chooseCutting()
    {
        const int64_t fixed = sound_.type.shape[timeAxis_];
        const int context = settings().integer("context").value_or(0);
        const int64_t room = fixed != kFreeAxis
                                 ? recipe_.framing.samplesFor(fixed)
                                 : int64_t{kLongWindowSeconds} * recipe_.rate + context;
        require(room - context > 0 && room - context <= table::kMostSamples,
                "the model '{}' takes {}, which after a context of {} leaves no window of 1 to {} "
                "samples",
                model_.name, toString({&sound_, 1}), context, table::kMostSamples);
        const int window = settings().integer("window").value_or(int(room - context));
        const int64_t length = recipe_.framing.framesIn(window + context);
        if (window + context < recipe_.framing.length)
            settings().refuse("window", fmt::format("but a frame has {}", recipe_.framing.length));
        // Frames are padded by custom, but a model of samples would hear the silence as sound.
        if (fixed != kFreeAxis && (isOfSamples() ? length != fixed : length > fixed)) {
            settings().refuse("window",
                              fmt::format("but the model takes {}, which is a window of {}",
                                          toString({&sound_, 1}), room - context));
        }

        const bool isElastic =
            fixed == kFreeAxis && !model_.hasState && recipe_.features != Features::Whisper;
        recipe_.cutting = {window, settings().integer("hop").value_or(window), context,
                           isElastic && readsText() && !settings().has("hop")};
        // A model's layers need some length. More padding would change what is read.
        const int64_t least = recipe_.framing.framesIn(recipe_.rate / (readsText() ? 10 : 1));
        recipe_.shortest = isElastic ? std::min(length, least) : std::max(length, fixed);
        sound_.type.shape[timeAxis_] = isElastic ? kFreeAxis : recipe_.shortest;
    }

    void chooseInputs()
    {
        for (size_t i = 0; i < model_.inputs.size(); ++i) {
            const Role role = recipe_.roles[i];
            Shape &shape =
                recipe_.inputs.emplace_back(role == Role::Sound ? sound_ : model_.inputs[i])
                    .type.shape;
            std::ranges::replace(shape, kFreeAxis, 1);
            if (role == Role::Sound || role == Role::Mask)
                shape[role == Role::Sound ? timeAxis_ : 1] = sound_.type.shape[timeAxis_];
        }
    }

    const SoundModel &model_;
    Recipe recipe_;
    TensorInfo sound_;
    std::vector<int> axes_;
    int timeAxis_ = 0;
};

} // namespace

int64_t Recipe::lengthFor(int64_t samples) const
{
    return std::max(framing.framesIn(samples), shortest);
}

std::vector<TensorType> Recipe::typesFor(int64_t samples) const
{
    std::vector<TensorType> types = typesOf(inputs);
    for (TensorType &type : types)
        std::ranges::replace(type.shape, kFreeAxis, lengthFor(samples));
    return types;
}

std::vector<TensorInfo> Recipe::usualInputs() const
{
    return withTypes(inputs, typesFor(cutting.context + cutting.window));
}

bool speaksOfSound(const Settings &settings)
{
    return settings.has("sample-rate") || settings.has("window") || settings.has("hop") ||
           settings.has("features");
}

std::optional<bool> takesSound(const SoundModel &model, const Settings &user)
{
    if (speaksOfSound(user.over(model.profile->settings).over(model.profile->published)))
        return true;
    const auto suggestsSound = [](const TensorInfo &input) {
        const auto picture = findImageInput({&input, 1});
        return (!picture || picture->channels() != 3) &&
               mentions(input, {"audio", "wave", "mel", "fbank", "spec", "feat", "input_values"});
    };
    if (!model.fitsPictures || std::ranges::any_of(model.inputs, suggestsSound))
        return std::nullopt;
    return false;
}

Recipe recipeFor(const SoundModel &model, const Settings &user)
{
    return Planner(model, user).plan();
}

Recipe recipeWithoutModel(std::vector<TensorInfo> wanted, const Settings &user, int streamRate)
{
    const auto profile = std::make_shared<ModelProfile>();
    const Features features = user.choice<Features>("features").value_or(Features::Samples);
    if (features != Features::Whisper)
        profile->published.offer("sample-rate", std::to_string(streamRate), "the stream");
    if (wanted.empty()) {
        require(user.has("window") || features == Features::Whisper,
                "no model follows that could tell how to cut the sound; set window");
        const Shape shape(features == Features::Samples ? 2 : 3, kFreeAxis);
        wanted = {{"sound", {DataType::Float32, shape}}};
    }
    // State is what keeps a recipe to one shape.
    return recipeFor(
        {.name = "in the caps", .inputs = wanted, .profile = profile, .hasState = true}, user);
}

} // namespace onnxinfer::audio
