#include "pipelines/server/support/secrets.h"

#include "pipelines/server/support/glib.h"

#include <mutex>
#include <set>

namespace onnxinfer::server {
namespace {

constexpr std::string_view kHidden = "***";
/// Shorter texts turn up by chance, as the 1 of "keyframeinterval=1" does in every address.
constexpr size_t kShortestDistinctive = 4;

bool standsAlone(const std::string &text, size_t at, size_t size)
{
    return (at == 0 || !g_ascii_isalnum(text[at - 1])) && !g_ascii_isalnum(text[at + size]);
}

GRegex *compilePattern(const char *pattern)
{
    return g_regex_new(pattern, G_REGEX_CASELESS, GRegexMatchFlags{}, nullptr);
}

/// In each pattern, what follows \K is the secret.
struct Vault {
    GRegex *const login = compilePattern(R"(://[^\s/:]*:\K\S*(?=@))");
    GRegex *const basicAuthorisation = compilePattern(R"(\bBasic \K[a-z0-9+/]{4,}=*)");
    GRegex *const parameter = compilePattern(
        R"([?&/;_](?:[\w-]*(?:pass|pwd|token|secret|key|auth|sig|cred)[a-z]*|pw|p)=\K[^&\s'"]+)");

    std::mutex mutex; // Guards secrets.
    /// Backwards, so that a secret goes before another that it begins with.
    std::set<std::string, std::greater<>> secrets;
};

Vault &vault()
{
    // Never destroyed, since libraries' threads may log during exit.
    static Vault &instance = *new Vault;
    return instance;
}

} // namespace

void rememberSecret(const std::string &secret)
{
    if (secret.empty())
        return;
    const StringPtr encoded(g_uri_escape_string(secret.c_str(), nullptr, FALSE));
    const StringPtr decoded(g_uri_unescape_string(secret.c_str(), nullptr));
    const std::scoped_lock lock(vault().mutex);
    vault().secrets.insert({secret, encoded.get(), decoded ? decoded.get() : secret});
}

void rememberSecretsIn(const std::string &uri)
{
    GMatchInfo *match = nullptr;
    g_regex_match(vault().parameter, uri.c_str(), GRegexMatchFlags{}, &match);
    const Handle<GMatchInfo, g_match_info_free> owner(match);
    for (; g_match_info_matches(match); g_match_info_next(match, nullptr)) {
        if (const std::string value = StringPtr(g_match_info_fetch(match, 0)).get();
            value.size() >= kShortestDistinctive)
            rememberSecret(value);
    }
}

std::string redact(std::string_view text)
{
    std::string plain(text);
    {
        const std::scoped_lock lock(vault().mutex);
        for (const std::string &secret : vault().secrets) {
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
    for (const GRegex *pattern : {vault().login, vault().basicAuthorisation, vault().parameter}) {
        if (result) {
            result.reset(g_regex_replace_literal(pattern, result.get(), -1, 0,
                                                 std::string(kHidden).c_str(), GRegexMatchFlags{},
                                                 nullptr));
        }
    }
    return std::string(result ? result.get() : kHidden);
}

} // namespace onnxinfer::server
