#include "engine/vision/decode/picture_decoder.h"

#include "engine/base/error.h"
#include "engine/vision/convert/placement.h"
#include "engine/vision/decode/evidence/picture_levels.h"
#include "engine/vision/decode/families.h"
#include "engine/vision/decode/families/image.h"
#include "engine/vision/decode/parts/clues.h"

#include <cfloat>
#include <cstring>

namespace onnxinfer::vision {

/// What the head's keys say about the output's values, in the terms of the input's.
struct OutputLevels {
    std::optional<ColorOrder> order;
    /// Nothing if they are normalised like the input's.
    std::optional<Preprocessing> steps;
};

/// One of the picture's axes, as it runs through the output tensor.
struct TensorWalk {
    ptrdiff_t first = 0;
    ptrdiff_t step = 0;
    int count = 0;
};

namespace {

OutputLevels readOutputLevels(const Settings &settings, int channels)
{
    OutputLevels levels{settings.choice<ColorOrder>("output-color-order")};
    if (!settings.has("output-scale") && !settings.has("output-mean") &&
        !settings.has("output-std"))
        return levels;

    Preprocessing steps{.scale = settings.inForce<float>("output-scale")};
    const auto read = [&](Key<Settings::Numbers> key, std::array<float, 3> &values) {
        const std::vector<float> numbers = settings.numbers(key);
        if (numbers.size() > 1 && std::ssize(numbers) != channels)
            settings.refuse(*key, "but it must be one number, or one for each channel");
        for (size_t c = 0; c < values.size() && !numbers.empty(); ++c)
            values[c] = numbers[c % numbers.size()];
    };
    read("output-mean", steps.mean);
    read("output-std", steps.deviation);
    levels.steps = steps;
    return levels;
}

/// NaN is black.
uint8_t toLevel(float value)
{
    return uint8_t(std::min(std::max(0.0f, value + 0.5f), 255.0f));
}

/// Leaves out the output's pixels that show any padding.
TensorWalk walkAlong(const convert::Axis &axis, int inputLength, int outputLength, ptrdiff_t step)
{
    const int64_t start = std::min<int64_t>(
        (int64_t{axis.start} * outputLength + inputLength - 1) / inputLength, outputLength - 1);
    const int64_t end =
        std::max(int64_t{axis.start + axis.count} * outputLength / inputLength, start + 1);
    return {(axis.reversed ? end - 1 : start) * step, axis.reversed ? -step : step,
            int(end - start)};
}

/// The first stored pixel that the tensor shows, and how many.
std::pair<int, int> shownPixels(const convert::Axis &axis)
{
    const auto a = int(std::lround(axis.toFrame(axis.start)));
    const auto b = int(std::lround(axis.toFrame(axis.start + axis.count)));
    return {std::min({a, b, axis.last}), std::max(std::abs(a - b), 1)};
}

} // namespace

struct PictureDecoder::State {
    /// Fills the picture with the frame's own pixels.
    void scaleFrame(uint8_t *pixels, ptrdiff_t rowStride)
    {
        const size_t rowBytes = size_t(layout.width) * layout.channels;
        scaled.resize(rowBytes * layout.height + kTensorSlack);
        converter.convert(frame, shown, Orientation::Identity, {.fit = Fit::Stretch, .scale = 1},
                          {DataType::UInt8, layout.width, layout.height, layout.channels, true},
                          scaled.data());
        for (int y = 0; y < layout.height; ++y)
            std::memcpy(pixels + y * rowStride, &scaled[y * rowBytes], rowBytes);
    }

    /// Calls `visit` with each of the picture's pixels, and the level that a channel has there.
    template <typename Visit>
    void forEachPixel(const float *values, int channel, uint8_t *pixels, ptrdiff_t rowStride,
                      Visit visit) const
    {
        const ImageFormat &format = tensors.output;
        const float gain = steps.deviation[channel] / steps.scale;
        const float bias = steps.mean[channel] / steps.scale;
        // Copies, since a byte that is written might be any of the members.
        const TensorWalk columns = across;
        const ptrdiff_t pixelStride = layout.channels;
        values += format.interleaved ? channel : ptrdiff_t{channel} * format.width * format.height;
        for (int y = 0; y < down.count; ++y) {
            const float *from = values + down.first + y * down.step + columns.first;
            uint8_t *to = pixels + y * rowStride;
            for (int x = 0; x < columns.count; ++x)
                visit(to + x * pixelStride, from[x * columns.step] * gain + bias);
        }
    }

    /// What turns the picture into the output, for a model whose input is made in this way.
    Preprocessing stepsFor(const InputChoice &input) const
    {
        if (stated.steps)
            return *stated.steps;
        // Integers that come from floats have no room for their range.
        if (isFloat(input.format.element) && !isFloat(tensors.output.element))
            return {.scale = 1};
        if (!tried)
            return input.preprocessing;

        constexpr float strangest = 30;
        const auto [likeliest, strangeness] = likeliestLevels(*tried, input.preprocessing, isDeep);
        require(!isDeep || strangeness < strangest,
                "the model '{}' turns a photo into values of about {:.3g}, give or take {:.3g}, "
                "which is no picture in a usual range; say in its .modelinfo how pixels would "
                "become such values, with output-scale, output-mean and output-std",
                modelName, tried->mean, tried->deviation);
        return likeliest;
    }

    /// From black for the least that is shown, to white for the most.
    void spanDepths(const float *values, uint8_t *pixels, ptrdiff_t rowStride)
    {
        float least = INFINITY;
        float most = -INFINITY;
        steps = {.scale = 1};
        forEachPixel(values, 0, pixels, rowStride, [&](uint8_t * /*sample*/, float depth) {
            least = std::isfinite(depth) ? std::min(least, depth) : least;
            most = std::isfinite(depth) ? std::max(most, depth) : most;
        });
        const float gain = most > least ? 255 / (most - least) : 0;
        forEachPixel(values, 0, pixels, rowStride, [&](uint8_t *sample, float depth) {
            *sample = toLevel((depth - least) * gain);
        });
    }

    std::string modelName;
    bool showsDepth = false;
    bool isDeep = false;
    /// What the output held in a trial.
    std::optional<Spread> tried;
    PictureTensors tensors;
    int inputWidth = 0;
    int inputHeight = 0;
    OutputLevels stated;

    // About the frame in hand.
    Frame frame;
    Rect shown;
    Preprocessing steps;
    TensorWalk across, down;
    PictureLayout layout;

    // Kept for their memory only.
    Converter converter;
    std::vector<std::byte> scaled;
    Tensor floats; ///< But for a map of depth, which is shown again while frames are skipped.
};

bool makesPictures(const ModelDescription &model, std::string_view decoder)
{
    if (decoder != "auto")
        return isPictureFamily(decoder);
    // Any other model is spared what choosing a family may cost.
    const ModelDescription batched = withBatchAxes(model);
    try {
        return findPictureTensors(batched, outputOfDepth(batched)) &&
               isPictureFamily(chooseFamily(model, decoder).family.name);
    } catch (const Error &) {
        return false;
    }
}

PictureDecoder::PictureDecoder(const ModelDescription &model, std::string_view family)
    : state_(std::make_unique<State>())
{
    state_->showsDepth = family == kDepthDecoder;
    const auto tensors = findPictureTensors(
        withBatchAxes(model), state_->showsDepth ? outputOfDepth(model) : soleOutput(model));
    if (!tensors)
        fail("the model '{}' gives {}, which is no picture", model.name, toString(model.outputs));
    state_->tensors = *tensors;
    state_->inputWidth = model.inputWidth;
    state_->inputHeight = model.inputHeight;
    state_->stated = readOutputLevels(model.profile->settings, tensors->output.channels);
    state_->modelName = model.name;
    state_->isDeep = model.profile->facts.layersOfWeights >= kLayersOfTrainedFilter;
    const bool asksTrial = !state_->showsDepth && !state_->stated.steps;
    if (const auto *behaviour = asksTrial ? behaviourOf(model, tensors->outputIndex) : nullptr;
        behaviour && !behaviour->isConstant)
        state_->tried = behaviour->values;
}

PictureDecoder::~PictureDecoder() = default;

PictureLayout PictureDecoder::prepare(const Frame &frame, const Rect &region,
                                      Orientation orientation, const InputSettings &settings)
{
    State &state = *state_;
    const ImageFormat &output = state.tensors.output;
    InputSettings anySize = settings;
    anySize.width = anySize.height = std::nullopt;
    anySize.sides = {};
    const InputChoice input = chooseInput({&state.tensors.input, 1}, Layout::Model, anySize,
                                          {double(state.inputWidth), double(state.inputHeight)}, 1);
    state.steps = state.stepsFor(input);
    state.steps.order = state.stated.order.value_or(input.preprocessing.order);

    const auto [columns, rows, transposed, offered] =
        convert::place(region, frame.pixelAspect, orientation, input.preprocessing, input.format);
    const ptrdiff_t step = output.interleaved ? output.channels : 1;
    const TensorWalk horizontal =
        walkAlong(transposed ? rows : columns, state.inputWidth, output.width, step);
    const TensorWalk vertical = walkAlong(transposed ? columns : rows, state.inputHeight,
                                          output.height, step * output.width);
    state.across = transposed ? vertical : horizontal;
    state.down = transposed ? horizontal : vertical;

    const auto [x, width] = shownPixels(columns);
    const auto [y, height] = shownPixels(rows);
    state.frame = frame;
    state.shown = {x, y, width, height};

    const double zoomX = double(state.across.count) / width;
    const double zoomY = double(state.down.count) / height;
    const bool keepsShape =
        input.preprocessing.fit != Fit::Stretch &&
        int64_t{output.width} * state.inputHeight == int64_t{output.height} * state.inputWidth;
    const bool borrowsChroma =
        !state.showsDepth && state.tensors.inputChannels == 1 && frame.model != ColorModel::Gray;
    state.layout = {.width = state.across.count,
                    .height = state.down.count,
                    .channels = borrowsChroma ? 3 : output.channels,
                    .pixelAspect = keepsShape ? 1 : frame.pixelAspect * zoomY / zoomX,
                    .fromFrame = {.xx = float(zoomX),
                                  .x0 = float(-x * zoomX),
                                  .yy = float(zoomY),
                                  .y0 = float(-y * zoomY)}};
    return state.layout;
}

void PictureDecoder::write(std::span<const Tensor> outputs, uint8_t *pixels, ptrdiff_t rowStride)
{
    State &state = *state_;
    const Tensor *output = outputs.empty() ? nullptr : &outputs[state.tensors.outputIndex];
    if (state.showsDepth) {
        const ImageFormat &map = state.tensors.output;
        if (!state.floats.bytes())
            state.floats = Tensor::of({map.height, map.width},
                                      std::vector<float>(size_t(map.height) * map.width));
        if (output)
            convertElements(*output, state.floats);
        state.spanDepths(state.floats.values<const float>().data(), pixels, rowStride);
        return;
    }
    const int channels = state.tensors.output.channels;
    if (!output || channels < state.layout.channels)
        state.scaleFrame(pixels, rowStride);
    if (!output)
        return;

    if (output->element() != DataType::Float32) {
        if (!state.floats.bytes())
            state.floats = Tensor({DataType::Float32, output->shape()});
        convertElements(*output, state.floats);
        output = &state.floats;
    }
    const float *values = output->values<const float>().data();

    if (channels < state.layout.channels) {
        // Adding the same to red, green and blue changes the luma alone.
        const auto relight = [kr = state.frame.kr, kb = state.frame.kb](uint8_t *rgb, float luma) {
            const float change = luma - (kr * rgb[0] + (1 - kr - kb) * rgb[1] + kb * rgb[2]);
            for (int c = 0; c < 3; ++c)
                rgb[c] = toLevel(rgb[c] + change);
        };
        state.forEachPixel(values, 0, pixels, rowStride, relight);
        return;
    }
    for (int c = 0; c < channels; ++c) {
        const int place = state.steps.order == ColorOrder::Bgr ? channels - 1 - c : c;
        state.forEachPixel(values, c, pixels + place, rowStride,
                           [](uint8_t *sample, float level) { *sample = toLevel(level); });
    }
}

} // namespace onnxinfer::vision
