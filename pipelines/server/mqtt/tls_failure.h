// Why TLS has failed, in words that say what to do.
#pragma once

#include "pipelines/server/config/config.h"

namespace onnxinfer::server::mqtt {

/// libmosquitto has one status for every cause, and names the cause only in its log, whose errors
/// are `complaints`. Nothing if they name none that is about the client's own certificate.
std::optional<std::string> explainCertificateFailure(const MqttConfig &config,
                                                     std::string_view complaints,
                                                     bool wasPassphraseWanted);

/// For when the broker has turned the client away.
std::string adviceOnCertificate(const MqttConfig &config);

} // namespace onnxinfer::server::mqtt
