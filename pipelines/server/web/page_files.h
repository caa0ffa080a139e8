// The files of the folder page, which are compiled into the server.
#pragma once

#include "pipelines/server/web/http/messages.h"

namespace onnxinfer::server {

inline constexpr std::string_view kPageFilesRoute = "/page/";

/// Nothing if there is none of that name.
std::optional<Response> pageFile(const std::string &name);

} // namespace onnxinfer::server
