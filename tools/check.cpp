// onnxinfer check. The report is built as JSON, and the text is a view of it.
#include "engine/base/error.h"
#include "engine/onnx/operators/operators.h"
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
class Placement {
public:
    void add(const Plan &plan)
    {
        if (!seen_.insert(&plan).second)
            return;
        for (size_t i = 0; i < plan.partitions().size(); ++i) {
            const Partition &partition = plan.partitions()[i];
            for (NodeId id = 0; id < partition.graph.size(); ++id) {
                const Node &node = partition.graph[id];
                if (!node.isComputed())
                    continue;
                Json &step = addStep(partition.accelerator->device(), node.origins, node.op.name(),
                                     plan.compiled(i).kernelName(id));
                if (!partition.reasons[id].empty())
                    step["reason"] = partition.reasons[id];
            }
        }
    }

    void add(const importer::SourceNode &node)
    {
        if (seen_.insert(&node).second)
            addStep("cpu", {node.name}, node.type, kSizedInRun);
    }

    void addTo(Json &report, const Model &model) const
    {
        report["partitions"] = partitions_;
        std::vector<std::string> folded = model.nodeNames();
        std::erase_if(folded, [&](const std::string &name) { return placed_.contains(name); });
        report["folded"] = folded;
    }

private:
    Json &addStep(std::string_view device, const Origins &origins, std::string_view op,
                  std::string_view kernel)
    {
        if (partitions_.empty() || partitions_.back()["device"] != device)
            partitions_.push_back(
                {{"device", device}, {"nodes", Json::array()}, {"steps", Json::array()}});
        Json &partition = partitions_.back();
        for (const std::string &name : origins) {
            if (placed_.insert(name).second)
                partition["nodes"].push_back(name);
        }
        partition["steps"].push_back({{"nodes", origins}, {"op", op}, {"kernel", kernel}});
        return partition["steps"].back();
    }

    Json partitions_ = Json::array();
    std::set<const void *> seen_;
    std::set<std::string> placed_;
};

/// Only a run plans the rest of such a model. Returns why it ended early, if the zeros themselves
/// may be to blame, as when they are a Reshape's shape.
std::optional<std::string> tryOnZeros(Job &job, TensorList inputs, Placement &placement)
{
    bool tookSettingsFromData = false;
    Observer observer;
    observer.beginPlan = [&](const Plan &plan) { placement.add(plan); };
    observer.beginAlone = [&](const importer::SourceNode &node) {
        placement.add(node);
        tookSettingsFromData |=
            node.subgraphs().empty() && !importer::findOperator(node.qualifiedType())->sizedByData;
    };
    try {
        job.run(inputs, {}, observer);
        return std::nullopt;
    } catch (const Error &error) {
        if (!tookSettingsFromData)
            fail("{}\nThis was found by a run on zeros", error.what());
        return fmt::format("the model's shapes depend on its input's values, and zeros do not suit "
                           "it, so only a run on real input can check the rest: {}",
                           error.what());
    }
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
    Job &job = jobFor(runner, options);
    const std::vector<TensorType> inputs = inputTypes(model, options);
    const std::vector<TensorInfo> outputs = withTypes(model.outputs(), job.outputTypes());
    report["planned"] = {{"inputs", tensorsJson(withTypes(model.inputs(), inputs))},
                         {"outputs", tensorsJson(outputs)}};
    Placement placement;
    placement.add(job.firstPlan());
    if (const auto doubt =
            job.dependsOnData() ? tryOnZeros(job, zeros(model, inputs), placement) : std::nullopt) {
        printWarning(*doubt);
        report["warnings"].push_back(*doubt);
    }
    placement.addTo(report, model);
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
    fmt::print(
        "\n{} nodes are folded away at load, or were not reached. --json lists every node.\n",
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
