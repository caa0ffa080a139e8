// A typed, dense array of values.
#pragma once

#include "engine/base/device_bytes.h"
#include "engine/base/half.h"
#include "engine/base/tensor_type.h"

#include <algorithm>
#include <cassert>
#include <memory>
#include <type_traits>

namespace onnxinfer {

constexpr size_t kTensorAlignment = 64;
/// Vector kernels may read, but never write, this many bytes past the end of an input.
constexpr size_t kTensorSlack = 64;
/// The largest single tensor.
constexpr size_t kMaxTensorBytes = size_t{2} << 30;

/// Calls `visitor` with a value of the C++ type that stores `type`.
template <typename Visitor>
constexpr decltype(auto) visitType(DataType type, Visitor &&visitor)
{
    switch (type) {
    case DataType::Float32: return visitor(float{});
    case DataType::Float16: return visitor(Half{});
    case DataType::Float64: return visitor(double{});
    case DataType::Int8: return visitor(int8_t{});
    case DataType::Int16: return visitor(int16_t{});
    case DataType::Int32: return visitor(int32_t{});
    case DataType::Int64: return visitor(int64_t{});
    case DataType::UInt8: return visitor(uint8_t{});
    case DataType::UInt16: return visitor(uint16_t{});
    case DataType::UInt32: return visitor(uint32_t{});
    case DataType::UInt64: return visitor(uint64_t{});
    case DataType::Bool: break;
    }
    return visitor(bool{});
}

template <typename T>
consteval DataType dataTypeOf()
{
    auto type = DataType::Float32;
    while (!visitType(type, []<typename U>(U) { return std::is_same_v<T, U>; }))
        type = static_cast<DataType>(static_cast<int>(type) + 1);
    return type;
}

/// Throws if a tensor of this type would be past kMaxTensorBytes.
void requireWithinLimit(const TensorType &type);

/// Aligned, zeroed memory with kTensorSlack after it.
std::shared_ptr<std::byte> allocateBytes(size_t size);

/// A handle, like std::span: copies share the values, and const does not protect them.
class Tensor {
public:
    Tensor() = default;
    /// Allocates zeros.
    explicit Tensor(TensorType type);
    /// Refers to memory that the caller keeps alive, aligned for the element type.
    Tensor(TensorType type, void *data);
    /// Shares the memory of another tensor's owner().
    static Tensor sharing(TensorType type, std::shared_ptr<std::byte> owner);
    /// Refers to the start of `room`, which is someone else's and may lie anywhere. Whoever is
    /// given one asks needsStaging().
    static Tensor borrowed(TensorType type, std::span<std::byte> room);
    /// Has no bytes(). Only a run takes one, as an input.
    static Tensor onDevice(TensorType type, std::shared_ptr<const DeviceBytes> place);

    /// The same as the zeros, but quicker if all of a large tensor is about to be written.
    static Tensor toFill(TensorType type);

    template <typename T>
    static Tensor of(Shape shape, const std::vector<T> &values)
    {
        Tensor tensor({dataTypeOf<T>(), std::move(shape)});
        assert(std::ssize(values) == tensor.count());
        std::ranges::copy(values, tensor.values<T>().begin());
        return tensor;
    }

    const TensorType &type() const { return type_; }
    DataType element() const { return type_.element; }
    const Shape &shape() const { return type_.shape; }
    int rank() const { return type_.rank(); }
    int64_t count() const { return type_.count(); }
    size_t byteSize() const { return type_.byteSize(); }
    std::byte *bytes() const { return data_.get(); }
    /// Whether it is misaligned or has no slack, so that kernels need a copy.
    bool needsStaging() const { return needsStaging_; }
    /// It owns nothing where the caller keeps the memory alive.
    const std::shared_ptr<std::byte> &owner() const { return data_; }
    /// Null in system memory.
    const std::shared_ptr<const DeviceBytes> &deviceBytes() const { return device_; }

    template <typename T>
    std::span<T> values() const
    {
        assert(dataTypeOf<std::remove_const_t<T>>() == element());
        return {reinterpret_cast<T *>(bytes()), static_cast<size_t>(count())};
    }

    /// The same values under another shape of the same count.
    Tensor reshaped(Shape shape) const;
    /// This tensor if it has that element type, else a converted copy.
    Tensor as(DataType element) const;
    /// This tensor if it has bytes(), else a copy from its device. May throw DeviceFailure.
    Tensor onHost() const;

    template <typename T>
    std::vector<T> toVector() const
    {
        const Tensor converted = as(dataTypeOf<T>());
        return {converted.values<T>().begin(), converted.values<T>().end()};
    }

private:
    TensorType type_;
    std::shared_ptr<std::byte> data_;
    std::shared_ptr<const DeviceBytes> device_;
    bool needsStaging_ = false;
};

/// Converts each element. Floats become integers by truncation, saturating, and NaN becomes 0.
void convertElements(const Tensor &from, const Tensor &to);

} // namespace onnxinfer
