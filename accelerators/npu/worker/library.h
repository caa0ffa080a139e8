// A vendor's ONNX Runtime, loaded for the rest of the worker's life.
#pragma once

#include "accelerators/npu/worker/ort_api.h"
#include "engine/base/error.h"

#include <dlfcn.h>
#include <filesystem>
#include <memory>

namespace onnxinfer::npu {

class Library {
public:
    /// An empty `file` searches the usual places.
    explicit Library(const std::string &file);

    const std::filesystem::path &file() const { return file_; }
    const std::string &release() const { return release_; }

    template <typename Signature>
    Signature *operator[](ort::Function<Signature> function) const
    {
        require(version_ >= function.since, "it needs ONNX Runtime 1.{}, and '{}' is {}",
                function.since, file_.string(), release_);
        return reinterpret_cast<Signature *>(table_[function.index]);
    }

    /// Null if the library does not export it.
    template <typename Signature>
    Signature *symbol(const char *name) const
    {
        return reinterpret_cast<Signature *>(dlsym(handle_, name));
    }

    /// Throws the message of a status that is not null.
    void check(ort::Status *status) const;

    template <typename Signature, typename... Arguments>
    void call(ort::Function<Signature> function, Arguments... arguments) const
    {
        check((*this)[function](arguments...));
    }

    /// Calls a function whose last argument receives a new object.
    template <typename Object, typename Signature, typename... Arguments>
    std::shared_ptr<Object> create(ort::Function<void(Object *)> release,
                                   ort::Function<Signature> function, Arguments... arguments) const
    {
        Object *object = nullptr;
        call(function, arguments..., &object);
        return {object, (*this)[release]};
    }

private:
    void *handle_;
    std::filesystem::path file_;
    std::string release_;
    void *const *table_ = nullptr;
    int version_ = ort::kPluginsSince;
};

/// Where a library that dlopen() gave lies.
std::filesystem::path fileOf(void *handle);

} // namespace onnxinfer::npu
