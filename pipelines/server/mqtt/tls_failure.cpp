#include "pipelines/server/mqtt/tls_failure.h"

#include <fmt/core.h>

namespace onnxinfer::server::mqtt {

std::optional<std::string> explainCertificateFailure(const MqttConfig &config,
                                                     std::string_view complaints,
                                                     bool wasPassphraseWanted)
{
    const auto mention = [&](auto... words) {
        return (... || (complaints.find(words) != std::string_view::npos));
    };
    if (wasPassphraseWanted)
        return fmt::format("key-file '{}' is encrypted; make a copy without a passphrase with "
                           "openssl pkey, and let only the server's user read it",
                           config.keyFile);
    if (mention("key values mismatch", "certificate/key are inconsistent"))
        return fmt::format("key-file '{}' is not the key of cert-file '{}'", config.keyFile,
                           config.certFile);
    if (mention("load client certificate"))
        return fmt::format("cert-file '{}' has no usable certificate in PEM form", config.certFile);
    if (mention("load client key"))
        return fmt::format("key-file '{}' has no private key in PEM form", config.keyFile);
    if (mention("alert certificate", "alert bad certificate", "alert unsupported certificate",
                "alert unknown ca", "alert decrypt error", "alert handshake failure"))
        return "it refuses TLS; " + adviceOnCertificate(config);
    return std::nullopt;
}

std::string adviceOnCertificate(const MqttConfig &config)
{
    if (config.certFile.empty())
        return "if it wants a client certificate, set cert-file and key-file";
    return fmt::format("cert-file '{}' must be current, and from an issuer that it trusts",
                       config.certFile);
}

} // namespace onnxinfer::server::mqtt
