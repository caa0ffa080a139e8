// Image to image: super-resolution, denoising, style transfer. PictureDecoder reads the output.
#include "engine/vision/decoders/image.h"

#include "engine/vision/decoders/family.h"
#include "engine/vision/image_input.h"

namespace onnxinfer::vision {
namespace {

/// Masks and maps of scores have a picture's shape too.
bool isLikelyPicture(const ModelDescription &model, const PictureTensors &tensors)
{
    const ModelProfile &profile = *model.profile;
    const auto endsIn = [&](const char *name) {
        return !profile.facts.heads.empty() && profile.facts.heads[0].contains(name);
    };
    const ImageFormat &output = tensors.output;
    const bool hasClasses = !profile.labels.empty() || profile.settings.has("labels") ||
                            profile.settings.has("labels-file");
    const bool givesScores = endsIn("Softmax") || endsIn("LogSoftmax") || endsIn("ArgMax") ||
                             (output.channels == 1 && endsIn("Sigmoid"));
    return output.channels == tensors.inputChannels && output.width >= model.inputWidth &&
           output.height >= model.inputHeight && !hasClasses && !givesScores;
}

class ImageHead : public Head {
public:
    explicit ImageHead(bool likely) : likely_(likely) {}

    Evidence evidence() const override { return likely_ ? Evidence::Graph : Evidence::OnlyIfNamed; }
    int classCount() const override { return 0; }

private:
    bool likely_;
};

std::unique_ptr<Head> matchImage(const ModelDescription &model)
{
    const auto tensors = findPictureTensors(model);
    return tensors ? std::make_unique<ImageHead>(isLikelyPicture(model, *tensors)) : nullptr;
}

std::string expectImage(const ModelDescription & /*model*/)
{
    return "one picture, [1,C,H,W] or [1,H,W,C] with 1 or 3 channels";
}

} // namespace

std::optional<PictureTensors> findPictureTensors(const ModelDescription &model)
{
    const auto output = findImageInput(model.outputs);
    if (!output || output->batch() != 1 || model.inputWidth < 1 || model.inputHeight < 1)
        return std::nullopt;
    const Shape &shape = model.outputs[0].type.shape;
    if (std::ranges::min(shape) < 1)
        return std::nullopt;

    PictureTensors tensors{
        .input = {"image", {DataType::Float32, {1, 3, model.inputHeight, model.inputWidth}}},
        .output = output->formatOf(shape)};
    for (const TensorInfo &input : model.profile->facts.inputs) {
        if (const auto image = findImageInput({&input, 1})) {
            tensors.input = input;
            tensors.input.type.shape =
                image->shapeFor(model.inputWidth, model.inputHeight, tensors.output.channels);
            tensors.inputChannels = image->formatOf(tensors.input.type.shape).channels;
            break;
        }
    }
    return tensors;
}

extern constexpr Family kImage = {
    .name = "image",
    .description = "Image to image: the output becomes the video",
    .match = matchImage,
    .expectation = expectImage,
    .task = Task::Classify,
    .readsBytes = true,
};

} // namespace onnxinfer::vision
