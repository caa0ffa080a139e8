#include "pipelines/server/web/access.h"

#include "pipelines/server/support/glib.h"
#include "pipelines/server/web/page_files.h"

namespace onnxinfer::server {
namespace {

constexpr unsigned kTooManyRequests = 429;

bool isLoopbackAddress(const char *text)
{
    const ObjectPtr<GInetAddress> address(g_inet_address_new_from_string(text));
    return address && g_inet_address_get_is_loopback(address.get());
}

/// Whether no name server has a say in where it leads.
bool namesThisMachine(const std::string &authority)
{
    const ObjectPtr<GSocketConnectable> parsed(
        g_network_address_parse(authority.c_str(), 0, nullptr));
    if (!parsed)
        return false;
    const char *host = g_network_address_get_hostname(G_NETWORK_ADDRESS(parsed.get()));
    return g_ascii_strcasecmp(host, "localhost") == 0 || isLoopbackAddress(host);
}

bool comesFromAnotherSite(const Request &request)
{
    // Browsers name an origin when they fetch the page's own modules, and behind a proxy that is
    // not the Host. Those hold no data.
    const std::string origin = request.header("origin");
    const std::string host = request.header("host");
    if (!origin.empty() && origin != "http://" + host && origin != "https://" + host &&
        !request.path.starts_with(kPageFilesRoute))
        return true;
    const std::string site = request.header("sec-fetch-site");
    const bool followsLink = request.header("sec-fetch-mode") == "navigate" &&
                             request.header("sec-fetch-dest") == "document";
    return !site.empty() && site != "same-origin" && site != "none" && !followsLink;
}

std::string loginDigestOf(std::string_view login)
{
    return StringPtr(
               g_compute_checksum_for_string(G_CHECKSUM_SHA256, login.data(), gssize(login.size())))
        .get();
}

/// In a time that does not depend on where they differ.
bool areSameDigests(const std::string &a, const std::string &b)
{
    unsigned difference = 0;
    for (size_t i = 0; i < a.size(); ++i)
        difference |= unsigned(a[i] ^ b.at(i));
    return difference == 0;
}

/// USER:PASSWORD.
std::optional<std::string> basicLoginIn(std::string header)
{
    constexpr std::string_view kScheme = "Basic ";
    if (header.size() < kScheme.size() + 4 ||
        g_ascii_strncasecmp(header.c_str(), kScheme.data(), kScheme.size()) != 0)
        return std::nullopt;
    size_t length = 0;
    g_base64_decode_inplace(&header[kScheme.size()], &length);
    return header.substr(kScheme.size(), length);
}

} // namespace

Access::Access(const ServerConfig &config)
    : isLoopback_(isLoopbackAddress(config.http.address.c_str())),
      loginDigest_(config.httpLogin.password.empty()
                       ? ""
                       : loginDigestOf(config.httpLogin.user + ':' + config.httpLogin.password))
{
}

void Access::check(const Request &request)
{
    if (isClosed())
        refuse(SOUP_STATUS_FORBIDDEN, "{}", kWhyPageIsClosed);
    if (const std::string host = request.header("host");
        isLoopback_ && !host.empty() && !namesThisMachine(host)) {
        refuse(SOUP_STATUS_FORBIDDEN,
               "the Host '{:.80}' is not this machine; use localhost or a loopback address, and "
               "have a proxy send one of those",
               host);
    }
    if (comesFromAnotherSite(request))
        refuse(SOUP_STATUS_FORBIDDEN, "another site's page may link here, but not read or embed");
    if (!loginDigest_.empty())
        checkLogin(request);
}

void Access::checkLogin(const Request &request)
{
    if (const auto login = basicLoginIn(request.header("authorization"))) {
        // The right password must wait too, or the answer would tell it from the wrong ones.
        if (!guesses_.allows(request.peer, Clock::now())) {
            throw HttpError(kTooManyRequests,
                            "too many wrong passwords came from this address; wait a few seconds",
                            {{"Retry-After", std::to_string(GuessLimit::kTimeToRegain.count())}});
        }
        if (areSameDigests(loginDigestOf(*login), loginDigest_))
            return;
        guesses_.noteWrong(request.peer, Clock::now());
        if (!guesses_.allows(request.peer, Clock::now()) && Clock::now() >= nextWarning_) {
            nextWarning_ = Clock::now() + std::chrono::minutes(10);
            say("a client keeps giving the page wrong passwords, and is slowed down");
        }
    }
    throw HttpError(SOUP_STATUS_UNAUTHORIZED, "log in with http-user and http-password",
                    {{"WWW-Authenticate", R"(Basic realm="onnxinfer", charset="UTF-8")"}});
}

} // namespace onnxinfer::server
