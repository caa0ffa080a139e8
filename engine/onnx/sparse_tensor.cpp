#include "engine/onnx/sparse_tensor.h"

#include "engine/base/error.h"

namespace onnxinfer::importer {

Tensor densify(const Tensor &values, const Tensor &indices, const Shape &shape)
{
    Tensor dense({values.element(), shape});
    const Shape lengths = indices.rank() == 1 ? Shape{dense.count()} : shape;
    require(indices.count() == values.count() * std::ssize(lengths),
            "a sparse tensor of {} has {} values but indices of {}; export the model again",
            toString(shape), values.count(), toString(indices.shape()));

    const Tensor coordinates = indices.as(DataType::Int64);
    const int64_t *next = coordinates.values<const int64_t>().data();
    const size_t size = sizeOf(values.element());
    for (int64_t i = 0; i < values.count(); ++i) {
        int64_t position = 0;
        for (const int64_t length : lengths) {
            require(*next >= 0 && *next < length,
                    "a sparse tensor of {} has the index {}; export the model again",
                    toString(shape), *next);
            position = position * length + *next++;
        }
        std::copy_n(values.bytes() + i * size, size, dense.bytes() + position * size);
    }
    return dense;
}

} // namespace onnxinfer::importer
