#include "tests/vulkan/controls.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fcntl.h>
#include <memory>
#include <string>
#include <sys/mman.h>
#include <unistd.h>

namespace onnxinfer::test {
namespace {

constexpr const char *kControlsVariable = "ONNXINFER_TEST_GPU_CONTROLS";

/// The layers' callers are written in C, so nothing may be thrown.
void insist(bool condition, const char *complaint)
{
    if (!condition) {
        std::fprintf(stderr, "%s\n", complaint);
        std::abort();
    }
}

Pose usualPose()
{
    constexpr std::array<std::string_view, 4> names{"own", "integrated", "discrete", "pi5"};
    const char *name = std::getenv("ONNXINFER_TEST_GPU");
    const auto *found = name ? std::ranges::find(names, name) : names.begin();
    insist(found != names.end(), "ONNXINFER_TEST_GPU is own, integrated, discrete or pi5");
    return Pose(found - names.begin());
}

GpuControls &mapControls()
{
    const char *inherited = std::getenv(kControlsVariable);
    const int file =
        inherited ? open(inherited, O_RDWR | O_CLOEXEC) : memfd_create("controls", MFD_CLOEXEC);
    insist(file >= 0 && ftruncate(file, sizeof(GpuControls)) == 0, "cannot open the GPU controls");
    void *memory = mmap(nullptr, sizeof(GpuControls), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    insist(memory != MAP_FAILED, "cannot map the GPU controls");

    auto &controls = *static_cast<GpuControls *>(memory);
    if (!inherited) {
        controls.reset();
        // By name, because GLib closes a child's descriptors.
        const std::string path =
            "/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(file);
        setenv(kControlsVariable, path.c_str(), 1);
    }
    return controls;
}

} // namespace

void GpuControls::reset()
{
    std::construct_at(this);
    pose = usualPose();
}

GpuControls &gpuControls()
{
    static GpuControls &controls = mapControls();
    return controls;
}

} // namespace onnxinfer::test
