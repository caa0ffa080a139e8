// Text read by connectionist temporal classification: a character, or a blank, for each step.
#include "engine/base/error.h"
#include "engine/settings/labels/labels.h"
#include "engine/vision/decode/parts/detector_clues.h"
#include "engine/vision/decode/parts/probabilities.h"

#include <limits>
#include <utility>

namespace onnxinfer::vision {
namespace {

/// The tallest that a reader of lines takes them.
constexpr int kTallestLine = 64;

/// Each range is its first and its last character.
std::vector<std::string> charactersIn(Words ranges)
{
    std::vector<std::string> characters;
    for (const std::string_view range : ranges) {
        for (char character = range[0]; character <= range[1]; ++character)
            characters.emplace_back(1, character);
    }
    return characters;
}

/// From the metadata as RapidOCR writes it, or else the usual one of this size, if there is one.
std::vector<std::string> ownAlphabet(const ModelDescription &model, int classCount)
{
    const auto &metadata = model.profile->facts.metadata;
    if (const auto entry = metadata.find("character"); entry != metadata.end()) {
        const std::vector<std::string_view> lines = splitLines(entry->second);
        return {lines.begin(), lines.end()};
    }
    if (!model.profile->labels.empty())
        return model.profile->labels;
    // PaddleOCR's for English. EasyOCR has as many in another order, and reads grey.
    if (const auto picture = declaredPicture(model);
        classCount == 97 && picture && picture->channels() == 3 && !model.isOfSound)
        return charactersIn({"0~", "!/", "  "});
    return classCount == 37 && !model.isOfSound ? charactersIn({"09", "az"})
                                                : std::vector<std::string>();
}

/// Hugging Face's vocabularies list the blank, as their padding.
std::optional<int> placeOfPadding(std::span<const std::string> alphabet)
{
    constexpr std::string_view kNames[] = {"<pad>", "[PAD]"};
    const auto padding = std::ranges::find_first_of(alphabet, kNames);
    return padding != alphabet.end() ? std::optional(int(padding - alphabet.begin()))
                                     : std::nullopt;
}

/// Such a vocabulary has a bar between words, and may leave a sentence's ends to another file.
std::vector<std::string> spelledOut(std::vector<std::string> tokens, int classCount)
{
    tokens.resize(classCount);
    for (std::string &token : tokens)
        token = token == "|" ? " " : token == "<s>" || token == "</s>" ? "" : token;
    return tokens;
}

/// How the scores lie in the output.
struct StepLayout {
    int output = 0;
    int steps = 0;
    int classes = 0;
    bool stepsLast = false;
};

/// In a picture with no text, the blank wins.
bool showsBlankLast(const ModelDescription &model, const StepLayout &layout)
{
    const bool isPaddles = isCalled(model, layout.output, {".tmp_"});
    const OutputBehaviour *behaviour =
        isDeep(model) && !isPaddles ? behaviourOf(model, layout.output) : nullptr;
    const auto classes =
        behaviour ? behaviour->along(layout.stepsLast ? 1 : 0) : std::span<const Spread>();
    return !classes.empty() &&
           &*std::ranges::max_element(classes, {}, &Spread::mean) == &classes.back();
}

class CtcHead : public Head {
public:
    CtcHead(const ModelDescription &model, const StepLayout &layout, Evidence evidence)
        : model_(model), layout_(layout), evidence_(evidence), normaliser_(model, layout.output)
    {
        const auto stated = model.profile->settings.choice<bool>("blank");
        if (stated ? *stated : evidence > Evidence::OnlyIfNamed && showsBlankLast(model, layout))
            blank_ = layout.classes - 1;
    }

    Evidence evidence() const override { return evidence_; }
    int classCount() const override { return layout_.classes; }
    bool isSureOfColours() const override
    {
        return evidence_ == Evidence::Metadata || isCalled(model_, layout_.output, {".tmp_"});
    }

    std::string inputSettings() const override
    {
        // PaddleOCR pads a line on the right, with what becomes 0.
        const auto picture = declaredPicture(model_);
        if ((picture && picture->channels() == 1) ||
            (isDeep(model_) && !isSureOfColours() && picture && !picture->hasFreeSize()))
            return "fit=stretch";
        return withColours(model_,
                           picture && picture->height() == kFreeAxis
                               ? "fit=letterbox-top-left pad-value=127.5 height=48"
                               : "fit=letterbox-top-left pad-value=127.5",
                           kPaddleTextColours);
    }

    std::vector<std::string> completeLabels(std::vector<std::string> alphabet) const override
    {
        if (alphabet.empty())
            alphabet = ownAlphabet(model_, layout_.classes);
        const int64_t missing = layout_.classes - std::ssize(alphabet);
        require(!alphabet.empty(),
                "the model '{}' reads text, but does not say in which alphabet; set labels-file to "
                "its {} characters, one a line",
                model_.name, layout_.classes - 1);
        require(missing >= 0 && missing <= 2,
                "the alphabet has {} characters, but the model '{}' has {} besides the blank; set "
                "labels-file to those that it was trained with, one a line",
                alphabet.size(), model_.name, layout_.classes - 1);
        if (placeOfPadding(alphabet))
            return spelledOut(std::move(alphabet), layout_.classes);
        if (missing == 2)
            alphabet.emplace_back(" ");
        if (missing > 0)
            alphabet.emplace(alphabet.begin() + blank_);
        return alphabet;
    }

    Findings summarise(Outputs outputs, const Filter &filter,
                       std::span<const std::string> names) override
    {
        if (!std::exchange(hasSeenAlphabet_, true))
            blank_ = placeOfPadding(names).value_or(blank_);
        std::string text;
        float total = 0;
        int characters = 0;
        for (int step = 0, previous = blank_; step < layout_.steps; ++step) {
            const std::span<const float> scores = scoresAt(outputs[layout_.output], step);
            const int best = bestAmong(scores, filter);
            if (std::exchange(previous, best) == best || best == blank_)
                continue;
            text += names[best];
            total += normaliser_.of(scores)(scores[best]);
            ++characters;
        }
        const float score = characters > 0 ? total / float(characters) : 0;
        if (!(score >= filter.threshold))
            return {};
        // Margins and padding read as spaces.
        text.erase(text.find_last_not_of(' ') + 1);
        text.erase(0, text.find_first_not_of(' '));
        return {.text = std::move(text), .textScore = score};
    }

private:
    std::span<const float> scoresAt(std::span<const float> values, int step)
    {
        if (!layout_.stepsLast)
            return values.subspan(size_t(step) * layout_.classes, layout_.classes);
        gathered_.resize(layout_.classes);
        for (size_t i = 0; i < gathered_.size(); ++i)
            gathered_[i] = values[i * layout_.steps + step];
        return gathered_;
    }

    /// Among the blank and the characters that the user keeps.
    int bestAmong(std::span<const float> scores, const Filter &filter) const
    {
        int best = blank_;
        float highest =
            std::isfinite(scores[blank_]) ? scores[blank_] : std::numeric_limits<float>::lowest();
        for (int i = 0; i < layout_.classes; ++i) {
            if (scores[i] > highest && std::isfinite(scores[i]) && filter.keptClasses[i]) {
                best = i;
                highest = scores[i];
            }
        }
        return best;
    }

    ModelDescription model_;
    StepLayout layout_;
    Evidence evidence_;
    Normaliser normaliser_;
    int blank_ = 0;
    bool hasSeenAlphabet_ = false;
    std::vector<float> gathered_;
};

Evidence ctcEvidence(const ModelDescription &model, const StepLayout &layout)
{
    if (model.profile->facts.metadata.contains("character") ||
        isCalled(model, layout.output, {"ctc"}))
        return Evidence::Metadata;
    // Each step reads a few columns of a long, low picture.
    const auto picture = declaredPicture(model);
    const bool isLine =
        model.inputHeight <= kTallestLine &&
        (model.inputWidth >= 3 * model.inputHeight || (picture && picture->width() == kFreeAxis));
    if (model.isOfSound || !isLine || layout.steps > model.inputWidth / 2 ||
        layout.steps < model.inputWidth / 16)
        return Evidence::OnlyIfNamed;
    if (usesAny(model, {"LSTM", "GRU"}) ||
        (layout.stepsLast && headWidthsOf(model, layout.output).contains(layout.classes)) ||
        endsWithAny(model, layout.output, {"Softmax", "LogSoftmax"}))
        return Evidence::Graph;
    return model.inputWidth >= 3 * model.inputHeight ? Evidence::Shapes : Evidence::OnlyIfNamed;
}

std::unique_ptr<Head> matchCtc(const ModelDescription &model)
{
    const auto output = soleOutput(model);
    if (!output)
        return nullptr;
    const Shape &shape = model.outputs[*output].type.shape;
    if (shape.size() != 3 || !isConcrete(shape) || (shape[0] != 1 && shape[1] != 1))
        return nullptr;
    StepLayout layout{*output, int(shape[0] * shape[1]), int(shape[2])};
    const Settings &settings = model.profile->settings;
    // The last layer's width is the number of characters.
    const auto &widths = headWidthsOf(model, *output);
    layout.stepsLast = settings.has("steps-last")
                           ? settings.inForce<bool>("steps-last")
                           : widths.contains(layout.steps) && !widths.contains(layout.classes);
    if (layout.stepsLast)
        std::swap(layout.steps, layout.classes);
    if (layout.classes < 2 || layout.steps > model.inputWidth)
        return nullptr;
    return std::make_unique<CtcHead>(model, layout, ctcEvidence(model, layout));
}

std::string describeCtc(const ModelDescription & /*model*/)
{
    return "one output [1,steps,characters] or [steps,1,characters], with no more steps than the "
           "input has columns";
}

} // namespace

extern constexpr Family kCtc = {
    .name = "ctc",
    .description = "The text of one line, or of speech",
    .match = matchCtc,
    .expectation = describeCtc,
    .keys = "labels-file, blank, steps-last",
    .finds = Finds::Nothing,
    .suitsSound = true,
};

} // namespace onnxinfer::vision
