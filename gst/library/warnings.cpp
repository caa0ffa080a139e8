#include "gst/core/warning.h"

GQuark onnx_infer_warning_quark()
{
    return onnxinfer::gst::warningDomain();
}
