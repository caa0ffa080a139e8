#include "engine/stream/precision_choice.h"

#include "engine/base/cache.h"
#include "engine/base/error.h"
#include "engine/base/noise.h"
#include "engine/onnx/lowering.h"
#include "engine/onnx/source.h"
#include "engine/stream/model.h"
#include "engine/stream/precision_trial.h"
#include "engine/vision/decode/evidence/pictures.h"

#include <fmt/ranges.h>

#include <iterator>
#include <map>
#include <sstream>

namespace onnxinfer {
namespace {

using Samples = std::vector<std::vector<Tensor>>;

/// Pictures like photos, prepared as the model is known or found to want them.
Samples picturesFor(const PictureModel &pictures, const Settings &stated)
{
    constexpr int count = 2;
    constexpr int side = 256;
    vision::ModelSettings implied = pictures.settingsFor(stated, stated);
    implied.doubt.clear();
    const vision::ModelDescription &model = pictures.description();
    const vision::InputChoice input = vision::chooseInput(
        {&pictures.input(), 1}, Layout::Model, vision::readInputSettings(implied.under(stated)),
        {double(model.inputWidth), double(model.inputHeight)}, vision::kUsualSizeStep);
    Samples samples;
    for (int i = 0; i < count; ++i) {
        const Tensor tensor(input.tensor.type);
        vision::Converter().convert(vision::GeneratedPicture(i, side).frame(), {0, 0, side, side},
                                    vision::Orientation::Identity, input.preprocessing,
                                    input.format, tensor.bytes());
        samples.push_back(pictures.inputsWith(tensor));
    }
    return samples;
}

Samples samplesFor(const Model &model)
{
    const OnnxModel &onnx = model.onnx();
    const auto pictures = model.pictures();
    if (!pictures) {
        Samples samples(1);
        std::ranges::transform(onnx.withAxesFixed(typesOf(onnx.inputs())),
                               std::back_inserter(samples[0]), noise);
        return samples;
    }
    Samples samples = picturesFor(*pictures, model.settings());
    const Feedback feedback(onnx, model.settings().text("feedback").value_or(""));
    for (std::vector<Tensor> &inputs : samples)
        inputs = feedback.complete(inputs);
    return samples;
}

void countNames(const importer::SourceGraph &graph, std::map<std::string_view, int> &counts)
{
    for (const importer::SourceNode &node : graph.nodes) {
        ++counts[node.name];
        for (const importer::SourceGraph *subgraph : node.subgraphs())
            countNames(*subgraph, counts);
    }
}

/// A verdict on such a layer would also reach its namesakes, which may not have been tried.
void forgetSharedNames(Graph &graph, const OnnxModel &model)
{
    std::map<std::string_view, int> counts;
    countNames(model.source().graph, counts);
    for (Node &node : graph.nodes) {
        const auto name = node.origins.empty() ? counts.end() : counts.find(node.origins[0]);
        if (name != counts.end() && name->second > 1)
            node.origins.clear();
    }
}

/// All that a verdict depends on, besides the model's own file.
std::string conditionsOf(const OnnxModel &model, const ModelRequest &request,
                         const NarrowCpu &narrow)
{
    std::string conditions =
        fmt::format("{}\n{}\n{}", narrow.type, narrow.processor, request.device.threads);
    const Settings settings = request.settings.over(request.profileOf(model)->settings);
    for (const Setting &setting : kSettings) {
        if (setting.owner == Setting::Owner::Convert)
            conditions += fmt::format(" {:?}", settings.spelling(setting));
    }
    std::error_code ignored;
    for (const auto &[location, stamp] : model.source().weightFiles)
        conditions +=
            fmt::format(" {}", last_write_time(stamp.path(), ignored).time_since_epoch().count());
    return conditions;
}

/// Only the first of a model's graphs is tried, so what follows a node that the data sizes, or lies
/// in a loop, stays in float32.
PrecisionFindings tryModel(const std::shared_ptr<const OnnxModel> &onnx,
                           const ModelRequest &request, const NarrowCpu &narrow)
{
    const MemoryQuota::InForce quota(onnx->quota());
    const auto cpu = request.providers->openCpu();
    const Samples samples = samplesFor(Model(request, Runner(onnx, {cpu}, request.threads)));
    Graph graph = passes::fuseTransformerSteps(passes::optimise(
        importer::lowerFirstStage(onnx->source(), typesOf(samples[0]), Layout::Model).graph));
    forgetSharedNames(graph, *onnx);
    std::make_shared<WeightStore>()->share(graph);
    return tryPrecision(graph, samples, narrow, request.threads);
}

std::string outcomeOf(const PrecisionFindings &findings, std::string_view type)
{
    const auto &[candidates, quicker, chosen, floatTime, narrowTime] = findings;
    if (candidates == 0)
        return fmt::format("the model stays as it is, since it has no layer that {} suits", type);
    if (quicker > 0 && narrowTime == 0)
        return fmt::format("the model stays in float32, since {} moved its outputs too far", type);
    if (chosen.empty())
        return fmt::format("the model stays in float32, since {} was no quicker", type);
    std::string outcome =
        fmt::format("{} of {} layers run in {}, and a trial took {:.3g} ms in place of {:.3g} ms",
                    chosen.size(), candidates, type, narrowTime, floatTime);
    if (chosen.size() < quicker)
        outcome += fmt::format("; {} more would move the outputs too far", quicker - chosen.size());
    return outcome;
}

} // namespace

ChosenPrecision choosePrecision(const std::shared_ptr<const OnnxModel> &model,
                                const ModelRequest &request, Precision precision)
{
    const Providers &providers = *request.providers;
    if (precision == Precision::Auto || precision == Precision::Fp32)
        return {providers.openCpu()};
    const auto narrow = providers.findNarrowCpu ? providers.findNarrowCpu(precision) : std::nullopt;
    if (!narrow) {
        return {providers.openCpu(),
                fmt::format("the model stays in float32, since this processor has no {} arithmetic",
                            precision == Precision::Bf16   ? "bfloat16"
                            : precision == Precision::Fp16 ? "float16"
                                                           : "16-bit")};
    }

    // The file has the outcome, and then a line with the layers.
    const std::filesystem::path file =
        request.verdictFile("precision", conditionsOf(*model, request, *narrow));
    std::optional<std::string> verdict = readCached(file);
    if (!verdict) {
        const uint64_t refusals = model->quota().refusals();
        try {
            const PrecisionFindings findings = tryModel(model, request, *narrow);
            verdict = fmt::format("{}\n{}", outcomeOf(findings, narrow->type),
                                  fmt::join(findings.chosen, " "));
        } catch (const Error &error) {
            // If the model is at fault, planning for the real input will say so.
            const bool isTooLarge = model->quota().refusals() != refusals;
            return {providers.openCpu(),
                    fmt::format("the model stays in float32, since {}: {}",
                                isTooLarge ? "a trial needs more memory than a run"
                                           : "it cannot be tried on made-up input",
                                error.what())};
        }
        writeCached(file, *verdict);
    }
    std::istringstream lines(*verdict);
    std::string outcome;
    std::getline(lines, outcome);
    LayerSet layers{std::istream_iterator<size_t>(lines), std::istream_iterator<size_t>()};
    if (layers.empty())
        return {providers.openCpu(), std::move(outcome)};
    const NodeFilter isNarrow = filterOf(std::move(layers));
    return {narrow->open(isNarrow), std::move(outcome), isNarrow};
}

} // namespace onnxinfer
