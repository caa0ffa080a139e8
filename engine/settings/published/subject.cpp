#include "engine/settings/published/subject.h"

#include <algorithm>

namespace onnxinfer::published {

std::optional<Subject> Subject::of(const std::filesystem::path &file, const ModelFacts &facts,
                                   std::span<const TensorInfo> outputs)
{
    // Not canonical: in Hugging Face's cache, each file is a link to a blob elsewhere.
    std::error_code unknown;
    for (const TensorInfo &input : facts.inputs) {
        const auto image = findImageInput({&input, 1});
        if (image && input.type.rank() == 4 && !outputs.empty())
            return Subject{absolute(file, unknown), facts, input.name, *image, outputs};
    }
    return std::nullopt;
}

std::optional<size_t> Subject::outputCalled(std::string_view name) const
{
    const auto output = std::ranges::find(outputs, name, &TensorInfo::name);
    return output != outputs.end() ? std::optional(output - outputs.begin()) : std::nullopt;
}

bool Subject::takes(Extent size) const
{
    return fits({size.height, size.width}, {image.height(), image.width()});
}

bool Subject::mayHave(size_t output, int axis, std::initializer_list<int64_t> lengths) const
{
    const Shape &shape = outputs[output].type.shape;
    const int64_t place = axis < 0 ? axis + std::ssize(shape) : axis;
    if (!shape.empty() && (place < 0 || place >= std::ssize(shape)))
        return false;
    if (!shape.empty() && shape[place] != kFreeAxis)
        return std::ranges::count(lengths, shape[place]) > 0;
    // Exporters leave axes free that the last layer fixes.
    const std::set<int64_t> &widths = facts.headWidths.at(output);
    return widths.empty() || std::ranges::find_first_of(widths, lengths) != widths.end();
}

bool Subject::mayDetect(int64_t classCount) const
{
    std::set<int64_t> widths;
    for (const std::set<int64_t> &ofOutput : facts.headWidths)
        widths.insert(ofOutput.begin(), ofOutput.end());
    // A layer may score several anchors, and have a background or a box beside each one's classes.
    for (const int anchors : {1, 2, 3, 4, 6, 9}) {
        for (const int others : {0, 1, 5, 6, 32}) {
            const int64_t width = anchors * (classCount + others);
            // Every detector has layers of 4 and 64 for its boxes.
            if (widths.contains(width) && (width == classCount || (width != 4 && width != 64)))
                return true;
        }
    }
    return widths.empty();
}

bool Subject::isAloneWith(const std::filesystem::path &companion) const
{
    std::error_code error;
    for (const std::filesystem::path &folder : {file.parent_path(), companion.parent_path()}) {
        for (std::filesystem::directory_iterator entry(folder, error); entry != end(entry);
             entry.increment(error)) {
            if (entry->path().extension() == ".onnx" && !equivalent(*entry, file, error))
                return false;
        }
    }
    return true;
}

} // namespace onnxinfer::published
