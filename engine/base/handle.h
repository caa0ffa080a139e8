// Scoped ownership of C objects.
#pragma once

#include <memory>

namespace onnxinfer {

template <auto Release>
struct Releaser {
    template <typename T>
    void operator()(T *pointer) const
    {
        Release(pointer);
    }
};

/// Owns one reference, which `Release` drops.
template <typename T, auto Release>
using Handle = std::unique_ptr<T, Releaser<Release>>;

} // namespace onnxinfer
