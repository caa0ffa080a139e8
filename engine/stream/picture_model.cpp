#include "engine/stream/picture_model.h"

#include "engine/base/error.h"
#include "engine/runtime/job.h"
#include "engine/stream/model_trial.h"
#include "engine/vision/decode/evidence/understanding.h"

namespace onnxinfer {
namespace {

constexpr std::string_view kOnlySizeSource = "the graph, which takes no other size";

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

std::optional<PictureModel> PictureModel::of(const OnnxModel &model, const Feedback &feedback,
                                             std::shared_ptr<const ModelProfile> profile)
{
    const std::vector<TensorInfo> &inputs = feedback.streamInputs();
    const auto isNeeded = [&](const TensorInfo &input) {
        return inputs.size() == 1 || !(isPixelMask(input) || isPairForEachPicture(input));
    };
    if (std::ranges::count_if(inputs, isNeeded) != 1)
        return std::nullopt;
    const auto picture = std::ranges::find_if(inputs, isNeeded);
    const auto image = findImageInput({&*picture, 1});
    if (!image)
        return std::nullopt;
    PictureModel result(inputs, picture - inputs.begin(), *image);
    result.description_ = {.name = model.name(), .profile = std::move(profile)};
    result.describe(model, feedback);
    return result;
}

PictureModel PictureModel::withTrial(const std::shared_ptr<const OnnxModel> &model,
                                     std::shared_ptr<const Accelerator> cpu,
                                     const Settings &loaded) const
{
    PictureModel tried = *this;
    const auto profile = withSettings(description_.profile, {});
    if (!description_.outputs.empty())
        profile->trial = tried.trial_ =
            std::make_shared<ModelTrial>(model, std::move(cpu), *this, loaded);
    tried.description_.profile = profile;
    return tried;
}

bool PictureModel::describeAt(const OnnxModel &model, const Feedback &feedback, int width,
                              int height)
{
    const auto isStated = [](const TensorInfo &output) {
        return output.type.rank() > 0 && isConcrete(output.type.shape);
    };
    try {
        const TensorType picture{input().type.element, image_.shapeFor(width, height)};
        const ImageFormat format = image_.formatOf(picture.shape);
        description_.inputWidth = format.width;
        description_.inputHeight = format.height;
        description_.outputs =
            !image_.hasFreeSize() && std::ranges::all_of(model.outputs(), isStated)
                ? model.outputs()
                : withTypes(model.outputs(),
                            foreseeOutputs(model, feedback.complete(typesWith(picture))));
        return true;
    } catch (const Error &) {
        // Planning for the real size will say why.
        return false;
    }
}

void PictureModel::describe(const OnnxModel &model, const Feedback &feedback)
{
    // First sides that most strides divide, and one more than that for the likes of PoseNet. Then
    // those that a graph may have been traced at.
    constexpr int sides[] = {320, 512, 513, 224, 640, 416, 384, 256, 518, 448,
                             288, 352, 480, 608, 300, 192, 160, 128, 112};
    const Settings stated =
        overImplied(description_.profile->settings, description_.profile->published);
    if (!image_.hasFreeSize()) {
        describeAt(model, feedback, 0, 0);
        return;
    }
    const auto width = stated.integer("width");
    const auto height = stated.integer("height");
    if (width && height && describeAt(model, feedback, *width, *height))
        return;

    for (const int side : sides) {
        if (!describeAt(model, feedback, side, side))
            continue;
        // Twice or half the side keeps its factors, and one less or more than that its remainder.
        const auto takes = [&](int other) {
            return PictureModel(*this).describeAt(model, feedback, other, other);
        };
        if (!takes(2 * side - side % 2) && !takes((side + 1) / 2)) {
            onlySize_ = {fmt::format("width={} height={}", description_.inputWidth,
                                     description_.inputHeight),
                         kOnlySizeSource};
        }
        return;
    }
    // A reader of lines may take any width, but one height.
    for (const int lineHeight : {48, 32, 64}) {
        if (describeAt(model, feedback, sides[0], lineHeight)) {
            onlySize_ = {fmt::format("height={}", description_.inputHeight), kOnlySizeSource};
            return;
        }
    }
    describeAt(model, feedback, sides[0], sides[0]);
}

std::vector<TensorType> PictureModel::typesWith(const TensorType &picture) const
{
    std::vector<TensorType> types = typesOf(inputs_);
    types[picture_] = picture;
    for (size_t i = 0; i < types.size(); ++i) {
        if (i == picture_)
            continue;
        const ImageFormat format = image_.formatOf(picture.shape);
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
    const ImageFormat format = image_.formatOf(picture.shape());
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

void PictureModel::assume(const Settings &converting) const
{
    if (trial_)
        trial_->assume(converting);
}

vision::ModelSettings PictureModel::settingsFor(const Settings &converting,
                                                const std::optional<Settings> &decoding) const
{
    assume(converting);
    const auto profile =
        withSettings(description_.profile, converting.over(decoding.value_or(Settings())));
    profile->published = overWeaker(onlySize_, profile->published);
    vision::ModelDescription model = description_;
    model.profile = profile;

    vision::ModelSettings settings = model.outputs.empty()
                                         ? vision::ModelSettings{.implied = profile->published}
                                         : understand(model, decoding.has_value());
    settings.profile = description_.profile;
    return settings;
}

} // namespace onnxinfer
