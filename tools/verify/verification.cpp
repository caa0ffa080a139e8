#include "tools/verify/verification.h"

#include "accelerators/cpu/extensions.h"
#include "engine/base/noise.h"
#include "engine/onnx/source.h"
#include "engine/ops/unary.h"
#include "engine/runtime/comparison.h"
#include "engine/vision/decode/evidence/pictures.h"
#include "tools/model_pair.h"
#include "tools/partition_report.h"
#include "tools/verify/diagnosis.h"
#include "tools/verify/subject.h"

#include <fmt/format.h>
#include <glib.h>

#include <cmath>
#include <sys/utsname.h>

namespace onnxinfer::tools {
namespace {

/// In the order of Departure::Cause.
constexpr std::array kCauseNames{"rounding", "accumulation", "unlocated",
                                 "context",  "overflow",     "broken"};

/// JSON has no infinity.
Json errorJson(double error)
{
    return std::isfinite(error) ? Json(error) : Json();
}

Json systemJson()
{
    utsname system{};
    uname(&system);
    const std::unique_ptr<char, decltype(&g_free)> release(g_get_os_info(G_OS_INFO_KEY_PRETTY_NAME),
                                                           g_free);
    return {{"onnxinfer", ONNXINFER_VERSION},
            {"system", fmt::format("{}, kernel {}, {}", release ? release.get() : "Linux",
                                   &system.release[0], &system.machine[0])},
            {"processor", cpu::processorName()}};
}

void collectTypes(const importer::SourceGraph &graph, std::map<std::string, std::string> &types)
{
    for (const importer::SourceNode &node : graph.nodes) {
        types.emplace(node.name, node.type);
        for (const importer::SourceGraph *subgraph : node.subgraphs())
            collectTypes(*subgraph, types);
    }
}

/// Of the nodes that make one step, a layer is likelier to be at fault than what is folded into it.
Json departureJson(const Departure &departure, const OnnxModel &model)
{
    std::map<std::string, std::string> types;
    collectTypes(model.source().graph, types);
    const auto weight = [&](const std::string &name) {
        const auto has = [&](const char *word) {
            return types[name].find(word) != std::string::npos;
        };
        return has("Conv") || has("Gemm") || has("MatMul") ? 2 : has("uantizeLinear") ? 0 : 1;
    };
    const auto chief = std::ranges::max_element(departure.nodes, {}, weight);
    const bool isNamed = chief != departure.nodes.end();
    return {{"node", isNamed ? Json(*chief) : Json()},
            {"type", isNamed ? types[*chief] : departure.op},
            {"cause", kCauseNames[size_t(departure.cause)]},
            {"error", errorJson(departure.error)},
            {"limit", departure.limit},
            {"step", departure.nodes}};
}

bool isTensorFile(const std::filesystem::path &file)
{
    return file.extension() == ".npy" || file.extension() == ".pb";
}

Tensor backwards(const Tensor &tensor)
{
    std::vector<double> values = tensor.toVector<double>();
    std::ranges::reverse(values);
    return Tensor::of(tensor.shape(), values).as(tensor.element());
}

/// As a ranking or an ArgMax does. Rounding can tip that, and no bound on the error then holds.
bool choosesAmongFloats(const Graph &graph, const Node &node)
{
    const auto isComputedFloat = [&](NodeId id) {
        return isFloat(graph[id].type.element) && !graph[id].constant();
    };
    return node.isComputed() && (decidesTies(graph, node) ||
                                 (node.type.element == DataType::Int64 && !node.as<ops::Cast>() &&
                                  std::ranges::any_of(node.inputs, isComputedFloat)));
}

/// Each is a first, since state would carry one run's errors into the next.
NamedTensors runAfresh(Stream &stream, const NamedTensors &inputs, const Observer &observer = {})
{
    stream.forgetState();
    return stream.run(inputs, {.observer = observer});
}

class Verification {
public:
    Verification(const Providers &providers, const ModelOptions &options,
                 std::function<void(std::string_view, double)> progress)
        : options_(options), progress_(std::move(progress)),
          request_(providers, options.model, options.settings),
          onnx_(std::make_shared<const OnnxModel>(request_.file, request_.limits,
                                                  request_.dynamicQuantisation())),
          reference_(modelOn({cpu_}))
    {
        report_ = {{"model", options.model.string()}, {"verdict", "untested"}};
        report_["environment"] = systemJson();
        report_["settings"] = Json::object();
        for (const auto &[name, entry] : request_.settings.entries())
            report_["settings"][entry.name] = entry.text;
        report_["warnings"] = onnx_->warnings();
        request_.device.warn = [this](const std::string &text) { warn(text); };
    }

    Json run(std::span<const std::filesystem::path> files)
    {
        show("Running on the CPU");
        chooseInputs(files);
        expected_ = runAfresh(reference_, inputs_);
        try {
            show("Running on the device");
            const Subject subject(onnx_, request_);
            report_["device"] = {{"name", subject.name()}, {"details", subject.details()}};
            observe(subject);
            judge(subject);
        } catch (const DeviceFailure &failure) {
            report_["reason"] = failure.what();
        }
        return report_;
    }

private:
    std::shared_ptr<const Model> modelOn(Accelerators accelerators) const
    {
        return std::make_shared<const Model>(
            request_, Runner(onnx_, std::move(accelerators), request_.threads));
    }

    void show(std::string_view task, double done = 0) const
    {
        if (progress_)
            progress_(task, done);
    }

    void warn(const std::string &text)
    {
        Json &warnings = report_["warnings"];
        if (std::find(warnings.begin(), warnings.end(), text) == warnings.end())
            warnings.push_back(isInPieces_ ? "when the model was run in pieces, " + text : text);
    }

    void chooseInputs(std::span<const std::filesystem::path> files)
    {
        std::string source;
        if (!files.empty() && std::ranges::all_of(files, isTensorFile)) {
            for (const std::filesystem::path &file : files) {
                inputs_.push_back({"", readTensorFile(file)});
                source += (source.empty() ? "" : ", ") + file.string();
            }
        } else if (const auto setup = PictureSetup::of(reference_)) {
            require(files.size() <= 1, "give one picture, or a .npy or .pb file for each input");
            choosePictures(*setup, files);
            source = files.empty() ? "a generated picture" : files[0].string();
        } else {
            require(files.empty(),
                    "the model takes no picture, but {}; give a .npy or .pb file for each input, "
                    "or none",
                    toString(onnx_->inputs()));
            prepare(reference_, options_);
            const MemoryQuota::InForce quota(onnx_->quota());
            for (const auto &[name, type] :
                 withTypes(onnx_->inputs(), inputTypes(*onnx_, options_))) {
                inputs_.push_back({name, noise(type)});
                otherInputs_.push_back({name, backwards(inputs_.back().tensor)});
            }
            source = "noise";
        }
        report_["input"] = {{"source", source}, {"types", Json::array()}};
        for (const NamedTensor &input : inputs_)
            report_["input"]["types"].push_back(toString(input.tensor.type()));
    }

    void choosePictures(const PictureSetup &setup, std::span<const std::filesystem::path> files)
    {
        // It refuses a --shape for an input that is not there.
        inputTypes(*onnx_, options_);
        if (!files.empty())
            picture_ = readPicture(files[0]);
        const std::string &name = setup.model().input().name;
        const vision::InputChoice &input = pictureInput_.emplace(
            picture_ && !options_.shapes.contains(name) ? setup.inputFor(*picture_)
                                                        : choosePicture(setup, options_));
        const MemoryQuota::InForce quota(onnx_->quota());
        const auto generated = [&](int index) {
            constexpr int side = 256;
            return convertWhole(vision::GeneratedPicture(index, side).frame(), input).first;
        };
        inputs_ = {{name, picture_ ? convertWhole(picture_->frame(), input).first : generated(0)}};
        otherInputs_ = {{name, generated(1)}};
    }

    void observe(const Subject &subject)
    {
        Witness &witness = subject.witness();
        Stream stream(modelOn(subject.accelerators()));
        // A device that gives an earlier run's results would pass on one input.
        if (!otherInputs_.empty())
            witness.watch([&] { runAfresh(stream, otherInputs_); });

        PartitionReport partitions;
        Observer observer;
        observer.beginPlan = [&](const Plan &plan) {
            partitions.add(plan);
            const Graph &graph = plan.graph();
            makesChoices_ |= std::ranges::any_of(
                graph.nodes, [&](const Node &node) { return choosesAmongFloats(graph, node); });
        };
        observer.beginAlone = [&](const importer::SourceNode &node) {
            partitions.add(node);
            makesChoices_ = true;
        };
        witness.watch([&] { got_ = runAfresh(stream, inputs_, observer); });
        partitions.addTo(report_, *onnx_);
        if (!subject.narrowLayers().empty())
            report_["narrow_layers"] = subject.narrowLayers();
        if (std::ranges::none_of(witness.parts(), [&](const WitnessedPart &part) {
                return subject.hasShareIn(part.graph);
            }))
            throw DeviceFailure(subject.name() + " takes no part of the model");

        show("Timing");
        const auto [onCpu, onDevice] = timeInTurn([&] { runAfresh(reference_, inputs_); },
                                                  [&] { runAfresh(stream, inputs_); });
        report_["min_ms"] = {{"cpu", onCpu}, {"device", onDevice}};
        report_["threads"] = request_.device.threads;
        // Some faults come only once the device is warm.
        witness.watch([&] { runAfresh(stream, inputs_); });
        if (picture_)
            compareResults(stream, *picture_);
    }

    void compareResults(Stream &stream, const Picture &picture)
    {
        const auto before = PictureSetup::of(reference_);
        const auto after = PictureSetup::of(stream);
        const auto decoder =
            before && pictureInput_ ? findDecoder(*before, *pictureInput_) : nullptr;
        if (!before || !after || !decoder)
            return;
        Agreement agreement;
        compareOn(picture, *before, *after, agreement, pictureInput_);
        Json results = {
            {"decoder", decoder->family()}, {"agree", true}, {"measures", Json::object()}};
        for (const Agreement::Measure &measure : agreement.measures()) {
            // That is all that some decoders give, and the outputs have their own errors.
            if (measure.name == "outputs")
                return;
            results["measures"][measure.name] = measure.figures;
            results["measures"][measure.name]["summary"] = measure.sentence;
            if (measure.isPoor)
                results["agree"] = false;
        }
        report_["results"] = results;
    }

    /// Returns the largest error.
    double compareOutputs()
    {
        double largest = 0;
        for (size_t i = 0; i < got_.size(); ++i) {
            const Tensor &got = got_[i].tensor;
            const Tensor &expected = expected_[i].tensor;
            Json output = {{"name", got_[i].name}, {"type", toString(expected.type())}};
            const double error =
                got.type() == expected.type() ? relativeError(got, expected) : HUGE_VAL;
            output["error"] = errorJson(error);
            if (got.type() != expected.type())
                output["type_on_device"] = toString(got.type());
            largest = std::max(largest, error);
            report_["outputs"].push_back(output);
        }
        return largest;
    }

    void judge(const Subject &subject)
    {
        const double outputError = compareOutputs();
        isInPieces_ = true;
        const std::deque<WitnessedPart> &parts = subject.witness().parts();
        std::vector<Departure> departures;
        double tolerance = 0;
        bool isUnexplained = false;
        for (size_t i = 0; i < parts.size(); ++i) {
            if (!subject.hasShareIn(parts[i].graph))
                continue;
            show("Checking each node", double(i) / double(parts.size()));
            const double own = subject.tolerance(parts[i].graph);
            const Diagnosis diagnosis =
                diagnose(parts[i], {subject.device(), *cpu_, request_.device.threads}, own);
            tolerance = std::max(tolerance, own);
            isUnexplained = isUnexplained || diagnosis.isUnexplained;
            departures.insert(departures.end(), diagnosis.departures.begin(),
                              diagnosis.departures.end());
            Json part = {{"error", errorJson(diagnosis.error)},
                         {"tolerance", own},
                         {"steps", diagnosis.steps},
                         {"largest_step_error", errorJson(diagnosis.largestStepError)}};
            if (!diagnosis.obstacle.empty())
                part["obstacle"] = diagnosis.obstacle;
            report_["parts"].push_back(part);
        }

        // A fault hides the roundings before it. Among faults, the first comes first.
        using enum Departure::Cause;
        const auto gravity = [](const Departure &each) { return std::min(each.cause, Unlocated); };
        Departure::Cause worst = Rounding;
        for (const Departure &departure : departures)
            worst = std::max(worst, gravity(departure));
        std::erase_if(departures, [&](const Departure &each) { return gravity(each) != worst; });
        report_["first_difference"] =
            departures.empty() ? Json() : departureJson(departures[0], *onnx_);
        report_["later_faults"] = Json::array();
        for (size_t i = 1; i < departures.size() && worst == Unlocated; ++i)
            report_["later_faults"].push_back(departureJson(departures[i], *onnx_));

        // After a near tie, outputs may differ in their order or number and still be right.
        const bool areOutputsFar = outputError > tolerance;
        report_["reordered"] = areOutputsFar && makesChoices_ && worst == Rounding;
        const bool doResultsDiffer =
            report_.contains("results") && report_["results"]["agree"] == false;
        report_["verdict"] =
            worst == Unlocated ? "wrong"
            : worst == Accumulation || doResultsDiffer || (areOutputsFar && !makesChoices_)
                ? "inexact"
            : isUnexplained && !report_.contains("results") ? "unsure"
                                                            : "right";
    }

    ModelOptions options_;
    std::function<void(std::string_view, double)> progress_;
    ModelRequest request_;
    std::shared_ptr<const OnnxModel> onnx_;
    std::shared_ptr<const Accelerator> cpu_ = request_.providers->openCpu();
    Stream reference_;
    Json report_;

    /// The user's.
    std::optional<Picture> picture_;
    std::optional<vision::InputChoice> pictureInput_;
    NamedTensors inputs_;
    /// Empty if the user gave tensors, since others might not suit the model.
    NamedTensors otherInputs_;
    NamedTensors expected_;
    NamedTensors got_;
    bool makesChoices_ = false;
    bool isInPieces_ = false;
};

} // namespace

Json verification(const Providers &providers, const ModelOptions &options,
                  std::span<const std::filesystem::path> files,
                  const std::function<void(std::string_view task, double done)> &progress)
{
    return Verification(providers, options, progress).run(files);
}

} // namespace onnxinfer::tools
