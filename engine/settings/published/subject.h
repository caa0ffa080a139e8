// The model that a file may be about, and the ways in which its graph can contradict that file.
#pragma once

#include "engine/base/image_input.h"
#include "engine/base/model_facts.h"

#include <filesystem>

namespace onnxinfer::published {

struct Extent {
    int width = 0;
    int height = 0;
};

struct Subject {
    /// Nothing unless it takes a batch of pictures.
    static std::optional<Subject> of(const std::filesystem::path &file, const ModelFacts &facts,
                                     std::span<const TensorInfo> outputs);

    /// Nothing if no output has this name.
    std::optional<size_t> outputCalled(std::string_view name) const;
    /// Free sides take any.
    bool takes(Extent size) const;
    /// Whether this axis of an output may have one of these lengths. Negative axes count from the
    /// last.
    bool mayHave(size_t output, int axis, std::initializer_list<int64_t> lengths) const;
    /// Whether a detector's last layers may score this many classes.
    bool mayDetect(int64_t classCount) const;
    /// Whether no other model lies beside it, nor in the folder of `companion`.
    bool isAloneWith(const std::filesystem::path &companion) const;

    std::filesystem::path file;
    const ModelFacts &facts;
    std::string inputName;
    ImageInput image;
    /// As declared. Never empty.
    std::span<const TensorInfo> outputs;
};

} // namespace onnxinfer::published
