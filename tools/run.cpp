// onnxinfer run.
#include "tools/output_files.h"
#include "tools/verbs.h"

namespace onnxinfer::tools {

void run(const ModelOptions &model, const RunOptions &options)
{
    Runner runner = loadModel(model).runner;
    std::vector<Tensor> inputs;
    inputs.reserve(options.inputs.size());
    for (const std::filesystem::path &file : options.inputs)
        inputs.push_back(readTensorFile(file));

    Job &job = inputs.empty() ? jobFor(runner, model) : runner.jobFor(typesOf(inputs));
    if (inputs.empty())
        inputs = zeros(runner.model(), inputTypes(runner.model(), model));
    const std::vector<Tensor> outputs = job.run(inputs).value_or(std::vector<Tensor>());

    createFolder(options.folder);
    for (size_t i = 0; i < outputs.size(); ++i) {
        const std::string &name = runner.model().outputs()[i].name;
        const auto file = writeTensorFile(options.folder / fmt::format("output_{}", i),
                                          options.format, outputs[i], name);
        fmt::print("{}: {} {}\n", file.string(), name, toString(outputs[i].type()));
    }
}

} // namespace onnxinfer::tools
