#include "tools/launch_line.h"

#include "engine/base/handle.h"
#include "engine/vision/modelinfo.h"
#include "engine/vision/picture_decoder.h"

#include <fmt/format.h>
#include <glib.h>

#include <cfloat>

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

/// Flags, like a .modelinfo, also take fractions, decimal commas and capitals. Properties do not.
std::string asPropertyValue(const vision::Settings &stated, std::string_view key, std::string text)
{
    if (key == "scale" || key == "pad-value" || key.ends_with("threshold"))
        return fmt::format("{:.9g}", stated.number(key, -DBL_MAX, DBL_MAX).value_or(0));
    if (key == "color-order" || key == "fit" || key == "device" || key == "precision" ||
        key == "fallback")
        std::ranges::transform(text, text.begin(), g_ascii_tolower);
    return text;
}

std::string withProperties(std::string element, const vision::Settings &stated,
                           std::span<const std::string_view> keys)
{
    for (const std::string_view key : keys) {
        if (const auto value = stated.text(key))
            element += " " + property(key, asPropertyValue(stated, key, *value));
    }
    return element;
}

std::string inferElement(const Model &model, const vision::Settings &stated)
{
    std::vector<std::string_view> keys{"modelinfo"};
    keys.insert(keys.end(), std::begin(vision::kInferKeys), std::end(vision::kInferKeys));
    for (const LimitSetting &limit : kLimitSettings)
        keys.emplace_back(limit.name);
    return withProperties("onnxinfer " + property("model", model.file().string()), stated, keys);
}

constexpr std::string_view kRawSink = "filesink location=outputs.bin";

} // namespace

std::string videoLaunchLine(const Model &model, const vision::Settings &stated,
                            std::string_view decoder)
{
    const std::string decode = withProperties("tensordecode", stated, vision::kDecodeKeys);
    const std::string end =
        decoder.empty() || decoder == vision::kRawDecoder ? std::string(kRawSink)
        : decoder == vision::kImageDecoder
            ? decode +
                  " ! videoconvert ! vp8enc deadline=1 ! webmmux ! filesink location=result.webm"
            : decode + " ! tensorjson ! filesink location=results.jsonl";
    return fmt::format("gst-launch-1.0 filesrc location=video.mp4 ! decodebin ! {} ! {} ! {}",
                       withProperties("tensorconvert", stated, vision::kPictureKeys),
                       inferElement(model, stated), end);
}

std::string tensorLaunchLine(const Model &model, const vision::Settings &stated, TypeList inputs)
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
