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
    if (inputs.empty()) {
        prepare(stream, model);
        inputs = zeros(stream.model().onnx(), model);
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
