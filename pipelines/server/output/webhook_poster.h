// One attempt at a time to post JSON to an address.
#pragma once

#include "pipelines/server/support/glib.h"

#include <libsoup/soup.h>

#include <chrono>
#include <optional>
#include <stop_token>

namespace onnxinfer::server {

/// For the thread that makes it.
class WebhookPoster {
public:
    struct Failure {
        /// It has nothing of the address's login, path or query.
        std::string reason;
        bool isWorthRetrying = true;
        /// How long the receiver asks to be left alone.
        std::chrono::seconds retryAfter{0};
    };

    /// `url` is as ServerConfig has it.
    explicit WebhookPoster(const std::string &url);
    ~WebhookPoster();
    WebhookPoster(const WebhookPoster &) = delete;
    WebhookPoster &operator=(const WebhookPoster &) = delete;

    /// The host and the port.
    std::string receiver() const;
    /// Nothing if it has arrived.
    std::optional<Failure> post(const std::string &json, std::chrono::milliseconds limit,
                                const std::stop_token &stop);

private:
    ObjectPtr<SoupMessage> messageOf(const std::string &json) const;

    /// Without the login.
    Handle<GUri, g_uri_unref> uri_;
    std::string authorisation_;
    /// Or else libsoup's timers would run on the main thread.
    Handle<GMainContext, g_main_context_unref> context_;
    ObjectPtr<SoupSession> session_;
};

} // namespace onnxinfer::server
