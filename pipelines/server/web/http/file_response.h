// A file, or the range of it that a client asks for.
#pragma once

#include "pipelines/server/web/http/messages.h"

#include <filesystem>

namespace onnxinfer::server {

/// A file's first `length` bytes, with `addition` put in before the one numbered `at`.
struct Splice {
    uint64_t length = UINT64_MAX;
    uint64_t at = 0;
    std::string addition;
};

/// Nothing if there is no such file. It is sent as long as it is now, even if it grows or is
/// deleted meanwhile. It waits for the disk.
std::optional<Response> responseWithFile(const std::filesystem::path &path, const Request &request,
                                         const Splice &splice);

} // namespace onnxinfer::server
