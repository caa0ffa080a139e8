// The names of our types, metas and factories, which are unique in a process.
//
// The Python package has the elements built in, and its process may load the plugin too. So it puts
// a prefix before each name.
#pragma once

#include <string_view>

namespace onnxinfer::gst {

/// Before anything is registered. It holds for this shared object alone, and `prefix` must last.
void prefixRegisteredNames(std::string_view prefix);

/// It lasts for good.
const char *registeredName(std::string_view name);

/// The reverse. Names of others' things stay as they are.
std::string_view plainName(std::string_view registered);

} // namespace onnxinfer::gst
