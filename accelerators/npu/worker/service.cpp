#include "accelerators/npu/worker/service.h"

#include "engine/base/tensor.h"

#include <sys/mman.h>

namespace onnxinfer::npu {
namespace {

/// Tells one build of a library from the next.
std::string stampOf(const std::filesystem::path &file)
{
    std::error_code ignored;
    return fmt::format("{}:{}", file_size(file, ignored),
                       last_write_time(file, ignored).time_since_epoch().count());
}

} // namespace

Json Service::answer(const Message &request)
{
    const Json &body = request.body;
    for (const uint64_t id : body.at("release")) {
        sessions_.erase(id);
        memory_.erase(id);
    }
    for (const auto &[name, value] : body.value("environment", Options()))
        setenv(name.c_str(), value.c_str(), 1);
    const std::string verb = body.at("verb");
    if (verb == "start")
        return start(body);
    if (verb == "load")
        return load(body);
    if (verb == "map")
        map(body, request.descriptor.get());
    else
        run(body);
    return Json::object();
}

Json Service::start(const Json &request)
{
    require(request.at("version") == ONNXINFER_VERSION,
            "onnxinfer-npu-worker is of version {}; install it together with the plugin",
            ONNXINFER_VERSION);
    ort_ = std::make_unique<Library>(request.at("library").get<std::string>());
    ort_->call(ort::kCreateEnvWithCustomLogger, Log::receive, &log_, ort::kVerbose, "onnxinfer",
               &env_);
    ort_->call(ort::kDisableTelemetryEvents, env_);
    ort_->call(ort::kCreateCpuMemoryInfo, 0, 0, &hostMemory_);
    provider_ = std::make_unique<Provider>(*ort_, env_, request.at("provider").get<std::string>(),
                                           request.at("options").get<Options>());
    return {{"runtime", fmt::format("{} {} {}", ort_->release(), stampOf(ort_->file()),
                                    stampOf(provider_->plugin()))},
            {"isPredecessor", provider_->isPredecessor()},
            {"caveat", provider_->caveat()}};
}

void Service::map(const Json &request, int descriptor)
{
    // Inputs are read-only, so that a run that fails can be redone from them.
    const size_t size = request.at("size").get<size_t>() + kTensorSlack;
    void *start = mmap(nullptr, size, request.at("writable") ? PROT_READ | PROT_WRITE : PROT_READ,
                       MAP_SHARED, descriptor, 0);
    requireSystem(start != MAP_FAILED, "map shared memory");
    memory_[request.at("id")] = {static_cast<std::byte *>(start),
                                 [size](std::byte *mapped) { munmap(mapped, size); }};
}

Log::Findings Service::takeFindings()
{
    Log::Findings findings = log_.take();
    require(findings.error.empty() || provider_->profile().entry != Profile::Entry::VsiNpu, "{}",
            findings.error);
    return findings;
}

Json Service::load(const Json &request)
{
    const auto options = ort_->create(ort::kReleaseSessionOptions, ort::kCreateSessionOptions);
    const auto configure = [&](const char *key, const std::string &value) {
        ort_->call(ort::kAddSessionConfigEntry, options.get(), key, value.c_str());
    };
    ort_->call(ort::kSetSessionLogSeverityLevel, options.get(), ort::kVerbose);
    ort_->call(ort::kSetIntraOpNumThreads, options.get(), request.at("threads").get<int>());
    // Its threads would otherwise spin on against the video decoder.
    configure("session.force_spinning_stop", "1");
    ort_->call(ort::kSetSessionGraphOptimizationLevel, options.get(),
               request.at("level").get<int>());
    for (const auto &[key, value] : request.at("entries").get<Options>())
        configure(key.c_str(), value);
    // That would drop roundings which the model asks for. But what was compiled beforehand must
    // meet the rewrites that it met then.
    if (!provider_->profile().compilesOffline)
        configure("session.disable_double_qdq_remover", "1");
    // Or the 8-bit sums of whatever stays on its CPU saturate on processors that lack VNNI.
    configure("session.x64quantprecision", "1");
    if (const std::string file = request.at("saveTo"); !file.empty()) {
        configure("ep.context_enable", "1");
        configure("ep.context_embed_mode", "1");
        configure("ep.context_file_path", file);
    }
    provider_->addTo(options.get(), request.at("options"));

    log_.take();
    sessions_[request.at("id")] = ort_->create(ort::kReleaseSession, ort::kCreateSessionFromArray,
                                               env_, memory_.at(request.at("model")).get(),
                                               request.at("size").get<size_t>(), options.get());
    const Log::Findings findings = takeFindings();
    return {{"placed", findings.placed}, {"soleProvider", findings.soleProvider}};
}

Service::Tensors Service::wrap(const Json &list) const
{
    Tensors tensors;
    for (const Json &tensor : list) {
        const std::vector<int64_t> shape = tensor.at("shape");
        std::byte *data = memory_.at(tensor.at("memory")).get() + tensor.at("offset").get<size_t>();
        tensors.owned.push_back(ort_->create(ort::kReleaseValue, ort::kCreateTensorWithData,
                                             hostMemory_, data, tensor.at("size").get<size_t>(),
                                             shape.data(), shape.size(),
                                             tensor.at("type").get<int>()));
        tensors.names.push_back(tensor.at("name").get_ref<const std::string &>().c_str());
        tensors.values.push_back(tensors.owned.back().get());
    }
    return tensors;
}

void Service::run(const Json &request)
{
    const Tensors inputs = wrap(request.at("inputs"));
    Tensors outputs = wrap(request.at("outputs"));
    ort_->call(ort::kRun, sessions_.at(request.at("session")).get(), nullptr, inputs.names.data(),
               inputs.values.data(), inputs.values.size(), outputs.names.data(),
               outputs.names.size(), outputs.values.data());
    takeFindings();
}

} // namespace onnxinfer::npu
