// A model on the device that its settings choose, shared with no other test.
#pragma once

#include "accelerators/providers.h"
#include "engine/stream/device_choice.h"

namespace onnxinfer::test {

/// `settings` are as in a launch line.
inline ChosenDevice loadOnDevice(const std::filesystem::path &file, std::string_view settings,
                                 const Fallback::Listener &onFallback)
{
    const ModelRequest request(builtInProviders(), file, {settings, kUserSource});
    return chooseDevice(
        std::make_shared<const OnnxModel>(file, request.limits, request.dynamicQuantisation()),
        request, {onFallback});
}

} // namespace onnxinfer::test
