#include "tools/launch_line.h"

#include "engine/base/handle.h"
#include "engine/vision/decode/picture_decoder.h"

#include <fmt/format.h>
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
    return Handle<char, g_free>(g_shell_quote(fmt::format("{}=\"{}\"", name, quoted).c_str()))
        .get();
}

std::string withProperties(std::string element, const Settings &stated, Setting::Owner owner)
{
    for (const Setting &setting : kSettings) {
        if (setting.owner == owner && stated.has(setting))
            element += " " + property(setting.name, stated.spelling(setting));
    }
    return element;
}

std::string inferElement(const OnnxModel &model, const Settings &stated)
{
    return withProperties("onnxinfer " + property("model", model.file().string()), stated,
                          Setting::Owner::Infer);
}

constexpr std::string_view kRawSink = "filesink location=outputs.bin";

std::string lineFrom(std::string_view file, const OnnxModel &model, const Settings &stated,
                     std::string_view decoder)
{
    const std::string decode = withProperties("tensordecode", stated, Setting::Owner::Decode);
    const std::string end =
        decoder.empty() || decoder == vision::kRawDecoder ? std::string(kRawSink)
        : vision::isPictureFamily(decoder)
            ? decode +
                  " ! videoconvert ! vp8enc deadline=1 ! webmmux ! filesink location=result.webm"
            : decode + " ! tensorjson ! filesink location=results.jsonl";
    return fmt::format("gst-launch-1.0 filesrc location={} ! decodebin ! {} ! {} ! {}", file,
                       withProperties("tensorconvert", stated, Setting::Owner::Convert),
                       inferElement(model, stated), end);
}

} // namespace

std::string videoLaunchLine(const OnnxModel &model, const Settings &stated,
                            std::string_view decoder)
{
    return lineFrom("video.mp4", model, stated, decoder);
}

std::string soundLaunchLine(const OnnxModel &model, const Settings &stated,
                            std::string_view decoder)
{
    return lineFrom("sound.wav", model, stated, decoder);
}

std::string tensorLaunchLine(const OnnxModel &model, const Settings &stated, TypeList inputs)
{
    size_t size = 0;
    std::vector<std::string> shapes;
    for (const TensorType &input : inputs) {
        size += input.byteSize();
        shapes.push_back(fmt::format("<{}>", fmt::join(input.shape, ",")));
    }
    const std::string caps =
        std::ranges::equal(inputs, typesOf(model.inputs()))
            ? "application/x-tensors"
            : fmt::format("'application/x-tensors,shapes=<{}>'", fmt::join(shapes, ","));
    return fmt::format("gst-launch-1.0 filesrc location=inputs.bin blocksize={} ! {} ! {} ! {}",
                       size, caps, inferElement(model, stated), kRawSink);
}

} // namespace onnxinfer::tools
