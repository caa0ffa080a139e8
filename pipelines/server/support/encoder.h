// How the server makes H.264, for viewers and for clips.
#pragma once

#include <optional>
#include <string>

namespace onnxinfer::server {

/// The part of a launch line that turns frames upright and encodes them. Nothing if GStreamer has
/// no encoder.
std::optional<std::string> encoderLine(int bitrateKbps);

/// Frames that wait behind one that is being inferred leave together with it.
inline constexpr unsigned kMostFramesToEncode = 16;

inline constexpr const char *kLackOfEncoder =
    "GStreamer has no H.264 encoder; install x264enc (gstreamer1.0-plugins-ugly) or openh264enc "
    "(gstreamer1.0-plugins-bad)";

} // namespace onnxinfer::server
