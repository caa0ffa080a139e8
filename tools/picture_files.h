// Pictures on disk.
#pragma once

#include "engine/vision/frame.h"

#include <filesystem>
#include <vector>

namespace onnxinfer::tools {

/// 8-bit RGB, with no padding.
struct Picture {
    Picture(int width, int height)
        : width(width), height(height), pixels(size_t(width) * height * 3)
    {
    }

    vision::Frame frame() const
    {
        return vision::packedRgb(pixels.data(), width, height, ptrdiff_t(width) * 3);
    }

    int width;
    int height;
    std::vector<uint8_t> pixels;
};

/// Turned upright, if it says which way that is.
Picture readPicture(const std::filesystem::path &file);

bool namesJpeg(const std::filesystem::path &file);
/// As a JPEG if it is so named, and else as a PNG. An earlier file or link of that name is replaced
/// whole or not at all. `comment` is a few words, or null.
void writePicture(const std::filesystem::path &file, const Picture &picture,
                  const char *comment = nullptr);
/// Whether writePicture() wrote the file with this one.
bool hasComment(const std::filesystem::path &file, std::string_view comment);

} // namespace onnxinfer::tools
