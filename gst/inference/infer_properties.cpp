#include "gst/inference/infer_properties.h"

#include "accelerators/devices.h"
#include "engine/base/budget.h"

namespace onnxinfer::gst {

std::vector<GParamSpec *> inferProperties()
{
    const auto device = [](Device value, const char *description) {
        return GEnumValue{int(value), description, kDeviceNames[size_t(value)]};
    };
    const GType deviceType = registerEnum(
        "OnnxInferDevice",
        {device(Device::Auto, "The provider's device, or else a GPU where that is faster"),
         device(Device::Cpu, "CPU"), device(Device::Gpu, "GPU"), device(Device::Npu, "NPU")});
    const auto precision = [](Precision value, const char *description) {
        return GEnumValue{int(value), description, kPrecisionNames[size_t(value)]};
    };
    const GType precisionType = registerEnum(
        "OnnxInferPrecision",
        {precision(Precision::Auto, "The model's own"), precision(Precision::Fp32, "float32"),
         precision(Precision::Fp16, "A GPU's convolutions read float16"),
         precision(Precision::Reduced, "The device's quickest 16-bit type, or else float32")});
    std::vector<GParamSpec *> specs{
        g_param_spec_string(
            "model", "Model",
            "The ONNX file. Set while playing, it loads aside and takes over between two frames",
            nullptr, kMutablePlaying),
        g_param_spec_string("modelinfo", "Model information",
                            "The model's .modelinfo file, where it does not lie beside the model",
                            nullptr, kMutablePlaying),
        g_param_spec_enum("device", "Device", "Where the model runs", deviceType, int(Device::Auto),
                          kMutableReady),
        g_param_spec_int("device-index", "Device index",
                         "Which GPU, as vulkaninfo numbers them; -1 is the likeliest to be fastest",
                         -1, G_MAXINT, -1, kMutableReady),
        g_param_spec_string("provider", "Provider",
                            "What drives the device: vulkan, qnn, vsinpu, tidl, openvino, ort-cpu, "
                            "cuda, tensorrt, or the path of a plugin of ONNX Runtime",
                            nullptr, kMutableReady),
        g_param_spec_string("provider-options", "Provider options",
                            "The provider's options, as key=value,key=value", nullptr,
                            kMutableReady),
        g_param_spec_string(
            "runtime-library", "Runtime library",
            "The path of the vendor's libonnxruntime.so, where it is in no usual place", nullptr,
            kMutableReady),
        g_param_spec_enum("precision", "Precision", "How precisely the device keeps values",
                          precisionType, int(Precision::Auto), kMutableReady),
        g_param_spec_boolean("fallback", "Fallback",
                             "Use the CPU, with a warning, if the device is missing or fails", TRUE,
                             kMutableReady),
        g_param_spec_int("threads", "Threads",
                         "The most threads of the process's one pool to use; 0 is all", 0, G_MAXINT,
                         0, kMutableReady),
        g_param_spec_string("feedback", "Feedback",
                            "Outputs that become inputs of the next buffer, such as "
                            "hn:h0,cn:c0. A flush or a new stream resets them",
                            nullptr, kMutableReady),
        g_param_spec_boxed(
            "stats", "Statistics",
            "Frames inferred and skipped, their latency, the device in use, and fallbacks",
            GST_TYPE_STRUCTURE, kReadOnly),
    };
    for (const auto &[name, nick, description, lowest, highest, usual] :
         {kMaxLatencyMs, kBatchSize, kBatchTimeoutMs})
        specs.push_back(
            g_param_spec_int(name, nick, description, lowest, highest, usual, kMutablePlaying));
    for (const LimitSetting &limit : kLimitSettings) {
        specs.push_back(g_param_spec_int(limit.name, limit.name, limit.description, 1,
                                         limit.highest, Limits().*limit.value, kMutableReady));
    }
    return specs;
}

} // namespace onnxinfer::gst
