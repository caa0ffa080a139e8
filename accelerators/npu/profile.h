// What each execution provider takes, and how it is reached.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace onnxinfer::npu {

/// Lists are words with a space between them.
struct Profile {
    /// How the provider is added to a session.
    enum class Entry : uint8_t { None, NameOrPlugin, Plugin, VsiNpu, Tidl, Cuda, TensorRt };

    std::string_view name;
    std::string_view device = "npu";
    Entry entry = Entry::None;
    /// For Entry::NameOrPlugin: what a runtime with it built in calls it, and its plugin's file.
    std::string_view builtInName;
    std::string_view plugin;
    /// KEY=VALUE, unless the user gives another.
    std::string_view options;
    std::string_view environment;
    /// If it caches by itself, the option or the variable that says where. Its own names for the
    /// files need not depend on weights or shapes, so each partition gets a folder.
    std::string_view cacheOption;
    std::string_view cacheVariable;

    /// ONNX's names, besides kEveryProvidersOperators.
    std::string_view operators;
    int mostAxes = 5;
    int64_t longestAxis = INT32_MAX;
    int64_t tallestIntegerKernel = INT32_MAX;
    bool needsEqualStrides = false;
    bool onlyDoublesInResize = false;
    /// Whether a matrix of weights is better written as a 1x1 convolution.
    bool prefersConvolutions = false;
    /// Each costs two copies, and a wait for the device.
    size_t mostPartitions = 4;

    /// Whether it computes a float model in 8 bits.
    bool quantisesItself = false;
    /// Whether it saves what it has compiled as an EPContext model.
    bool savesContext = false;
    bool compilesOffline = false;

    bool takes(std::string_view type) const;
};

/// `provider` is a profile's name, or the path of any plugin. Throws for anything else.
const Profile &profileFor(std::string_view provider);
/// "qnn, vsinpu, ...", for one device or for any.
std::string providerNames(std::string_view device = {});

} // namespace onnxinfer::npu
