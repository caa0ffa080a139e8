// The one table of back ends.
#pragma once

#include "engine/stream/provider.h"

namespace onnxinfer {

const Providers &builtInProviders();

} // namespace onnxinfer
