#include "loader/model_request.h"

#include "engine/onnx/facts.h"
#include "engine/runtime/thread_pool.h"
#include "engine/vision/metadata.h"
#include "engine/vision/modelinfo.h"

#include <glib.h>

namespace onnxinfer {
namespace {

DeviceRequest readDeviceRequest(const vision::Settings &settings)
{
    return {settings.choice<Device>("device", kDeviceNames).value_or(Device::Auto),
            settings.choice<Precision>("precision", kPrecisionNames).value_or(Precision::Auto),
            {.provider = settings.text("provider").value_or(""),
             .providerOptions = settings.text("provider-options").value_or(""),
             .runtimeLibrary = settings.text("runtime-library").value_or(""),
             .deviceIndex = settings.integer("device-index", -1, INT32_MAX).value_or(-1),
             .threads = ThreadPool::shared()->resolve(
                 settings.integer("threads", 0, INT32_MAX).value_or(0))}};
}

/// A .modelinfo may have come with a download, so it must not be able to load code or write files.
void refuseLibraries(const vision::Settings &fromFile)
{
    constexpr const char *harmlessOptions =
        "^(\\s*(artifacts_folder|core_number|priority|device_type|soc_model|htp_arch|"
        "htp_performance_mode|vtcm_mb|trt_fp16_enable)\\s*=[^,;=]*[,;]?)*$";
    for (const auto &[key, allowed] : {std::pair{"runtime-library", "^$"},
                                       {"provider", "^[a-z-]*$"},
                                       {"provider-options", harmlessOptions}}) {
        if (!g_regex_match_simple(allowed, fromFile.text(key).value_or("").c_str(),
                                  GRegexCompileFlags{}, GRegexMatchFlags{}))
            fromFile.refuse(key, "which could load a library, so only the property may say that");
    }
}

} // namespace

ModelRequest::ModelRequest(std::filesystem::path file, const vision::Settings &user)
    : file(std::move(file))
{
    const auto named = user.text("modelinfo");
    if (const auto info = named ? std::filesystem::path(*named) : vision::findModelInfo(this->file))
        stated = vision::readModelInfo(*info);
    settings = user.over(stated.settings);
    for (const LimitSetting &limit : kLimitSettings) {
        int &value = limits.*limit.value;
        value = settings.integer(limit.name, 1, limit.highest).value_or(value);
    }
    refuseLibraries(stated.settings);
    device = readDeviceRequest(settings);
    threads = settings.integer("threads", 0, INT32_MAX).value_or(0);
    allowsFallback = settings.flag("fallback").value_or(true);
}

DynamicQuantisation ModelRequest::dynamicQuantisation() const
{
    return device.usesVendorRuntime() ? DynamicQuantisation::Undone : DynamicQuantisation::Kept;
}

std::shared_ptr<const vision::ModelProfile> ModelRequest::profileOf(const Model &model) const
{
    auto profile = std::make_shared<vision::ModelProfile>(stated);
    profile->facts = importer::factsOf(model.source());
    profile->labels = vision::labelsFromMetadata(profile->facts);
    return profile;
}

} // namespace onnxinfer
