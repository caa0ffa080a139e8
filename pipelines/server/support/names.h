// A camera's name as text in the places where some characters would mean something.
#pragma once

#include <string>

namespace onnxinfer::server {

inline constexpr size_t kLongestName = 200;

/// Whether it is short UTF-8 without control characters, which all of those places can take.
bool isPlainText(const std::string &text);

/// Percent-encodes "+", "#", "/" and "%".
std::string asTopicLevel(const std::string &name);

/// Percent-encodes all but ASCII letters, digits and "-._~".
std::string asPathSegment(const std::string &name);

/// In quotes, for Prometheus.
std::string asLabelValue(const std::string &name);

/// "host:port", with brackets round an IPv6 address.
std::string asAuthority(const std::string &host, int port);

} // namespace onnxinfer::server
