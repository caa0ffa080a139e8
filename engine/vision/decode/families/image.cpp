// Image to image: super-resolution, denoising, style transfer. PictureDecoder reads the output.
#include "engine/vision/decode/families/image.h"

#include "engine/vision/decode/parts/clues.h"
#include "engine/vision/decode/parts/dense_map.h"

namespace onnxinfer::vision {
namespace {

/// Masks and maps of scores have a picture's shape too.
bool isLikelyPicture(const ModelDescription &model, const PictureTensors &tensors)
{
    const int index = tensors.outputIndex;
    const ImageFormat &output = tensors.output;
    const bool givesScores = endsWithAny(model, index, {"Softmax", "LogSoftmax", "ArgMax"}) ||
                             (output.channels == 1 && endsWithAny(model, index, {"Sigmoid"}));
    const bool mayBe = output.channels == tensors.inputChannels &&
                       output.width >= model.inputWidth && output.height >= model.inputHeight &&
                       !hasLabels(model) && !statedActivation(model) && denseMapOf(model, index);
    if (!mayBe)
        return false;
    const OutputBehaviour *behaviour = behaviourOf(model, index);
    if (!behaviour || behaviour->isConstant)
        return !givesScores;
    return showsPicture(*behaviour) && !endsWithAny(model, index, {"ArgMax"}) &&
           !isLastMadeBy(model, index, {"Softmax", "LogSoftmax"});
}

class ImageHead : public Head {
public:
    ImageHead(bool likely, bool seesPadding) : likely_(likely), seesPadding_(seesPadding) {}

    Evidence evidence() const override { return likely_ ? Evidence::Graph : Evidence::OnlyIfNamed; }
    std::string inputSettings() const override
    {
        return seesPadding_ ? "fit=stretch" : "fit=letterbox pad-value=114";
    }
    int classCount() const override { return 0; }

private:
    bool likely_;
    bool seesPadding_;
};

std::unique_ptr<Head> matchImage(const ModelDescription &model)
{
    const auto tensors = findPictureTensors(model, soleOutput(model));
    if (!tensors)
        return nullptr;
    // A network that relights or repaints a picture goes by all of it, and so by any padding.
    const auto input = declaredPicture(model);
    const bool seesPadding = isDeep(model) && input && !input->hasFreeSize() &&
                             tensors->output.width == model.inputWidth;
    return std::make_unique<ImageHead>(isLikelyPicture(model, *tensors), seesPadding);
}

std::string expectImage(const ModelDescription & /*model*/)
{
    return "one picture, [1,C,H,W] or [1,H,W,C] with 1 or 3 channels";
}

} // namespace

bool showsPicture(const OutputBehaviour &behaviour)
{
    // A mask follows the picture's edges, but seldom its brightness.
    return std::abs(behaviour.likeness) > (behaviour.decidedShare > 0.6f ? 0.85f : 0.45f);
}

bool isCalledDepth(const ModelDescription &model, int output)
{
    return isCalled(model, output, {"depth", "disp"}) &&
           !isCalled(model, output, {"displa", "depthwise", "depth_to", "depthto"});
}

std::optional<int> outputOfDepth(const ModelDescription &model)
{
    if (const auto output = soleOutput(model))
        return output;
    for (int i = 0; i < std::ssize(model.outputs); ++i) {
        if (isCalledDepth(model, i))
            return i;
    }
    return std::nullopt;
}

std::optional<PictureTensors> findPictureTensors(const ModelDescription &model,
                                                 std::optional<int> index)
{
    if (!index)
        return std::nullopt;
    const auto output = findImageInput({&model.outputs[*index], 1});
    if (!output || output->batch() != 1 || model.inputWidth < 1 || model.inputHeight < 1)
        return std::nullopt;
    const Shape &shape = model.outputs[*index].type.shape;
    if (std::ranges::min(shape) < 1)
        return std::nullopt;

    PictureTensors tensors{
        .input = {"image", {DataType::Float32, {1, 3, model.inputHeight, model.inputWidth}}},
        .output = output->formatOf(shape),
        .outputIndex = *index};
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
    .keys = "output, output-scale, output-mean, output-std, output-color-order",
    .task = Task::Classify,
    .readsBytes = true,
};

} // namespace onnxinfer::vision
