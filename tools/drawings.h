// The folder into which predict draws.
#pragma once

#include "tools/picture_files.h"

#include <span>

namespace onnxinfer::tools {

/// Each file says in a comment that it is ours, and no other is ever replaced.
class Drawings {
public:
    /// It mirrors the innermost folder that holds all of `named`. Unless it `isLossless`, a JPEG's
    /// drawing is a JPEG.
    Drawings(std::filesystem::path folder, std::span<const std::filesystem::path> named,
             bool isLossless);

    /// Takes the drawings of an earlier run out of `pictures`, and makes the folder. Throws if
    /// drawing the rest would replace anything else.
    void prepareFor(std::vector<std::filesystem::path> &pictures) const;
    /// For any thread.
    void write(const std::filesystem::path &original, const Picture &drawing) const;

private:
    std::filesystem::path fileFor(const std::filesystem::path &picture) const;

    std::filesystem::path from_;
    std::filesystem::path to_;
    bool isLossless_;
};

} // namespace onnxinfer::tools
