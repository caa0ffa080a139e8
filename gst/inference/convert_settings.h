// The properties of tensorconvert.
#pragma once

#include "engine/vision/input_choice.h"
#include "gst/core/properties.h"

namespace onnxinfer::gst {

enum class RegionKind : uint8_t { Frame, Objects };

struct ConvertSettings {
    vision::InputSettings input;
    /// Nothing follows the stream's tag.
    std::optional<vision::Orientation> orientation;
    unsigned interval = 1;
    Fraction rate;
    RegionKind region = RegionKind::Frame;
    /// Empty takes every object.
    std::vector<std::string> regionLabels;
};

std::vector<GParamSpec *> convertProperties();

/// Throws if a property makes no sense.
ConvertSettings readConvertSettings(const Properties &properties);

} // namespace onnxinfer::gst
