#include "engine/base/tensor_type.h"

#include "engine/base/error.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace onnxinfer {
namespace {

struct DataTypeTraits {
    std::string_view name;
    size_t size;
};

// In the order of the enumeration.
constexpr auto kTraits = std::to_array<DataTypeTraits>({
    {"float32", 4},
    {"float16", 2},
    {"float64", 8},
    {"int8", 1},
    {"int16", 2},
    {"int32", 4},
    {"int64", 8},
    {"uint8", 1},
    {"uint16", 2},
    {"uint32", 4},
    {"uint64", 8},
    {"bool", 1},
});

// Leaves room to multiply by an element's size, and to add a few sizes up.
constexpr int64_t kMaxElementCount = int64_t{1} << 56;

} // namespace

size_t sizeOf(DataType type)
{
    return kTraits[static_cast<size_t>(type)].size;
}

bool isFloat(DataType type)
{
    return type == DataType::Float32 || type == DataType::Float16 || type == DataType::Float64;
}

std::string_view toString(DataType type)
{
    return kTraits[static_cast<size_t>(type)].name;
}

std::optional<DataType> parseDataType(std::string_view name)
{
    const auto *found = std::ranges::find(kTraits, name, &DataTypeTraits::name);
    if (found == kTraits.end())
        return std::nullopt;
    return static_cast<DataType>(found - kTraits.begin());
}

int64_t elementCount(std::span<const int64_t> shape)
{
    // Empty axes are left out of the product, so that strides cannot overflow either.
    int64_t product = 1;
    bool empty = false;
    for (const int64_t length : shape) {
        if (length < 0)
            fail("the shape {} has a negative length", toString(Shape(shape.begin(), shape.end())));
        if (length == 0)
            empty = true;
        else if (__builtin_mul_overflow(product, length, &product) || product > kMaxElementCount)
            fail("the shape {} has more elements than any memory holds",
                 toString(Shape(shape.begin(), shape.end())));
    }
    return empty ? 0 : product;
}

bool isConcrete(const Shape &shape)
{
    return std::ranges::all_of(shape, [](int64_t length) { return length >= 0; });
}

bool fits(const Shape &concrete, const Shape &declared)
{
    return std::ranges::equal(concrete, declared, [](int64_t length, int64_t wanted) {
        return wanted == kFreeAxis || length == wanted;
    });
}

std::string toString(const Shape &shape)
{
    return fmt::format("[{}]", fmt::join(shape, ","));
}

std::string toString(const TensorType &type)
{
    return fmt::format("{}{}", toString(type.element), toString(type.shape));
}

std::string toString(std::span<const TensorInfo> tensors)
{
    std::string text;
    for (const TensorInfo &tensor : tensors)
        text +=
            fmt::format("{}{} {}", text.empty() ? "" : ", ", tensor.name, toString(tensor.type));
    return text;
}

std::vector<TensorInfo> withTypes(std::vector<TensorInfo> tensors,
                                  std::span<const TensorType> types)
{
    for (size_t i = 0; i < tensors.size(); ++i)
        tensors[i].type = types[i];
    return tensors;
}

std::vector<TensorType> typesOf(std::span<const TensorInfo> tensors)
{
    std::vector<TensorType> types(tensors.size());
    std::ranges::transform(tensors, types.begin(), &TensorInfo::type);
    return types;
}

} // namespace onnxinfer
