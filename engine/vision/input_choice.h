// From the user's settings and the model's input to the tensor that a frame becomes.
#pragma once

#include "engine/vision/image_input.h"

namespace onnxinfer::vision {

/// The properties of tensorconvert. What is not set takes a default.
struct InputSettings {
    std::optional<ColorOrder> order;
    std::optional<float> scale;
    /// Empty, one number, or one for each channel.
    std::vector<float> mean;
    std::vector<float> deviation;
    std::optional<Fit> fit;
    std::optional<float> padValue;
    std::optional<int> width;
    std::optional<int> height;
};

/// A picture's size when it is upright and its pixels are square.
struct PictureSize {
    double width = 0;
    double height = 0;
};

struct InputChoice {
    TensorInfo tensor; ///< Concrete.
    Layout layout = Layout::Model;
    ImageFormat format;
    Preprocessing preprocessing;
    /// The guesses that were made, as properties: "scale=1 fit=letterbox". May be empty.
    std::string defaults;
    /// Set if a side follows the picture: the input with only such sides free.
    std::optional<ImageInput> elastic;

    /// For a crop, which an elastic tensor follows in coarse steps, so that few plans serve all.
    InputChoice forCrop(PictureSize crop) const;
    /// The same numbers in Layout::Quantised.
    InputChoice inSteps(Steps steps) const;
};

/// Most networks halve their maps five times, so their free sizes must be multiples of this.
constexpr int kUsualSizeStep = 32;

/// A side that neither the model nor the settings fix follows `picture`, rounded up to a multiple
/// of `sizeStep`. Throws if `inputs` are not one picture, or the settings contradict them.
InputChoice chooseInput(std::span<const TensorInfo> inputs, Layout layout,
                        const InputSettings &settings, PictureSize picture, int sizeStep);

} // namespace onnxinfer::vision
