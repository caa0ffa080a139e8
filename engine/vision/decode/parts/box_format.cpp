#include "engine/vision/decode/parts/box_format.h"

#include "engine/vision/decode/parts/clues.h"
#include "engine/vision/decode/parts/grid.h"

namespace onnxinfer::vision {
namespace {

/// No model finds objects in the two pixels at its input's corner.
std::optional<BoxUnits> unitsShownBy(std::span<const Candidate> candidates)
{
    int balance = 0;
    for (const Candidate &candidate : candidates) {
        const auto [x, y, w, h] = candidate.box;
        if (w > 0 && h > 0 && std::isfinite(x + y + w + h))
            balance += std::max({x + w, y + h, w, h}) <= 2 ? 1 : -1;
    }
    if (balance == 0)
        return std::nullopt;
    return balance > 0 ? BoxUnits::Normalized : BoxUnits::Pixels;
}

} // namespace

BoxFormat::BoxFormat(const ModelDescription &model, BoxEncoding encoding,
                     std::optional<BoxUnits> units)
    : encoding_(encoding), units_(units),
      inputSize_{float(model.inputWidth), float(model.inputHeight)}
{
    const Settings &settings = model.profile->settings;
    encoding_ = settings.choice<BoxEncoding>("box-encoding").value_or(encoding);
    if (const auto stated = settings.choice<BoxUnits>("box-units"))
        units_ = stated;
    else if (isCalled(model, 0, {"-normalized"}))
        units_ = BoxUnits::Normalized;
}

Box BoxFormat::read(const std::array<float, 4> &values) const
{
    const auto [a, b, c, d] = values;
    switch (encoding_) {
    case BoxEncoding::Xyxy: return {a, b, c - a, d - b};
    case BoxEncoding::Yxyx: return {b, a, d - b, c - a};
    case BoxEncoding::Xywh: return {a, b, c, d};
    case BoxEncoding::Cxcywh: break;
    }
    return boxAround({a, b}, c, d);
}

Point BoxFormat::toPixels(std::span<Candidate> candidates)
{
    if (!units_)
        units_ = unitsShownBy(candidates);
    if (units_ != BoxUnits::Normalized)
        return {1, 1};
    const auto [width, height] = inputSize_;
    for (Candidate &candidate : candidates) {
        Box &box = candidate.box;
        box = {box.x * width, box.y * height, box.w * width, box.h * height};
    }
    return inputSize_;
}

Point BoxFormat::fill(Outputs outputs, const Table &boxes, std::span<Candidate> candidates)
{
    for (Candidate &candidate : candidates)
        candidate.box = read(boxes.row(outputs, candidate.row));
    return toPixels(candidates);
}

} // namespace onnxinfer::vision
