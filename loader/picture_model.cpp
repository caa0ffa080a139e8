#include "loader/picture_model.h"

#include "engine/base/error.h"
#include "engine/runtime/job.h"

namespace onnxinfer {
namespace {

/// Hugging Face's DETR asks which pixels are not padding.
bool isPixelMask(const TensorInfo &input)
{
    return input.type.rank() == 3 && !isFloat(input.type.element) &&
           input.name.find("mask") != std::string::npos;
}

bool isPairForEachPicture(const TensorInfo &input)
{
    const Shape &shape = input.type.shape;
    return shape.size() == 2 && fits({1, 2}, shape) && shape[1] == 2;
}

/// RT-DETR and its kin take integers, width first. Paddle's and Keras's exports take floats.
std::vector<float> pairFor(const TensorInfo &input, float width, float height)
{
    if (input.name.find("scale") != std::string::npos)
        return {1, 1};
    return isFloat(input.type.element) ? std::vector{height, width} : std::vector{width, height};
}

} // namespace

std::optional<PictureModel> PictureModel::of(const Model &model, const Feedback &feedback,
                                             std::shared_ptr<const vision::ModelProfile> profile)
{
    const std::vector<TensorInfo> &inputs = feedback.streamInputs();
    const auto isNeeded = [&](const TensorInfo &input) {
        return inputs.size() == 1 || !(isPixelMask(input) || isPairForEachPicture(input));
    };
    if (std::ranges::count_if(inputs, isNeeded) != 1)
        return std::nullopt;
    const auto picture = std::ranges::find_if(inputs, isNeeded);
    const auto image = vision::findImageInput({&*picture, 1});
    if (!image)
        return std::nullopt;
    PictureModel result(inputs, picture - inputs.begin(), *image);
    result.description_ = {.name = model.name(), .profile = std::move(profile)};
    result.describe(model, feedback);
    return result;
}

void PictureModel::describe(const Model &model, const Feedback &feedback)
{
    const auto isStated = [](const TensorInfo &output) {
        return output.type.rank() > 0 && isConcrete(output.type.shape);
    };
    // Sides that most strides divide, and one more than that for the likes of PoseNet.
    for (const int side : {320, 512, 513, 224}) {
        try {
            const TensorType picture{input().type.element, image_.shapeFor(side, side)};
            const vision::ImageFormat format = image_.formatOf(picture.shape);
            description_.inputWidth = format.width;
            description_.inputHeight = format.height;
            description_.outputs =
                !image_.hasFreeSize() && std::ranges::all_of(model.outputs(), isStated)
                    ? model.outputs()
                    : withTypes(model.outputs(),
                                foreseeOutputs(model, feedback.complete(typesWith(picture))));
            return;
        } catch (const Error &) {
            // Planning for the real size will say why.
            if (!image_.hasFreeSize())
                return;
        }
    }
}

std::vector<TensorType> PictureModel::typesWith(const TensorType &picture) const
{
    std::vector<TensorType> types = typesOf(inputs_);
    types[picture_] = picture;
    for (size_t i = 0; i < types.size(); ++i) {
        if (i == picture_)
            continue;
        const vision::ImageFormat format = image_.formatOf(picture.shape);
        const Shape natural =
            isPixelMask(inputs_[i]) ? Shape{1, format.height, format.width} : Shape{1, 2};
        std::ranges::transform(types[i].shape, natural, types[i].shape.begin(),
                               [](int64_t declared, int64_t length) {
                                   return declared == kFreeAxis ? length : declared;
                               });
    }
    return types;
}

std::vector<Tensor> PictureModel::inputsWith(const Tensor &picture) const
{
    const std::vector<TensorType> types = typesWith(picture.type());
    const vision::ImageFormat format = image_.formatOf(picture.shape());
    std::vector<Tensor> tensors(types.size(), picture);
    for (size_t i = 0; i < types.size(); ++i) {
        if (i == picture_)
            continue;
        const std::vector<float> values =
            isPixelMask(inputs_[i])
                ? std::vector<float>(types[i].count(), 1)
                : pairFor(inputs_[i], float(format.width), float(format.height));
        tensors[i] = Tensor::of(types[i].shape, values).as(types[i].element);
    }
    return tensors;
}

vision::ModelSettings PictureModel::settingsFor(const std::string &decoder) const
{
    const vision::ModelProfile &profile = *description_.profile;
    const std::string family =
        decoder != "auto" ? decoder : profile.settings.text("decoder").value_or(decoder);
    return {
        description_.profile,
        vision::overImplied(profile.published, description_.outputs.empty()
                                                   ? Settings()
                                                   : familyInputSettings(description_, family))};
}

} // namespace onnxinfer
