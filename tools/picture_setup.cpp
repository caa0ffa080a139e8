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

std::optional<PictureSetup> PictureSetup::of(ConfiguredModel &configured)
{
    const OnnxModel &model = configured.runner.model();
    Feedback feedback(model, configured.settings.text("feedback").value_or(""));
    auto pictures = PictureModel::of(model, feedback, configured.profile);
    if (!pictures)
        return std::nullopt;
    return PictureSetup(configured.runner, std::move(feedback),
                        pictures->withTrial(configured.runner.sharedModel(), configured.settings),
                        configured.settings);
}

PictureSetup::PictureSetup(Runner &runner, Feedback feedback, PictureModel model,
                           const Settings &user)
    : runner_(runner), feedback_(std::move(feedback)), model_(std::move(model)),
      profile_(withSettings(model_.description().profile, user))
{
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
    return feedback_.complete(model_.typesWith(picture));
}

std::vector<Tensor> PictureSetup::run(const Tensor &picture) const
{
    const std::vector<Tensor> inputs = feedback_.complete(model_.inputsWith(picture));
    return runner_.jobFor(typesOf(inputs)).run(inputs).value_or(std::vector<Tensor>());
}

vision::ModelDescription PictureSetup::describe(const vision::InputChoice &input) const
{
    const Job &job = runner_.jobFor(typesWith(input.tensor.type));
    return {profile_->settings.text("model-name").value_or(runner_.model().name()),
            input.format.width, input.format.height,
            withTypes(runner_.model().outputs(), job.outputTypes()), profile_};
}

} // namespace onnxinfer::tools
