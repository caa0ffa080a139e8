#include "pipelines/server/support/secrets.h"

#include "pipelines/server/support/glib.h"

#include <mutex>
#include <set>

namespace onnxinfer::server {
namespace {

constexpr std::string_view kHidden = "***";
/// Shorter texts turn up by chance, as the 1 of "keyframeinterval=1" does in every address.
constexpr size_t kShortestDistinctive = 4;
/// Of a path or a value that is not known to be secret. Shorter ones are words, such as "h264".
constexpr size_t kShortestToken = 8;

bool standsAlone(const std::string &text, size_t at, size_t size)
{
    return (at == 0 || !g_ascii_isalnum(text[at - 1])) && !g_ascii_isalnum(text[at + size]);
}

GRegex *compilePattern(const char *pattern)
{
    return g_regex_new(pattern, G_REGEX_CASELESS, GRegexMatchFlags{}, nullptr);
}

/// In each pattern, what follows \K is the secret.
struct Secrets {
    GRegex *const login = compilePattern(R"(://[^\s/:]*:\K\S*(?=@))");
    /// Any part of them may be what opens the stream. Caps are printed with backslashes.
    GRegex *const pathAndQuery = compilePattern(R"(://[^\s/?]+[/?]\K\S+|[\w/]\\*\?\K\S+)");
    /// A digest would let the password be guessed at leisure.
    GRegex *const authorisation =
        compilePattern(R"(\bBasic \K[a-z0-9+/]{4,}=*|\bresponse=\\*"\K[0-9a-f]+)");
    GRegex *const parameter = compilePattern(
        R"([?&/;_](?:[\w-]*(?:pas|pwd|token|secret|key|auth|sig|cred)[a-z]*|pw|p)=\K[^&\s'"]+)");

    std::mutex mutex; // Guards secrets.
    /// Backwards, so that a secret goes before another that it begins with.
    std::set<std::string, std::greater<>> secrets;
};

Secrets &knownSecrets()
{
    // Never destroyed, since libraries' threads may log during exit.
    static Secrets &instance = *new Secrets;
    return instance;
}

} // namespace

void rememberSecret(const std::string &secret)
{
    if (secret.empty())
        return;
    const StringPtr encoded(g_uri_escape_string(secret.c_str(), nullptr, FALSE));
    const StringPtr decoded(g_uri_unescape_string(secret.c_str(), nullptr));
    // As a property's value is logged.
    const StringPtr escaped(g_strescape(secret.c_str(), nullptr));
    const std::scoped_lock lock(knownSecrets().mutex);
    knownSecrets().secrets.insert(
        {secret, encoded.get(), decoded ? decoded.get() : secret, escaped.get()});
}

void rememberSecretsIn(const std::string &uri)
{
    GMatchInfo *match = nullptr;
    g_regex_match(knownSecrets().parameter, uri.c_str(), GRegexMatchFlags{}, &match);
    const Handle<GMatchInfo, g_match_info_free> owner(match);
    for (; g_match_info_matches(match); g_match_info_next(match, nullptr)) {
        if (const std::string value = StringPtr(g_match_info_fetch(match, 0)).get();
            value.size() >= kShortestDistinctive)
            rememberSecret(value);
    }

    // They may turn up apart from the address, as in a request or in the camera's answer.
    const auto rememberToken = [](const std::string &text) {
        if (text.size() >= kShortestToken)
            rememberSecret(text);
    };
    const size_t query = std::min(uri.find('?'), uri.size());
    if (const size_t path = uri.find('/'); path < query)
        rememberToken(uri.substr(path + 1, query - path - 1));
    const StringsPtr parameters(g_strsplit_set(uri.c_str() + query, "?&;", -1));
    for (const std::string text : std::span(parameters.get(), g_strv_length(parameters.get()))) {
        rememberToken(text);
        rememberToken(text.substr(text.find('=') + 1));
    }
}

std::string redact(std::string_view text)
{
    std::string plain(text);
    {
        const std::scoped_lock lock(knownSecrets().mutex);
        for (const std::string &secret : knownSecrets().secrets) {
            for (size_t at = 0; (at = plain.find(secret, at)) != std::string::npos; ++at) {
                if (secret.size() >= kShortestDistinctive ||
                    standsAlone(plain, at, secret.size())) {
                    plain.replace(at, secret.size(), kHidden);
                    at += kHidden.size() - 1;
                }
            }
        }
    }
    StringPtr result(g_utf8_make_valid(plain.c_str(), -1));
    for (const GRegex *pattern : {knownSecrets().login, knownSecrets().pathAndQuery,
                                  knownSecrets().authorisation, knownSecrets().parameter}) {
        if (result) {
            result.reset(g_regex_replace_literal(pattern, result.get(), -1, 0,
                                                 std::string(kHidden).c_str(), GRegexMatchFlags{},
                                                 nullptr));
        }
    }
    return std::string(result ? result.get() : kHidden);
}

} // namespace onnxinfer::server
