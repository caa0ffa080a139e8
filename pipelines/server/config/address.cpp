#include "pipelines/server/config/address.h"

#include "pipelines/server/support/glib.h"

namespace onnxinfer::server {
namespace {

/// Text that is not validly encoded is taken as it stands: passwords do contain "%".
std::string percentDecoded(const std::string &text)
{
    const StringPtr decoded(g_uri_unescape_string(text.c_str(), nullptr));
    return decoded ? decoded.get() : text;
}

Address parseRtsp(const std::string &scheme, std::string rest)
{
    Address address;
    rememberSecretsIn(rest);
    // The last one, since people leave an "@" in a password unencoded.
    if (const size_t at = rest.rfind('@'); at != std::string::npos) {
        const std::string login = rest.substr(0, at);
        require(login.find('/') == std::string::npos,
                "write a '/' in the password as %2F, and an '@' in the path as %40");
        const size_t colon = login.find(':');
        const std::string password = colon == std::string::npos ? "" : login.substr(colon + 1);
        // A user who needs no password is a token.
        rememberSecret(colon == std::string::npos ? login : password);
        address.login = {percentDecoded(login.substr(0, colon)), percentDecoded(password)};
        rest.erase(0, at + 1);
    }
    address.location = scheme + "://" + rest;
    const Handle<GUri, g_uri_unref> uri(
        g_uri_parse(address.location.c_str(), G_URI_FLAGS_PARSE_RELAXED, nullptr));
    const char *host = uri ? g_uri_get_host(uri.get()) : nullptr;
    require(host && *host && rest.find_first_of(" \t\r\n") == std::string::npos,
            "expected {}://[USER:PASSWORD@]HOST[:PORT]/PATH, without spaces", scheme);
    return address;
}

} // namespace

Address Address::parse(const std::string &text, const GroupReader &reader)
{
    const size_t mark = text.find("://");
    if (mark == std::string::npos) {
        if (text.starts_with("/dev/video") || text.starts_with("/dev/v4l/"))
            return {Kind::V4l2, text};
        // Then it is more likely an address that has lost its beginning than a file.
        std::error_code ignored;
        require(text.find('@') == std::string::npos ||
                    std::filesystem::exists(reader.resolve(text), ignored),
                "there is no such file; a camera's address begins with rtsp://");
        return {Kind::File, reader.resolveFile(text)};
    }

    const std::string scheme = StringPtr(g_ascii_strdown(text.c_str(), gssize(mark))).get();
    const std::string rest = text.substr(mark + 3);
    if (scheme == "rtsp" || scheme == "rtsps")
        return parseRtsp(scheme, rest);
    require(
        scheme == "v4l2" || scheme == "file",
        "expected a path, or an address that begins with rtsp://, rtsps://, v4l2:// or file://");
    require(rest.starts_with('/'), "expected {}:///PATH, with three slashes", scheme);
    if (scheme == "v4l2")
        return {Kind::V4l2, percentDecoded(rest)};
    return {Kind::File, reader.resolveFile(percentDecoded(rest))};
}

} // namespace onnxinfer::server
