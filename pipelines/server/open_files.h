// Shares out the limit on open files, since GLib aborts when it cannot have one.
#pragma once

#include "pipelines/server/config/config.h"

namespace onnxinfer::server {

/// To the hard limit: the usual 1024 last for only some fifty cameras.
void raiseFileLimit();

/// How many viewers fit beside these cameras. Throws, naming the limit, if the cameras do not fit.
int roomForViewers(const Config &config);

} // namespace onnxinfer::server
