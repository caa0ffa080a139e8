// A model as seen by whoever has only pictures for it.
#pragma once

#include "engine/base/image_input.h"
#include "engine/stream/feedback.h"
#include "engine/vision/convert/input_settings.h"
#include "engine/vision/decode/decoder.h"

namespace onnxinfer {

class Accelerator;
class ModelTrial;

/// Safe to use from any thread. It does not keep the model alive, and may outlive it.
class PictureModel {
public:
    /// Nothing unless the inputs that are not fed back are one picture, and others that we can fill
    /// in, such as the size that RT-DETR scales its boxes to.
    static std::optional<PictureModel> of(const OnnxModel &model, const Feedback &feedback,
                                          std::shared_ptr<const ModelProfile> profile);

    /// The same, with a trial on `cpu` in its profile. `loaded` are the settings that `model` was
    /// loaded with.
    PictureModel withTrial(const std::shared_ptr<const OnnxModel> &model,
                           std::shared_ptr<const Accelerator> cpu, const Settings &loaded) const;

    const TensorInfo &input() const { return inputs_[picture_]; }
    const ImageInput &image() const { return image_; }
    const vision::ModelDescription &description() const { return description_; }
    /// Of a picture at the description's size.
    TensorType usualType() const
    {
        return {input().type.element,
                image_.shapeFor(description_.inputWidth, description_.inputHeight)};
    }

    /// The inputs that are not fed back, for a picture of this type.
    std::vector<TensorType> typesWith(const TensorType &picture) const;
    /// They say that the picture is the original, so that results come in its pixels.
    std::vector<Tensor> inputsWith(const Tensor &picture) const;

    /// Tells the trial of tensorconvert's properties.
    void assume(const Settings &converting) const;

    /// For the properties of tensorconvert, and of tensordecode if there is one. It may run a
    /// trial.
    vision::ModelSettings settingsFor(const Settings &converting,
                                      const std::optional<Settings> &decoding) const;

private:
    PictureModel(std::vector<TensorInfo> inputs, size_t picture, const ImageInput &image)
        : inputs_(std::move(inputs)), picture_(picture), image_(image)
    {
    }

    void describe(const OnnxModel &model, const Feedback &feedback);
    /// Returns whether the model takes this size.
    bool describeAt(const OnnxModel &model, const Feedback &feedback, int width, int height);

    std::vector<TensorInfo> inputs_;
    size_t picture_;
    ImageInput image_;
    /// At some size that it takes. With no outputs if none was found.
    vision::ModelDescription description_;
    /// A width and a height, if the model declares a free size but takes only that.
    Settings onlySize_;
    std::shared_ptr<ModelTrial> trial_;
};

} // namespace onnxinfer
