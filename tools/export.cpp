// onnxinfer export.
#include "accelerators/npu/npu.h"
#include "engine/base/file.h"
#include "tools/output.h"
#include "tools/verbs.h"

namespace onnxinfer::tools {
namespace {

/// A partition's name does not depend on its weights, and what was compiled lies under that name.
void requireNoStaleResults(const std::filesystem::path &file, const std::string &contents)
{
    const auto results = std::filesystem::path(file).replace_extension();
    if (std::error_code ignored; is_directory(results, ignored) && !is_empty(results, ignored))
        require(exists(file, ignored) &&
                    readFile(file, "exported partition", INT32_MAX) == contents,
                "'{}' was compiled from another export, whose weights may differ; delete it, or "
                "choose another folder with --out",
                results.string());
}

} // namespace

void exportPartitions(const ModelOptions &model, const ExportOptions &options)
{
    Stream stream(loadModel(model, DeviceUse::Plan));
    const std::string provider = stream.model().settings().text("provider").value_or("");
    require(stream.accelerator().traits().takesQdq,
            "there is nothing to export for this device; name a vendor's --provider");

    std::map<std::string, std::string> files;
    Observer observer;
    observer.beginPlan = [&](const Plan &plan) {
        for (const Partition &partition : plan.partitions()) {
            if (partition.accelerator.get() == &stream.accelerator()) {
                auto [name, contents] = npu::exportPartition(partition.graph, provider);
                files.emplace(name + ".onnx", std::move(contents));
            }
        }
    };
    // Only a run plans the rest of such a model.
    if (prepare(stream, model, observer).dependsOnData)
        stream.run(zeros(stream.model().onnx(), model), {.observer = observer});
    require(!files.empty(),
            "the provider {} takes no part of this model; 'onnxinfer check' says why", provider);

    for (const auto &[name, contents] : files)
        requireNoStaleResults(options.folder / name, contents);
    createFolder(options.folder);
    for (const auto &[name, contents] : files) {
        writeFile(options.folder / name, contents);
        fmt::print("{}\n", (options.folder / name).string());
    }
}

} // namespace onnxinfer::tools
