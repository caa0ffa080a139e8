// A camera's name as text in the places where some characters would mean something.
#pragma once

#include <string>

namespace onnxinfer::server {

/// Percent-encodes "+", "#", "/" and "%".
std::string asTopicLevel(const std::string &name);

/// Percent-encodes all but ASCII letters, digits and "-._~".
std::string asPathSegment(const std::string &name);

/// In quotes, for Prometheus.
std::string asLabelValue(const std::string &name);

/// "host:port", with brackets round an IPv6 address.
std::string asAuthority(const std::string &host, int port);

} // namespace onnxinfer::server
