#include "tools/predictor.h"

#include "engine/vision/decode/picture_decoder.h"
#include "engine/vision/decode/stitching/stitcher.h"
#include "tools/output.h"

#if ONNXINFER_OVERLAY
#include "engine/vision/draw/annotator.h"
#endif

namespace onnxinfer::tools {
namespace {

PictureSetup requirePictures(Stream &stream)
{
    std::optional<PictureSetup> setup = PictureSetup::of(stream);
    if (!setup)
        fail("the model takes {}, and not one picture; try onnxinfer run",
             toString(stream.model().onnx().inputs()));
    return std::move(*setup);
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

} // namespace

std::pair<Tensor, vision::Mapping> Sight::convert(const vision::Window &part) const
{
    const Tensor tensor(input.tensor.type);
    return {tensor, vision::Converter().convert(picture.frame(), part.pixels, part.orientation,
                                                inputForPart(input, part).preprocessing,
                                                input.format, tensor.bytes())};
}

Predictor::Predictor(Stream &stream)
    : setup_(requirePictures(stream)), decoding_(vision::readDecodeSettings(setup_.settings())),
      framing_(vision::readFraming(setup_.settings()))
{
    require(decoding_.customDecoder.empty(), "{}; name one of ours with --decoder",
            onlyInApplication(decoding_.customDecoder));
    // A picture then stands for an object's crop.
    if (framing_.region == vision::RegionKind::Objects)
        framing_ = {};
}

Sight Predictor::sightOf(const Picture &picture) const
{
    const Settings &settings = setup_.settings();
    const vision::Window area = areaOf(framing_, {{0, 0, picture.width, picture.height}});
    const vision::InputChoice input = setup_.inputFor(
        settings, pictureFor(framing_, vision::readInputSettings(settings).sides, area));
    return {picture, area, input, tilesOf(framing_, input, area)};
}

vision::Decoder &Predictor::decoderFor(const vision::InputChoice &input)
{
    vision::ModelDescription description = setup_.describe(input);
    if (!decoder_ || description != description_) {
        decoder_ = std::make_unique<vision::Decoder>(description, decoding_);
        description_ = std::move(description);
    }
    return *decoder_;
}

Prediction Predictor::predict(const Sight &sight)
{
    vision::Decoder &decoder = decoderFor(sight.input);
    const bool stitches = !sight.tiles.empty() && decoder.family() != vision::kRawDecoder;
    const vision::StitchRules rules = stitches ? decoder.stitchRules() : vision::StitchRules();
    const auto [tensor, mapping] = sight.convert(sight.area);
    const std::vector<Tensor> outputs = setup_.run(tensor);

    Prediction prediction;
    if (vision::isPictureFamily(decoder.family())) {
        prediction.made = pictureFrom(outputs, description_, decoder.family(), sight.picture,
                                      sight.area.pixels, setup_.settings());
    } else if (stitches) {
        vision::Stitcher stitcher(sight.area.pixels, int(sight.tiles.size()));
        decoder.decodePieces(outputs, mapping, stitcher.add(mapping));
        for (const vision::Rect &tile : sight.tiles) {
            const auto [ofTile, toFrame] = sight.convert({tile});
            decoder.decodePieces(setup_.run(ofTile), toFrame, stitcher.add(toFrame));
        }
        std::move(stitcher).finish(rules, prediction.results);
    } else {
        decoder.decode(outputs, mapping, std::nullopt, prediction.results);
    }
    return prediction;
}

void draw([[maybe_unused]] Picture &picture, [[maybe_unused]] const vision::Results &results)
{
#if ONNXINFER_OVERLAY
    const vision::Rect whole{0, 0, picture.width, picture.height};
    drawing::Canvas canvas(picture.frame(), whole, vision::Orientation::Identity);
    drawing::Annotator().draw(canvas, results, whole);
#endif
}

} // namespace onnxinfer::tools
