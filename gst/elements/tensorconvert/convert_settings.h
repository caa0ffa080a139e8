// The properties of tensorconvert.
#pragma once

#include "engine/vision/convert/input_settings.h"
#include "gst/elements/properties.h"
#include "gst/protocol/frame_converter.h"

namespace onnxinfer::gst {

struct ConvertSettings {
    /// What the others follow from.
    std::shared_ptr<const Settings> user;
    std::shared_ptr<const ModelProfile> profile;

    vision::InputSettings input;
    bool isUntried = false;
    /// Nothing follows the stream's tag.
    std::optional<vision::Orientation> orientation;
    unsigned interval = 1;
    Fraction rate;
    vision::Framing framing;
    /// Empty takes every object.
    std::vector<std::string> regionLabels;
};

std::vector<GParamSpec *> convertProperties();

/// Throws if a setting makes no sense.
ConvertSettings readConvertSettings(Settings user, const vision::ModelSettings &model);

/// A warning for each setting that is stated, but is for another kind of region.
std::vector<std::string> unusedSettings(const ConvertSettings &settings);

} // namespace onnxinfer::gst
