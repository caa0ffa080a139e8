#include "tools/options.h"

#include "accelerators/providers.h"
#include "engine/audio/front_end.h"
#include "engine/base/error.h"
#include "engine/base/noise.h"

#include <charconv>

namespace onnxinfer::tools {

std::optional<std::pair<std::string, Shape>> parseShapeFlag(std::string_view text)
{
    // A tensor's name may itself have an equals sign.
    const size_t equals = text.rfind('=');
    if (equals == std::string_view::npos || equals == 0)
        return std::nullopt;
    Shape shape;
    for (const char *next = &text[equals]; next != text.end();) {
        const auto [end, error] = std::from_chars(next + 1, text.end(), shape.emplace_back());
        if (error != std::errc() || shape.back() < 0 || (end != text.end() && *end != 'x'))
            return std::nullopt;
        next = end;
    }
    return std::pair{std::string(text.substr(0, equals)), shape};
}

void printWarning(const std::string &warning)
{
    fmt::print(stderr, "onnxinfer: warning: {}\n", warning);
}

std::shared_ptr<const Model> loadModel(const ModelOptions &options, DeviceUse use,
                                       const std::function<void(const std::string &)> &warn)
{
    const auto onFallback = [warn](const Fallback::Event &event) {
        if (event.isFirst)
            warn(event.warning());
    };
    auto model = std::make_shared<const Model>(builtInProviders(), options.model, options.settings,
                                               LoadOptions{{onFallback, warn}, use});
    std::ranges::for_each(model->onnx().warnings(), warn);
    return model;
}

std::vector<TensorType> inputTypes(const OnnxModel &model, const ModelOptions &options)
{
    for (const auto &[name, shape] : options.shapes) {
        require(std::ranges::count(model.inputs(), name, &TensorInfo::name) > 0,
                "--shape names '{}', but the model's inputs are {}", name,
                toString(model.inputs()));
    }
    std::vector<TensorType> types;
    for (const TensorInfo &input : model.inputs()) {
        TensorType &type = types.emplace_back(input.type);
        if (const auto given = options.shapes.find(input.name); given != options.shapes.end())
            type.shape = given->second;
    }
    return model.withAxesFixed(std::move(types));
}

std::optional<audio::Recipe> chooseWindow(const Stream &stream, ModelOptions &options)
{
    const audio::SoundModel model = stream.soundModel();
    if (audio::takesSound(model, options.settings) != true)
        return std::nullopt;
    audio::Recipe recipe = audio::recipeFor(model, options.settings);
    for (const auto &[name, type] : recipe.usualInputs())
        options.shapes.emplace(name, type.shape);
    return recipe;
}

NamedTensors noiseFor(const audio::Recipe &recipe)
{
    const Tensor samples =
        noise({DataType::Float32, {recipe.cutting.context + recipe.cutting.window}});
    NamedTensors inputs;
    for (const Tensor &input : audio::inputsFor(recipe, samples.values<float>()))
        inputs.push_back({recipe.inputs[inputs.size()].name, input});
    return inputs;
}

Stream::Preparation prepare(Stream &stream, const ModelOptions &options, const Observer &observer)
{
    const std::vector<TensorInfo> &inputs = stream.model().onnx().inputs();
    const std::vector<TensorType> types = inputTypes(stream.model().onnx(), options);
    try {
        return stream.prepare({withTypes(inputs, types)}, {.observer = observer});
    } catch (const Error &error) {
        for (const TensorInfo &input : inputs) {
            if (!isConcrete(input.type.shape) && !options.shapes.contains(input.name))
                fail("{}\nThe free axes of {} were taken as 1; set them with --shape {}=AxBx...",
                     error.what(), toString({&input, 1}), input.name);
        }
        throw;
    }
}

NamedTensors zeros(const OnnxModel &model, const ModelOptions &options)
{
    const MemoryQuota::InForce quota(model.quota());
    NamedTensors tensors;
    for (const auto &[name, type] : withTypes(model.inputs(), inputTypes(model, options)))
        tensors.push_back({name, Tensor(type)});
    return tensors;
}

} // namespace onnxinfer::tools
