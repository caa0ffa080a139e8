#include "engine/runtime/fallback.h"

#include "engine/base/error.h"

namespace onnxinfer {

void Fallback::requireAllowed(const std::string &reason) const
{
    require(allowed_, "cannot run on the {}: {}; choose the device cpu, or allow fallback", device_,
            reason);
}

void Fallback::happen(const std::string &reason)
{
    requireAllowed(reason);
    if (!happened_.exchange(true) && listener_)
        listener_({device_, reason, true, !reported_.exchange(true)});
}

void Fallback::report(const std::string &reason)
{
    requireAllowed(reason);
    if (!reported_.exchange(true) && listener_)
        listener_({device_, reason, false, true});
}

} // namespace onnxinfer
