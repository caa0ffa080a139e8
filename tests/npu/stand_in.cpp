// A runtime that passes everything on to a real ONNX Runtime, but has a vendor's entry points and
// fails on demand.
//
// ONNXINFER_TEST_FAULT is "crash 50", for the 50th run of each worker, or "crash 0" for loading.
// As TensorRT and VSINPU it keeps the model in its cache folder, under a name that says nothing of
// weights or shapes, and loads whatever it finds there instead.
// The entry points add what they were given to the file ONNXINFER_TEST_CALLS. Their structs are as
// in the vendors' headers, and not taken from the worker.
#include "accelerators/npu/protocol.h"
#include "accelerators/npu/worker/ort_api.h"

#include <cfloat>
#include <cstring>
#include <dlfcn.h>
#include <filesystem>
#include <fstream>
#include <random>
#include <span>
#include <sstream>
#include <sys/socket.h>

#define EXPORTED extern "C" __attribute__((visibility("default")))

namespace {

using namespace onnxinfer::npu::ort;

/// As ONNX Runtime 1.22 has them.
constexpr size_t kEntries = 323;
constexpr Function<Status *(Value *, void **)> kGetTensorMutableData{51};
constexpr Function<Status *(const Value *, size_t *)> kGetTensorSizeInBytes{318};

void *const *realTable = nullptr;
Logger hostLogger = nullptr;
void *hostContext = nullptr;
bool hasProvider = false;
std::string engineCachePath;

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
        say(kVerbose, " Node(s) placed on [CPUExecutionProvider]. Number of nodes: 1");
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

Status *createSession(const Env *env, const void *model, size_t size, const SessionOptions *options,
                      Session **session)
{
    misbehave(0);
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

Status *updateTensorRtOptions(ProviderOptions * /*options*/, Strings keys, Strings values,
                              size_t count)
{
    hasProvider = true;
    for (size_t i = 0; i < count; ++i) {
        if (std::string_view(keys[i]) == "trt_engine_cache_path")
            engineCachePath = values[i];
    }
    return nullptr;
}

void poseAsTensorRt(std::span<void *> table)
{
    const auto put = [&]<typename Signature>(Function<Signature> entry,
                                             std::type_identity_t<Signature> *function) {
        table[entry.index] = reinterpret_cast<void *>(function);
    };
    put(kTensorRt.create, [](ProviderOptions **options) -> Status * {
        *options = nullptr;
        return nullptr;
    });
    put(kTensorRt.update, updateTensorRtOptions);
    put(kTensorRt.append,
        [](SessionOptions *, const ProviderOptions *) -> Status * { return nullptr; });
    put(kTensorRt.release, [](ProviderOptions *) {});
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
    table[kCreateEnvWithCustomLogger.index] = reinterpret_cast<void *>(createEnv);
    table[kCreateSessionFromArray.index] = reinterpret_cast<void *>(createSession);
    table[kRun.index] = reinterpret_cast<void *>(run);
    poseAsTensorRt(table);
    return table.data();
}

[[maybe_unused]] Status *record(const std::string &call)
{
    hasProvider = true;
    if (const char *file = std::getenv("ONNXINFER_TEST_CALLS"))
        std::ofstream(file, std::ios::app) << call << '\n';
    return nullptr;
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
    return record(std::string("VSINPU caching=") + std::getenv("VIV_VX_ENABLE_CACHE_GRAPH_BINARY"));
}
#elif defined(VSINPU_OLD)
EXPORTED Status *OrtSessionOptionsAppendExecutionProvider_VsiNpu(SessionOptions * /*options*/,
                                                                 int device)
{
    return record("VsiNpu " + std::to_string(device));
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
                  " core=" + std::to_string(options->core_number));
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
    return record(call);
}
#endif
// NOLINTEND(readability-identifier-naming)
