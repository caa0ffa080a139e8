// How a file says that pictures are prepared, in the terms that all the formats come down to.
#pragma once

#include "engine/settings/documents/document.h"
#include "engine/settings/published/subject.h"
#include "engine/settings/settings.h"

namespace onnxinfer::published {

/// Until steps are added, it leaves RGB pixels as they are. Its texts are values of settings.
struct Preparation {
    /// Scales the picture to fit between these two lengths, in either direction.
    void keepAspect(Extent bounds);
    /// Then cuts `crop` out of the centre of what the steps so far give.
    void cropCentre(Extent crop);
    /// Pads with what normalising turns into `value`.
    void padNormalised(double value);

    /// Leaves out what the graph has settled: a fixed size, or a normalisation of its own.
    Settings settingsFor(const Subject &model, std::string_view source) const;

    std::string_view order = "rgb";
    double scale = 1;
    std::vector<double> mean = {0};
    std::vector<double> deviation = {1};

    std::string_view fit = "stretch";
    std::string_view resize = "bilinear";
    std::optional<Extent> size;
    std::optional<int> shortSide;
    std::optional<int> longSide;
    std::optional<double> cropFraction;
    std::string cropRounding;
    std::optional<double> padValue;
    std::optional<double> regionMargin;

    /// What it asks for that no fit does, to follow "it". The rest still holds.
    std::string unfit;
};

/// A number of pixels. Throws if `key` has anything else.
int sideOf(const Document &parent, const char *key);

enum class SideOrder : uint8_t { HeightFirst, WidthFirst };

/// From one number, or the last two of a list.
Extent extentOf(const Document &parent, const char *key, SideOrder order);

} // namespace onnxinfer::published
