#include "accelerators/npu/worker/library.h"

#include "engine/base/handle.h"

#include <glob.h>
#include <link.h>

namespace onnxinfer::npu {
namespace {

/// Besides those that the dynamic linker searches. Images and wheels often lack the short names.
constexpr const char *kUsualPlaces =
    "{/usr/local/lib,/usr/lib,/usr/lib64,/usr/lib/*-linux-gnu,/opt/onnxruntime*/lib,"
    "{~/.local,/usr/local,/usr}/lib/python3*/*-packages/onnxruntime/capi}/libonnxruntime.so*";

void *openRuntime(std::string file)
{
    if (file.empty()) {
        for (const char *name : {"libonnxruntime.so.1", "libonnxruntime.so"}) {
            if (void *handle = dlopen(name, RTLD_NOW))
                return handle;
        }
        glob_t found{};
        const Handle<glob_t, globfree> matches(&found);
        require(glob(kUsualPlaces, GLOB_BRACE | GLOB_TILDE, nullptr, &found) == 0,
                "no ONNX Runtime is installed; set runtime-library to the libonnxruntime.so that "
                "the chip's vendor provides");
        file = found.gl_pathv[0];
    } else if (std::filesystem::exists(file)) {
        // A bare name would be looked for among the system's libraries.
        file = std::filesystem::absolute(file);
    }
    void *handle = dlopen(file.c_str(), RTLD_NOW);
    if (!handle)
        fail("cannot load runtime-library: {}", dlerror());
    return handle;
}

} // namespace

std::filesystem::path fileOf(void *handle)
{
    const link_map *entry = nullptr;
    dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void *>(&entry));
    return entry->l_name;
}

Library::Library(const std::string &file) : handle_(openRuntime(file)), file_(fileOf(handle_))
{
    const auto getBase = symbol<const ort::ApiBase *()>("OrtGetApiBase");
    require(getBase != nullptr,
            "'{}' is not ONNX Runtime; set runtime-library to libonnxruntime.so", file_.string());
    release_ = getBase()->getVersionString();
    while (version_ > 0 && !(table_ = getBase()->getApi(version_)))
        --version_;
}

void Library::check(ort::Status *status) const
{
    if (!status)
        return;
    const std::string message = (*this)[ort::kGetErrorMessage](status);
    (*this)[ort::kReleaseStatus](status);
    throw Error(message);
}

} // namespace onnxinfer::npu
