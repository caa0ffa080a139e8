#include "pipelines/server/output/webhook_poster.h"

#include "engine/base/error.h"
#include "pipelines/server/config/group_reader.h"
#include "pipelines/server/support/names.h"
#include "pipelines/server/support/waiting.h"

#include <array>
#include <thread>

namespace onnxinfer::server {
namespace {

constexpr gssize kLongestResponse = 64 << 10;
constexpr int kTooManyRequests = 429;

/// Empty if it has no login.
std::string basicAuthorisationOf(GUri *uri)
{
    const char *user = g_uri_get_user(uri);
    if (!user)
        return {};
    const char *password = g_uri_get_password(uri);
    const std::string encoded = fmt::format("{}:{}", user, password ? password : "");
    const StringPtr decoded(g_uri_unescape_string(encoded.c_str(), nullptr));
    const std::string login = decoded ? decoded.get() : encoded;
    const StringPtr token(
        g_base64_encode(reinterpret_cast<const guchar *>(login.data()), login.size()));
    return fmt::format("Basic {}", token.get());
}

/// A short one is read to its end, so that the connection can be used again.
void discardResponse(GInputStream *body, GCancellable *cancellable)
{
    std::array<char, 4096> block{};
    gssize size = 1;
    for (gssize total = 0; size > 0 && total < kLongestResponse; total += size)
        size = g_input_stream_read(body, block.data(), block.size(), cancellable, nullptr);
    // Closing would read the rest.
    if (size != 0)
        g_cancellable_cancel(cancellable);
    g_input_stream_close(body, cancellable, nullptr);
}

std::optional<WebhookPoster::Failure> failureOf(SoupMessage *answered)
{
    const int status = soup_message_get_status(answered);
    if (SOUP_STATUS_IS_SUCCESSFUL(status))
        return std::nullopt;
    const char *retryAfter =
        soup_message_headers_get_one(soup_message_get_response_headers(answered), "Retry-After");
    // Its own words might repeat the path.
    return WebhookPoster::Failure{
        fmt::format("it answers {}{}", status,
                    SOUP_STATUS_IS_REDIRECTION(status)
                        ? ", a redirect, which is not followed; set webhook to the final address"
                        : ""),
        SOUP_STATUS_IS_SERVER_ERROR(status) || status == SOUP_STATUS_REQUEST_TIMEOUT ||
            status == kTooManyRequests,
        std::chrono::seconds(parseInteger(retryAfter ? retryAfter : "", 0, INT32_MAX).value_or(0))};
}

} // namespace

WebhookPoster::WebhookPoster(const std::string &url) : context_(g_main_context_new())
{
    const Handle<GUri, g_uri_unref> whole(
        g_uri_parse(url.c_str(), GUriFlags(SOUP_HTTP_URI_FLAGS), nullptr));
    require(whole != nullptr, "the webhook's address cannot be read");
    authorisation_ = basicAuthorisationOf(whole.get());
    uri_.reset(soup_uri_copy(whole.get(), SOUP_URI_USER, nullptr, SOUP_URI_PASSWORD, nullptr,
                             SOUP_URI_NONE));
    g_main_context_push_thread_default(context_.get());
    session_.reset(soup_session_new_with_options("proxy-resolver", nullptr, "user-agent",
                                                 "onnxinfer-server/" ONNXINFER_VERSION, nullptr));
    soup_session_remove_feature_by_type(session_.get(), SOUP_TYPE_AUTH_MANAGER);
    soup_session_remove_feature_by_type(session_.get(), SOUP_TYPE_CONTENT_DECODER);
}

WebhookPoster::~WebhookPoster()
{
    session_.reset();
    g_main_context_pop_thread_default(context_.get());
}

std::string WebhookPoster::receiver() const
{
    const char *host = g_uri_get_host(uri_.get());
    const int port = g_uri_get_port(uri_.get());
    return port < 0 ? host : asAuthority(host, port);
}

ObjectPtr<SoupMessage> WebhookPoster::messageOf(const std::string &json) const
{
    ObjectPtr<SoupMessage> message(soup_message_new_from_uri(SOUP_METHOD_POST, uri_.get()));
    soup_message_add_flags(message.get(), SOUP_MESSAGE_NO_REDIRECT);
    if (!authorisation_.empty())
        soup_message_headers_replace(soup_message_get_request_headers(message.get()),
                                     "Authorization", authorisation_.c_str());
    const Handle<GBytes, g_bytes_unref> body(g_bytes_new(json.data(), json.size()));
    soup_message_set_request_body_from_bytes(message.get(), "application/json", body.get());
    return message;
}

std::optional<WebhookPoster::Failure> WebhookPoster::post(const std::string &json,
                                                          std::chrono::milliseconds limit,
                                                          const std::stop_token &stop)
{
    while (g_main_context_iteration(context_.get(), FALSE)) {
    }
    const ObjectPtr<GCancellable> cancellable(g_cancellable_new());
    const std::stop_callback onStop(stop, [&] { g_cancellable_cancel(cancellable.get()); });
    // libsoup's own time-out begins again with every byte.
    const std::jthread timer([&](const std::stop_token &done) {
        sleepUntil(Clock::now() + limit, done);
        if (!done.stop_requested())
            g_cancellable_cancel(cancellable.get());
    });

    const ObjectPtr<SoupMessage> message = messageOf(json);
    ErrorSlot error;
    const ObjectPtr<GInputStream> body(
        soup_session_send(session_.get(), message.get(), cancellable.get(), error.out()));
    if (body) {
        discardResponse(body.get(), cancellable.get());
        return failureOf(message.get());
    }
    if (g_cancellable_is_cancelled(cancellable.get()))
        return Failure{"there is no answer"};
    if (g_error_matches(*error.out(), G_TLS_ERROR, G_TLS_ERROR_BAD_CERTIFICATE))
        return Failure{"its certificate must be current, for this host, and from an issuer that "
                       "the system trusts"};
    return Failure{redact(error.message())};
}

} // namespace onnxinfer::server
