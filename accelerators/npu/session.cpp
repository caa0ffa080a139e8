#include "accelerators/npu/session.h"

#include "accelerators/npu/onnx/translation.h"
#include "accelerators/npu/remote_run.h"
#include "engine/base/cache.h"
#include "engine/base/error.h"
#include "engine/base/file.h"
#include "engine/onnx/model.h"
#include "engine/onnx/writer.h"
#include "engine/runtime/comparison.h"
#include "engine/settings/provider_options.h"

#include <fmt/ranges.h>

#include <set>

namespace onnxinfer::npu {
namespace {

/// A run may take this many times as long as the one before, and at least this long.
constexpr int kSlowdownAllowed = 20;
constexpr Timeout kShortestRunTimeout(2000);
constexpr size_t kNodesListed = 8;

/// Folded weights may differ in their last bit between machines.
bool hasWeightsOf(const importer::SourceGraph &graph, const std::filesystem::path &file)
{
    constexpr double rounding = 1e-5;
    const OnnxModel exported(file);
    const auto &stored = exported.source().graph.initializers;
    return std::ranges::all_of(graph.initializers, [&](const auto &entry) {
        const auto same = stored.find(entry.first);
        return same != stored.end() && same->second.type() == entry.second.type() &&
               relativeError(same->second, entry.second) <= rounding;
    });
}

bool holdsAnExport(const std::filesystem::path &folder)
{
    std::error_code error;
    for (std::filesystem::directory_iterator next(folder, error); !error && next != end(next);
         next.increment(error)) {
        if (next->path().filename().string().starts_with(kExportPrefix))
            return true;
    }
    return false;
}

} // namespace

RemoteSession::RemoteSession(std::shared_ptr<const Configuration> settings, Runtime runtime,
                             const Graph &graph)
    : settings_(std::move(settings)), runtime_(std::move(runtime)), graph_(graph),
      id_(runtime_.worker->newId()), options_(settings_->options),
      nextTimeout_(settings_->loadTimeout)
{
    const Profile &profile = settings_->profile;
    const Written written = translate(graph, profile);
    inputs_ = written.model.graph.inputs;
    outputs_ = written.model.graph.outputs;
    if (std::ranges::count(written.model.graph.nodes, "DequantizeLinear",
                           &importer::SourceNode::type) > 0)
        options_.merge(parseProviderOptions(profile.optionsForPairs));
    if (profile.compilesOffline) {
        checkPlacement(loadExported(written), written);
        return;
    }
    const std::string model = importer::serialiseModel(written.model);
    if (!profile.cacheOption.empty() || !profile.cacheVariable.empty())
        checkPlacement(loadWithOwnFolder(model), written);
    else if (profile.savesContext)
        checkPlacement(loadThroughCache(model), written);
    else
        checkPlacement(load(model, options_), written);
}

Json RemoteSession::load(std::string_view model, const Options &options,
                         const std::string &saveTo) const
{
    const auto memory = std::make_shared<const SharedMemory>(model.size());
    std::ranges::copy(std::as_bytes(std::span(model)), memory->bytes().begin());
    return worker().call({{"verb", "load"},
                          {"id", id_},
                          {"model", worker().share(memory, false)},
                          {"size", model.size()},
                          {"threads", settings_->threads},
                          {"options", options},
                          {"entries", parseProviderOptions(settings_->profile.sessionEntries)},
                          {"level", settings_->optimisationLevel},
                          {"environment", environment()},
                          {"saveTo", saveTo}},
                         settings_->loadTimeout);
}

/// The compiler's results refer to nodes by their place, so the very file that it read is loaded.
Json RemoteSession::loadExported(const Written &written) const
{
    Options options = options_;
    std::string &folder = options["artifacts_folder"];
    const std::filesystem::path results = std::filesystem::path(folder) / exportName(graph_);
    const std::string file = results.string() + ".onnx";
    std::error_code ignored;
    if (!std::filesystem::exists(file, ignored) && holdsAnExport(folder))
        throw DeviceFailure(fmt::format(
            "'{0}' was exported by an earlier release, or for another model or input size; run "
            "'onnxinfer export MODEL --provider {1} --out {0}', and compile what it writes with "
            "ORT_DISABLE_ALL",
            folder, settings_->provider));
    if (folder.empty() || !is_directory(results, ignored) ||
        !std::filesystem::exists(file, ignored))
        throw DeviceFailure(fmt::format(
            "{} compiles beforehand, and '{}' or its folder of results is missing; write it with "
            "'onnxinfer export MODEL --provider {} --out DIR' for this input size, compile it, and "
            "set provider-options=artifacts_folder=DIR",
            settings_->subject(), file, settings_->provider));
    if (!hasWeightsOf(written.model.graph, file))
        throw DeviceFailure(fmt::format("'{}' was exported from other weights than this model's; "
                                        "export and compile it again",
                                        file));
    folder = results;
    return load(readFile(file, "exported partition", INT32_MAX), options);
}

Json RemoteSession::loadThroughCache(const std::string &model) const
{
    const auto name =
        std::filesystem::path("providers") / settings_->profile.name / cacheKey(model);
    try {
        if (const auto compiled = readCached(name))
            return load(*compiled, options_);
    } catch (const DeviceCrash &) {
        removeCached(name);
        throw;
    } catch (const DeviceFailure &) {
        // A new driver may refuse what the old one made.
        removeCached(name);
    }

    // Not in the temporary folder, which a container often may not write to.
    const CompilerFolder folder(cachePath(name) += ".new");
    if (!folder.isDraft())
        return load(model, options_);
    const std::filesystem::path saved = folder.path() / "compiled.onnx";
    Json reply = load(model, options_, saved);
    if (std::error_code ignored; is_regular_file(saved, ignored))
        writeCached(name, readFile(saved, "compiled model", INT32_MAX));
    return reply;
}

Json RemoteSession::loadWithOwnFolder(const std::string &model)
{
    const std::filesystem::path place = settings_->cacheFolder / cacheKey(model);
    const auto loadInto = [&](const CompilerFolder &folder) {
        Options options = options_;
        if (!settings_->profile.cacheOption.empty())
            options[std::string(settings_->profile.cacheOption)] = folder.path();
        Json reply = load(model, options);
        folder.publish();
        trimCache("providers");
        return reply;
    };
    const CompilerFolder &first = folder_.emplace(place);
    try {
        return loadInto(first);
    } catch (const DeviceCrash &) {
        first.discard();
        throw;
    } catch (const DeviceFailure &) {
        if (first.isDraft())
            throw;
        // A new driver may refuse what the old one made.
        first.discard();
    }
    return loadInto(folder_.emplace(place));
}

std::string RemoteSession::cacheKey(const std::string &model) const
{
    return checksumOf(fmt::format("{}\n{}\n{}\n{}", checksumOf(model), runtime_.version, options_,
                                  settings_->optimisationLevel));
}

Options RemoteSession::environment() const
{
    if (!folder_ || settings_->profile.cacheVariable.empty() || hasRun_)
        return {};
    return {{std::string(settings_->profile.cacheVariable), folder_->path()}};
}

void RemoteSession::checkPlacement(Json reply, const Written &written) const
{
    if (settings_->profile.entry == Profile::Entry::None)
        return;
    if (reply["soleProvider"] == "CPU")
        throw DeviceFailure(settings_->subject() +
                            " took none of the model, and left it all to ONNX Runtime's CPU; set "
                            "ONNXINFER_NPU_LOG=1 to see why");
    if (!settings_->warn || !reply["placed"].is_object())
        return;
    reportLeftTo("ONNX Runtime's CPU, which is slow", reply["placed"]["CPU"], written);
    const std::string behind(settings_->profile.behind);
    if (behind.empty())
        return;
    if (reply["soleProvider"] == behind) {
        settings_->warn(fmt::format("{} took none of the model, and left it all to {}; set "
                                    "ONNXINFER_NPU_LOG=1 to see why",
                                    settings_->subject(), behind));
    }
    reportLeftTo(behind, reply["placed"][behind], written);
}

void RemoteSession::reportLeftTo(std::string_view provider, const Json &nodes,
                                 const Written &written) const
{
    std::set<std::string> kept;
    for (const Json &entry : nodes) {
        // The runtime adds nodes of its own, and converts at the edges where that suits it.
        const auto origins = written.origins.find(printable(entry));
        if (origins != written.origins.end() &&
            origins->first.find("uantizeLinear") == std::string::npos)
            kept.insert(origins->second.begin(), origins->second.end());
    }
    if (kept.empty())
        return;
    const std::vector<std::string> names(kept.begin(), kept.end());
    settings_->warn(fmt::format(
        "{} left {} of the model's nodes to {}: '{}'{}", settings_->subject(), names.size(),
        provider, fmt::join(std::span(names).first(std::min(names.size(), kNodesListed)), "', '"),
        names.size() > kNodesListed ? " and more" : ""));
}

std::unique_ptr<Executable> RemoteSession::instantiate(int /*threads*/) const
{
    return std::make_unique<RemoteRun>(*this);
}

void RemoteSession::run(Json inputs, Json outputs) const
{
    const auto start = std::chrono::steady_clock::now();
    try {
        worker().call({{"verb", "run"},
                       {"session", id_},
                       {"environment", environment()},
                       {"inputs", std::move(inputs)},
                       {"outputs", std::move(outputs)}},
                      nextTimeout_);
    } catch (const DeviceFailure &) {
        if (folder_ && !hasRun_)
            folder_->discard();
        throw;
    }
    // Some providers compile, or read what they compiled, only in the first run.
    if (!hasRun_.exchange(true) && folder_) {
        folder_->publish();
        trimCache("providers");
    }
    const auto taken =
        std::chrono::duration_cast<Timeout>(std::chrono::steady_clock::now() - start);
    nextTimeout_ = settings_->runTimeout.value_or(
        std::min(std::max(kShortestRunTimeout, kSlowdownAllowed * taken), settings_->loadTimeout));
}

} // namespace onnxinfer::npu
