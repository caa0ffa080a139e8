// What every verb is told about the model and where to run it.
#pragma once

#include "engine/stream/stream.h"

#include <map>

namespace onnxinfer::tools {

struct ModelOptions {
    std::filesystem::path model;
    /// The flags that stand for properties.
    Settings settings;
    /// By input name.
    std::map<std::string, Shape> shapes;
};

/// "images=1x3x640x640" -> its name and shape, or nothing if it is not of that form.
std::optional<std::pair<std::string, Shape>> parseShapeFlag(std::string_view text);

void printWarning(const std::string &warning);

/// `warn` hears what there is to say now, and of a fallback in any later run.
std::shared_ptr<const Model>
loadModel(const ModelOptions &options, DeviceUse use = DeviceUse::Run,
          const std::function<void(const std::string &)> &warn = printWarning);

/// The model's inputs with the shapes that the user gave; any other free axis is 1, unless it has
/// the name of one of those.
std::vector<TensorType> inputTypes(const OnnxModel &model, const ModelOptions &options);

/// For inputTypes(). Its error points to --shape if a free axis may be to blame.
/// For a model of sound: its recipe, whose shapes are added to those in `options`.
std::optional<audio::Recipe> chooseWindow(const Stream &stream, ModelOptions &options);
/// The inputs for a whole window of noise.
NamedTensors noiseFor(const audio::Recipe &recipe);

Stream::Preparation prepare(Stream &stream, const ModelOptions &options,
                            const Observer &observer = {});

/// Of inputTypes(), and within the model's limits.
NamedTensors zeros(const OnnxModel &model, const ModelOptions &options);

} // namespace onnxinfer::tools
