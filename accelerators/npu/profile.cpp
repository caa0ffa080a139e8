#include "accelerators/npu/profile.h"

#include "engine/base/error.h"

#include <algorithm>

namespace onnxinfer::npu {
namespace {

using Entry = Profile::Entry;
using Integers = Profile::Integers;

constexpr std::string_view kEveryProvidersOperators =
    "Add AveragePool Cast Clip Concat Conv DequantizeLinear Div Gemm GlobalAveragePool "
    "HardSigmoid Identity LeakyRelu MatMul MaxPool Mul Pad QuantizeLinear ReduceMean Relu Reshape "
    "Resize Sigmoid Slice Softmax Sqrt Sub Tanh Transpose";
constexpr std::string_view kAllOtherOperators =
    "Abs Acos Acosh ArgMax ArgMin Asin Asinh Atan Atanh Ceil Cos Cosh Elu Equal Erf Exp Expand "
    "Floor Gather GridSample Less LessOrEqual Log Max Min Pow PRelu ReduceMax ReduceMin "
    "ReduceProd ReduceSum Round Sin Sinh Softplus Tan Where";

/// Or ONNX Runtime quantises the weights of any layer in floats that stands between two pairs.
constexpr std::string_view kNoQdqRewrites = "session.disable_quant_qdq=1";
constexpr Profile::Kernels kKernelsThatTidlRefuses[] = {{2, 8}, {3, 3, 3}, {4, 1, 10}, {4, 12}};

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
        // Before 1.22 it has no backend_type.
        .options = "backend_path=libQnnHtp.so",
        .optionInstead = "backend_type",
        .operators = "Abs Ceil Cos Elu Equal Exp Expand Floor Gather GridSample Less LessOrEqual "
                     "Log Max Min Pow PRelu ReduceMax ReduceMin ReduceSum Round Sin Where",
        .lacks = "Identity",
        .elements = "float32 float16 uint8 int8 uint16",
        .mayLackFloats = true,
        .optionForFloats = "enable_htp_fp16_precision",
        .savesContext = true,
    },
    {
        .name = "vsinpu",
        .entry = Entry::VsiNpu,
        .environment = "VIV_VX_ENABLE_CACHE_GRAPH_BINARY=1",
        .predecessor = "vsinpu-legacy",
        .cacheVariable = "VIV_VX_CACHE_BINARY_GRAPH_DIR",
        .operators = "Abs Ceil Exp Floor Gather Log Max Min Pow Round Sin",
        .lacks = "Identity",
        .longestAxis = 65535,
        .tallestIntegerKernel = 15,
        .prefersConvolutions = true,
    },
    {
        .name = "vsinpu-legacy",
        .entry = Entry::VsiNpu,
        .environment = "VIV_VX_ENABLE_CACHE_GRAPH_BINARY=1",
        .sessionEntries = kNoQdqRewrites,
        .cacheVariable = "VIV_VX_CACHE_BINARY_GRAPH_DIR",
        // The first with QLinearConv, and the last in which it takes Clip and Resize.
        .opset = 10,
        .operators = "Abs Exp Log Pow QLinearConv",
        // It has Gemm only for small matrices.
        .lacks = "Cast Gemm HardSigmoid Identity Slice",
        .elements = "float32 uint8",
        .fewestAxes = 1,
        .mostAxesInProducts = 2,
        .longestAxis = 65535,
        .tallestIntegerKernel = 15,
        .doublingModes = "nearest/asymmetric/floor linear/asymmetric",
        .needsPictureAxes = true,
        .prefersConvolutions = true,
        .integers = Integers::QLinear,
        .castsBytesOnlyAtEdges = true,
    },
    {
        .name = "tidl",
        .entry = Entry::Tidl,
        // Or its outputs gain axes of length 1.
        .environment = "TIDL_RT_ONNX_VARDIM=1",
        // Its compiler numbers the nodes after those rewrites, which also undo its patterns.
        .optimisationLevel = 0,
        .operators = "Elu PRelu",
        .lacks = "Identity ReduceMean Sub",
        .patterns = "Gelu LayerNorm",
        .elements = "float32 uint8",
        .mostAxesInProducts = 4,
        .needsEqualStrides = true,
        .refusedKernels = kKernelsThatTidlRefuses,
        .depthwiseKernels = "3x3 5x5 7x7",
        .onlySmallPools = true,
        .doublingModes = "nearest/asymmetric/floor linear/half_pixel linear/pytorch_half_pixel",
        .clipsOnlyAroundZero = true,
        .needsConstantSlopes = true,
        .needsPictureAxes = true,
        .prefersConvolutions = true,
        .castsBytesOnlyAtEdges = true,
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
        .sessionEntries = kNoQdqRewrites,
        .operators = "Abs ArgMax ArgMin Ceil Cos Elu Equal Erf Exp Expand Floor Gather GridSample "
                     "Less LessOrEqual Log Max Min Pow PRelu ReduceMax ReduceMin ReduceProd "
                     "ReduceSum Round Sin Softplus Where",
        .mostAxes = 8,
        .integers = Integers::Floats,
    },
    {
        .name = "tensorrt",
        .device = "gpu",
        .entry = Entry::TensorRt,
        .behind = "CUDA",
        .options = "trt_engine_cache_enable=1",
        .optionsForPairs = "trt_int8_enable=1",
        // It has rewrites of its own, and those of ONNX Runtime would quantise the biases.
        .optimisationLevel = 0,
        .cacheOption = "trt_engine_cache_path",
        .operators = kAllOtherOperators,
        .elements = "float32 float16 uint8",
        .mostAxes = 8,
        .integers = Integers::SymmetricPairs,
        .castsBytesOnlyAtEdges = true,
    },
};

} // namespace

bool lists(std::string_view words, std::string_view word)
{
    return fmt::format(" {} ", words).find(fmt::format(" {} ", word)) != std::string::npos;
}

bool Profile::takes(std::string_view type) const
{
    return (lists(kEveryProvidersOperators, type) && !lists(lacks, type)) || lists(operators, type);
}

bool Profile::finds(std::string_view pattern) const
{
    return lists(patterns, pattern);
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
