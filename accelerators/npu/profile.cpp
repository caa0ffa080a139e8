#include "accelerators/npu/profile.h"

#include "engine/base/error.h"

#include <algorithm>

namespace onnxinfer::npu {
namespace {

using Entry = Profile::Entry;

constexpr std::string_view kEveryProvidersOperators =
    "Add AveragePool Cast Clip Concat Conv DequantizeLinear Div Gemm GlobalAveragePool "
    "HardSigmoid Identity LeakyRelu MatMul MaxPool Mul Pad QuantizeLinear ReduceMean Relu Reshape "
    "Resize Sigmoid Slice Softmax Sqrt Sub Tanh Transpose";
constexpr std::string_view kAllOtherOperators =
    "Abs Acos Acosh ArgMax ArgMin Asin Asinh Atan Atanh Ceil Cos Cosh Elu Equal Erf Exp Expand "
    "Floor Gather GridSample Less LessOrEqual Log Max Min Pow PRelu ReduceMax ReduceMin "
    "ReduceProd ReduceSum Round Sin Sinh Softplus Tan Where";

constexpr Profile kPluginProfile{
    .name = "plugin",
    .entry = Entry::Plugin,
    .operators = "Abs Elu Erf Exp Expand Gather Log Max Min Pow PRelu ReduceMax ReduceSum",
};

constexpr Profile kProfiles[] = {
    {
        .name = "qnn",
        .entry = Entry::NameOrPlugin,
        .builtInName = "QNN",
        .plugin = "libonnxruntime_providers_qnn.so",
        .options = "backend_type=htp",
        .operators = "Abs Ceil Cos Elu Equal Exp Expand Floor Gather GridSample Less LessOrEqual "
                     "Log Max Min Pow PRelu ReduceMax ReduceMin ReduceSum Round Sin Where",
        .savesContext = true,
    },
    {
        .name = "vsinpu",
        .entry = Entry::VsiNpu,
        .environment = "VIV_VX_ENABLE_CACHE_GRAPH_BINARY=1",
        .cacheVariable = "VIV_VX_CACHE_BINARY_GRAPH_DIR",
        .operators = "Abs Ceil Exp Floor Gather Log Max Min Pow Round Sin",
        .longestAxis = 65535,
        .tallestIntegerKernel = 15,
        .prefersConvolutions = true,
    },
    {
        .name = "tidl",
        .entry = Entry::Tidl,
        .operators = "Elu PRelu",
        .needsEqualStrides = true,
        .onlyDoublesInResize = true,
        .prefersConvolutions = true,
        .quantisesItself = true,
        .compilesOffline = true,
    },
    {
        .name = "openvino",
        .entry = Entry::NameOrPlugin,
        .builtInName = "OpenVINO",
        .plugin = "libonnxruntime_providers_openvino_plugin.so",
        .options = "device_type=NPU",
        .operators = kAllOtherOperators,
        .mostAxes = 6,
        .savesContext = true,
    },
    {
        .name = "ort-cpu",
        .operators = kAllOtherOperators,
        .mostAxes = 8,
    },
    {
        .name = "cuda",
        .device = "gpu",
        .entry = Entry::Cuda,
        .operators = "Abs ArgMax ArgMin Ceil Cos Elu Equal Erf Exp Expand Floor Gather GridSample "
                     "Less LessOrEqual Log Max Min Pow PRelu ReduceMax ReduceMin ReduceProd "
                     "ReduceSum Round Sin Softplus Where",
        .mostAxes = 8,
    },
    {
        .name = "tensorrt",
        .device = "gpu",
        .entry = Entry::TensorRt,
        .options = "trt_engine_cache_enable=1",
        .cacheOption = "trt_engine_cache_path",
        .operators = kAllOtherOperators,
        .mostAxes = 8,
    },
};

bool lists(std::string_view words, std::string_view word)
{
    return fmt::format(" {} ", words).find(fmt::format(" {} ", word)) != std::string::npos;
}

} // namespace

bool Profile::takes(std::string_view type) const
{
    return lists(kEveryProvidersOperators, type) || lists(operators, type);
}

const Profile &profileFor(std::string_view provider)
{
    if (provider.find('/') != std::string_view::npos ||
        provider.find(".so") != std::string_view::npos)
        return kPluginProfile;
    const Profile *found = std::ranges::find(kProfiles, provider, &Profile::name);
    require(found != std::end(kProfiles),
            "there is no provider '{}'; choose vulkan, {}, or the path of a provider's plugin",
            provider, providerNames());
    return *found;
}

std::string providerNames(std::string_view device)
{
    std::string names;
    for (const Profile &profile : kProfiles) {
        if (device.empty() || profile.device == device)
            names.append(names.empty() ? "" : ", ").append(profile.name);
    }
    return names;
}

} // namespace onnxinfer::npu
