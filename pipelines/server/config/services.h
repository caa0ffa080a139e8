// The groups [server] and [mqtt].
#pragma once

#include "pipelines/server/config/config.h"

namespace onnxinfer::server {

ServerConfig readServer(GroupReader &reader);
MqttConfig readMqtt(GroupReader &reader);

} // namespace onnxinfer::server
