// Hugging Face's preprocessor_config.json, as each image processor of transformers reads it.
#include "engine/settings/published/formats.h"

namespace onnxinfer::published {
namespace {

/// What a processor makes of `size`.
enum class Sizing : uint8_t {
    Square,    ///< A bare number is both sides.
    ShortSide, ///< A bare number is the shorter side.
    ConvNext,  ///< Below 384 a crop of `crop_pct`, and from there on a stretch.
    Enlarged,  ///< It resizes to `size` over `crop_pct`, and crops after that.
    Region,    ///< It cuts a box out with a margin.
    FollowsFrame,
};

constexpr const char *kHalfLevels = R"({"image_mean": 0.5, "image_std": 0.5})";
constexpr const char *kImageNetLevels =
    R"({"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]})";
constexpr const char *kClipLevels = R"({"image_mean": [0.48145466, 0.4578275, 0.40821073],
                                        "image_std": [0.26862954, 0.26130258, 0.27577711]})";
constexpr const char *kNoLevels = R"({"do_normalize": false})";

struct Processor {
    /// Those that behave alike, each between spaces.
    std::string_view names;
    Sizing sizing;
    /// These two have what it assumes where a file is silent, as old files mostly are.
    const char *levels;
    const char *defaults;
};

// clang-format off
constexpr Processor kProcessors[] = {
    {" Beit DeiT ", Sizing::Square, kHalfLevels, R"({"size": 256, "crop_size": 224, "do_center_crop": true, "resample": 3})"},
    {" Bit CLIP ChineseCLIP ", Sizing::ShortSide, kClipLevels, R"({"size": 224, "crop_size": 224, "do_center_crop": true, "resample": 3})"},
    {" Blip ", Sizing::Square, kClipLevels, R"({"size": 384, "resample": 3})"},
    {" ConditionalDetr DeformableDetr Detr Mask2Former MaskFormer Yolos ", Sizing::ShortSide, kImageNetLevels, R"({"size": 800, "max_size": 1333})"},
    {" ConvNext ", Sizing::ConvNext, kHalfLevels, R"({"size": 384, "crop_pct": 0.875})"},
    {" DINOv3ViT Pvt ", Sizing::Square, kImageNetLevels, R"({"size": 224})"},
    {" DPT ", Sizing::Square, kHalfLevels, R"({"size": 384, "resample": 3})"},
    {" DepthPro ", Sizing::Square, kHalfLevels, R"({"size": 1536})"},
    {" EfficientNet ", Sizing::Square, kHalfLevels, R"({"size": 346, "crop_size": 289, "resample": 0, "include_top": true})"},
    {" GLPN Swin2SR ", Sizing::FollowsFrame, kNoLevels, "{}"},
    {" Levit ", Sizing::Enlarged, kImageNetLevels, R"({"size": 224, "crop_pct": 0.875, "crop_size": 224, "do_center_crop": true, "resample": 3})"},
    {" MobileNetV1 MobileNetV2 ", Sizing::ShortSide, kHalfLevels, R"({"size": 256, "crop_size": 224, "do_center_crop": true})"},
    {" MobileViT ", Sizing::ShortSide, kNoLevels, R"({"size": 224, "crop_size": 256, "do_center_crop": true, "do_flip_channel_order": true})"},
    {" PoolFormer ", Sizing::Enlarged, kImageNetLevels, R"({"size": 224, "crop_pct": 0.9, "crop_size": 224, "do_center_crop": true, "resample": 3})"},
    {" RTDetr ", Sizing::ShortSide, kImageNetLevels, R"({"size": [640, 640], "do_normalize": false})"},
    {" Segformer ", Sizing::Square, kImageNetLevels, R"({"size": 512})"},
    {" Siglip ", Sizing::Square, kHalfLevels, R"({"size": 224, "resample": 3})"},
    {" ViT ", Sizing::Square, kHalfLevels, R"({"size": 224})"},
    {" VitPose ", Sizing::Region, kImageNetLevels, R"({"size": [256, 192]})"},
    {" ZoeDepth ", Sizing::Square, kHalfLevels, R"({"size": [384, 512], "keep_aspect_ratio": true})"},
};
// clang-format on

/// Its file has to say everything.
constexpr Processor kOtherProcessor = {"", Sizing::Square, "{}", "{}"};

const Processor &processorOf(const Document &file)
{
    std::string name = valueOr(file, "image_processor_type",
                               valueOr<std::string>(file, "feature_extractor_type", ""));
    name.resize(
        std::min({name.size(), name.find("ImageProcessor"), name.find("FeatureExtractor")}));
    const auto *found = std::ranges::find_if(kProcessors, [&](const Processor &processor) {
        return processor.names.find(" " + name + " ") != std::string_view::npos;
    });
    return found != std::end(kProcessors) ? *found : kOtherProcessor;
}

Document withDefaults(const Document &file, const Processor &processor)
{
    Document options = parseJson(processor.levels);
    options.update(parseJson(processor.defaults));
    for (const auto &[key, value] : file.items()) {
        if (!value.is_null())
            options[key] = value;
    }
    return options;
}

void readLevels(const Document &options, Preparation &steps)
{
    if (valueOr(options, "do_rescale", true))
        steps.scale = valueOr(options, "rescale_factor", 1.0 / 255);
    if (valueOr(options, "do_normalize", true)) {
        steps.mean = numbersOf(options, "image_mean");
        steps.deviation = numbersOf(options, "image_std");
    }
    // These two are EfficientNet's.
    if (valueOr(options, "rescale_offset", false))
        std::ranges::for_each(steps.mean, [](double &mean) { mean += 1; });
    if (valueOr(options, "include_top", false))
        std::ranges::for_each(steps.deviation, [](double &deviation) { deviation *= deviation; });
    if (valueOr(options, "do_flip_channel_order", false)) {
        steps.order = "bgr";
        std::ranges::reverse(steps.mean);
        std::ranges::reverse(steps.deviation);
    }
}

/// The nearest that we have to Pillow's filter of this number.
std::string_view filterOf(int resample)
{
    enum { Nearest, Lanczos, Bilinear, Bicubic };
    if (resample == Lanczos || resample == Bicubic)
        return "bicubic-antialias";
    return resample == Nearest ? "bilinear" : "bilinear-antialias";
}

Extent hubExtent(const Document &options, const char *key)
{
    const Document &size = memberOf(options, key);
    return size.is_object() ? Extent{sideOf(size, "width"), sideOf(size, "height")}
                            : extentOf(options, key, SideOrder::HeightFirst);
}

void readSize(const Document &options, bool numberIsSquare, Preparation &steps)
{
    const Document &size = memberOf(options, "size");
    if (size.is_number() && !numberIsSquare) {
        steps.shortSide = sideOf(options, "size");
        if (options.contains("max_size"))
            steps.longSide = sideOf(options, "max_size");
    } else if (size.contains("shortest_edge") || size.contains("longest_edge")) {
        if (!memberOf(size, "shortest_edge").is_null())
            steps.shortSide = sideOf(size, "shortest_edge");
        if (!memberOf(size, "longest_edge").is_null())
            steps.longSide = sideOf(size, "longest_edge");
    } else if (size.contains("max_height")) {
        steps.keepAspect({sideOf(size, "max_width"), sideOf(size, "max_height")});
    } else if (const Extent extent = hubExtent(options, "size");
               valueOr(options, "keep_aspect_ratio", false)) {
        // DPT scales as little as it can, and frames are larger than it is.
        steps.shortSide = std::min(extent.width, extent.height);
    } else {
        steps.size = extent;
    }
}

/// Turns the size into the one that a crop of `crop_pct` of it would have.
void enlargeForCrop(const Document &options, Preparation &steps)
{
    const double share = valueOf<double>(options, "crop_pct");
    require(share >= 0.01, "'crop_pct' cannot be {}", share);
    const int side =
        steps.size ? std::min(steps.size->width, steps.size->height) : steps.shortSide.value_or(0);
    steps.shortSide = int(side / share);
    steps.size.reset();
}

void readGeometry(const Document &options, Sizing sizing, Preparation &steps)
{
    steps.resize = filterOf(valueOr(options, "resample", 2));
    if (sizing != Sizing::FollowsFrame && valueOr(options, "do_resize", true)) {
        readSize(options, sizing == Sizing::Square || sizing == Sizing::Region, steps);
        if (sizing == Sizing::Enlarged)
            enlargeForCrop(options, steps);
    }
    if (sizing == Sizing::ConvNext && steps.shortSide) {
        const Extent square{*steps.shortSide, *steps.shortSide};
        if (square.width < 384)
            enlargeForCrop(options, steps);
        else
            steps.size = square;
        steps.cropCentre(square);
    } else if (sizing == Sizing::Region) {
        steps.fit = kAuto;
        steps.resize = "bilinear";
        steps.regionMargin = 1.25;
    } else if (valueOr(options, "do_center_crop", false)) {
        steps.cropCentre(hubExtent(options, "crop_size"));
    }
    // Without a size, it only pads a batch's pictures to the largest of them.
    if (valueOr(options, "do_pad", false) && options.contains("pad_size") &&
        options["pad_size"].is_object()) {
        steps.size = hubExtent(options, "pad_size");
        steps.fit = "letterbox-top-left";
        steps.padNormalised(0);
    }
}

/// Empty if a processor that we do not know switches on only the usual steps.
std::string unusualStep(const Document &file)
{
    constexpr std::string_view usual[] = {"do_center_crop",   "do_convert_annotations",
                                          "do_convert_rgb",   "do_normalize",
                                          "do_reduce_labels", "do_rescale",
                                          "do_resize"};
    for (const auto &[key, value] : file.items()) {
        if (key.starts_with("do_") && value == true && std::ranges::count(usual, key) == 0)
            return fmt::format("asks for {:.60} of a processor that we do not know", key);
    }
    return {};
}

} // namespace

std::optional<Description> readTransformersProcessor(const Document &file, const Subject &model)
{
    require(file.is_object(), "it is no dictionary");
    if (model.image.isInterleaved())
        return std::nullopt;
    const Processor &processor = processorOf(file);
    const Document options = withDefaults(file, processor);
    Preparation steps;
    readLevels(options, steps);
    readGeometry(options, processor.sizing, steps);
    if (&processor == &kOtherProcessor && steps.unfit.empty())
        steps.unfit = unusualStep(file);
    return Description{.preparation = std::move(steps)};
}

} // namespace onnxinfer::published
