// What to hide, and how.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace onnxinfer::redaction {

enum class Style : uint8_t { Blur, Pixelate, Fill };

struct RedactSettings {
    /// Empty takes every object, and a matte.
    std::vector<std::string> labels;
    Style style = Style::Blur;
    bool invert = false;
    bool usesMasks = true;
    /// Whether a later model's mask may uncover some of the detector's box.
    bool trustsCascades = false;
    float margin = 0;
    double holdSeconds = 0;
    /// 0xRRGGBB.
    uint32_t color = 0;
    bool keepsText = false;
};

} // namespace onnxinfer::redaction
