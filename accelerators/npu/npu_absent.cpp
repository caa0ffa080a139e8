// Stands in for npu.cpp in a build without vendors' runtimes.
#include "accelerators/npu/npu.h"

namespace onnxinfer::npu {
namespace {

constexpr const char *kAbsent = "this build has no NPU accelerator; build it with -Dnpu=enabled";

} // namespace

// NOLINTBEGIN(performance-unnecessary-value-param): the real ones keep the request.
std::shared_ptr<const Accelerator> createAccelerator(Request /*request*/)
{
    throw DeviceFailure(kAbsent);
}

std::shared_ptr<const Accelerator> createPlanner(Request /*request*/)
{
    throw DeviceFailure(kAbsent);
}
// NOLINTEND(performance-unnecessary-value-param)

std::string runtimeOf(const Accelerator & /*accelerator*/)
{
    return {};
}

ExportedPartition exportPartition(const Graph & /*partition*/, std::string_view /*provider*/)
{
    throw DeviceFailure(kAbsent);
}

} // namespace onnxinfer::npu
