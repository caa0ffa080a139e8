// The part of ONNX Runtime's C API that we call.
//
// That API is a table of functions which only ever grows at its end. Naming the few entries here
// spares the build a header that is newer than any distribution's.
#pragma once

#include <cstddef>
#include <cstdint>

namespace onnxinfer::npu::ort {

struct Device;
struct Env;
struct Hardware;
struct MemoryInfo;
struct Pairs;
struct ProviderOptions;
struct Session;
struct SessionOptions;
struct Status;
struct Value;

using Strings = const char *const *;
using Logger = void (*)(void *context, int severity, const char *category, const char *id,
                        const char *place, const char *message);

struct ApiBase {
    void *const *(*getApi)(uint32_t version);
    const char *(*getVersionString)();
};

/// An entry's place in the table, and the first version (1.N) that has it.
template <typename Signature>
struct Function {
    int index;
    int since = 1;
};

constexpr int kVerbose = 0;
constexpr int kError = 3;

constexpr Function<const char *(const Status *)> kGetErrorMessage{2};
constexpr Function<Status *(Logger, void *, int, const char *, Env **)> kCreateEnvWithCustomLogger{
    4};
constexpr Function<Status *(const Env *)> kDisableTelemetryEvents{6};
constexpr Function<Status *(const Env *, const void *, size_t, const SessionOptions *, Session **)>
    kCreateSessionFromArray{8};
constexpr Function<Status *(Session *, const void *, Strings, const Value *const *, size_t, Strings,
                            size_t, Value **)>
    kRun{9};
constexpr Function<Status *(SessionOptions **)> kCreateSessionOptions{10};
constexpr Function<Status *(SessionOptions *, int)> kSetSessionLogSeverityLevel{22};
constexpr Function<Status *(SessionOptions *, int)> kSetSessionGraphOptimizationLevel{23};
constexpr Function<Status *(SessionOptions *, int)> kSetIntraOpNumThreads{24};
constexpr Function<Status *(const MemoryInfo *, void *, size_t, const int64_t *, size_t, int,
                            Value **)>
    kCreateTensorWithData{49};
constexpr Function<Status *(int, int, MemoryInfo **)> kCreateCpuMemoryInfo{69};
constexpr Function<void(Status *)> kReleaseStatus{93};
constexpr Function<void(Session *)> kReleaseSession{95};
constexpr Function<void(Value *)> kReleaseValue{96};
constexpr Function<void(SessionOptions *)> kReleaseSessionOptions{100};
constexpr Function<Status *(SessionOptions *, const char *, const char *)> kAddSessionConfigEntry{
    130, 5};
constexpr Function<Status *(SessionOptions *, const char *, Strings, Strings, size_t)>
    kAppendProviderByName{216, 12};

/// CUDA and TensorRT each have these four.
struct OptionsFunctions {
    Function<Status *(ProviderOptions **)> create;
    Function<Status *(ProviderOptions *, Strings, Strings, size_t)> update;
    Function<Status *(SessionOptions *, const ProviderOptions *)> append;
    Function<void(ProviderOptions *)> release;
};
constexpr OptionsFunctions kTensorRt{{171, 9}, {172, 9}, {170, 9}, {174, 9}};
constexpr OptionsFunctions kCuda{{205, 11}, {206, 11}, {204, 11}, {208, 11}};

constexpr int kPluginsSince = 22;
constexpr Function<const char *(const Pairs *, const char *)> kGetKeyValue{297, kPluginsSince};
constexpr Function<Status *(Env *, const char *, const char *)> kRegisterProviderLibrary{
    301, kPluginsSince};
constexpr Function<Status *(const Env *, const Device *const **, size_t *)> kGetDevices{
    303, kPluginsSince};
constexpr Function<Status *(SessionOptions *, Env *, const Device *const *, size_t, Strings,
                            Strings, size_t)>
    kAppendProviderByDevices{304, kPluginsSince};
constexpr int kCpuHardware = 0;
/// That, 1 for a GPU or 2 for an NPU.
constexpr Function<int(const Hardware *)> kHardwareType{307, kPluginsSince};
constexpr Function<const Pairs *(const Device *)> kDeviceMetadata{314, kPluginsSince};
constexpr Function<const Hardware *(const Device *)> kDeviceHardware{316, kPluginsSince};

} // namespace onnxinfer::npu::ort
