// Something that the user should know, while the stream goes on.
#pragma once

#include "gst/library/onnxinfer/warnings.h"

#include <string>

namespace onnxinfer::gst {

struct Warning {
    OnnxInferWarning code;
    std::string text;
};

inline GQuark warningDomain()
{
    return g_quark_from_static_string("onnx-infer-warning-quark");
}

} // namespace onnxinfer::gst
