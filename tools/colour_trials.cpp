#include "tools/colour_trials.h"

#include "engine/vision/decode/evidence/colours.h"

#include <fmt/core.h>

#include <random>

namespace onnxinfer::tools {
namespace {

struct Trial {
    std::string settings;
    vision::Classification best;
    float scoreOnNoise = 0;

    /// A range that is far too wide makes a model sure of anything.
    float merit() const { return best.score - scoreOnNoise; }
};

std::vector<std::string> likelySettings(const ImageFormat &format)
{
    std::vector<std::string> all;
    using enum vision::ColorOrder;
    for (const vision::PixelRange &range : vision::kUsualRanges) {
        all.push_back(range.spelling(format.channels == 3 ? Rgb : Gray));
        if (format.channels == 3)
            all.push_back(range.spelling(Bgr));
    }
    // Integers have room for nothing but the pixels themselves.
    if (!isFloat(format.element))
        return format.channels == 3 ? std::vector<std::string>{"color-order=rgb", "color-order=bgr"}
                                    : std::vector<std::string>();
    return all;
}

/// The same colours, with nothing to see.
Picture scrambled(Picture picture)
{
    auto *pixels = reinterpret_cast<std::array<uint8_t, 3> *>(picture.pixels.data());
    std::shuffle(pixels, pixels + picture.pixels.size() / 3, std::minstd_rand(picture.width));
    return picture;
}

} // namespace

std::optional<vision::Classification> bestOf(const vision::Results &results)
{
    std::vector<vision::Classification> all = results.findings.classes;
    for (const vision::Object &object : results.objects)
        all.push_back(object.kind);
    if (const auto &text = results.findings.text)
        all.push_back({.label = *text, .score = results.findings.textScore});
    if (const auto &points = results.findings.keypoints; !points.empty())
        all.push_back({.label = "a keypoint",
                       .score = std::ranges::max(points, {}, &vision::Keypoint::score).score});
    if (all.empty())
        return std::nullopt;
    return std::ranges::max(all, {}, &vision::Classification::score);
}

void compareColours(const PictureSetup &setup, const Picture &picture)
{
    const vision::PictureSize size{double(picture.width), double(picture.height)};
    const vision::InputChoice usual = setup.inputFor(setup.settings(), size);
    vision::DecodeSettings lenient = vision::readDecodeSettings(setup.settings());
    lenient.threshold = std::min(lenient.threshold.value_or(1), 0.05f);
    vision::Decoder decoder(setup.describe(usual), lenient);

    const Picture noise = scrambled(picture);
    std::vector<Trial> trials;
    for (const std::string &settings : likelySettings(usual.format)) {
        const vision::InputChoice input =
            setup.inputFor(Settings(settings, kTrialSource).over(setup.settings()), size);
        const auto bestIn = [&](const Picture &subject) {
            const auto [tensor, mapping] = convertWhole(subject.frame(), input);
            vision::Results results;
            decoder.decode(setup.run(tensor), mapping, std::nullopt, results);
            return bestOf(results).value_or(vision::Classification{.label = "nothing"});
        };
        trials.push_back({settings, bestIn(picture), bestIn(noise).score});
    }
    if (trials.empty())
        return;

    std::ranges::sort(trials, std::greater(), &Trial::merit);
    fmt::print(
        "\nThe usual colour orders and ranges, likeliest first. The right one scores high on "
        "the picture\nand low on noise of the same colours:\n"
        "  picture  noise  {:<24}  settings\n",
        "best result");
    for (const auto &[settings, best, scoreOnNoise] : trials) {
        fmt::print("  {:7.2f}  {:5.2f}  {:<24.24}  {}\n", best.score, scoreOnNoise,
                   best.label.empty() ? fmt::format("class {}", best.classId) : best.label,
                   settings);
    }
    fmt::print("A picture tells ranges apart more surely than colour orders. Set the right ones on "
               "tensorconvert,\nor in the model's .modelinfo.\n");
}

} // namespace onnxinfer::tools
