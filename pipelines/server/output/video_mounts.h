// How gst-rtsp-server gets from a request's path to a camera's encoder.
#pragma once

#include "pipelines/server/output/video_feed.h"

#include <gst/rtsp-server/rtsp-server.h>

#include <optional>

namespace onnxinfer::server {

/// Mount points that find a camera however a client has percent-encoded its name.
ObjectPtr<GstRTSPMountPoints> makeMountPoints();

/// The launch line that draws and encodes, or nothing if GStreamer has no H.264 encoder.
std::optional<std::string> encodingLine(int bitrateKbps);

/// Runs `line` on the frames of `feed` while there are viewers, once for all of them.
ObjectPtr<GstRTSPMediaFactory> makeFactory(const std::string &line,
                                           std::shared_ptr<VideoFeed> feed);

/// Of a factory from makeFactory().
const std::shared_ptr<VideoFeed> &feedOf(GstRTSPMediaFactory *factory);

} // namespace onnxinfer::server
