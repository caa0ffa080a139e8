// The setting provider-options, taken apart.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace onnxinfer {

using ProviderOptions = std::map<std::string, std::string>;

/// Reads key=value pairs between commas, semicolons or spaces. A separator counts only before
/// another key, so that a value may be JSON or have spaces. Of two with one key, the last holds.
ProviderOptions parseProviderOptions(std::string_view text);

} // namespace onnxinfer
