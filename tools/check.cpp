// onnxinfer check. The report is built as JSON, and the text is a view of it.
#include "engine/base/error.h"
#include "engine/vision/image_input.h"
#include "tools/json.h"
#include "tools/launch_line.h"
#include "tools/verbs.h"

#include <set>

namespace onnxinfer::tools {
namespace {

Json tensorsJson(std::span<const TensorInfo> tensors)
{
    Json list = Json::array();
    for (const TensorInfo &tensor : tensors) {
        list.push_back({{"name", tensor.name},
                        {"type", toString(tensor.type.element)},
                        {"shape", tensor.type.shape}});
    }
    return list;
}

/// Each partition lists the file's nodes that it stands for, and the steps that do their work.
void addPlacement(Json &report, const Model &model, const Plan &plan)
{
    std::set<std::string> placed;
    report["partitions"] = Json::array();
    for (size_t i = 0; i < plan.partitions().size(); ++i) {
        const Partition &partition = plan.partitions()[i];
        Json nodes = Json::array();
        Json steps = Json::array();
        for (NodeId id = 0; id < partition.graph.size(); ++id) {
            const Node &node = partition.graph[id];
            if (!node.isComputed())
                continue;
            for (const std::string &name : node.origins) {
                if (placed.insert(name).second)
                    nodes.push_back(name);
            }
            steps.push_back({{"nodes", node.origins},
                             {"op", node.op.name()},
                             {"kernel", plan.compiled(i).kernelName(id)}});
            if (!partition.reasons[id].empty())
                steps.back()["reason"] = partition.reasons[id];
        }
        report["partitions"].push_back({{"device", partition.accelerator->device()},
                                        {"nodes", std::move(nodes)},
                                        {"steps", std::move(steps)}});
    }
    std::vector<std::string> folded = model.nodeNames();
    std::erase_if(folded, [&](const std::string &name) { return placed.contains(name); });
    report["folded"] = folded;
}

void fillReport(Json &report, ModelOptions options)
{
    auto [runner, warnings] = loadModel(options);
    const Model &model = runner.model();
    report["opset"] = model.opset();
    report["inputs"] = tensorsJson(model.inputs());
    report["outputs"] = tensorsJson(model.outputs());
    report["warnings"] = warnings;

    // A picture of one pixel would say little about the model.
    if (const auto image = vision::findImageInput(model.inputs());
        image && options.shapes.empty()) {
        constexpr int side = 320;
        options.shapes[model.inputs()[0].name] = image->shapeFor(side, side);
    }
    const Session &session = sessionFor(runner, options);
    const std::vector<TensorType> inputs = inputTypes(model, options);
    const std::vector<TensorInfo> outputs = withTypes(model.outputs(), session.outputTypes());
    report["planned"] = {{"inputs", tensorsJson(withTypes(model.inputs(), inputs))},
                         {"outputs", tensorsJson(outputs)}};
    addPlacement(report, model, session.plan());
    if (const auto decoder = decoderFor(model, inputs, outputs))
        report["decoder"] = *decoder;
    report["launch"] = launchLine(model, inputs, outputs);
}

void printTensors(const Json &report, const char *key)
{
    fmt::print("\n{}:\n", key);
    for (size_t i = 0; i < report[key].size(); ++i) {
        const Json &declared = report[key][i];
        const Json &planned = report["planned"][key][i];
        fmt::print("  {}  {}{}{}\n", declared["name"].get<std::string>(),
                   declared["type"].get<std::string>(), declared["shape"].dump(),
                   planned == declared ? "" : ", planned as " + planned["shape"].dump());
    }
}

void printPartition(const Json &partition)
{
    fmt::print("\n{} nodes run on {}, as {} steps:\n", partition["nodes"].size(),
               partition["device"].get<std::string>(), partition["steps"].size());
    std::map<std::string, int> counts;
    for (const Json &step : partition["steps"]) {
        ++counts[fmt::format(
            "{} ({}){}", step["op"].get<std::string>(), step["kernel"].get<std::string>(),
            step.contains("reason") ? ", " + step["reason"].get<std::string>() : "")];
    }
    for (const auto &[kind, count] : counts)
        fmt::print("  {:4}  {}\n", count, kind);
}

void printReport(const Json &report)
{
    fmt::print("{}: opset {}, no problems\n", report["model"].get<std::string>(),
               report["opset"].get<int>());
    printTensors(report, "inputs");
    printTensors(report, "outputs");
    fmt::print("\ndecoder: {}\n", report.value("decoder", "none fits"));
    std::ranges::for_each(report["partitions"], printPartition);
    fmt::print("\n{} nodes are folded away at load. --json lists every node.\n",
               report["folded"].size());
    fmt::print("\nTo run it, with the model's own color-order, scale, mean, std and fit on "
               "tensorconvert:\n  {}\n",
               report["launch"].get<std::string>());
}

} // namespace

void check(const ModelOptions &model, const CheckOptions &options)
{
    Json report = {{"model", model.model.string()}, {"problems", Json::array()}};
    try {
        fillReport(report, model);
    } catch (const Error &error) {
        report["problems"].push_back(error.what());
        if (options.json)
            printJson(report);
        throw;
    }
    if (options.json)
        printJson(report);
    else
        printReport(report);
}

} // namespace onnxinfer::tools
