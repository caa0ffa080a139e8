#include "engine/stream/provider.h"

#include "engine/base/error.h"

namespace onnxinfer {

const Provider *Providers::find(const DeviceRequest &request) const
{
    if (request.device == Device::Cpu)
        return nullptr;
    const bool wantsUsual = request.provider.empty() && request.device != Device::Npu;
    auto row = std::ranges::find_if(rows, [&](const Provider &each) {
        return wantsUsual ? each.isWorthTrying != nullptr : each.name == request.provider;
    });
    if (row == rows.end())
        row = std::ranges::find(rows, "", &Provider::name);
    require(row != rows.end(), "there is no provider '{}'", request.provider);
    return &*row;
}

} // namespace onnxinfer
