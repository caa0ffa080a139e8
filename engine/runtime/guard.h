// Running on a device that may crash, or give wrong results and call them right.
#pragma once

#include "engine/runtime/accelerator.h"
#include "engine/runtime/fallback.h"

namespace onnxinfer {

/// `device`, except that:
///
/// - A Referee compares each partition's results with `cpu`'s. If they differ by more than its
///   tolerance(), a run throws DeviceFailure.
/// - It refuses the nodes after which rounding could not be told from a fault.
/// - A run that ends in a DeviceCrash is reported to `fallback` and redone on `cpu`, which also
///   takes the next ones while the partition is compiled again in the background.
std::shared_ptr<const Accelerator> guarded(std::shared_ptr<const Accelerator> device,
                                           std::shared_ptr<const Accelerator> cpu,
                                           std::shared_ptr<Fallback> fallback);

/// Divides a model as `device` would if it were guarded, but leaves all the work to `cpu`.
std::shared_ptr<const Accelerator> rehearsed(std::shared_ptr<const Accelerator> device,
                                             std::shared_ptr<const Accelerator> cpu);

} // namespace onnxinfer
