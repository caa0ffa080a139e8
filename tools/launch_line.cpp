#include "tools/launch_line.h"

#include "engine/base/error.h"
#include "engine/vision/decoder.h"
#include "engine/vision/image_input.h"

#include <glib.h>

namespace onnxinfer::tools {
namespace {

/// One word for the shell, whose value GStreamer's own parser then takes as it is.
std::string property(std::string_view name, std::string_view value)
{
    std::string quoted;
    for (const char c : value)
        quoted += c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
    const bool plain = std::ranges::all_of(value, [](char c) {
        return g_ascii_isalnum(c) || std::string_view("/._-+").find(c) != std::string_view::npos;
    });
    if (plain)
        return fmt::format("{}={}", name, value);
    const std::unique_ptr<char, decltype(&g_free)> word(
        g_shell_quote(fmt::format("{}=\"{}\"", name, quoted).c_str()), g_free);
    return word.get();
}

} // namespace

std::optional<std::string_view> decoderFor(const Model &model, TypeList inputs,
                                           std::span<const TensorInfo> outputs)
{
    const auto declared = vision::findImageInput(model.inputs());
    if (!declared)
        return std::nullopt;
    const vision::ImageFormat image = declared->formatOf(inputs[0].shape);
    try {
        return vision::Decoder(
                   {model.name(), image.width, image.height, {outputs.begin(), outputs.end()}}, {})
            .family();
    } catch (const Error &) {
        return std::nullopt;
    }
}

std::string launchLine(const Model &model, TypeList inputs, std::span<const TensorInfo> outputs)
{
    const std::string infer = "onnxinfer " + property("model", model.file().string());
    const std::string rawSink = "filesink location=outputs.bin";
    const auto declared = vision::findImageInput(model.inputs());
    if (!declared) {
        size_t size = 0;
        for (const TensorType &input : inputs)
            size += input.byteSize();
        return fmt::format("gst-launch-1.0 filesrc location=inputs.bin blocksize={} ! "
                           "application/x-tensors ! {} ! {}",
                           size, infer, rawSink);
    }

    const vision::ImageFormat image = declared->formatOf(inputs[0].shape);
    const bool decodes = decoderFor(model, inputs, outputs).has_value();
    return fmt::format(
        "gst-launch-1.0 filesrc location=video.mp4 ! decodebin ! tensorconvert{} ! {} ! {}",
        declared->hasFreeSize() ? fmt::format(" width={} height={}", image.width, image.height)
                                : "",
        infer, decodes ? "tensordecode ! tensorjson ! filesink location=results.jsonl" : rawSink);
}

} // namespace onnxinfer::tools
