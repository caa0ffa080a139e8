// Who may have the page and the API.
#pragma once

#include "pipelines/server/config/config.h"
#include "pipelines/server/web/guess_limit.h"
#include "pipelines/server/web/http/messages.h"

namespace onnxinfer::server {

inline constexpr std::string_view kWhyPageIsClosed =
    "the page and the API are off, since http-address is not a loopback address and there is no "
    "password; set http-password or http-password-file in [server]";

/// For the main thread.
class Access {
public:
    explicit Access(const ServerConfig &config);

    bool isClosed() const { return !isLoopback_ && loginDigest_.empty(); }
    /// Throws an HttpError unless the request may be answered.
    void check(const Request &request);

private:
    void checkLogin(const Request &request);

    const bool isLoopback_;
    /// Empty without a password.
    const std::string loginDigest_;
    GuessLimit guesses_;
    Clock::time_point nextWarning_;
};

} // namespace onnxinfer::server
