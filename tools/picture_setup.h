// What the elements would make of a model that takes pictures.
#pragma once

#include "engine/stream/stream.h"
#include "engine/vision/decode/evidence/trial.h"
#include "tools/options.h"
#include "tools/picture_files.h"

namespace onnxinfer::tools {

std::pair<Tensor, vision::Mapping> convertWhole(const vision::Frame &frame,
                                                const vision::InputChoice &input);

class PictureSetup {
public:
    /// Nothing unless the model takes pictures. `stream` must outlive it.
    static std::optional<PictureSetup> of(Stream &stream);

    const PictureModel &model() const { return model_; }
    /// The user's, the .modelinfo's, and those that the model implies.
    const Settings &settings() const { return settings_; }
    /// What the elements would refuse to guess, if anything. settings() has the likeliest.
    const std::string &doubt() const { return doubt_; }

    /// Throws if the settings make no sense, or contradict the model.
    vision::InputChoice inputFor(const Settings &settings, vision::PictureSize size,
                                 int sizeStep = vision::kUsualSizeStep) const;
    /// For all of `picture`, under settings().
    vision::InputChoice inputFor(const Picture &picture) const
    {
        return inputFor(settings_, {double(picture.width), double(picture.height)});
    }
    /// All the model's inputs, with any state at its start.
    std::vector<TensorType> typesWith(const TensorType &picture) const;
    std::vector<Tensor> run(const Tensor &picture) const;
    /// For a decoder.
    vision::ModelDescription describe(const vision::InputChoice &input) const;

private:
    PictureSetup(Stream &stream, PictureModel model);

    Stream &stream_;
    PictureModel model_;
    Settings settings_;
    std::string doubt_;
    /// With the user's settings.
    std::shared_ptr<const ModelProfile> profile_;
};

/// At the size that --shape gives, or else at one that the model is known to take. A size that
/// would not follow from a frame's is added to the flags.
vision::InputChoice choosePicture(const PictureSetup &setup, ModelOptions &options);

} // namespace onnxinfer::tools
