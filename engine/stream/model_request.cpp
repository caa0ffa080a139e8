#include "engine/stream/model_request.h"

#include "engine/audio/silero.h"
#include "engine/onnx/facts.h"
#include "engine/runtime/thread_pool.h"
#include "engine/settings/carried.h"
#include "engine/settings/modelinfo.h"
#include "engine/settings/published/published.h"

#include <fmt/core.h>

namespace onnxinfer {
namespace {

DeviceRequest readDeviceRequest(const Settings &settings)
{
    return {.device = settings.choice<Device>("device").value_or(Device::Auto),
            .precision = settings.choice<Precision>("precision").value_or(Precision::Auto),
            .provider = settings.text("provider").value_or(""),
            .providerOptions = settings.text("provider-options").value_or(""),
            .runtimeLibrary = settings.text("runtime-library").value_or(""),
            .deviceIndex = settings.inForce<int>("device-index"),
            .threads = ThreadPool::shared()->resolve(settings.inForce<int>("threads"))};
}

} // namespace

ModelRequest::ModelRequest(const Providers &providers, std::filesystem::path file,
                           const Settings &user)
    : providers(&providers), file(std::move(file))
{
    const auto named = user.text("modelinfo");
    stated = named ? readModelInfo(*named) : readModelInfoBeside(this->file);
    settings = user.over(stated.settings);
    for (const Setting &setting : kSettings) {
        if (setting.limit)
            limits.*setting.limit = settings.inForce<int>(setting);
    }
    device = readDeviceRequest(settings);
    threads = settings.inForce<int>("threads");
    allowsFallback = settings.inForce<bool>("fallback");
}

std::filesystem::path ModelRequest::verdictFile(std::string_view folder,
                                                std::string_view conditions) const
{
    std::error_code ignored;
    const std::filesystem::path whole = absolute(file, ignored);
    const std::string key =
        fmt::format("{}\n{}\n{}\n{}", whole.string(), file_size(whole, ignored),
                    last_write_time(whole, ignored).time_since_epoch().count(), conditions);
    return fmt::format("{}/{}-{:x}", folder, ONNXINFER_VERSION, std::hash<std::string>()(key));
}

bool ModelRequest::usesVendorRuntime() const
{
    return provider() && provider()->isVendorRuntime && !device.provider.empty();
}

DynamicQuantisation ModelRequest::dynamicQuantisation() const
{
    return usesVendorRuntime() ? DynamicQuantisation::Undone : DynamicQuantisation::Kept;
}

std::shared_ptr<const ModelProfile> ModelRequest::profileOf(const OnnxModel &model) const
{
    auto profile = std::make_shared<ModelProfile>(stated);
    profile->facts = importer::factsOf(model.source());
    if (!addCarried(*profile))
        addPublished(*profile, file, model.outputs());
    audio::recogniseSilero(*profile, model.outputs());
    return profile;
}

} // namespace onnxinfer
