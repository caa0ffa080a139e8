// From a picture to its results, as tensorconvert, onnxinfer and tensordecode would give them.
#pragma once

#include "engine/vision/convert/framing.h"
#include "tools/picture_setup.h"

namespace onnxinfer::tools {

/// What a model is shown of a picture.
struct Sight {
    const Picture &picture;
    vision::Window area;
    vision::InputChoice input;
    std::vector<vision::Rect> tiles;

    /// Of the area, or of a tile.
    std::pair<Tensor, vision::Mapping> convert(const vision::Window &part) const;
};

struct Prediction {
    vision::Results results{.inferred = true};
    /// From a model whose result is a picture.
    std::optional<Picture> made;
};

class Predictor {
public:
    /// Throws unless the model takes a picture and we can decode it. `stream` must outlive it.
    explicit Predictor(Stream &stream);

    const PictureSetup &setup() const { return setup_; }
    Sight sightOf(const Picture &picture) const;
    /// It holds until another size is asked for. Throws if no decoder fits.
    vision::Decoder &decoderFor(const vision::InputChoice &input);
    Prediction predict(const Sight &sight);

private:
    PictureSetup setup_;
    vision::DecodeSettings decoding_;
    vision::Framing framing_;
    vision::ModelDescription description_;
    std::unique_ptr<vision::Decoder> decoder_;
};

constexpr bool kCanDraw = ONNXINFER_OVERLAY;
/// As tensoroverlay does, if kCanDraw.
void draw(Picture &picture, const vision::Results &results);

} // namespace onnxinfer::tools
