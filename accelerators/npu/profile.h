// What each execution provider takes, and how it is reached.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace onnxinfer::npu {

/// Lists are words with a space between them.
struct Profile {
    /// How the provider is added to a session.
    enum class Entry : uint8_t { None, NameOrPlugin, Plugin, VsiNpu, Tidl, Cuda, TensorRt };
    /// How a quantised model is written.
    enum class Integers : uint8_t {
        /// Layers between DequantizeLinear and QuantizeLinear, with any zero points.
        Pairs,
        /// The same in int8, with no zero points and with biases in floats. Any other value or
        /// layer is computed in floats.
        SymmetricPairs,
        /// QLinearConv in uint8, with one scale for all of a layer's filters.
        QLinear,
        /// Values pass through their pairs, but layers have their weights in floats.
        Floats,
    };
    /// Convolutions with this stride, and a kernel of these sizes.
    struct Kernels {
        int64_t stride;
        int64_t smallest = 1;
        int64_t largest = INT32_MAX;
    };

    std::string_view name;
    std::string_view device = "npu";
    Entry entry = Entry::None;
    /// What ONNX Runtime calls the provider that its entry puts between it and the CPU.
    std::string_view behind;
    /// For Entry::NameOrPlugin: what a runtime with it built in calls it, and its plugin's file.
    std::string_view builtInName;
    std::string_view plugin;
    /// KEY=VALUE, unless the user gives another.
    std::string_view options;
    /// A key that the user may give in place of all those.
    std::string_view optionInstead;
    /// As `options`, for a partition with 8-bit pairs.
    std::string_view optionsForPairs;
    std::string_view environment;
    /// KEY=VALUE, for ONNX Runtime's session.
    std::string_view sessionEntries;
    /// Of ONNX Runtime's own rewrites, from 0 for none to 99 for all.
    int optimisationLevel = 99;
    /// The profile to use instead, if the runtime has only the provider's earlier entry point.
    std::string_view predecessor;
    /// If it caches by itself, the option or the variable that says where. Its own names for the
    /// files need not depend on weights or shapes, so each partition gets a folder.
    std::string_view cacheOption;
    std::string_view cacheVariable;

    int opset = 13;
    /// ONNX's names, besides kEveryProvidersOperators.
    std::string_view operators;
    /// Those of kEveryProvidersOperators that it does not take after all.
    std::string_view lacks;
    /// "Gelu" or "LayerNorm", which it finds as PyTorch spells them, though it lacks their parts.
    std::string_view patterns;
    std::string_view elements = "float32 float16 uint8 int8";
    int fewestAxes = 0;
    int mostAxes = 5;
    int mostAxesInProducts = INT32_MAX;
    int64_t longestAxis = INT32_MAX;
    int64_t tallestIntegerKernel = INT32_MAX;
    bool needsEqualStrides = false;
    std::span<const Kernels> refusedKernels;
    /// As "3x3", with a stride of 1 or 2. An empty list takes all.
    std::string_view depthwiseKernels;
    /// Only square windows of up to 3x3, with a stride of 1 or 2, or the whole picture.
    bool onlySmallPools = false;
    /// As "linear/half_pixel", for enlarging by a power of two. An empty list takes all resizing.
    std::string_view doublingModes;
    bool clipsOnlyAroundZero = false;
    bool needsConstantSlopes = false;
    /// It slices, pads and joins only along a picture's axes, one at a time and with no stride, and
    /// has its softmax along rows.
    bool needsPictureAxes = false;
    /// Whether a matrix of weights is better written as a 1x1 convolution.
    bool prefersConvolutions = false;
    /// Each costs two copies, and a wait for the device.
    size_t mostPartitions = 4;

    Integers integers = Integers::Pairs;
    /// Inside a partition, only a rounding can give 8 bits. No Cast does.
    bool castsBytesOnlyAtEdges = false;
    /// Some of its chips have no floats, so 16-bit pairs are kept, and constants are quantised.
    /// What a quantised model has in floats stays on the CPU.
    bool mayLackFloats = false;
    /// An option by which the user says, with a 1, that this chip does have floats.
    std::string_view optionForFloats;
    /// Whether it computes a float model in 8 bits.
    bool quantisesItself = false;
    /// Whether it saves what it has compiled as an EPContext model.
    bool savesContext = false;
    bool compilesOffline = false;

    bool takes(std::string_view type) const;
    bool finds(std::string_view pattern) const;
};

bool lists(std::string_view words, std::string_view word);

/// `provider` is a profile's name, or the path of any plugin. Throws for anything else.
const Profile &profileFor(std::string_view provider);
/// "qnn, vsinpu, ...", for one device or for any.
std::string providerNames(std::string_view device = {});

} // namespace onnxinfer::npu
