// Bringing a tensor's channels to like ranges, since all of them must share one size of step.
#pragma once

#include "engine/quantise/watch.h"

namespace onnxinfer::quantise {

/// Where only layers read a value, and the weights before it can amplify its weak channels, they
/// do, and the readers' weights undo that. The results stay the same.
void equaliseChannels(const Workbench &bench, SourceModel &model, const Samples &samples,
                      const Advance &advance);

} // namespace onnxinfer::quantise
