#include "tools/picture_setup.h"

namespace onnxinfer::tools {

std::pair<Tensor, vision::Mapping> convertWhole(const vision::Frame &frame,
                                                const vision::InputChoice &input)
{
    const Tensor tensor(input.tensor.type);
    return {tensor, vision::Converter().convert(frame, {0, 0, frame.width, frame.height},
                                                vision::Orientation::Identity, input.preprocessing,
                                                input.format, tensor.bytes())};
}

std::optional<PictureSetup> PictureSetup::of(Stream &stream)
{
    const auto pictures = stream.model().pictures();
    return pictures ? std::optional(PictureSetup(stream, *pictures)) : std::nullopt;
}

PictureSetup::PictureSetup(Stream &stream, PictureModel model)
    : stream_(stream), model_(std::move(model))
{
    const Settings &user = stream.model().settings();
    profile_ = withSettings(model_.description().profile, user);
    vision::ModelSettings implied = model_.settingsFor(user, user);
    doubt_ = std::exchange(implied.doubt, {});
    settings_ = implied.under(user);
}

vision::InputChoice PictureSetup::inputFor(const Settings &settings, vision::PictureSize size,
                                           int sizeStep) const
{
    return vision::chooseInput({&model_.input(), 1}, Layout::Model,
                               vision::readInputSettings(settings), size, sizeStep);
}

std::vector<TensorType> PictureSetup::typesWith(const TensorType &picture) const
{
    const Model &model = stream_.model();
    return Feedback(model.onnx(), model.settings().text("feedback").value_or(""))
        .complete(model_.typesWith(picture));
}

std::vector<Tensor> PictureSetup::run(const Tensor &picture) const
{
    stream_.forgetState();
    std::vector<Tensor> outputs;
    for (const NamedTensor &output : stream_.run({{model_.input().name, picture}}))
        outputs.push_back(output.tensor);
    return outputs;
}

vision::ModelDescription PictureSetup::describe(const vision::InputChoice &input) const
{
    return {stream_.model().name(), input.format.width, input.format.height,
            stream_.prepare({{input.tensor}}).outputs, profile_};
}

vision::InputChoice choosePicture(const PictureSetup &setup, ModelOptions &options)
{
    const PictureModel &model = setup.model();
    int width = model.description().inputWidth;
    int height = model.description().inputHeight;
    const auto given = options.shapes.find(model.input().name);
    const bool isGiven =
        given != options.shapes.end() && fits(given->second, model.input().type.shape);
    if (isGiven) {
        const ImageFormat format = model.image().formatOf(given->second);
        std::tie(width, height) = std::tie(format.width, format.height);
    }
    const Settings &stated = setup.settings();
    const bool isSized = stated.has("width") || stated.has("short-side") || stated.has("long-side");
    if (model.image().hasFreeSize() &&
        (isGiven || (width % vision::kUsualSizeStep != 0 && !isSized)))
        options.settings =
            options.settings.over({fmt::format("width={} height={}", width, height), kUserSource});
    return setup.inputFor(overWeaker(options.settings, stated), {double(width), double(height)});
}

} // namespace onnxinfer::tools
