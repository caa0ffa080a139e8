// An application stops its pipeline at the first error, which would lose the frames that came
// before it and are still being inferred. So an error from upstream waits for those.
#pragma once

#include "gst/core/handles.h"

namespace onnxinfer::gst {

/// From now on, each onnxinfer in the pipeline of `element` gets a query before the pipeline hears
/// of such an error.
void finishBeforeErrors(GstElement *element);
bool isRequestToFinish(GstQuery *query);

} // namespace onnxinfer::gst
