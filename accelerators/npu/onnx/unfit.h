// How writing for a provider says that the provider cannot take a node.
#pragma once

#include "engine/base/error.h"

namespace onnxinfer::npu {

class Unfit : public Error {
public:
    using Error::Error;
};

inline void requireFit(bool fits, const char *reason)
{
    if (!fits)
        throw Unfit(reason);
}

} // namespace onnxinfer::npu
