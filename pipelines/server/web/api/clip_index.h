// An index of a clip's fragments. Without one, Chromium fetches all of a clip before it plays any.
#pragma once

#include "pipelines/server/web/http/file_response.h"

namespace onnxinfer::server {

/// The whole fragments in the first `length` bytes, with a sidx box (ISO 14496-12) for each track
/// before them. That stays the same while the clip grows. Nothing if the clip cannot be indexed.
std::optional<Splice> withSegmentIndex(const std::filesystem::path &clip, uint64_t length);

} // namespace onnxinfer::server
