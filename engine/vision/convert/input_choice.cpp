#include "engine/vision/convert/input_choice.h"

#include "engine/base/error.h"

namespace onnxinfer::vision {
namespace {

PictureSize declaredSize(const ImageInput &image)
{
    return {double(image.width()), double(image.height())};
}

Shape shapeAt(const ImageInput &image, PictureSize size)
{
    return image.shapeFor(int(size.width), int(size.height));
}

/// `sized` is `image` with the settings' width and height.
void requireRoomForSides(const Sides &sides, const ImageInput &image, const ImageInput &sized)
{
    const bool isFree = sized.width() == kFreeAxis && sized.height() == kFreeAxis;
    const bool refusesShorter = sides.shorter && !isFree;
    if (!refusesShorter && (!sides.longer || sized.hasFreeSize()))
        return;
    const char *property = refusesShorter ? "short-side" : "long-side";
    require(sized.width() == image.width() && sized.height() == image.height(),
            "{} sets the size, and so does width or height; leave one or the other unset",
            property);
    fail("{} is for a model of free size, but this one takes {}; leave it unset, or export the "
         "model with a free size",
         property, toString(image.declared()));
}

std::array<float, 3> perChannel(std::string_view property, const std::vector<float> &values,
                                int channels, float otherwise)
{
    require(values.size() <= 1 || std::ssize(values) == channels,
            "{} has {} numbers, but the tensor has {} channel{}; give one number, or one for each "
            "channel, with points for decimals",
            property, values.size(), channels, channels == 1 ? "" : "s");
    if (values.size() == 3)
        return {values[0], values[1], values[2]};
    const float value = values.empty() ? otherwise : values[0];
    return {value, value, value};
}

void choosePreprocessing(const InputSettings &settings, InputChoice &choice)
{
    const int channels = choice.format.channels;
    // Integers have no room for 0..1, so they take the pixels themselves.
    const bool floats = isFloat(choice.format.element);
    const float centre = choice.format.element == DataType::Int8 && !settings.scale ? 128 : 0;
    Preprocessing &steps = choice.preprocessing;
    steps.order = settings.order.value_or(channels == 1 ? ColorOrder::Gray : steps.order);
    steps.fit = settings.fit.value_or(steps.fit);
    steps.cropsFromEven = settings.cropsFromEven;
    steps.cropFraction = settings.cropFraction.value_or(steps.cropFraction);
    steps.resize = settings.resize.value_or(steps.resize);
    steps.padValue = settings.padValue.value_or(steps.padValue);
    steps.scale = settings.scale.value_or(floats ? steps.scale : 1);
    steps.mean = perChannel("mean", settings.mean, channels, centre);
    steps.deviation = perChannel("std", settings.deviation, channels, 1);
    require(std::ranges::count(steps.deviation, 0.0f) == 0,
            "std must not be 0, since values are divided by it");

    const auto announce = [&](bool guessed, const std::string &property) {
        if (guessed)
            choice.defaults += (choice.defaults.empty() ? "" : " ") + property;
    };
    const bool pads = steps.fit == Fit::Letterbox || steps.fit == Fit::LetterboxTopLeft;
    announce(!settings.order && channels > 1, "color-order=rgb");
    announce(!settings.scale, fmt::format("scale={:.6g}", steps.scale));
    announce(!settings.scale && settings.mean.empty(), fmt::format("mean={}", centre));
    announce(!settings.scale && settings.deviation.empty(), "std=1");
    announce(!settings.fit, "fit=letterbox");
    announce(!settings.padValue && pads, fmt::format("pad-value={}", steps.padValue));
}

void chooseResize(PictureSize picture, InputChoice &choice)
{
    if (!choice.antialiasBeyond)
        return;
    const double shrinking =
        std::min(picture.width / choice.format.width, picture.height / choice.format.height);
    choice.preprocessing.resize =
        shrinking > *choice.antialiasBeyond ? Resize::BilinearAntialias : Resize::Bilinear;
}

} // namespace

InputChoice InputChoice::forCrop(PictureSize crop) const
{
    InputChoice choice = *this;
    if (elastic) {
        const PictureSize enlarged{crop.width * regionMargin, crop.height * regionMargin};
        choice.tensor.type.shape =
            shapeAt(*elastic, sizeForCrop(enlarged, declaredSize(*elastic), sides));
        choice.format = elastic->formatOf(choice.tensor.type.shape, layout);
    }
    chooseResize(crop, choice);
    return choice;
}

InputChoice InputChoice::inSteps(Steps steps) const
{
    InputChoice choice = *this;
    choice.layout = Layout::Quantised;
    choice.tensor.type.element = choice.format.element = DataType::UInt8;
    for (size_t c = 0; c < preprocessing.mean.size(); ++c) {
        choice.preprocessing.deviation[c] *= steps.size;
        choice.preprocessing.mean[c] -= float(steps.zero) * choice.preprocessing.deviation[c];
    }
    if (elastic)
        choice.elastic.emplace(TensorType{DataType::UInt8, elastic->declared().shape},
                               elastic->isInterleaved());
    return choice;
}

InputChoice chooseInput(std::span<const TensorInfo> inputs, Layout layout,
                        const InputSettings &settings, PictureSize picture, int sizeStep)
{
    const auto image = findImageInput(inputs);
    if (!image) {
        fail("the model takes {}, but tensorconvert makes one picture, [N,C,H,W] or [N,H,W,C] with "
             "1 or 3 channels; feed this model from an appsrc",
             inputs.empty() ? "no input" : toString(inputs));
    }
    require(image->batch() == 1 || image->batch() == kFreeAxis,
            "the model takes {}, a batch of {} pictures; export it with a batch size of 1, or a "
            "free one",
            toString(inputs), image->batch());

    InputChoice choice{.tensor = inputs[0],
                       .layout = layout,
                       .sides = settings.sides,
                       .regionMargin = settings.regionMargin.value_or(1),
                       .antialiasBeyond =
                           settings.resize ? std::nullopt : settings.antialiasBeyond};
    Shape &shape = choice.tensor.type.shape;
    shape = image->shapeFor(settings.width.value_or(kFreeAxis), settings.height.value_or(kFreeAxis),
                            settings.order == ColorOrder::Gray ? 1 : 3);
    const ImageInput sized(choice.tensor.type, image->isInterleaved());
    if (settings.insistsOnSides)
        requireRoomForSides(settings.sides, *image, sized);
    if (sized.hasFreeSize()) {
        choice.elastic = sized;
        shape =
            shapeAt(sized, sizeForFrame(picture, declaredSize(sized), settings.sides, sizeStep));
    }
    choice.format = image->formatOf(shape, layout);

    const int width = settings.width.value_or(choice.format.width);
    const int height = settings.height.value_or(choice.format.height);
    if (width != choice.format.width || height != choice.format.height) {
        fail("width and height ask for {}, but the model takes {}; leave them unset, or export the "
             "model with a free size",
             toString(image->withFreeSize().shapeFor(width, height)), toString(inputs));
    }
    choosePreprocessing(settings, choice);
    chooseResize(picture, choice);
    return choice;
}

} // namespace onnxinfer::vision
