// A runtime that passes everything on to a real ONNX Runtime, but has a vendor's entry points and
// fails on demand.
//
// It fails to load a model of which that vendor would leave any node, by vendors_rules.h.
// ONNXINFER_TEST_DEVICES lists what a plugin offers, by Intel's names: "CPU GPU.0 AUTO/NPU".
// ONNXINFER_TEST_FAULT is "crash 50", for the 50th run of each worker, or "crash 0" for loading.
// As TensorRT and VSINPU it keeps the model in its cache folder, under a name that says nothing of
// weights or shapes, and loads whatever it finds there instead.
// The entry points add what they were given to the file ONNXINFER_TEST_CALLS. Their structs are as
// in the vendors' headers, and not taken from the worker.
#include "accelerators/npu/protocol.h"
#include "accelerators/npu/worker/ort_api.h"
#include "tests/npu/vendors_rules.h"

#include <cfloat>
#include <cstring>
#include <dlfcn.h>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <random>
#include <span>
#include <sstream>
#include <sys/socket.h>

#define EXPORTED extern "C" __attribute__((visibility("default")))

namespace {

using namespace onnxinfer::npu::ort;
using onnxinfer::test::Vendor;

/// As ONNX Runtime 1.22 has them.
constexpr size_t kEntries = 323;
constexpr Function<Status *(int, const char *)> kCreateStatus{0};
constexpr Function<Status *(Value *, void **)> kGetTensorMutableData{51};
constexpr Function<Status *(const Value *, size_t *)> kGetTensorSizeInBytes{318};

void *const *realTable = nullptr;
Logger hostLogger = nullptr;
void *hostContext = nullptr;
bool hasProvider = false;
/// The first that was added to the session that is being made.
Vendor vendor = Vendor::None;
bool hasInt8 = false;
int optimisationLevel = 99;
std::string engineCachePath;
std::vector<std::string> pluginDevices;

template <typename Signature>
Signature *real(Function<Signature> function)
{
    return reinterpret_cast<Signature *>(realTable[function.index]);
}

bool isDue(std::string_view kind, int run)
{
    const char *text = std::getenv("ONNXINFER_TEST_FAULT");
    std::string fault;
    int when = -1;
    std::istringstream(text ? text : "") >> fault >> when;
    // Loading writes no results, so faults in those begin with the first run.
    const bool isInResults =
        kind == "garbage" || kind == "scores" || kind == "silent" || kind == "zeros";
    return fault == kind && (isInResults ? run >= when : run == when);
}

void say(int severity, const char *message)
{
    hostLogger(hostContext, severity, "", "", "", message);
}

void misbehave(int run)
{
    if (isDue("crash", run)) {
        std::fputs("unsupported node\nassertion 'graph' failed\n", stderr);
        std::abort();
    }
    if (isDue("exit", run))
        _exit(7);
    while (isDue("hang", run))
        pause();
    if (isDue("babble", run))
        send(onnxinfer::npu::kWorkerSocket, "[[[[\xff", 5, 0);
    if (isDue("logs", run))
        say(kError, "Failed to run graph.");
}

/// As if the provider had taken all, or all but the first Relu.
void filterLog(void *context, int severity, const char *category, const char *id, const char *place,
               const char *message)
{
    if (!hasProvider || isDue("declines", 0) || !std::strstr(message, "placed on")) {
        hostLogger(context, severity, category, id, place, message);
    } else if (isDue("leaves", 0)) {
        say(kVerbose, vendor == Vendor::TensorRt
                          ? " Node(s) placed on [CUDAExecutionProvider]. Number of nodes: 1"
                          : " Node(s) placed on [CPUExecutionProvider]. Number of nodes: 1");
        say(kVerbose, "  Relu (Relu_1)");
        say(kVerbose, " Node(s) placed on [VSINPUExecutionProvider]. Number of nodes: 1");
        say(kVerbose, "  Conv (Conv_0)");
    }
}

Status *createEnv(Logger logger, void *context, int severity, const char *id, Env **env)
{
    hostLogger = logger;
    hostContext = context;
    return real(kCreateEnvWithCustomLogger)(filterLog, context, severity, id, env);
}

Status *record(const std::string &call, Vendor added)
{
    hasProvider = true;
    if (vendor == Vendor::None)
        vendor = added;
    if (const char *file = std::getenv("ONNXINFER_TEST_CALLS"))
        std::ofstream(file, std::ios::app) << call << '\n';
    return nullptr;
}

std::string refusalOf(std::string_view model)
{
    // As ONNX Runtime's provider fails without trt_int8_enable.
    if (vendor == Vendor::TensorRt && !hasInt8 && model.find("QuantizeLinear") != std::string::npos)
        return "int8 is not configured in the builder";
    // TI's tidl_fsg_vtfr.md and examples/osrt_cpp/README.md.
    if (vendor == Vendor::Tidl && optimisationLevel != 0)
        return "its nodes are not those that were compiled with ORT_DISABLE_ALL";
    if (vendor == Vendor::Tidl && !std::getenv("TIDL_RT_ONNX_VARDIM"))
        return "its outputs would have other shapes without TIDL_RT_ONNX_VARDIM";
    return refusalBy(vendor, model);
}

Status *createSession(const Env *env, const void *model, size_t size, const SessionOptions *options,
                      Session **session)
{
    misbehave(0);
    if (const std::string refusal = refusalOf({static_cast<const char *>(model), size});
        !refusal.empty())
        return real(kCreateStatus)(1, refusal.c_str());
    const char *variable = std::getenv("VIV_VX_CACHE_BINARY_GRAPH_DIR");
    const std::filesystem::path folder = variable ? variable : engineCachePath;
    if (folder.empty())
        return real(kCreateSessionFromArray)(env, model, size, options, session);

    if (!exists(folder / "engine"))
        std::ofstream(folder / "engine").write(static_cast<const char *>(model), size);
    std::ifstream file(folder / "engine");
    const std::string engine(std::istreambuf_iterator<char>(file), {});
    return real(kCreateSessionFromArray)(env, engine.data(), engine.size(), options, session);
}

template <typename Signature>
void put(std::span<void *> table, Function<Signature> entry,
         std::type_identity_t<Signature> *function)
{
    table[entry.index] = reinterpret_cast<void *>(function);
}

/// " key=value key=value", without those for TensorRT's cache.
std::string takeOptions(Strings keys, Strings values, size_t count)
{
    std::string text;
    for (size_t i = 0; i < count; ++i) {
        const std::string key = keys[i];
        if (key == "trt_engine_cache_path")
            engineCachePath = values[i];
        if (!key.starts_with("trt_engine_cache"))
            text += " " + key + "=" + values[i];
    }
    return text;
}

/// TensorRT, CUDA, and QNN as it was before ONNX Runtime 1.22.
void poseAsBuiltInProviders(std::span<void *> table)
{
    static std::string given;
    for (const OptionsFunctions &api : {kTensorRt, kCuda}) {
        put(table, api.create, [](ProviderOptions **options) -> Status * {
            *options = nullptr;
            return nullptr;
        });
        put(table, api.update,
            [](ProviderOptions *, Strings keys, Strings values, size_t count) -> Status * {
                given = takeOptions(keys, values, count);
                return nullptr;
            });
        put(table, api.release, [](ProviderOptions *) {});
    }
    put(table, kTensorRt.append, [](SessionOptions *, const ProviderOptions *) {
        hasInt8 = given.find("trt_int8_enable=1") != std::string::npos;
        return record("TensorRT" + given, Vendor::TensorRt);
    });
    put(table, kCuda.append, [](SessionOptions *, const ProviderOptions *) {
        return record("CUDA" + given, Vendor::Cuda);
    });
    put(table, kAppendProviderByName,
        [](SessionOptions *, const char *name, Strings keys, Strings values, size_t count) {
            given = takeOptions(keys, values, count);
            record(name + given, Vendor::Qnn);
            hasProvider = given.find("backend_path=") != std::string::npos;
            if (!hasProvider)
                say(kError, "No backend path provided.");
            return static_cast<Status *>(nullptr);
        });
}

/// A device, its hardware and its metadata are all its name. The keys are those of Intel's
/// ov_factory.cc.
void poseAsPlugin(std::span<void *> table, const char *names)
{
    static std::vector<const Device *> listed;
    static constexpr auto nameOf = [](const void *device) -> const std::string & {
        return *static_cast<const std::string *>(device);
    };
    std::istringstream words(names);
    pluginDevices.assign(std::istream_iterator<std::string>(words), {});
    put(table, kRegisterProviderLibrary, [](Env *, const char *, const char *) -> Status * {
        for (const std::string &name : pluginDevices)
            listed.push_back(reinterpret_cast<const Device *>(&name));
        return nullptr;
    });
    put(table, kGetDevices,
        [](const Env *, const Device *const **devices, size_t *count) -> Status * {
            *devices = listed.data();
            *count = listed.size();
            return nullptr;
        });
    put(table, kDeviceHardware,
        [](const Device *device) { return reinterpret_cast<const Hardware *>(device); });
    put(table, kDeviceMetadata,
        [](const Device *device) { return reinterpret_cast<const Pairs *>(device); });
    put(table, kHardwareType, [](const Hardware *device) {
        return nameOf(device).ends_with("NPU") ? 2 : int(nameOf(device).starts_with("GPU"));
    });
    put(table, kGetKeyValue, [](const Pairs *device, const char *key) -> const char * {
        const std::string &name = nameOf(device);
        if (std::string_view(key) == "ov_meta_device")
            return name.starts_with("AUTO/") ? "AUTO" : nullptr;
        return name == "unnamed" ? nullptr : &name[name.find('/') + 1];
    });
    put(table, kAppendProviderByDevices,
        [](SessionOptions *, Env *, const Device *const *devices, size_t, Strings, Strings,
           size_t) { return record("device " + nameOf(devices[0]), Vendor::None); });
}

Status *run(Session *session, const void *options, Strings inputNames, const Value *const *inputs,
            size_t inputCount, Strings outputNames, size_t outputCount, Value **outputs)
{
    static int runs = 0;
    misbehave(++runs);
    if (isDue("silent", runs))
        return nullptr;
    Status *status = real(kRun)(session, options, inputNames, inputs, inputCount, outputNames,
                                outputCount, outputs);
    if (!isDue("garbage", runs) && !isDue("scores", runs) && !isDue("zeros", runs))
        return status;
    void *data = nullptr;
    size_t size = 0;
    real(kGetTensorMutableData)(outputs[0], &data);
    real(kGetTensorSizeInBytes)(outputs[0], &size);
    if (isDue("scores", runs)) {
        // Of YOLOv8's 84 rows, the first four are coordinates.
        const std::span values(static_cast<float *>(data), size / sizeof(float));
        std::ranges::sort(values.subspan(values.size() * 4 / 84));
    } else {
        std::minstd_rand random;
        const unsigned mask = isDue("zeros", runs) ? 0 : UINT8_MAX;
        std::generate_n(static_cast<uint8_t *>(data), size, [&] { return random() >> 8 & mask; });
    }
    return status;
}

const ApiBase &realBase()
{
    void *library = dlopen(std::getenv("ONNXINFER_TEST_RUNTIME"), RTLD_NOW);
    return *reinterpret_cast<const ApiBase *(*)()>(dlsym(library, "OrtGetApiBase"))();
}

void *const *getApi(uint32_t version)
{
    static std::array<void *, kEntries> table;
    if (version > NEWEST_API)
        return nullptr;
    realTable = realBase().getApi(version);
    std::copy_n(realTable, table.size(), table.begin());
    put(table, kSetSessionGraphOptimizationLevel, [](SessionOptions *options, int level) {
        return real(kSetSessionGraphOptimizationLevel)(options, optimisationLevel = level);
    });
    table[kCreateEnvWithCustomLogger.index] = reinterpret_cast<void *>(createEnv);
    table[kCreateSessionFromArray.index] = reinterpret_cast<void *>(createSession);
    table[kRun.index] = reinterpret_cast<void *>(run);
    poseAsBuiltInProviders(table);
    if (const char *devices = std::getenv("ONNXINFER_TEST_DEVICES"))
        poseAsPlugin(table, devices);
    return table.data();
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming): the vendors' names.
EXPORTED const ApiBase *OrtGetApiBase()
{
    static const ApiBase base{getApi, [] { return "a stand-in"; }};
    return &base;
}

#if defined(VSINPU)
EXPORTED Status *OrtSessionOptionsAppendExecutionProvider_VSINPU(SessionOptions * /*options*/)
{
    return record(std::string("VSINPU caching=") + std::getenv("VIV_VX_ENABLE_CACHE_GRAPH_BINARY"),
                  Vendor::VsiNpu);
}
#elif defined(VSINPU_OLD)
EXPORTED Status *OrtSessionOptionsAppendExecutionProvider_VsiNpu(SessionOptions * /*options*/,
                                                                 int device)
{
    return record("VsiNpu " + std::to_string(device), Vendor::LegacyVsiNpu);
}
#elif defined(TIDL_OLD)
struct TidlOptions {
    int debug_level;
    char artifacts_folder[512];
    int priority;
    float max_pre_empt_delay;
    int core_number;
};

EXPORTED Status *OrtSessionsOptionsSetDefault_Tidl(void *data)
{
    auto *options = static_cast<TidlOptions *>(data);
    *options = {.max_pre_empt_delay = FLT_MAX, .core_number = 1};
    return nullptr;
}

EXPORTED Status *OrtSessionOptionsAppendExecutionProvider_Tidl(SessionOptions * /*session*/,
                                                               void *data)
{
    auto *options = static_cast<TidlOptions *>(data);
    return record(std::string("artifacts_folder=") + options->artifacts_folder +
                      " priority=" + std::to_string(options->priority) +
                      " core=" + std::to_string(options->core_number),
                  Vendor::Tidl);
}
#elif defined(TIDL)
struct TidlOptions {
    struct {
        char key[512];
        char value[512];
    } option[24];
    int count;
};

EXPORTED Status *OrtSessionOptionsInitialize_Tidl(void *data)
{
    auto *options = static_cast<TidlOptions *>(data);
    *options = {};
    return nullptr;
}

EXPORTED Status *OrtSessionOptionsSet_Tidl(void *data, const char *key, const char *value)
{
    auto *options = static_cast<TidlOptions *>(data);
    auto &pair = options->option[options->count++];
    std::snprintf(pair.key, sizeof(pair.key), "%s", key);
    std::snprintf(pair.value, sizeof(pair.value), "%s", value);
    return nullptr;
}

EXPORTED Status *OrtSessionOptionsAppendExecutionProvider_Tidl(SessionOptions * /*session*/,
                                                               void *data)
{
    auto *options = static_cast<TidlOptions *>(data);
    std::string call;
    for (const auto &[key, value] : std::span(options->option, options->count))
        call.append(key).append("=").append(value).append(" ");
    return record(call, Vendor::Tidl);
}
#endif
// NOLINTEND(readability-identifier-naming)
