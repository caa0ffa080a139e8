// What a tensor is, apart from its values: element type and shape.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace onnxinfer {

enum class DataType : uint8_t {
    Float32,
    Float16,
    Float64,
    Int8,
    Int16,
    Int32,
    Int64,
    UInt8,
    UInt16,
    UInt32,
    UInt64,
    Bool, ///< One byte, 0 or 1.
};

size_t sizeOf(DataType type);
bool isFloat(DataType type);
/// "float32", "int64", ...: the names in caps and messages.
std::string_view toString(DataType type);
std::optional<DataType> parseDataType(std::string_view name);

/// Axis lengths, outermost first.
using Shape = std::vector<int64_t>;

/// In a declared shape, an axis whose length the caller chooses.
constexpr int64_t kFreeAxis = -1;

/// The product of the lengths. Throws if one is negative or the product is past 2^56.
int64_t elementCount(std::span<const int64_t> shape);
bool isConcrete(const Shape &shape);
/// Whether `concrete` has the rank of `declared` and agrees on its fixed axes.
bool fits(const Shape &concrete, const Shape &declared);
/// "[1,3,416,416]".
std::string toString(const Shape &shape);

struct TensorType {
    DataType element = DataType::Float32;
    Shape shape;

    int rank() const { return static_cast<int>(shape.size()); }
    int64_t count() const { return elementCount(shape); }
    size_t byteSize() const { return static_cast<size_t>(count()) * sizeOf(element); }
    bool operator==(const TensorType &) const = default;
};

/// "float32[1,3,416,416]".
std::string toString(const TensorType &type);

/// An input or output of a model. Its shape may have free axes.
struct TensorInfo {
    std::string name;
    TensorType type;

    bool operator==(const TensorInfo &) const = default;
};

/// "images float32[1,3,416,416], sizes int64[1,2]".
std::string toString(std::span<const TensorInfo> tensors);

/// `tensors` with other types, one for each.
std::vector<TensorInfo> withTypes(std::vector<TensorInfo> tensors,
                                  std::span<const TensorType> types);
std::vector<TensorType> typesOf(std::span<const TensorInfo> tensors);

/// How the elements of a model's input lie in memory. Shapes are always given in the model's order.
enum class Layout : uint8_t {
    Model,        ///< Dense, in the order of the shape.
    ChannelsLast, ///< A tensor of shape [N,C,H,W] is stored as [N,H,W,C]; other ranks as Model.
    Quantised,    ///< As Model, but uint8, in the Steps to which the model would round its floats.
};

/// A byte stands for (byte - zero) x size.
struct Steps {
    float size = 1;
    int zero = 0;

    bool operator==(const Steps &) const = default;
};

} // namespace onnxinfer
