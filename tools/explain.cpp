// onnxinfer explain.
#include "engine/vision/convert/framing.h"
#include "engine/vision/decode/picture_decoder.h"
#include "engine/vision/decode/stitching/stitcher.h"
#include "engine/vision/results/json.h"
#include "tools/colour_trials.h"
#include "tools/output.h"
#include "tools/verbs.h"

#if ONNXINFER_OVERLAY
#include "engine/vision/draw/annotator.h"
#endif

#include <cmath>

namespace onnxinfer::tools {
namespace {

/// Below this, the preprocessing is in doubt.
constexpr float kSoundScore = 0.5f;

std::pair<Tensor, vision::Mapping> convertPart(const vision::Frame &frame,
                                               const vision::Window &part,
                                               const vision::InputChoice &input)
{
    const Tensor tensor(input.tensor.type);
    return {tensor, vision::Converter().convert(frame, part.pixels, part.orientation,
                                                inputForPart(input, part).preprocessing,
                                                input.format, tensor.bytes())};
}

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
    writePng(file, pictureIn(tensor, input));
    const auto [least, most] = std::ranges::minmax(tensor.toVector<float>());
    fmt::print("\n{}: what the model saw, {} from {:.4g} to {:.4g}\n", file.string(),
               toString(tensor.type()), least, most);
}

Picture pictureFrom(TensorList outputs, const vision::ModelDescription &model,
                    std::string_view family, const Picture &source, const vision::Rect &area,
                    const Settings &settings)
{
    vision::PictureDecoder decoder(model, family);
    const vision::Frame frame = source.frame();
    const vision::PictureLayout layout = decoder.prepare(frame, area, vision::Orientation::Identity,
                                                         vision::readInputSettings(settings));
    Picture picture(layout.width, layout.height);
    std::vector<uint8_t> values(picture.pixels.size() / 3 * layout.channels);
    decoder.write(outputs, values.data(), ptrdiff_t(layout.width) * layout.channels);
    for (size_t i = 0; i < picture.pixels.size(); ++i)
        picture.pixels[i] = values[layout.channels == 1 ? i / 3 : i];
    return picture;
}

#if ONNXINFER_OVERLAY
// NOLINTNEXTLINE(performance-unnecessary-value-param): the canvas draws on the copy.
void writeAnnotated(const std::filesystem::path &file, Picture picture,
                    const vision::Results &results)
{
    drawing::Canvas canvas(picture.frame(), {0, 0, picture.width, picture.height},
                           vision::Orientation::Identity);
    drawing::Annotator().draw(canvas, results, {0, 0, picture.width, picture.height});
    writePng(file, picture);
    fmt::print("{}: the picture, with what it found\n", file.string());
}
#endif

void writeResults(const std::filesystem::path &folder, const Picture &picture,
                  const vision::Results &results)
{
    writeFile(folder / "result.json",
              toJson({.width = picture.width, .height = picture.height}, results) + "\n");
    const auto best = bestOf(results);
#if ONNXINFER_OVERLAY
    writeAnnotated(folder / "result.png", picture, results);
#endif
    fmt::print("{}: what it found; objects: {}{}\n", (folder / "result.json").string(),
               results.objects.size(),
               best ? fmt::format(", best score: {:.2f} {}", best->score, best->label) : "");
}

} // namespace

void explain(const ModelOptions &model, const ExplainOptions &options)
{
    Stream stream(loadModel(model));
    const auto setup = PictureSetup::of(stream);
    if (!setup)
        fail("the model takes {}, and not one picture; try onnxinfer run",
             toString(stream.model().onnx().inputs()));
    const vision::DecodeSettings decoding = vision::readDecodeSettings(setup->settings());
    require(decoding.customDecoder.empty(), "{}; name one of ours with --decoder",
            onlyInApplication(decoding.customDecoder));
    const Picture picture = readPicture(options.picture);
    vision::Framing framing = vision::readFraming(setup->settings());
    // The picture then stands for an object's crop.
    if (framing.region == vision::RegionKind::Objects)
        framing = {};
    const vision::Window area = areaOf(framing, {{0, 0, picture.width, picture.height}});
    const vision::InputChoice input = setup->inputFor(
        setup->settings(),
        pictureFor(framing, vision::readInputSettings(setup->settings()).sides, area));
    const std::vector<vision::Rect> tiles = tilesOf(framing, input, area);
    printSettings(setup->settings().over({input.defaults, kGuessSource}));

    if (!setup->doubt().empty())
        printWarning(setup->doubt());
    const auto [tensor, mapping] = convertPart(picture.frame(), area, input);
    createFolder(options.folder);
    writeInput(options.folder / "input.png", tensor, input);

    const vision::ModelDescription description = setup->describe(input);
    vision::Decoder decoder(description, decoding);
    const bool stitches = !tiles.empty() && decoder.family() != vision::kRawDecoder;
    const vision::StitchRules rules = stitches ? decoder.stitchRules() : vision::StitchRules();
    const std::vector<Tensor> outputs = setup->run(tensor);
    if (vision::isPictureFamily(decoder.family())) {
        const std::filesystem::path file = options.folder / "result.png";
        writePng(file, pictureFrom(outputs, description, decoder.family(), picture, area.pixels,
                                   setup->settings()));
        fmt::print("{}: what it made\n", file.string());
        return;
    }
    vision::Results results{.inferred = true};
    if (stitches) {
        vision::Stitcher stitcher(area.pixels, int(tiles.size()));
        decoder.decodePieces(outputs, mapping, stitcher.add(mapping));
        for (const vision::Rect &tile : tiles) {
            const auto [ofTile, toFrame] = convertPart(picture.frame(), {tile}, input);
            decoder.decodePieces(setup->run(ofTile), toFrame, stitcher.add(toFrame));
        }
        std::move(stitcher).finish(rules, results);
        fmt::print("It also saw {} tiles of {}x{}.\n", tiles.size(), tiles[0].width,
                   tiles[0].height);
    } else {
        decoder.decode(outputs, mapping, std::nullopt, results);
    }
    writeResults(options.folder, picture, results);

    const bool hasScores = decoder.family() != vision::kRawDecoder &&
                           results.findings.embedding.empty() && results.findings.values.empty() &&
                           !results.findings.mask;
    const bool isInDoubt = !input.defaults.empty() || !setup->doubt().empty() ||
                           bestOf(results).value_or(vision::Classification()).score < kSoundScore;
    if (hasScores && (isInDoubt || options.compare))
        compareColours(*setup, picture);
}

} // namespace onnxinfer::tools
