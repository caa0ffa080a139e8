// Keeps every test, and the processes that it starts, from the user's cache and the machine's GPU.
#include "tests/support/files.h"

#include <cstdlib>

namespace onnxinfer::test {
namespace {

[[maybe_unused]] const bool kIsolated = [] {
    // Before main(), because GLib reads this once.
    static const ScratchFolder cache;
    setenv("XDG_CACHE_HOME", cache.path().c_str(), 1);
    // Tests of the GPU bring their own driver.
    if (!std::getenv("ONNXINFER_TEST_GPU"))
        setenv("VK_DRIVER_FILES", (cache.path() / "missing.json").c_str(), 1);
    return true;
}();

} // namespace
} // namespace onnxinfer::test
