// From the user's settings and the model's input to the tensor that a frame becomes.
#pragma once

#include "engine/vision/convert/converter.h"
#include "engine/vision/convert/picture_size.h"

namespace onnxinfer::vision {

/// The properties of tensorconvert. What is not set takes a default.
struct InputSettings {
    std::optional<ColorOrder> order;
    std::optional<float> scale;
    /// Empty, one number, or one for each channel.
    std::vector<float> mean;
    std::vector<float> deviation;
    std::optional<Fit> fit;
    std::optional<float> cropFraction;
    bool cropsFromEven = false;
    std::optional<Resize> resize;
    /// With no `resize`, a picture that shrinks more times than this is antialiased.
    std::optional<float> antialiasBeyond;
    std::optional<float> padValue;
    std::optional<int> width;
    std::optional<int> height;
    Sides sides;
    /// Whether they are the user's own, which are refused where they cannot apply. A model's files
    /// state them also for an export of fixed size.
    bool insistsOnSides = false;
    std::optional<float> regionMargin;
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
    Sides sides;
    /// What an object's box is enlarged by.
    float regionMargin = 1;
    /// Set if the resize follows the size of each picture.
    std::optional<float> antialiasBeyond;

    /// For an object of this size, which an elastic tensor follows as in sizeForCrop().
    InputChoice forCrop(PictureSize crop) const;
    /// The same numbers in Layout::Quantised.
    InputChoice inSteps(Steps steps) const;
};

/// A side that neither the model nor the settings fix follows `picture` as in sizeForFrame().
/// Throws if `inputs` are not one picture, or the settings contradict them.
InputChoice chooseInput(std::span<const TensorInfo> inputs, Layout layout,
                        const InputSettings &settings, PictureSize picture, int sizeStep);

} // namespace onnxinfer::vision
