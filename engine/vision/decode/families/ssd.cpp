// Any detector with scores in one output and boxes in another, which are still to be suppressed:
// SSD, RetinaFace, MediaPipe's, YOLO-NAS. The anchors of RetinaFace and MediaPipe are built in.
#include "engine/vision/decode/parts/detector_clues.h"
#include "engine/vision/decode/parts/ssd_head.h"

namespace onnxinfer::vision {
namespace {

constexpr std::string_view kRetinaFaceAnchors = "anchors=16,32;64,128;256,512";
/// RetinaFace on UltraFace's backbone.
constexpr std::string_view kSlimRetinaFaceAnchors = "anchors=10,16,24;32,48;64,96;128,192,256";

constexpr std::string_view kFaceBoxesAnchors = "strides=32,64,128 anchors=32/4,64/2,128;256;512";

/// MediaPipe's offsets and sizes are in pixels, so only the number of its anchors matters.
#define IN_PIXELS " variances=1,1 offset-encoding=linear"
constexpr std::string_view kMediaPipeAnchors[] = {
    "strides=8,16 anchors=1,1;1,1,1,1,1,1" IN_PIXELS,
    "strides=16,32 anchors=1,1;1,1,1,1,1,1" IN_PIXELS,
    "strides=8,16,32 anchors=1,1;1,1;1,1,1,1,1,1" IN_PIXELS,
    "strides=4 anchors=1" IN_PIXELS,
};
#undef IN_PIXELS

/// Its detectors of faces, palms and people have six, seven and four points beside the box.
std::optional<SsdVariant> mediaPipeVariant(const ModelDescription &model, const SsdOutputs &outputs)
{
    const int points = outputs.landmarks.columns / 2;
    const auto *anchors = std::ranges::find_if(
        kMediaPipeAnchors, [&](std::string_view keys) { return anchorsFit(model, outputs, keys); });
    if (outputs.scores.columns != 1 || outputs.quality || anchors == std::end(kMediaPipeAnchors) ||
        (points != 4 && points != 6 && points != 7))
        return std::nullopt;
    // Only the newest detectors of palms take 0..1.
    const bool takesUnits = points == 7 && model.inputWidth == 192;
    return SsdVariant{.usualKeys = *anchors,
                      .evidence = Evidence::Graph,
                      .inputSettings = withColours(model, "fit=letterbox pad-value=0",
                                                   takesUnits ? kUnitRgb : kSignedRgb),
                      .label = points == 4   ? "person"
                               : points == 6 ? "face"
                                             : "palm",
                      .iouThreshold = 0.3f};
}

Evidence ssdEvidence(const ModelDescription &model, const SsdOutputs &outputs)
{
    const Matrix &scores = outputs.scores;
    if (model.profile->settings.has("anchors"))
        return Evidence::Metadata;
    if (isUltraFace(model, outputs) ||
        (outputs.landmarks.columns > 0 && outputs.landmarks.table.output == outputs.boxes.output))
        return Evidence::OnlyIfNamed;
    if (isCalled(model, scores.table.output, {"score", "conf"}) && !hasAttention(model))
        return Evidence::Names;
    // A DETR has a few hundred queries.
    const bool isFew = scores.rows <= 1000 && outputs.landmarks.columns == 0;
    if (isFew && (hasAttention(model) || scores.columns >= 80))
        return Evidence::OnlyIfNamed;
    return headWidthsOf(model, scores.table.output).empty() ? Evidence::Shapes : Evidence::Graph;
}

std::unique_ptr<Head> matchSsd(const ModelDescription &model)
{
    const auto outputs = findSsdOutputs(model);
    if (!outputs)
        return nullptr;
    if (auto variant = mediaPipeVariant(model, *outputs))
        return std::make_unique<SsdHead>(model, *outputs, std::move(*variant));

    SsdVariant variant{.evidence = ssdEvidence(model, *outputs),
                       .inputSettings = "fit=stretch",
                       .isSureOfColours = false};
    if (isUltraFace(model, *outputs) && !model.profile->settings.has("anchors"))
        variant.usualKeys = kUltraFaceAnchors;
    const bool hasPoints = outputs->landmarks.columns == 2 * 5;
    const auto usual = hasPoints ? std::vector{kRetinaFaceAnchors, kSlimRetinaFaceAnchors}
                                 : std::vector{kFaceBoxesAnchors};
    const auto fitting = std::ranges::find_if(
        usual, [&](std::string_view anchors) { return anchorsFit(model, *outputs, anchors); });
    if (outputs->scores.columns == 2 && (hasPoints || fitting != usual.end())) {
        variant.inputSettings = withColours(model, "fit=letterbox-top-left pad-value=0",
                                            "color-order=bgr scale=1 mean=104,117,123");
        variant.isSureOfColours = fitting != usual.end();
        variant.usualKeys = fitting != usual.end() ? *fitting : "";
        variant.label = "face";
    }
    return std::make_unique<SsdHead>(model, *outputs, std::move(variant));
}

std::string describeSsd(const ModelDescription & /*model*/)
{
    return "scores [1,N,classes] and boxes [1,N,4], and perhaps landmarks [1,N,2*points]";
}

} // namespace

extern constexpr Family kSsd = {
    .name = "ssd",
    .description = "SSD, RetinaFace and MediaPipe objects, decoded or as offsets from anchors",
    .match = matchSsd,
    .expectation = describeSsd,
    .keys = "strides, anchors, variances, offset-encoding, box-encoding, background",
    .freeSize = "long-side=640",
    .threshold = 0.5f,
    .iouThreshold = 0.45f,
    .builtinLabels = LabelSet::Coco,
    .readsJoined = true,
};

} // namespace onnxinfer::vision
