#include "engine/onnx/foreign_files.h"

#include <array>

namespace onnxinfer::importer {
namespace {

struct FileSignature {
    size_t offset;
    std::string_view bytes;
    std::string_view explanation;
};

constexpr auto kFileSignatures = std::to_array<FileSignature>({
    {0, "version https://git-lfs",
     "it is a Git LFS pointer, not the model; run 'git lfs pull', or download the file itself"},
    {0, "PK\x03\x04",
     "it is a zip archive, such as a PyTorch checkpoint; unpack it, or export the model to ONNX"},
    {0, "\x1f\x8b", "it is a gzip archive; unpack it first"},
    {0, "\x80\x02",
     "it is a Python pickle, such as a PyTorch checkpoint; export the model to ONNX"},
    {0, "\x89HDF", "it is an HDF5 file, such as a Keras model; convert it to ONNX with tf2onnx"},
    {4, "TFL3", "it is a TensorFlow Lite model; convert it to ONNX with tf2onnx"},
    {4, "ORTM", "it is in ONNX Runtime's own format; use the .onnx file that it was made from"},
    {8, "{\"", "it looks like safetensors weights, which hold no graph; export the model to ONNX"},
    // Every exporter starts with the IR version, which is field 1.
    {0, "\x08",
     "it starts like an ONNX model but is truncated or damaged; download or export it again"},
});

} // namespace

std::string_view explainForeignFile(std::string_view contents)
{
    if (contents.empty())
        return "the file is empty; download or export the model again";
    for (const FileSignature &signature : kFileSignatures) {
        if (contents.size() > signature.offset &&
            contents.substr(signature.offset).starts_with(signature.bytes))
            return signature.explanation;
    }
    const size_t text = contents.find_first_not_of("\xef\xbb\xbf \t\r\n");
    if (text != std::string_view::npos && contents[text] == '<')
        return "it is an HTML page, not the model; download the file from the page's raw link";
    return "it is not an ONNX model; name a file that was exported as .onnx";
}

} // namespace onnxinfer::importer
