#include "engine/stream/model_trial.h"

#include "engine/base/error.h"
#include "engine/base/interruptible_mutex.h"
#include "engine/stream/registry.h"
#include "engine/stream/trial_subject.h"
#include "engine/vision/decode/evidence/difference.h"
#include "engine/vision/decode/families/image.h"
#include "engine/vision/decode/parts/clues.h"
#include "engine/vision/decode/parts/rearranged.h"

#include <numeric>

namespace onnxinfer {
namespace {

using vision::ColorOrder;
using vision::kUsualRanges;

/// The ranges that give the chosen one's results must together be this likely.
constexpr float kSureOfRange = 0.75f;
constexpr float kSureOfOrder = 0.85f;
/// Less likely ones are not worth a run, or a mention.
constexpr float kLeastRivalry = 0.05f;

bool mayMakePictures(const vision::ModelDescription &model)
{
    const auto picture = findPictureTensors(withBatchAxes(model), soleOutput(model));
    return picture && picture->output.channels == picture->inputChannels;
}

std::string keyOfColours(const Settings &settings)
{
    std::string key;
    for (const Key<> name :
         {Key<>("color-order"), Key<>("scale"), Key<>("mean"), Key<>("std"), Key<>("feedback")})
        key += settings.has(name) ? settings.find(name)->text + "\n" : "\n";
    return key;
}

} // namespace

/// The answers for one model and one set of stated colours.
class ModelTrial::Inquiry {
public:
    Inquiry(std::weak_ptr<const OnnxModel> model, std::shared_ptr<const Accelerator> cpu,
            PictureModel pictures, Settings stated)
        : model_(std::move(model)), cpu_(std::move(cpu)), pictures_(std::move(pictures)),
          stated_(std::move(stated))
    {
    }

    bool isOf(const std::shared_ptr<const OnnxModel> &model) const
    {
        return model_.lock() == model;
    }

    const std::vector<vision::OutputBehaviour> &behaviours()
    {
        return answer(behaviours_, [&](TrialSubject &subject) { return behave(subject); });
    }

    bool dependsOnSize()
    {
        return answer(dependsOnSize_, [&](TrialSubject &subject) {
            const vision::Preprocessing steps = likeliestSteps(subject);
            const vision::TrialRuns small{subject.run(steps), steps};
            try {
                return differ(subject.description(), small, {subject.run(steps, 2), steps}, false);
            } catch (const Error &) {
                return true;
            }
        });
    }

    vision::ColourVerdict judge(const vision::ColourExpectation &expected)
    {
        if (mayMakePictures(pictures_.description()))
            behaviours();
        std::unique_lock lock(mutex_);
        auto &verdict = verdicts_[{keyOfColours(expected.usual), expected.isSure}];
        lock.unlock();
        return answer(verdict, [&](TrialSubject &subject) {
            return statesNormalisation(stated_) ? weighOrder(subject) : weigh(subject, expected);
        });
    }

private:
    /// A model that does not run gives the empty answer. Whoever runs it in earnest will say why.
    template <typename Answer, typename Find>
    const Answer &answer(std::optional<Answer> &known, const Find &find)
    {
        const std::scoped_lock lock(mutex_);
        if (known)
            return *known;
        try {
            const auto model = model_.lock();
            require(model != nullptr, "the model has gone");
            TrialSubject subject(model, cpu_, pictures_, stated_);
            return known.emplace(find(subject));
        } catch (const Error &) {
            return known.emplace();
        }
    }

    /// Throws if the settings do not suit the model.
    vision::Preprocessing stepsOf(const Settings &settings) const
    {
        const vision::InputSettings all = vision::readInputSettings(settings);
        const vision::InputSettings colours{all.order, all.scale, all.mean, all.deviation,
                                            vision::Fit::Stretch};
        return chooseInput({&pictures_.input(), 1}, Layout::Model, colours, {1, 1}, 1)
            .preprocessing;
    }

    vision::ColourClues &clues(TrialSubject &subject)
    {
        try {
            if (!clues_)
                clues_ = subject.colourClues();
        } catch (const Error &) {
            clues_ = {.isGrey = subject.isGrey()};
        }
        return *clues_;
    }

    /// Given the model's `range`, the order that is likelier, and how likely.
    std::pair<ColorOrder, float> orderFor(TrialSubject &subject, size_t range,
                                          std::optional<ColorOrder> habit)
    {
        if (const auto stated = stated_.choice<ColorOrder>("color-order");
            stated || subject.isGrey())
            return {stated.value_or(ColorOrder::Gray), 1};
        const float rgb = probabilityOfRgb(subject.description(), clues(subject), range, habit);
        return rgb >= 0.5f ? std::pair(ColorOrder::Rgb, rgb) : std::pair(ColorOrder::Bgr, 1 - rgb);
    }

    vision::Preprocessing likeliestSteps(TrialSubject &subject)
    {
        if (statesNormalisation(stated_) || !isFloat(pictures_.image().element()))
            return stepsOf(stated_);
        const auto chances =
            rangeProbabilities(subject.description(), clues(subject), std::nullopt);
        const size_t range = std::ranges::max_element(chances) - chances.begin();
        return kUsualRanges[range].inOrder(orderFor(subject, range, std::nullopt).first);
    }

    /// Whether the model makes pictures changes which range is likeliest, and only a run shows it.
    std::vector<vision::OutputBehaviour> behave(TrialSubject &subject)
    {
        const vision::ModelDescription &model = subject.description();
        if (mayMakePictures(model) && !statesNormalisation(stated_)) {
            clues(subject).makesPictures = true;
            auto behaviours =
                summariseRuns(subject.description(), subject.run(likeliestSteps(subject)));
            if (showsPicture(behaviours[soleOutput(model).value_or(0)]))
                return behaviours;
            clues(subject).makesPictures = false;
        }
        return summariseRuns(subject.description(), subject.run(likeliestSteps(subject)));
    }

    /// Whether the layers show that a family's range is 255 times off, as for a YOLOX from before
    /// its authors stopped normalising. One picture through one layer clears nearly every model.
    bool contradicts(TrialSubject &subject, const vision::Preprocessing &steps)
    {
        if (!isDeep(subject.description()) || !isFloat(pictures_.image().element()))
            return false;
        const std::vector<Spread> response = subject.firstLayerUnder(steps);
        if (response.empty() || vision::isOfUsualStrength(response, 25))
            return false;
        const auto chances =
            rangeProbabilities(subject.description(), clues(subject), std::nullopt);
        float ofItsScale = 0;
        for (size_t range = 0; range < chances.size(); ++range)
            ofItsScale += vision::keepsBytes(range) == vision::keepsBytes(nearestRange(steps))
                              ? chances[range]
                              : 0;
        return ofItsScale < kLeastRivalry;
    }

    /// Whoever states a range and no order gets RGB, unless the model speaks against that.
    vision::ColourVerdict weighOrder(TrialSubject &subject)
    {
        const vision::Preprocessing rgb = stepsOf(stated_);
        const auto [order, chance] = orderFor(subject, nearestRange(rgb), std::nullopt);
        if (order != ColorOrder::Bgr)
            return {};
        vision::Preprocessing bgr = rgb;
        bgr.order = order;
        vision::ColourVerdict verdict{"color-order=bgr"};
        verdict.isInDoubt =
            chance < kSureOfOrder && differ(subject.description(), {subject.run(bgr), bgr},
                                            {subject.run(rgb), rgb}, clues(subject).makesPictures);
        if (verdict.isInDoubt)
            verdict.rivals = {"color-order=rgb"};
        return verdict;
    }

    vision::ColourVerdict weigh(TrialSubject &subject, const vision::ColourExpectation &expected)
    {
        const vision::ModelDescription &model = subject.description();
        const DataType element = pictures_.image().element();
        std::optional<size_t> habit;
        if (statesNormalisation(expected.usual)) {
            const vision::Preprocessing usual = stepsOf(stated_.over(expected.usual));
            if (expected.isSure && !contradicts(subject, usual))
                return {};
            habit = expected.isSure ? std::nullopt : std::optional(nearestRange(usual));
        }

        // Integers have room for nothing but the pixels themselves, less 128 if they are signed.
        vision::ForEachRange<float> chances{0, 1};
        if (isFloat(element))
            chances = rangeProbabilities(model, clues(subject), habit);
        std::array<size_t, kUsualRanges.size()> ranks{};
        std::iota(ranks.begin(), ranks.end(), 0);
        std::ranges::sort(ranks, {},
                          [&](size_t range) { return std::pair(-chances[range], range); });

        const auto orderHabit = habit && ranks[0] != *habit
                                    ? std::nullopt
                                    : expected.usual.choice<ColorOrder>("color-order");
        const auto [order, chanceOfOrder] =
            orderFor(subject, ranks[0], expected.isSure ? std::nullopt : orderHabit);
        const auto spell = [&](size_t range, ColorOrder inOrder) {
            const std::string all = kUsualRanges[range].spelling(inOrder);
            return element == DataType::Int8 ? all.substr(0, all.find(' ')) + " scale=1 mean=128"
                                             : all;
        };

        std::optional<vision::TrialRuns> chosen;
        const auto movesResults = [&](size_t range, ColorOrder inOrder) {
            const auto runWith = [&](const std::string &settings) {
                const vision::Preprocessing steps = stepsOf({settings, kTrialSource});
                return vision::TrialRuns{subject.run(steps), steps};
            };
            try {
                if (!chosen)
                    chosen = runWith(spell(ranks[0], order));
                return differ(model, *chosen, runWith(spell(range, inOrder)),
                              clues(subject).makesPictures);
            } catch (const Error &) {
                return true;
            }
        };

        vision::ColourVerdict verdict{spell(ranks[0], order)};
        float settled = chances[ranks[0]];
        for (const size_t range : std::span(ranks).subspan(1)) {
            if (settled >= kSureOfRange ||
                (chances[range] < kLeastRivalry && !verdict.rivals.empty()))
                break;
            if (movesResults(range, order))
                verdict.rivals.push_back(spell(range, order));
            else
                settled += chances[range];
        }
        if (settled >= kSureOfRange)
            verdict.rivals.clear();
        verdict.isStrange =
            isFloat(element) && !habit && suitsNoRange(model, clues(subject), ranks[0]);
        const ColorOrder other = order == ColorOrder::Rgb ? ColorOrder::Bgr : ColorOrder::Rgb;
        if (chanceOfOrder < kSureOfOrder && movesResults(ranks[0], other))
            verdict.rivals.push_back(spell(ranks[0], other));

        verdict.isInDoubt =
            !verdict.rivals.empty() || (verdict.isStrange && movesResults(ranks[1], order));
        const bool isAsExpected = habit == ranks[0] && orderHabit.value_or(order) == order;
        return isAsExpected && !verdict.isInDoubt ? vision::ColourVerdict() : verdict;
    }

    std::weak_ptr<const OnnxModel> model_;
    std::shared_ptr<const Accelerator> cpu_;
    PictureModel pictures_;
    Settings stated_;

    InterruptibleMutex mutex_; // Guards what follows, which never changes once it is known.
    std::optional<vision::ColourClues> clues_;
    std::optional<std::vector<vision::OutputBehaviour>> behaviours_;
    std::optional<bool> dependsOnSize_;
    std::map<std::pair<std::string, bool>, std::optional<vision::ColourVerdict>> verdicts_;
};

ModelTrial::ModelTrial(const std::shared_ptr<const OnnxModel> &model,
                       std::shared_ptr<const Accelerator> cpu, PictureModel pictures,
                       Settings loaded)
    : model_(model), identity_(model.get()), cpu_(std::move(cpu)), pictures_(std::move(pictures)),
      loaded_(std::move(loaded))
{
}

void ModelTrial::assume(const Settings &user)
{
    const std::scoped_lock lock(mutex_);
    user_ = user;
}

std::shared_ptr<ModelTrial::Inquiry> ModelTrial::current() const
{
    static Registry<Inquiry> shared;
    const std::scoped_lock lock(mutex_);
    const ModelProfile &profile = *pictures_.description().profile;
    const Settings stated =
        overImplied(user_.over(loaded_).over(profile.settings), profile.published);
    const auto model = model_.lock();
    const std::string key = fmt::format(
        "{} {}x{}\n{}{}", identity_, pictures_.description().inputWidth,
        pictures_.description().inputHeight, keyOfColours(stated), stated.spelling("output"));
    const auto inquiry = shared.get(
        key, [&](const Inquiry &known) { return known.isOf(model); },
        [&] { return std::make_shared<Inquiry>(model_, cpu_, pictures_, stated); });
    inquiries_.insert(inquiry);
    return inquiry;
}

const vision::OutputBehaviour *ModelTrial::behaviourOf(int output) const
{
    const auto &behaviours = current()->behaviours();
    return output < std::ssize(behaviours) ? &behaviours[output] : nullptr;
}

vision::ColourVerdict ModelTrial::judgeColours(const vision::ColourExpectation &expected) const
{
    return current()->judge(expected);
}

bool ModelTrial::dependsOnSize() const
{
    return current()->dependsOnSize();
}

} // namespace onnxinfer
