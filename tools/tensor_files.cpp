#include "tools/tensor_files.h"

#include "engine/base/error.h"
#include "engine/base/file.h"
#include "engine/onnx/tensor_proto.h"
#include "engine/ops/movement.h"
#include "tools/output.h"

#include <glib.h>

#include <charconv>

namespace onnxinfer::tools {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

/// NumPy's code without its byte order: "f4", "u1", "b1".
std::string npyCode(DataType type)
{
    return fmt::format("{}{}", toString(type).front(), sizeOf(type));
}

DataType npyType(std::string_view code)
{
    for (int i = 0; i <= static_cast<int>(DataType::Bool); ++i) {
        if (npyCode(static_cast<DataType>(i)) == code)
            return static_cast<DataType>(i);
    }
    fail("its NumPy type '{}' is not supported; save it as float32 or an integer type", code);
}

/// The first group of `pattern` in the header, which is a Python dictionary.
std::string headerField(const std::string &header, const char *pattern)
{
    const std::unique_ptr<char *, decltype(&g_strfreev)> parts(
        g_regex_split_simple(pattern, header.c_str(), G_REGEX_RAW, {}), g_strfreev);
    require(g_strv_length(parts.get()) >= 2, "its .npy header does not describe a plain array");
    return parts.get()[1];
}

Shape npyShape(std::string_view tuple)
{
    Shape shape;
    for (size_t at = 0; (at = tuple.find_first_not_of(", L", at)) != std::string_view::npos;) {
        const auto [end, error] = std::from_chars(&tuple[at], tuple.end(), shape.emplace_back());
        require(error == std::errc(), "its .npy header has the shape ({})", tuple);
        at = end - tuple.begin();
    }
    return shape;
}

Tensor parseNpy(std::string_view contents)
{
    const auto take = [&](size_t size) {
        require(size <= contents.size(), "the file is truncated; save it again");
        const std::string_view taken = contents.substr(0, size);
        contents.remove_prefix(size);
        return taken;
    };
    const char version = take(kNpyMagic.size() + 2)[kNpyMagic.size()];
    uint32_t headerSize = 0;
    std::ranges::copy(take(version == 1 ? 2 : 4), reinterpret_cast<char *>(&headerSize));
    const std::string header(take(headerSize));

    const std::string code = headerField(header, R"('descr':\s*'([<>|=][^']*)')");
    const bool columnMajor = headerField(header, R"('fortran_order':\s*(True|False))") == "True";
    const TensorType type{npyType(code.substr(1)),
                          npyShape(headerField(header, R"('shape':\s*\(([^)]*)\))"))};
    const std::string_view data = take(type.byteSize());

    Tensor stored(
        {type.element, columnMajor ? Shape(type.shape.rbegin(), type.shape.rend()) : type.shape});
    char *bytes = reinterpret_cast<char *>(stored.bytes());
    if (type.element == DataType::Bool)
        std::ranges::transform(data, bytes, [](char byte) { return byte != 0; });
    else
        std::ranges::copy(data, bytes);
    for (size_t at = 0; code[0] == '>' && at < data.size(); at += sizeOf(type.element))
        std::reverse(bytes + at, bytes + at + sizeOf(type.element));
    if (!columnMajor)
        return stored;

    ops::Transpose reversal{identityPermutation(type.rank())};
    std::ranges::reverse(reversal.permutation);
    Tensor tensor(type);
    reversal.evaluate({&stored, 1}, tensor);
    return tensor;
}

std::string serialiseNpy(const Tensor &tensor)
{
    std::string tuple;
    for (const int64_t length : tensor.shape())
        tuple += fmt::format("{},", length);
    std::string header = fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}), }}",
                                     npyCode(tensor.element()), tuple);
    // The data starts at a multiple of 64 bytes, after the magic, the version and the length.
    header.append(63 - (kNpyMagic.size() + 4 + header.size()) % 64, ' ').push_back('\n');

    std::string contents(kNpyMagic);
    contents += {1, 0, static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)};
    return contents.append(header).append(reinterpret_cast<const char *>(tensor.bytes()),
                                          tensor.byteSize());
}

} // namespace

Tensor readTensorFile(const std::filesystem::path &file)
{
    const std::string contents = readFile(file, "input", kMaxTensorBytes - 1);
    return withContext(
        fmt::format("cannot read the input '{}' as .npy or .pb", file.string()), [&] {
            return contents.starts_with(kNpyMagic)
                       ? parseNpy(contents)
                       : importer::parseTensor(contents, absolute(file).parent_path());
        });
}

std::filesystem::path writeTensorFile(std::filesystem::path stem, TensorFormat format,
                                      const Tensor &tensor, const std::string &name)
{
    const bool npy = format == TensorFormat::Npy;
    stem += npy ? ".npy" : ".pb";
    writeFile(stem, npy ? serialiseNpy(tensor) : importer::serialiseTensor(tensor, name));
    return stem;
}

} // namespace onnxinfer::tools
