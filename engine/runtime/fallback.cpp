#include "engine/runtime/fallback.h"

#include "engine/base/error.h"

namespace onnxinfer {

void Fallback::happen(const std::string &reason)
{
    report(reason);
    happened_ = true;
}

void Fallback::report(const std::string &reason)
{
    require(allowed_, "cannot run on the {}: {}; choose the device cpu, or allow fallback", device_,
            reason);
    if (!reported_.exchange(true) && listener_)
        listener_(device_, reason);
}

} // namespace onnxinfer
