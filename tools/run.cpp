// onnxinfer run.
#include "tools/output.h"
#include "tools/verbs.h"

namespace onnxinfer::tools {

void run(const ModelOptions &model, const RunVerbOptions &options)
{
    Stream stream(loadModel(model));
    // With no names, they are taken in order.
    NamedTensors inputs;
    for (const std::filesystem::path &file : options.inputs)
        inputs.push_back({"", readTensorFile(file)});
    // A stream would make up those that go with a picture, or that are fed back.
    if (const OnnxModel &onnx = stream.model().onnx(); !inputs.empty()) {
        std::vector<TensorType> types(inputs.size());
        std::ranges::transform(inputs, types.begin(),
                               [](const NamedTensor &input) { return input.tensor.type(); });
        withContext(fmt::format("cannot run the model '{}'", onnx.file().string()),
                    [&] { onnx.requireAccepts(types); });
    } else {
        prepare(stream, model);
        inputs = zeros(onnx, model);
    }
    const NamedTensors outputs = stream.run(inputs);

    createFolder(options.folder);
    for (size_t i = 0; i < outputs.size(); ++i) {
        const auto &[name, tensor] = outputs[i];
        const auto file = writeTensorFile(options.folder / fmt::format("output_{}", i),
                                          options.format, tensor, name);
        fmt::print("{}: {} {}\n", file.string(), name, toString(tensor.type()));
    }
}

} // namespace onnxinfer::tools
