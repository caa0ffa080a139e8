// onnxinfer check. The report is built as JSON, and the text is a view of it.
#include "engine/onnx/operators/operators.h"
#include "engine/settings/modelinfo.h"
#include "engine/vision/convert/framing.h"
#include "engine/vision/decode/picture_decoder.h"
#include "tools/launch_line.h"
#include "tools/output.h"
#include "tools/partition_report.h"
#include "tools/picture_setup.h"

#include <fmt/format.h>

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

/// Only a run plans the rest of such a model. Returns why it ended early, if the zeros themselves
/// may be to blame, as when they are a Reshape's shape.
std::optional<std::string> tryOnZeros(Stream &stream, const NamedTensors &inputs,
                                      PartitionReport &partitions)
{
    bool tookSettingsFromData = false;
    Observer observer;
    observer.beginPlan = [&](const Plan &plan) { partitions.add(plan); };
    observer.beginAlone = [&](const importer::SourceNode &node) {
        partitions.add(node);
        tookSettingsFromData |=
            node.subgraphs().empty() && !importer::findOperator(node.qualifiedType())->sizedByData;
    };
    try {
        stream.run(inputs, {.observer = observer});
        return std::nullopt;
    } catch (const Error &error) {
        if (!tookSettingsFromData)
            fail("{}\nThis was found by a run on zeros", error.what());
        return fmt::format("the model's shapes depend on its input's values, and zeros do not suit "
                           "it, so only a run on real input can check the rest: {}",
                           error.what());
    }
}

/// Returns the decoder's defaults. That none fits is no problem, unless the user asked for results.
Settings addDecoder(Json &report, const vision::ModelDescription &model, const Settings &settings)
{
    try {
        const vision::DecodeSettings decoding = vision::readDecodeSettings(settings);
        if (!decoding.customDecoder.empty()) {
            report["no_decoder"] = onlyInApplication(decoding.customDecoder);
            return {};
        }
        const vision::Decoder decoder(model, decoding);
        report["decoder"] = decoder.family();
        if (std::ranges::any_of(decoder.labels(), [](const auto &name) { return !name.empty(); }))
            report["labels"] = decoder.labels();
        return decoder.defaults();
    } catch (const Error &error) {
        const auto isStatedOfDecoding = [&](const Setting &setting) {
            return settings.has(setting) && (setting.owner == Setting::Owner::Decode ||
                                             setting.owner == Setting::Owner::Head);
        };
        if (std::ranges::any_of(kSettings, isStatedOfDecoding))
            throw;
        report["no_decoder"] = error.what();
        return {};
    }
}

/// By a run, since the data may decide the outputs' shapes.
vision::ModelDescription describeSound(Stream &stream, const audio::Recipe &recipe)
{
    std::vector<TensorInfo> outputs;
    for (const auto &[name, tensor] : stream.run(noiseFor(recipe)))
        outputs.push_back({name, tensor.type()});
    return {stream.model().name(), recipe.cutting.context + recipe.cutting.window,          1,
            std::move(outputs),    withSettings(stream.model().profile(), recipe.settings), true};
}

/// Throws if the decoder cannot join them.
void addTiles(Json &report, const vision::ModelDescription &model, const Settings &settings)
{
    if (report.value("decoder", vision::kRawDecoder) != vision::kRawDecoder)
        vision::Decoder(model, vision::readDecodeSettings(settings)).stitchRules();
    report["tiles"] = true;
}

void addWarning(Json &report, const std::string &warning)
{
    printWarning(warning);
    report["warnings"].push_back(warning);
}

void addPlan(Json &report, Stream &stream, const ModelOptions &options,
             const std::optional<audio::Recipe> &sound)
{
    const OnnxModel &model = stream.model().onnx();
    PartitionReport partitions;
    const Stream::Preparation prepared =
        prepare(stream, options, {.beginPlan = [&](const Plan &plan) { partitions.add(plan); }});
    report["planned"] = {
        {"inputs", tensorsJson(withTypes(model.inputs(), inputTypes(model, options)))},
        {"outputs", tensorsJson(prepared.outputs)}};
    std::vector<std::string> warnings = prepared.warnings;
    if (auto doubt =
            prepared.dependsOnData
                ? tryOnZeros(stream, sound ? noiseFor(*sound) : zeros(model, options), partitions)
                : std::nullopt)
        warnings.push_back(std::move(*doubt));
    for (const std::string &warning : warnings)
        addWarning(report, warning);
    partitions.addTo(report, model);
}

void draftModelInfo(Json &report, const OnnxModel &model, const Settings &settings)
{
    if (const auto present = findModelInfo(model.file()))
        fail("'{}' is there already; edit it, or move it away to draft another", present->string());
    const std::string file = model.file().string() + ".modelinfo";
    writeFile(file, writeModelInfo(model.file(), model.inputs(), model.outputs(), settings));
    report["modelinfo"] = file;
}

/// Returns the settings in force.
Settings fillReport(Json &report, ModelOptions options, bool writeModelInfo)
{
    report["warnings"] = Json::array();
    Stream stream(loadModel(options, DeviceUse::Plan,
                            [&](const std::string &warning) { addWarning(report, warning); }));
    // Some of them only the elements read.
    for (const Setting &setting : kSettings) {
        if (setting.owner == Setting::Owner::Convert || setting.owner == Setting::Owner::Infer)
            stream.model().settings().spelling(setting);
    }
    const OnnxModel &model = stream.model().onnx();
    report["opset"] = model.opset();
    report["inputs"] = tensorsJson(model.inputs());
    report["outputs"] = tensorsJson(model.outputs());

    const auto setup = PictureSetup::of(stream);
    const auto picture = setup ? std::optional(choosePicture(*setup, options)) : std::nullopt;
    if (setup && picture) {
        for (const auto &[name, type] :
             withTypes(model.inputs(), setup->typesWith(picture->tensor.type)))
            options.shapes.emplace(name, type.shape);
    }
    const auto sound = chooseWindow(stream, options);
    const std::vector<TensorType> inputs = inputTypes(model, options);
    addPlan(report, stream, options, sound);
    if (picture && !stream.hasState()) {
        const Keeping keeping = stream.foreseeReuse(picture->tensor.type, picture->format);
        report["reuse"] = {{"share", keeping.share}, {"memory_mb", inMebibytes(keeping.bytes)}};
    }
    if (const std::string hardware = stream.accelerator().description(); !hardware.empty())
        report["hardware"] = hardware;
    if (!stream.model().deviceReason().empty())
        report["device_reason"] = stream.model().deviceReason();
    if (!stream.model().precisionOutcome().empty())
        report["precision"] = stream.model().precisionOutcome();
    else if (stream.accelerator().device() == "cpu")
        report["reduced"] = stream.model().tryReducedPrecision();

    Settings settings = stream.model().settings();
    if (setup && picture) {
        settings =
            overWeaker(options.settings, setup->settings()).over({picture->defaults, kGuessSource});
        settings = settings.over(addDecoder(report, setup->describe(*picture), settings));
        if (vision::readFraming(settings).region == vision::RegionKind::Tiles)
            addTiles(report, setup->describe(*picture), settings);
        if (!setup->doubt().empty())
            report["doubt"] = setup->doubt();
        report["launch"] = videoLaunchLine(model, options.settings, report.value("decoder", ""));
    } else if (sound) {
        settings = sound->settings.over(
            addDecoder(report, describeSound(stream, *sound), sound->settings));
        report["launch"] = soundLaunchLine(model, options.settings, report.value("decoder", ""));
    } else {
        report["launch"] = tensorLaunchLine(model, options.settings, inputs);
    }
    report["settings"] = Json::object();
    for (const auto &[name, entry] : settings.entries())
        report["settings"][entry.name] = {{"value", entry.text}, {"source", entry.source}};
    if (writeModelInfo)
        draftModelInfo(report, model, settings);
    return settings;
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

void printLabels(std::vector<std::string> labels)
{
    constexpr size_t most = 6;
    std::erase(labels, "");
    fmt::print("labels: {}{}\n",
               fmt::join(std::span(labels).first(std::min(labels.size(), most)), "; "),
               labels.size() > most ? fmt::format(" and {} more", labels.size() - most) : "");
}

void printReuse(const Json &reuse)
{
    const int percent = int(100 * reuse["share"].get<double>());
    fmt::print("\nWith reuse=true, {}. Each stream takes about {} MiB more.\n",
               percent > 0
                   ? fmt::format("{}% of the work can be left out where the picture has not "
                                 "changed",
                                 percent)
                   : "only whole frames that show no change are left out",
               reuse["memory_mb"].get<size_t>());
}

void printReport(const Json &report, const Settings &settings)
{
    const bool needsSettings = report.contains("doubt");
    fmt::print("{}: opset {}, no problems{}\n", report["model"].get<std::string>(),
               report["opset"].get<int>(),
               needsSettings ? " in the graph, but it needs settings" : "");
    printTensors(report, "inputs");
    printTensors(report, "outputs");
    if (!settings.entries().empty()) {
        fmt::print("\n");
        printSettings(settings);
    }
    if (report.contains("labels"))
        printLabels(report["labels"]);
    if (report.contains("no_decoder"))
        fmt::print("\n{}\n", report["no_decoder"].get<std::string>());
    if (needsSettings)
        fmt::print("\nA pipeline will stop, since {}.\n", report["doubt"].get<std::string>());
    if (report.contains("hardware"))
        fmt::print("\nThe device is {}.\n", report["hardware"].get<std::string>());
    if (report.contains("device_reason"))
        fmt::print("\nThe device was chosen because {}.\n",
                   report["device_reason"].get<std::string>());
    if (report.contains("precision"))
        fmt::print("\nWith this precision, {}.\n", report["precision"].get<std::string>());
    if (report.contains("reduced"))
        fmt::print("\nWith precision=reduced, {}.\n", report["reduced"].get<std::string>());
    if (report.contains("reuse"))
        printReuse(report["reuse"]);
    if (report.contains("tiles"))
        fmt::print("\nWith region=tiles, the work and the memory of reuse count for each tile.\n");
    std::ranges::for_each(report["partitions"], printPartition);
    fmt::print(
        "\n{} nodes are folded away at load, or were not reached. --json lists every node.\n",
        report["folded"].size());
    fmt::print("\nTo run it:\n  {}\n", report["launch"].get<std::string>());
    if (report.contains("modelinfo"))
        fmt::print("\nWrote {}. Correct what it has from a guess.\n",
                   report["modelinfo"].get<std::string>());
}

} // namespace

void check(const ModelOptions &model, const CheckOptions &options)
{
    Json report = {{"model", model.model.string()}, {"problems", Json::array()}};
    Settings settings;
    try {
        settings = fillReport(report, model, options.writeModelInfo);
    } catch (const Error &error) {
        report["problems"].push_back(error.what());
        if (options.json)
            printJson(report);
        throw;
    }
    if (options.json)
        printJson(report);
    else
        printReport(report, settings);
}

} // namespace onnxinfer::tools
