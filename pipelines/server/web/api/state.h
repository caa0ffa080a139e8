// How the cameras and the server are doing now.
#pragma once

#include "pipelines/server/camera/board.h"
#include "pipelines/server/output/metrics.h"
#include "pipelines/server/web/http/messages.h"

namespace onnxinfer::server {

Response describeCameras(const Request &request, const Board &board);
Response describeHealth(const Request &request, const Status &status);

} // namespace onnxinfer::server
