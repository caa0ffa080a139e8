// The library holds what the plugin and an application must share: the metas on a buffer, and the
// registered decoders. The plugin and the server reach them through a few C++ functions.
#pragma once

/// Exports such a function. It must also be in exports.map.in, whose version tag makes the loader
/// refuse a plugin and a library of different releases.
#define ONNXINFER_FOR_PLUGIN [[gnu::visibility("default")]]
