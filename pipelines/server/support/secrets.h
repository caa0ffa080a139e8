// Keeps passwords out of text that others wrote.
#pragma once

#include <string>
#include <string_view>

namespace onnxinfer::server {

/// From now on redact() hides `secret`, also percent-encoded. It is never forgotten, because the
/// camera that it belongs to may outlive its configuration.
void rememberSecret(const std::string &secret);

/// Remembers what may be secret in the path and the query of `uri`, which is without its scheme.
void rememberSecretsIn(const std::string &uri);

/// `text` as valid UTF-8, without the secrets, nor anything that looks like one. For any thread.
std::string redact(std::string_view text);

} // namespace onnxinfer::server
