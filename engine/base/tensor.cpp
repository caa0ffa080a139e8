#include "engine/base/tensor.h"

#include "engine/base/error.h"
#include "engine/base/handle.h"
#include "engine/base/memory_quota.h"

#include <cmath>
#include <cstdlib>
#include <limits>
#include <sys/mman.h>
#include <unistd.h>

namespace onnxinfer {
namespace {

template <typename To, typename From>
To convertValue(From value)
{
    if constexpr (std::is_same_v<From, Half>) {
        return convertValue<To>(static_cast<float>(value));
    } else if constexpr (std::is_same_v<To, Half>) {
        return Half(static_cast<float>(value));
    } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> &&
                         !std::is_same_v<To, bool>) {
        using Limits = std::numeric_limits<To>;
        if (value <= static_cast<From>(Limits::lowest()))
            return Limits::lowest();
        if (value >= static_cast<From>(Limits::max()))
            return Limits::max();
        return std::isnan(value) ? 0 : static_cast<To>(value);
    } else {
        return static_cast<To>(value);
    }
}

struct ChargedBlock {
    explicit ChargedBlock(size_t size) : charge(size) {}

    Charge charge;
    Handle<void, std::free> memory;
};

} // namespace

void requireWithinLimit(const TensorType &type)
{
    const int limit = MemoryQuota::limits().tensorMb;
    if (type.byteSize() > mebibytes(limit))
        fail("a tensor of {} takes {} MiB of memory, and the limit is {} MiB; use a smaller input, "
             "or raise max-tensor-mb",
             toString(type), inMebibytes(type.byteSize()), limit);
}

std::shared_ptr<std::byte> allocateBytes(size_t size)
{
    const size_t allocated = size + kTensorSlack + kTensorAlignment;
    const auto block = std::make_shared<ChargedBlock>(allocated);
    // calloc leaves large blocks untouched until they are used, which an aligned new would not.
    block->memory.reset(std::calloc(allocated, 1));
    void *start = block->memory.get();
    require(start != nullptr, "out of memory: cannot allocate {} MiB for tensors", size >> 20);
    size_t space = allocated;
    return {block, static_cast<std::byte *>(std::align(kTensorAlignment, size, start, space))};
}

Tensor::Tensor(TensorType type) : type_(std::move(type))
{
    requireWithinLimit(type_);
    data_ = allocateBytes(byteSize());
}

Tensor::Tensor(TensorType type, void *data)
    : type_(std::move(type)), data_(std::shared_ptr<void>(), static_cast<std::byte *>(data))
{
}

Tensor Tensor::sharing(TensorType type, std::shared_ptr<std::byte> owner)
{
    Tensor tensor(std::move(type), nullptr);
    tensor.data_ = std::move(owner);
    return tensor;
}

Tensor Tensor::borrowed(TensorType type, std::span<std::byte> room)
{
    Tensor tensor(std::move(type), room.data());
    assert(room.size() >= tensor.byteSize());
    tensor.needsStaging_ =
        reinterpret_cast<uintptr_t>(room.data()) % sizeOf(tensor.element()) != 0 ||
        room.size() < tensor.byteSize() + kTensorSlack;
    return tensor;
}

Tensor Tensor::onDevice(TensorType type, std::shared_ptr<const DeviceBytes> place)
{
    Tensor tensor(std::move(type), nullptr);
    tensor.device_ = std::move(place);
    return tensor;
}

Tensor Tensor::toFill(TensorType type)
{
    // Most of the time to load a model goes on page faults, which cost less all at once.
    constexpr size_t fewestBytes = 256 * 1024;
    Tensor tensor(std::move(type));
    void *start = tensor.bytes();
    size_t size = tensor.byteSize();
    if (size >= fewestBytes && std::align(sysconf(_SC_PAGESIZE), 1, start, size))
        madvise(start, size, MADV_POPULATE_WRITE);
    return tensor;
}

Tensor Tensor::reshaped(Shape shape) const
{
    assert(elementCount(shape) == count());
    Tensor result = *this;
    result.type_.shape = std::move(shape);
    return result;
}

Tensor Tensor::as(DataType element) const
{
    if (element == type_.element)
        return *this;
    Tensor result({element, shape()});
    convertElements(*this, result);
    return result;
}

Tensor Tensor::onHost() const
{
    if (bytes() || !device_)
        return *this;
    Tensor result(type_);
    device_->read({result.bytes(), byteSize()});
    return result;
}

void convertElements(const Tensor &from, const Tensor &to)
{
    assert(from.count() == to.count());
    visitType(from.element(), [&]<typename From>(From) {
        visitType(to.element(), [&]<typename To>(To) {
            std::ranges::transform(from.values<From>(), to.values<To>().begin(),
                                   [](From value) { return convertValue<To>(value); });
        });
    });
}

} // namespace onnxinfer
