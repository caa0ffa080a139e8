#include "accelerators/npu/worker/provider.h"

#include <fmt/ranges.h>

#include <array>
#include <set>
#include <span>

namespace onnxinfer::npu {
namespace {

using Entry = Profile::Entry;
using AppendTidl = ort::Status *(ort::SessionOptions *, void *);
using AppendVsiNpu = ort::Status *(ort::SessionOptions *);

constexpr const char *kAppendVsiNpu = "OrtSessionOptionsAppendExecutionProvider_VSINPU";
constexpr size_t kTidlText = 512;

/// TI has given one function two structs. Which helper exists tells them apart.
struct TidlFields {
    int debugLevel;
    std::array<char, kTidlText> artifactsFolder;
    int priority;
    float mostPreemptionDelay;
    int core;
};
struct TidlPairs {
    std::array<std::array<char, 2 * kTidlText>, 24> pairs;
    int count;
};

struct KeysAndValues {
    explicit KeysAndValues(const Options &options)
    {
        for (const auto &[key, value] : options) {
            keys.push_back(key.c_str());
            values.push_back(value.c_str());
        }
    }

    std::vector<const char *> keys;
    std::vector<const char *> values;
};

/// Some vendors' built-in providers have a file of the same name, without a plugin's entry point.
std::filesystem::path findPlugin(const Library &ort, std::string_view name)
{
    for (const std::filesystem::path &file : {ort.file().parent_path() / name, {name}}) {
        if (void *handle = dlopen(file.c_str(), RTLD_LAZY);
            handle && dlsym(handle, "CreateEpFactories"))
            return fileOf(handle);
    }
    return {};
}

std::span<const ort::Device *const> devicesOf(const Library &ort, const ort::Env *env)
{
    const ort::Device *const *devices = nullptr;
    size_t count = 0;
    ort.call(ort::kGetDevices, env, &devices, &count);
    return {devices, count};
}

/// Empty unless it is Intel's, whose plugin lists each device again under AUTO and its like.
std::string openVinoNameOf(const Library &ort, const ort::Device *device)
{
    for (const char *key : {"ov_meta_device", "ov_device"}) {
        if (const char *name = ort[ort::kGetKeyValue](ort[ort::kDeviceMetadata](device), key))
            return name;
    }
    return {};
}

void setTidlField(TidlFields &fields, const std::string &key, const std::string &value)
{
    if (key == "artifacts_folder")
        fields.artifactsFolder.at(value.copy(fields.artifactsFolder.data(), value.size())) = '\0';
    else if (key == "debug_level")
        fields.debugLevel = std::stoi(value);
    else if (key == "priority")
        fields.priority = std::stoi(value);
    else if (key == "max_pre_empt_delay")
        fields.mostPreemptionDelay = std::stof(value);
    else if (key == "core_number")
        fields.core = std::stoi(value);
    else
        fail("this TIDL has no option '{}'", key);
}

} // namespace

Provider::Provider(const Library &ort, ort::Env *env, const std::string &name,
                   const Options &options)
    : ort_(ort), env_(env), profile_(profileFor(name))
{
    if (profile_.entry == Entry::Plugin)
        plugin_ = std::filesystem::absolute(name);
    else if (profile_.entry == Entry::NameOrPlugin)
        plugin_ = options.contains("plugin") ? std::filesystem::absolute(options.at("plugin"))
                                             : findPlugin(ort, profile_.plugin);
    if (!plugin_.empty())
        registerPlugin(options);
    else if (!profile_.compilesOffline)
        addTo(ort.create(ort::kReleaseSessionOptions, ort::kCreateSessionOptions).get(), options);
}

void Provider::registerPlugin(const Options &options)
{
    const auto earlier = devicesOf(ort_, env_);
    const std::set<const ort::Device *> builtIn(earlier.begin(), earlier.end());
    // QNN's devices take their provider's name from this.
    const std::string name = fmt::format("{}ExecutionProvider", profile_.builtInName);
    ort_.call(ort::kRegisterProviderLibrary, env_, name.c_str(), plugin_.c_str());

    const bool isChosen = options.contains("device_type");
    const std::string wanted = isChosen ? options.at("device_type") : "NPU";
    const auto rank = [&](const ort::Device *device) {
        return ort_[ort::kHardwareType](ort_[ort::kDeviceHardware](device));
    };
    std::set<std::string> others;
    for (const ort::Device *device : devicesOf(ort_, env_)) {
        if (builtIn.contains(device))
            continue;
        // With several GPUs, they are GPU.0 and GPU.1.
        const std::string type = openVinoNameOf(ort_, device);
        if (!type.empty() && type != wanted && !type.starts_with(wanted + "."))
            others.insert(type);
        else if (!device_ || rank(device) > rank(device_))
            device_ = device;
    }
    if (!device_) {
        const std::string hint =
            wanted == "NPU" ? "; check the driver, and that ONNX Runtime is from after May 2026, "
                              "since earlier ones show a plugin no NPU"
                            : "";
        fail("'{}' finds no {} on this machine{}{}", plugin_.string(), wanted,
             others.empty() ? ""
                            : fmt::format(", but device_type may be {}", fmt::join(others, " or ")),
             hint);
    }
    // It may still drive a chip: some plugins stand on the CPU's entry for one that is not listed.
    if (profile_.entry == Entry::Plugin && !isChosen && rank(device_) == ort::kCpuHardware)
        caveat_ = "offers only a device that ONNX Runtime lists as the CPU, so no NPU may be in "
                  "use; if that is meant, set provider-options=device_type=CPU";
}

bool Provider::isPredecessor() const
{
    return !profile_.predecessor.empty() && !ort_.symbol<AppendVsiNpu>(kAppendVsiNpu);
}

void Provider::addNvidia(const ort::OptionsFunctions &api, ort::SessionOptions *session,
                         const Options &options) const
{
    const auto [keys, values] = KeysAndValues(options);
    const auto settings = ort_.create(api.release, api.create);
    ort_.call(api.update, settings.get(), keys.data(), values.data(), keys.size());
    ort_.call(api.append, session, settings.get());
}

void Provider::addVsiNpu(ort::SessionOptions *session) const
{
    if (const auto current = ort_.symbol<AppendVsiNpu>(kAppendVsiNpu))
        return ort_.check(current(session));
    const auto old = ort_.symbol<ort::Status *(ort::SessionOptions *, int)>(
        "OrtSessionOptionsAppendExecutionProvider_VsiNpu");
    require(old != nullptr, "'{}' was built without it; set runtime-library to the board's own",
            ort_.file().string());
    ort_.check(old(session, 0));
}

void Provider::addTidl(ort::SessionOptions *session, const Options &options) const
{
    for (const auto &[key, value] : options)
        require(key.size() < kTidlText && value.size() < kTidlText, "its option {} is too long",
                key);
    const auto append = ort_.symbol<AppendTidl>("OrtSessionOptionsAppendExecutionProvider_Tidl");
    const auto setDefaults =
        ort_.symbol<ort::Status *(void *)>("OrtSessionsOptionsSetDefault_Tidl");
    const auto initialise = ort_.symbol<ort::Status *(void *)>("OrtSessionOptionsInitialize_Tidl");
    const auto set =
        ort_.symbol<ort::Status *(void *, const char *, const char *)>("OrtSessionOptionsSet_Tidl");

    if (append && initialise && set) {
        TidlPairs pairs{};
        ort_.check(initialise(&pairs));
        for (const auto &[key, value] : options)
            ort_.check(set(&pairs, key.c_str(), value.c_str()));
        return ort_.check(append(session, &pairs));
    }
    require(append && setDefaults,
            "'{}' is no build of TI's that we know; set runtime-library to the board's own",
            ort_.file().string());
    TidlFields fields{};
    ort_.check(setDefaults(&fields));
    for (const auto &[key, value] : options)
        setTidlField(fields, key, value);
    ort_.check(append(session, &fields));
}

void Provider::addTo(ort::SessionOptions *session, Options options) const
{
    options.erase("plugin");
    const auto [keys, values] = KeysAndValues(options);
    if (device_)
        return ort_.call(ort::kAppendProviderByDevices, session, env_, &device_, 1, keys.data(),
                         values.data(), keys.size());
    switch (profile_.entry) {
    case Entry::VsiNpu: return addVsiNpu(session);
    case Entry::Tidl: return addTidl(session, options);
    case Entry::NameOrPlugin:
        return withContext(
            fmt::format("there is no {} beside '{}'; name it with provider-options=plugin=PATH, or "
                        "use a runtime that has it built in",
                        profile_.plugin, ort_.file().string()),
            [&, &keys = keys, &values = values] {
                ort_.call(ort::kAppendProviderByName, session,
                          std::string(profile_.builtInName).c_str(), keys.data(), values.data(),
                          keys.size());
            });
    case Entry::Cuda: return addNvidia(ort::kCuda, session, options);
    case Entry::TensorRt:
        addNvidia(ort::kTensorRt, session, options);
        // For what TensorRT leaves, which would otherwise go to the CPU and back.
        std::erase_if(options, [](const auto &option) { return option.first != "device_id"; });
        return addNvidia(ort::kCuda, session, options);
    default: break;
    }
}

} // namespace onnxinfer::npu
