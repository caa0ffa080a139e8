// How likely each usual range and order of colours is for a model.
//
// A network that was trained with batch normalisation remembers its input: each layer's bias
// cancels the mean that its weights saw in training. Under the right range, its channels' means on
// pictures are therefore small beside their deviations.
#pragma once

#include "engine/vision/convert/converter.h"
#include "engine/vision/decode/evidence/trial.h"

namespace onnxinfer::vision {

/// (pixel - mean) / deviation, for red, green and blue.
struct PixelRange {
    std::array<float, 3> mean;
    std::array<float, 3> deviation;

    Preprocessing inOrder(ColorOrder order) const;
    /// As tensorconvert's properties.
    std::string spelling(ColorOrder order) const;
};

/// 0..1, 0..255, -1..1, ImageNet's, Caffe's and -0.5..0.5.
constexpr std::array<PixelRange, 6> kUsualRanges = {{
    {{0, 0, 0}, {255, 255, 255}},
    {{0, 0, 0}, {1, 1, 1}},
    {{127.5f, 127.5f, 127.5f}, {127.5f, 127.5f, 127.5f}},
    {{123.675f, 116.28f, 103.53f}, {58.395f, 57.12f, 57.375f}},
    {{123, 117, 104}, {1, 1, 1}},
    {{127.5f, 127.5f, 127.5f}, {255, 255, 255}},
}};

template <typename T>
using ForEachRange = std::array<T, kUsualRanges.size()>;

/// The one that is nearest to these steps.
size_t nearestRange(const Preprocessing &steps);

/// One of the first layers, before its activation, on generated pictures.
struct LayerResponse {
    /// For each channel.
    ForEachRange<std::vector<Spread>> channels;
    /// What they were in training, if the file still has the layer's batch normalisation.
    std::vector<Spread> inTraining;
};

struct ColourClues {
    bool isGrey = false;
    bool makesPictures = false;
    /// What the first layer is given, if the graph does arithmetic of its own on the pixels.
    std::optional<ForEachRange<Spread>> afterStem;
    std::vector<LayerResponse> layers;
    /// The first channel's share in what the first layer makes of fine detail, less the last's.
    /// Photos keep detail in their luma, which has more of red than of blue.
    float firstChannelLead = 0;
};

/// Whether a layer responds no more than `factor` times more or less than most do.
bool isOfUsualStrength(std::span<const Spread> channels, float factor);

/// Whether a range leaves pixels 255 times as large as most others do.
inline bool keepsBytes(size_t range)
{
    return kUsualRanges[range].deviation[0] == 1;
}

/// They add up to 1. `habit` is the range that most models of this kind have.
ForEachRange<float> rangeProbabilities(const ModelDescription &model, const ColourClues &clues,
                                       std::optional<size_t> habit);

/// Whether even under `range`, which is the likeliest, the layers are far too strong or too weak.
bool suitsNoRange(const ModelDescription &model, const ColourClues &clues, size_t range);

/// For a model that takes `range`.
float probabilityOfRgb(const ModelDescription &model, const ColourClues &clues, size_t range,
                       std::optional<ColorOrder> habit);

} // namespace onnxinfer::vision
