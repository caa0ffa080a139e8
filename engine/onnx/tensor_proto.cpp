#include "engine/onnx/tensor_proto.h"

#include "engine/base/error.h"
#include "engine/base/file.h"

#include <onnx/onnx_pb.h>

#include <charconv>
#include <fstream>

namespace onnxinfer::importer {
namespace {

namespace fs = std::filesystem;

static_assert(std::endian::native == std::endian::little, "raw_data is read as it lies");

// By ONNX's code. Our own list, so that the installed libonnx decides nothing.
constexpr auto kTypeNames = std::to_array<std::string_view>({
    "undefined",      "float32",    "uint8",          "int8",       "uint16",   "int16",
    "int32",          "int64",      "string",         "bool",       "float16",  "float64",
    "uint32",         "uint64",     "complex64",      "complex128", "bfloat16", "float8e4m3fn",
    "float8e4m3fnuz", "float8e5m2", "float8e5m2fnuz", "uint4",      "int4",     "float4e2m1",
    "float8e8m0",     "uint2",      "int2",
});

void requireStoredSize(const TensorType &type, uint64_t stored)
{
    if (stored != type.byteSize())
        fail("as {} it takes {} bytes, but {} are stored; the file is damaged, so export it again",
             toString(type), type.byteSize(), stored);
}

template <typename Field>
Tensor fromField(const TensorType &type, const Field &field)
{
    requireStoredSize(type, field.size() * sizeOf(type.element));
    Tensor tensor(type);
    visitType(type.element, [&]<typename T>(T) {
        std::ranges::transform(field, tensor.values<T>().begin(), [](auto value) {
            if constexpr (std::is_same_v<T, Half>)
                return std::bit_cast<Half>(static_cast<uint16_t>(value));
            else
                return static_cast<T>(value);
        });
    });
    return tensor;
}

Tensor fromFields(const TensorType &type, const onnx::TensorProto &proto)
{
    switch (type.element) {
    case DataType::Float32: return fromField(type, proto.float_data());
    case DataType::Float64: return fromField(type, proto.double_data());
    case DataType::Int64: return fromField(type, proto.int64_data());
    case DataType::UInt32:
    case DataType::UInt64: return fromField(type, proto.uint64_data());
    default: return fromField(type, proto.int32_data());
    }
}

Tensor fromRawData(const TensorType &type, const std::string &data)
{
    requireStoredSize(type, data.size());
    Tensor tensor = Tensor::toFill(type);
    data.copy(reinterpret_cast<char *>(tensor.bytes()), data.size());
    return tensor;
}

uint64_t parseCount(const std::string &text)
{
    uint64_t count = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
    require(error == std::errc() && end == text.data() + text.size(),
            "'{}' is not a number of bytes", text);
    return count;
}

/// A model from elsewhere must not be able to read the user's other files.
fs::path resolveInside(const fs::path &folder, const std::string &location)
{
    std::error_code error;
    fs::path file = folder / location;
    if (!liesInside(folder, file)) {
        require(!fs::is_symlink(file, error),
                "its data is in '{}', a link to a file outside the model's folder; copy the folder "
                "with cp -rL, which follows links",
                location);
        fail("its data is in '{}', outside the model's folder; only files inside it are read",
             location);
    }
    require(fs::is_regular_file(file, error),
            "its data is in the file '{}', which is missing; copy that beside the model", location);
    return file;
}

Tensor fromExternalFile(const TensorType &type, const onnx::TensorProto &proto,
                        const fs::path &folder)
{
    std::string location;
    uint64_t offset = 0;
    for (const auto &entry : proto.external_data()) {
        if (entry.key() == "location")
            location = entry.value();
        else if (entry.key() == "offset")
            offset = parseCount(entry.value());
        else if (entry.key() == "length")
            requireStoredSize(type, parseCount(entry.value()));
    }
    std::ifstream stream(resolveInside(folder, location), std::ios::binary);
    Tensor tensor(type);
    stream.seekg(static_cast<std::streamoff>(offset));
    stream.read(reinterpret_cast<char *>(tensor.bytes()), std::streamsize(tensor.byteSize()));
    require(stream.good(), "its data in '{}' is truncated or unreadable; copy that file again",
            location);
    return tensor;
}

} // namespace

DataType dataTypeFromOnnx(int64_t code)
{
    require(code >= 0 && code < std::ssize(kTypeNames), "its element type, number {}, is unknown",
            code);
    if (const auto type = parseDataType(kTypeNames[code]))
        return *type;
    fail("its element type is {}, which is not supported; export the model in float32",
         kTypeNames[code]);
}

int onnxCodeOf(DataType type)
{
    return static_cast<int>(std::ranges::find(kTypeNames, toString(type)) - kTypeNames.begin());
}

Tensor readTensor(const onnx::TensorProto &proto, const fs::path &folder)
{
    return withContext(fmt::format("the tensor '{}'", proto.name()), [&] {
        const TensorType type{dataTypeFromOnnx(proto.data_type()),
                              {proto.dims().begin(), proto.dims().end()}};
        Tensor tensor = proto.data_location() == onnx::TensorProto::EXTERNAL
                            ? fromExternalFile(type, proto, folder)
                        : proto.has_raw_data() ? fromRawData(type, proto.raw_data())
                                               : fromFields(type, proto);
        if (type.element == DataType::Bool) {
            for (std::byte &value : std::span(tensor.bytes(), tensor.byteSize()))
                value = std::byte{value != std::byte{0}};
        }
        return tensor;
    });
}

Tensor parseTensor(const std::string &contents, const fs::path &folder)
{
    onnx::TensorProto proto;
    require(proto.ParseFromString(contents) && proto.has_data_type(),
            "it is not a serialised ONNX TensorProto");
    return readTensor(proto, folder);
}

void writeTensor(const Tensor &tensor, const std::string &name, onnx::TensorProto &proto)
{
    proto.set_name(name);
    proto.set_data_type(onnxCodeOf(tensor.element()));
    proto.mutable_dims()->Add(tensor.shape().begin(), tensor.shape().end());
    proto.set_raw_data(tensor.bytes(), tensor.byteSize());
}

std::string serialiseTensor(const Tensor &tensor, const std::string &name)
{
    onnx::TensorProto proto;
    writeTensor(tensor, name, proto);
    return proto.SerializeAsString();
}

} // namespace onnxinfer::importer
