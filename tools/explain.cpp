// onnxinfer explain.
#include "engine/vision/decode/picture_decoder.h"
#include "engine/vision/results/json.h"
#include "tools/colour_trials.h"
#include "tools/output.h"
#include "tools/predictor.h"
#include "tools/verbs.h"

#include <cmath>

namespace onnxinfer::tools {
namespace {

/// Below this, the preprocessing is in doubt.
constexpr float kSoundScore = 0.5f;

/// With the normalisation and the colour order undone.
Picture pictureIn(const Tensor &tensor, const vision::InputChoice &input)
{
    const auto &[element, width, height, channels, interleaved] = input.format;
    const vision::Preprocessing &steps = input.preprocessing;
    const std::vector<float> values = tensor.toVector<float>();
    const size_t count = size_t(width) * height;
    Picture picture(width, height);
    for (size_t i = 0; i < picture.pixels.size(); ++i) {
        const size_t colour = steps.order == vision::ColorOrder::Bgr ? 2 - i % 3 : i % 3;
        const size_t c = channels == 1 ? 0 : colour;
        const float value = values[interleaved ? i / 3 * channels + c : c * count + i / 3];
        const float pixel = (value * steps.deviation[c] + steps.mean[c]) / steps.scale;
        picture.pixels[i] = uint8_t(pixel > 0 ? std::lround(std::min(pixel, 255.0f)) : 0);
    }
    return picture;
}

void writeInput(const std::filesystem::path &file, const Tensor &tensor,
                const vision::InputChoice &input)
{
    writePicture(file, pictureIn(tensor, input));
    const auto [least, most] = std::ranges::minmax(tensor.toVector<float>());
    fmt::print("\n{}: what the model saw, {} from {:.4g} to {:.4g}\n", file.string(),
               toString(tensor.type()), least, most);
}

void writeResults(const std::filesystem::path &folder, const Picture &picture,
                  const vision::Results &results)
{
    writeFile(folder / "result.json",
              toJson({.width = picture.width, .height = picture.height}, results) + "\n");
    const auto best = bestOf(results);
    if (kCanDraw) {
        Picture drawn = picture;
        draw(drawn, results);
        writePicture(folder / "result.png", drawn);
        fmt::print("{}: the picture, with what it found\n", (folder / "result.png").string());
    }
    fmt::print("{}: what it found; objects: {}{}\n", (folder / "result.json").string(),
               results.objects.size(),
               best ? fmt::format(", best score: {:.2f} {}", best->score, best->label) : "");
}

} // namespace

void explain(const ModelOptions &model, const ExplainOptions &options)
{
    Stream stream(loadModel(model));
    Predictor predictor(stream);
    const PictureSetup &setup = predictor.setup();
    const Picture picture = readPicture(options.picture);
    const Sight sight = predictor.sightOf(picture);
    printSettings(setup.settings().over({sight.input.defaults, kGuessSource}));

    if (!setup.doubt().empty())
        printWarning(setup.doubt());
    createFolder(options.folder);
    writeInput(options.folder / "input.png", sight.convert(sight.area).first, sight.input);

    const auto [results, made] = predictor.predict(sight);
    if (made) {
        const std::filesystem::path file = options.folder / "result.png";
        writePicture(file, *made);
        fmt::print("{}: what it made\n", file.string());
        return;
    }
    const bool isDecoded = predictor.decoderFor(sight.input).family() != vision::kRawDecoder;
    if (isDecoded && !sight.tiles.empty())
        fmt::print("It also saw {} tiles of {}x{}.\n", sight.tiles.size(), sight.tiles[0].width,
                   sight.tiles[0].height);
    writeResults(options.folder, picture, results);

    const bool hasScores = isDecoded && results.findings.embedding.empty() &&
                           results.findings.values.empty() && !results.findings.mask;
    const bool isInDoubt = !sight.input.defaults.empty() || !setup.doubt().empty() ||
                           bestOf(results).value_or(vision::Classification()).score < kSoundScore;
    if (hasScores && (isInDoubt || options.compare))
        compareColours(setup, picture);
}

} // namespace onnxinfer::tools
