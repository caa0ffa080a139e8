#include "engine/vision/decode/parts/dense_map.h"

#include "engine/vision/decode/parts/clues.h"

namespace onnxinfer::vision {
namespace {

/// Far beyond any logit, yet safe to interpolate.
constexpr float kSurelyInOrOut = 1e6f;

/// Either side may have been rounded.
bool followsInput(const ModelDescription &model, int64_t height, int64_t width)
{
    return height > 1 && width > 1 &&
           std::abs(height * model.inputWidth - width * model.inputHeight) <=
               std::max(model.inputWidth, model.inputHeight);
}

} // namespace

Rect DenseMap::cellsWithin(const Box &box) const
{
    const auto span = [](float start, float length, float origin, float step, int count) {
        const auto edge = [&](float position, int least, int most) {
            const float cell = std::ceil((position - origin) / step - 0.5f);
            return cell > float(least) ? int(std::min(cell, float(most))) : least;
        };
        const int first = edge(start, 0, count - 1);
        return std::pair{first, edge(start + length, first + 1, count) - first};
    };
    const auto [x, columns] = span(box.x, box.w, toInput.x0, toInput.xx, width);
    const auto [y, rows] = span(box.y, box.h, toInput.y0, toInput.yy, height);
    return {x, y, columns, rows};
}

Mask DenseMap::maskOver(const Rect &cells, std::vector<float> values, float threshold) const
{
    const Affine placed = toInput(Affine{.x0 = float(cells.x), .y0 = float(cells.y)});
    return {.width = cells.width,
            .height = cells.height,
            .values = std::make_shared<const std::vector<float>>(std::move(values)),
            .threshold = threshold,
            .toFrame = placed,
            .limit = placed(Box{0, 0, float(cells.width), float(cells.height)})};
}

Mask DenseMap::maskOf(Outputs outputs, const Box &visible, float threshold, int channel) const
{
    const Rect cells = cellsWithin(visible);
    std::vector<float> values(size_t(cells.width) * cells.height);
    auto next = values.begin();
    for (int row = cells.y; row < cells.y + cells.height; ++row) {
        for (int column = cells.x; column < cells.x + cells.width; ++column) {
            const float value = at(outputs, column, row, channel);
            *next++ = value > -kSurelyInOrOut ? std::min(value, kSurelyInOrOut) : -kSurelyInOrOut;
        }
    }
    Mask mask = maskOver(cells, std::move(values), threshold);
    mask.limit = visible;
    return mask;
}

std::optional<DenseMap> denseMapOf(const ModelDescription &model, int output,
                                   std::optional<bool> interleaved)
{
    Shape shape = model.outputs[output].type.shape;
    if (shape.size() == 3)
        shape.insert(shape.begin() + 1, 1);
    if (shape.size() != 4 || shape[0] != 1 ||
        std::ranges::any_of(shape, [](int64_t length) { return length < 1 || length > 1 << 20; }))
        return std::nullopt;

    const bool first = followsInput(model, shape[2], shape[3]);
    const bool last = followsInput(model, shape[1], shape[2]);
    if (!first && !last)
        return std::nullopt;
    const bool channelsLast = last && (!first || interleaved.value_or(takesChannelsLast(model)));
    DenseMap map{.output = output,
                 .width = int(shape[channelsLast ? 2 : 3]),
                 .height = int(shape[channelsLast ? 1 : 2]),
                 .channels = int(shape[channelsLast ? 3 : 1]),
                 .interleaved = channelsLast};
    map.toInput = {.xx = float(model.inputWidth) / float(map.width),
                   .yy = float(model.inputHeight) / float(map.height)};
    return map;
}

bool isMostlyBlank(const OutputBehaviour &behaviour)
{
    const Spread &values = behaviour.values;
    return values.liesIn(-0.5f, 1.5f) && std::abs(values.mean) < 0.04f;
}

const char *usualMapSize(const ModelDescription &model)
{
    // A few layers see too little for the size to matter.
    return isDeep(model) ? "short-side=512 long-side=1024" : "long-side=4096";
}

float maskThreshold(const ModelDescription &model, float usual, bool asLogit)
{
    const double least = model.profile->settings.number("mask-threshold").value_or(usual);
    return float(asLogit ? std::log(least) - std::log1p(-least) : least);
}

} // namespace onnxinfer::vision
