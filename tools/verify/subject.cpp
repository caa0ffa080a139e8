#include "tools/verify/subject.h"

#include "accelerators/gpu/gpu.h"
#include "accelerators/npu/npu.h"
#include "engine/runtime/guard.h"
#include "engine/stream/precision_choice.h"

namespace onnxinfer::tools {
namespace {

/// As for a GPU in float16. The CPU's own trial keeps a fifth of this on its own pictures.
constexpr double kNarrowCpuTolerance = 0.25;

} // namespace

Subject::Subject(const std::shared_ptr<const OnnxModel> &model, const ModelRequest &request)
{
    const Provider *provider = request.provider();
    if (!provider || (request.device.device == Device::Auto && provider->isWorthTrying &&
                      !provider->isWorthTrying(request.device)))
        openNarrowCpu(model, request);
    else
        openDevice(*provider, request);
}

void Subject::openDevice(const Provider &provider, const ModelRequest &request)
{
    const DeviceRequest &wanted = request.device;
    const std::string_view kind = provider.device(wanted);
    require(wanted.device == Device::Auto || kind == (wanted.device == Device::Gpu ? "gpu" : "npu"),
            "the provider {} is for the device {}", wanted.provider, kind);
    device_ = provider.open(wanted);
    name_ = device_->description();
    for (const auto &[key, value] : gpu::detailsOf(*device_))
        details_[key] = value;
    if (const std::string runtime = npu::runtimeOf(*device_); !runtime.empty())
        details_["runtime"] = runtime;
    // Its file's name usually has its version.
    std::error_code missing;
    if (const auto library = std::filesystem::canonical(wanted.runtimeLibrary, missing); !missing)
        details_["library"] = library.string();

    const auto cpu = request.providers->openCpu();
    witness_ = std::make_shared<Witness>(device_, rehearsed(device_, cpu));
    accelerators_ = {witness_, cpu};
}

void Subject::openNarrowCpu(const std::shared_ptr<const OnnxModel> &model,
                            const ModelRequest &request)
{
    const ChosenPrecision chosen = choosePrecision(model, request, request.device.precision);
    const auto narrow =
        chosen.isNarrow ? request.providers->findNarrowCpu(request.device.precision) : std::nullopt;
    if (!narrow) {
        throw DeviceFailure(
            !chosen.outcome.empty()
                ? "with this precision, " + chosen.outcome
                : "the model would run on the CPU in float32, which is what all else is held "
                  "against; choose --device gpu, --device npu or --precision reduced");
    }
    isNarrow_ = chosen.isNarrow;
    device_ = narrow->open([this](const Node &node) {
        if (!isNarrow_(node))
            return false;
        narrowLayers_.insert(node.origins[0]);
        return true;
    });
    name_ = fmt::format("the CPU in {}", narrow->type);
    details_["trial"] = chosen.outcome;
    witness_ = std::make_shared<Witness>(device_, device_);
    accelerators_ = {witness_};
}

double Subject::tolerance(const Graph &part) const
{
    return isNarrow_ ? kNarrowCpuTolerance : device_->tolerance(part);
}

bool Subject::hasShareIn(const Graph &part) const
{
    return !isNarrow_ || std::ranges::any_of(part.nodes, [&](const Node &node) {
        return isNarrow_(node) && narrowLayers_.contains(node.origins[0]);
    });
}

} // namespace onnxinfer::tools
