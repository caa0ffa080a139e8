#include "engine/stream/trial_subject.h"

#include "engine/base/error.h"
#include "engine/base/interruption.h"
#include "engine/onnx/facts.h"
#include "engine/vision/decode/evidence/pictures.h"

#include <random>

namespace onnxinfer {
namespace {

using vision::GeneratedPicture;
using vision::Preprocessing;

constexpr int kWholeRuns = 3;
constexpr int kPictureSide = 256;
/// Later layers say less about the input, and more about what the pictures show.
constexpr size_t kWatchedLayers = 8;
/// Those layers see so little that a small picture does.
constexpr int kProbedSide = 128;

std::vector<Tensor> runAsFloats(Runner &runner, const std::vector<Tensor> &inputs)
{
    auto outputs = runner.jobFor(typesOf(inputs)).run(inputs, Interruptible::token());
    if (!outputs)
        throw Interrupted();
    for (Tensor &output : *outputs)
        output = output.as(DataType::Float32);
    return std::move(*outputs);
}

} // namespace

/// The start of the model, with what its layers hold for outputs.
class TrialSubject::Probe {
public:
    Probe(const TrialSubject &subject, std::span<const std::string> values)
        : subject_(subject), runner_(std::make_shared<const OnnxModel>(*subject.model_, values),
                                     {subject.runner_.accelerator()}, subject.runner_.threads())
    {
    }

    std::vector<Tensor> run(const vision::Frame &frame, const Preprocessing &steps)
    {
        if (takesAnySize_) {
            try {
                return runAsFloats(runner_,
                                   subject_.inputsFor(frame, steps, kProbedSide, kProbedSide));
            } catch (const Error &) {
                takesAnySize_ = false;
            }
        }
        const vision::ModelDescription &model = subject_.description_;
        return runAsFloats(runner_,
                           subject_.inputsFor(frame, steps, model.inputWidth, model.inputHeight));
    }

    /// For a probe whose first output is the first layer's. 0 if that does not mix the colours.
    float firstChannelLead(const Preprocessing &steps, int64_t channelAxis)
    {
        // Each colour in turn gets the same fine noise, on grey.
        std::array<Tensor, 4> responses;
        for (size_t colour = 0; colour < responses.size(); ++colour) {
            std::vector<uint8_t> pixels(size_t{3} * kProbedSide * kProbedSide, 128);
            std::minstd_rand random;
            for (size_t i = colour; colour < 3 && i + 3 < pixels.size(); i += 3) {
                const int step = int(random() % 81) - 40;
                pixels[i] += step;
                pixels[i + 3] -= step;
            }
            responses[colour] = run(vision::packedRgb(pixels.data(), kProbedSide, kProbedSide,
                                                      ptrdiff_t{3} * kProbedSide),
                                    steps)[0];
        }

        const Shape &shape = responses[0].shape();
        const auto inner = size_t(elementCount({shape.begin() + channelAxis + 1, shape.end()}));
        struct Sums {
            double lead = 0;
            double luma = 0;
            double energy = 0;
        };
        std::vector<Sums> channels(shape[channelAxis]);
        const auto grey = responses[3].values<const float>();
        for (size_t i = 0; i < grey.size(); ++i) {
            const auto change = [&](int colour) {
                return double(responses[colour].values<const float>()[i]) - grey[i];
            };
            const double first = change(0), middle = change(1), last = change(2);
            const double luma = first + middle + last;
            Sums &sums = channels[i / inner % channels.size()];
            sums.lead += (first - last) * luma;
            sums.luma += luma * luma;
            sums.energy += first * first + middle * middle + last * last;
        }
        // Each channel has an equal say, unless it is dead.
        const double faint = 4e-4 * std::ranges::max(channels, {}, &Sums::energy).energy;
        Sums all;
        for (const Sums &sums : channels) {
            all.lead += sums.lead / (sums.energy + faint);
            all.luma += sums.luma / (sums.energy + faint);
        }
        // Beyond this, the layer does not look at luma at all.
        constexpr double mostLead = 0.35;
        const bool tells = channels.size() > 3 && std::abs(all.lead) < mostLead * all.luma;
        return tells ? float(all.lead / all.luma) : 0;
    }

private:
    const TrialSubject &subject_;
    Runner runner_;
    bool takesAnySize_ = true;
};

TrialSubject::TrialSubject(std::shared_ptr<const OnnxModel> model,
                           std::shared_ptr<const Accelerator> cpu, const PictureModel &pictures,
                           const Settings &stated)
    : model_(std::move(model)), pictures_(pictures),
      feedback_(*model_, stated.text("feedback").value_or("")),
      description_(pictures.description()),
      channels_(stated.choice<vision::ColorOrder>("color-order") == vision::ColorOrder::Gray ? 1
                                                                                             : 3),
      runner_(model_, {std::move(cpu)}, stated.inForce<int>("threads"))
{
}

bool TrialSubject::isGrey() const
{
    const ImageInput &image = pictures_.image();
    return image.formatOf(image.shapeFor(1, 1, channels_)).channels == 1;
}

std::vector<Tensor> TrialSubject::inputsFor(const vision::Frame &frame, const Preprocessing &steps,
                                            int width, int height) const
{
    const MemoryQuota::InForce quota(model_->quota());
    const ImageInput image = pictures_.image().withFreeSize();
    const Tensor tensor({image.element(), image.shapeFor(width, height, channels_)});
    vision::Converter().convert(frame, {0, 0, frame.width, frame.height},
                                vision::Orientation::Identity, steps,
                                image.formatOf(tensor.shape()), tensor.bytes());
    return feedback_.complete(pictures_.inputsWith(tensor));
}

std::vector<vision::TrialRun> TrialSubject::run(const Preprocessing &steps, int zoom)
{
    const int width = description_.inputWidth * zoom;
    const int height = description_.inputHeight * zoom;
    std::vector<vision::TrialRun> runs;
    for (int i = 0; i < kWholeRuns; ++i) {
        const GeneratedPicture picture(
            i, std::clamp(std::max(description_.inputWidth, description_.inputHeight), kProbedSide,
                          kPictureSide));
        const vision::Frame frame = picture.frame();
        std::vector<Tensor> outputs = runAsFloats(runner_, inputsFor(frame, steps, width, height));

        const Tensor brightness({DataType::Float32, {height, width}});
        vision::Converter().convert(frame, {0, 0, frame.width, frame.height},
                                    vision::Orientation::Identity, {.fit = vision::Fit::Stretch},
                                    {DataType::Float32, width, height, 1}, brightness.bytes());
        runs.push_back({brightness.toVector<float>(), std::move(outputs)});
    }
    return runs;
}

std::vector<Spread> TrialSubject::firstLayerUnder(const Preprocessing &steps)
{
    const auto first = importer::firstLayersOf(model_->source().graph, pictures_.input().name, 1);
    if (first.layers.empty())
        return {};
    std::vector<Tally> tallies;
    tallyAlong(Probe(*this, {&first.layers[0].value, 1})
                   .run(GeneratedPicture(0, kProbedSide).frame(), steps)[0],
               first.layers[0].channelAxis, tallies);
    return spreadsOf(tallies);
}

vision::ColourClues TrialSubject::colourClues()
{
    const ModelFacts &facts = description_.profile->facts;
    const auto [afterStem, layers] =
        importer::firstLayersOf(model_->source().graph, pictures_.input().name, kWatchedLayers);
    const auto isInStem = [&](const char *type) { return facts.stem.contains(type); };
    const bool normalises =
        !afterStem.empty() &&
        std::ranges::any_of(std::array{"Sub", "Div", "Mul", "Add", "ImageScaler"}, isInStem);

    std::vector<std::string> values(layers.size());
    std::ranges::transform(layers, values.begin(), &importer::FirstLayers::Layer::value);
    if (normalises)
        values.push_back(afterStem);
    vision::ColourClues clues{.isGrey = isGrey()};
    if (values.empty())
        return clues;

    Probe probe(*this, values);
    const bool takesFloats = isFloat(pictures_.image().element());
    if (!clues.isGrey && !layers.empty() && facts.layersOfWeights >= 3)
        clues.firstChannelLead =
            probe.firstChannelLead(vision::kUsualRanges[takesFloats && !normalises ? 0 : 1].inOrder(
                                       vision::ColorOrder::Rgb),
                                   layers[0].channelAxis);
    if (!takesFloats)
        return clues;

    const auto order = clues.isGrey                      ? vision::ColorOrder::Gray
                       : clues.firstChannelLead < -0.03f ? vision::ColorOrder::Bgr
                                                         : vision::ColorOrder::Rgb;
    vision::ForEachRange<std::vector<std::vector<Tally>>> tallies;
    tallies.fill(std::vector<std::vector<Tally>>(values.size()));
    for (int index = 0; index < GeneratedPicture::kCount; ++index) {
        const GeneratedPicture picture(index, kProbedSide);
        for (size_t r = 0; r < tallies.size(); ++r) {
            const std::vector<Tensor> outputs =
                probe.run(picture.frame(), vision::kUsualRanges[r].inOrder(order));
            for (size_t i = 0; i < layers.size(); ++i)
                tallyAlong(outputs[i], layers[i].channelAxis, tallies[r][i]);
            if (normalises)
                tallyAlong(outputs.back().reshaped({1, outputs.back().count()}), 0,
                           tallies[r].back());
        }
    }

    clues.layers.resize(layers.size());
    if (normalises)
        clues.afterStem = vision::ForEachRange<Spread>();
    for (size_t r = 0; r < tallies.size(); ++r) {
        for (size_t i = 0; i < layers.size(); ++i)
            clues.layers[i].channels[r] = spreadsOf(tallies[r][i]);
        if (clues.afterStem)
            (*clues.afterStem)[r] = tallies[r].back()[0].spread();
    }
    for (size_t i = 0; i < layers.size(); ++i) {
        if (!layers[i].deviations || !layers[i].means)
            continue;
        const std::vector<float> deviations = layers[i].deviations->toVector<float>();
        const std::vector<float> means = layers[i].means->toVector<float>();
        for (size_t k = 0; k < means.size() && means.size() == clues.layers[i].channels[0].size();
             ++k)
            clues.layers[i].inTraining.push_back(
                {.mean = means[k], .deviation = std::abs(deviations[k])});
    }
    return clues;
}

} // namespace onnxinfer
